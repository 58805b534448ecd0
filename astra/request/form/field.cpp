#include "astra/request/form/field.h"

#include <fmt/core.h>

#include <algorithm>

#include "system/input/text/quantity.h"

namespace astra {

AnyField::AnyField(Fields* owner, std::string_view names, std::string_view placeholder,
                   std::string help)
    : names_(names), placeholder_(placeholder), help_(std::move(help)) {
  if (owner == nullptr) return;
  owner->offsets_.push_back(reinterpret_cast<std::byte*>(this) -
                            reinterpret_cast<std::byte*>(owner));
}

std::string_view AnyField::letter() const {
  const std::size_t comma = names_.find(',');
  return comma == std::string_view::npos ? "" : names_.substr(comma + 1);
}

const AnyField& AnyField::reworded(std::string help, std::string_view placeholder) {
  help_ = std::move(help);
  if (!placeholder.empty()) placeholder_ = placeholder;
  return *this;
}

void AnyField::set(std::string text, Location where) {
  texts_ = {std::move(text)};
  where_ = std::move(where);
}

void AnyField::refuse_absence(std::string_view remedy) const {
  throw InputError(fmt::format("no {} is given; pass {}, or see --help", name(), remedy));
}

Parser<int> whole(int least, int most) {
  return [=](std::string_view text, std::string_view what) {
    return static_cast<int>(parse_integer(text, least, most, what));
  };
}

Parser<double> number(double least, double most) {
  return [=](std::string_view text, std::string_view what) {
    return parse_number(text, least, most, what);
  };
}

Bytes read_size(std::string_view text, std::string_view what) { return parse_size(text, what); }

Time read_time(std::string_view text, std::string_view what) { return parse_time(text, what); }

TextField::TextField(Fields* owner, std::string_view names, std::string_view placeholder,
                     std::string help, std::string_view usual)
    : Field(
          owner, names, placeholder, std::move(help),
          [](std::string_view text, std::string_view) { return std::string(text); },
          std::string(usual)) {}

FieldList::FieldList(const Fields& fields) {
  const auto* start = reinterpret_cast<const std::byte*>(&fields);
  for (const std::ptrdiff_t offset : fields.offsets_) {
    fields_.push_back(reinterpret_cast<const AnyField*>(start + offset));
  }
}

FieldList::FieldList(std::initializer_list<FieldList> lists) {
  for (const FieldList& list : lists) fields_.insert(fields_.end(), list.begin(), list.end());
}

FieldList FieldList::without(const FieldList& others) const {
  FieldList rest = *this;
  for (const AnyField* other : others) std::erase(rest.fields_, other);
  return rest;
}

const AnyField* FieldList::first_given() const {
  const auto found = std::ranges::find_if(fields_, &AnyField::given);
  return found == fields_.end() ? nullptr : *found;
}

void refuse_with(std::string_view chosen, const FieldList& others) {
  if (const AnyField* other = others.first_given()) {
    throw InputError(
        fmt::format("{} has no effect with {}; leave one of them out", other->flag(), chosen));
  }
}

std::vector<std::string> words_of(const FieldList& fields) {
  std::vector<std::string> words;
  for (const AnyField* field : fields) {
    for (const std::string& text : field->texts()) {
      words.push_back(field->flag());
      if (!field->is_switch()) words.push_back(text);
    }
  }
  return words;
}

}  // namespace astra
