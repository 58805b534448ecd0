#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/core/units.h"
#include "system/input/text/names.h"
#include "system/input/text/text_input.h"

namespace astra {

/// `text` from its first value on: past blank lines, comment lines and one line of title.
std::string_view json_body(std::string_view text);

/// A value in a JSON or YAML file. Whatever is wrong with it is reported with its file, line and
/// key. Keys match as `same_name` does, and a key whose value is null counts as absent.
class JsonValue {
 public:
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kList, kObject };

  static JsonValue parse(const TextFile& file);
  /// `text` as a JSON string.
  static std::string quoted(std::string_view text);

  /// Refuses any other key of this object, naming the nearest right one.
  void allow_keys(const std::vector<std::string_view>& known) const;
  /// Refuses a file whose "schema" is newer than `newest`.
  void allow_schema(int newest) const;

  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue operator[](std::string_view key) const;
  std::vector<JsonValue> items() const;
  std::vector<std::pair<std::string, JsonValue>> members() const;

  Kind kind() const;
  /// The value as JSON, on one line.
  std::string json() const;

  std::string text() const;
  bool boolean() const;
  double number(double least, double most) const;
  int integer(int least, int most) const;
  Rate rate() const;
  Time time() const;
  Bytes size() const;

  template <class Table>
  auto choice(const Table& table) const {
    const std::string name = text();
    if (const auto value = find_named(table, trim(name))) return *value;
    unknown_name(key_, name, names_in(table), location());
  }

  Location location() const;
  [[noreturn]] void refuse(const std::string& message) const;

 private:
  friend class JsonBuilder;
  struct Document;

  JsonValue(std::shared_ptr<const Document> document, std::size_t index, std::string key);
  void require(bool holds, std::string_view wanted) const;
  template <class Parser>
  auto parsed(const Parser& parser) const;

  std::shared_ptr<const Document> document_;
  std::size_t index_;
  std::string key_;  ///< What errors call it.
};

}  // namespace astra
