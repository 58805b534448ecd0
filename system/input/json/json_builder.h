#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "system/input/json/json_input.h"

namespace astra {

/// A tree of values in one list, in their order: a list or an object is followed by all within it.
/// The libraries' own trees have no lines, or take quadratic time to build with keys in order.
struct JsonValue::Document {
  struct Node {
    Kind kind;
    std::uint16_t file;  ///< Its place in `files`.
    int line;
    std::size_t end;  ///< The index after all that is within it.
    std::string key;
    std::string text;  ///< Of a single value.
  };

  Location location(std::size_t index) const {
    return {files[nodes[index].file], nodes[index].line};
  }
  /// The indices of what lies directly within a list or an object.
  std::vector<std::size_t> parts(std::size_t index) const;

  std::deque<Node> nodes;
  std::vector<std::string> files;
  std::string title;  ///< A line above the values, if there is one.
  int title_line = 0;
};

/// Makes a tree from its values in their order, whether they come from JSON, from YAML or from
/// other trees. Refuses a key that is given twice, and nesting past the limit.
class JsonBuilder {
 public:
  using Kind = JsonValue::Kind;

  /// Lines are those of `file`.
  explicit JsonBuilder(std::string file);

  void set_title(std::string_view title, int line);

  /// Names the next value of an object.
  void key(std::string name, int line);
  /// A single value.
  void add(Kind kind, std::string text, int line);
  /// Starts a list or an object, and gives its index.
  std::size_t open(Kind kind, int line);
  void close();
  /// All of `value`, each part with its own place, or all on one `line`.
  void copy(const JsonValue& value, std::optional<int> line = std::nullopt);

  /// The whole tree, or a part of it that is closed. Errors call it `label`.
  JsonValue value(std::size_t index = 0, std::string label = "the file") const {
    return {document_, index, std::move(label)};
  }

 private:
  struct Open {
    std::size_t index;
    std::set<std::string> keys;
  };

  [[noreturn]] void refuse(int line, const std::string& message) const;
  void copy(const JsonValue::Document& from, std::size_t index, std::optional<int> line);

  std::shared_ptr<JsonValue::Document> document_;
  std::vector<Open> open_;
  std::string key_;
};

}  // namespace astra
