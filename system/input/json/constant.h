#pragma once

#include <string_view>

#include "system/input/json/json_input.h"

namespace astra {

/// A physical figure of an `Owner` that measurements can refine.
template <class Owner>
struct Constant {
  std::string_view name;
  double Owner::*member;
  double least;  ///< The plausible range, which bounds files and fits alike.
  double most;
  double neutral;  ///< What to assume of an owner that nobody has measured.
};

/// Sets those of the `constants` that `object` has a key for.
template <class Table, class Owner>
void read_constants(const JsonValue& object, const Table& constants, Owner& owner) {
  for (const Constant<Owner>& constant : constants) {
    if (const auto value = object.find(constant.name)) {
      owner.*constant.member = value->number(constant.least, constant.most);
    }
  }
}

template <class Table, class Owner>
void set_neutral(const Table& constants, Owner& owner) {
  for (const Constant<Owner>& constant : constants) owner.*constant.member = constant.neutral;
}

}  // namespace astra
