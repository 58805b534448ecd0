#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/core/error.h"
#include "system/core/units.h"
#include "system/input/text/names.h"

// A request is a struct of fields. Each is declared once, with its name, type, default and help:
//
//     struct BenchRequest : Fields {
//       Field<int> factor{this, "stepfactor,f", "N", "multiply by this", whole(1, 1024), 2};
//       Switch exact{this, "exact", "take no shortcut"};
//     };
//
// That gives the flag, the key in a study or a jobs file, the help, the manual and the completions.

namespace astra {

class Fields;

/// What every field has, whatever its type. It keeps the user's own words, so that an error can
/// quote them and a command line can repeat them.
class AnyField {
 public:
  /// `names` of "workload,w" give --workload and -w. The `placeholder` stands for the value in the
  /// help; it is empty for a switch, and ends in "..." if the field may be repeated. A field with
  /// no `owner` must be listed by hand.
  AnyField(Fields* owner, std::string_view names, std::string_view placeholder, std::string help);

  std::string_view name() const { return names_.substr(0, names_.find(',')); }
  std::string flag() const { return "--" + std::string(name()); }
  /// Empty if it has no short form.
  std::string_view letter() const;
  std::string_view placeholder() const { return placeholder_; }
  const std::string& help() const { return help_; }
  bool is_switch() const { return placeholder_.empty(); }
  bool is_repeatable() const { return placeholder_.ends_with("..."); }

  /// For a command to which a shared field means something a little different.
  const AnyField& reworded(std::string help, std::string_view placeholder = {});
  void allow_repeats() { placeholder_ += "..."; }

  bool given() const { return !texts_.empty(); }
  /// As it was written; empty if it was not given.
  std::string text() const { return given() ? texts_.front() : ""; }
  const std::vector<std::string>& texts() const { return texts_; }

  /// `where` is the line of a file that gives it, at which its errors are then reported.
  void set(std::string text, Location where = {});
  void add(std::string text) { texts_.push_back(std::move(text)); }
  void clear() { texts_.clear(); }

  /// Calls `use`, and lays at this field's line any error that names no file of its own.
  template <class Use>
  auto blame(const Use& use) const {
    try {
      return use();
    } catch (const InputError& error) {
      if (!error.where().file.empty()) throw;
      throw InputError(where_, error.reason());
    }
  }

 protected:
  [[noreturn]] void refuse_absence(std::string_view remedy) const;

 private:
  std::string_view names_;
  std::string placeholder_;
  std::string help_;
  std::vector<std::string> texts_;
  Location where_;
};

/// Reads a value, or throws an InputError that names `what` was being read.
template <class T>
using Parser = std::function<T(std::string_view text, std::string_view what)>;

Parser<int> whole(int least, int most);
Parser<double> number(double least, double most);
Bytes read_size(std::string_view text, std::string_view what);
Time read_time(std::string_view text, std::string_view what);

/// A name from a table that outlives the parser. `kind` is what an error calls such a name.
template <class Table>
auto one_of(const Table& table, std::string_view kind = {}) {
  return [&table, kind](std::string_view text, std::string_view what) {
    return choose(table, text, kind.empty() ? std::string(what) + " value" : std::string(kind));
  };
}

/// A field with a value. Its accessors throw an InputError if what was written is no `T`.
template <class T>
class Field : public AnyField {
 public:
  Field(Fields* owner, std::string_view names, std::string_view placeholder, std::string help,
        Parser<T> parser, T usual = {})
      : AnyField(owner, names, placeholder, std::move(help)),
        parser_(std::move(parser)),
        usual_(std::move(usual)) {}

  std::optional<T> get() const { return get(parser_); }
  /// Where the range depends on something else.
  std::optional<T> get(const Parser<T>& parser) const {
    if (!given()) return std::nullopt;
    return blame([&] { return parser(text(), flag()); });
  }
  /// What was given, or else its default.
  T value() const { return get().value_or(usual_); }
  /// For a field that is read only after a long run.
  void check() const { get(); }
  T required(std::string_view remedy) const {
    if (!given()) refuse_absence(remedy);
    return value();
  }
  /// Leaves `target` as it is unless the field was given.
  template <class Target>
  void apply_to(Target& target) const {
    if (given()) target = value();
  }

 private:
  Parser<T> parser_;
  T usual_;
};

/// A name or a path.
class TextField : public Field<std::string> {
 public:
  TextField(Fields* owner, std::string_view names, std::string_view placeholder, std::string help,
            std::string_view usual = {});
};

class Switch : public AnyField {
 public:
  Switch(Fields* owner, std::string_view names, std::string help)
      : AnyField(owner, names, "", std::move(help)) {}

  explicit operator bool() const { return given(); }
};

/// The base of a struct whose fields are declared with `this` as their owner. It knows them by
/// their place in the struct, so a copy knows its own.
class Fields {
 private:
  friend class AnyField;
  friend class FieldList;

  std::vector<std::ptrdiff_t> offsets_;
};

/// Refers to fields: one, all those of a struct, or several such lists joined.
class FieldList {
 public:
  FieldList(const AnyField& field) : fields_{&field} {}
  FieldList(const Fields& fields);
  FieldList(std::initializer_list<FieldList> lists);

  void add(const AnyField& field) { fields_.push_back(&field); }
  FieldList without(const FieldList& others) const;
  /// The first that is given, or null.
  const AnyField* first_given() const;

  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<const AnyField*> fields_;
};

/// Refuses those of the `others` that were given, since they have no effect with `chosen`.
void refuse_with(std::string_view chosen, const FieldList& others);

/// Those that were given as a command line would give them: a word for each flag and each value.
std::vector<std::string> words_of(const FieldList& fields);

}  // namespace astra
