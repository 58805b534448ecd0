#include "system/input/json_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <set>

#include <deque>
#include <utility>
#include "system/core/limits.h"
#include "system/input/quantity.h"

namespace astra {

namespace {

constexpr std::string_view kJsonSpace = " \t\n";

std::string_view after_line(std::string_view text) {
  return text.substr(std::min(text.find('\n'), text.size()));
}

std::string_view after_comment_lines(std::string_view text) {
  for (;; text = after_line(text)) {
    text.remove_prefix(std::min(text.find_first_not_of(kJsonSpace), text.size()));
    if (!text.starts_with('#') && !text.starts_with("//")) return text;
  }
}

/// What is left of a name when all that `same_name` overlooks is gone.
std::string bare_name(std::string_view name) {
  std::string bare = lower_case(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_'; });
  return bare;
}

/// Hands the parser a text from `start` on, and knows the line that it has come to.
class JsonSource final : public std::streambuf {
 public:
  JsonSource(std::string_view text, const char* start) : counted_(text.data()) {
    // A streambuf that is only read never writes through these.
    char* first = const_cast<char*>(start);
    setg(first, first, first + (text.end() - start));
  }

  /// The parser reads one character past a number, which may be the end of its line.
  int line() {
    for (; counted_ + 1 < gptr(); ++counted_) line_ += *counted_ == '\n' ? 1 : 0;
    return line_;
  }

 private:
  const char* counted_;
  int line_ = 1;
};

}  // namespace

/// A file's values in one list, in their order: a list or an object is followed by all within it.
/// The library's own tree has no lines, and takes quadratic time to build with its keys in order.
class JsonValue::Document final : public nlohmann::json_sax<nlohmann::json> {
 public:
  struct Node {
    Kind kind;
    int line;
    std::size_t end;  ///< The index after all that is within it.
    std::string key;
    std::string text;  ///< Of a single value.
  };

  explicit Document(const TextFile& file) : name_(file.name) {
    const std::string_view top = after_comment_lines(file.text);
    const std::string_view body = json_body(file.text);
    title_line_ = 1 + static_cast<int>(std::count(file.text.data(), top.data(), '\n'));
    if (body.data() != top.data()) title_ = top.substr(0, top.find('\n'));
    JsonSource values(file.text, body.data());
    source_ = &values;
    std::istream stream(&values);
    nlohmann::json::sax_parse(stream, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    source_ = nullptr;
  }

  const Node& operator[](std::size_t index) const { return nodes_[index]; }
  Location location(std::size_t index) const { return {name_, nodes_[index].line}; }

  /// The indices of what lies directly within a list or an object.
  std::vector<std::size_t> parts(std::size_t index) const {
    std::vector<std::size_t> found;
    for (std::size_t i = index + 1; i < nodes_[index].end; i = nodes_[i].end) found.push_back(i);
    return found;
  }

  /// A first line that opens with a known key is more likely that key mistyped than a title.
  void check_title(const std::vector<std::string_view>& keys) const {
    const std::string_view word = std::string_view(title_).substr(0, title_.find_first_of(" \t=:"));
    if (std::ranges::none_of(keys, [&](auto key) { return same_name(key, word); })) return;
    throw InputError({name_, title_line_},
                     fmt::format("{} is a key; put it with the others and a colon after it, or "
                                 "start this line with # if it is a title",
                                 in_quotes(word)));
  }

  void write(std::size_t index, std::string& json) const {
    const Node& node = nodes_[index];
    if (node.kind < Kind::kList) {
      json += node.kind == Kind::kString ? JsonValue::quoted(node.text) : node.text;
      return;
    }
    const bool is_object = node.kind == Kind::kObject;
    json += is_object ? '{' : '[';
    for (const std::size_t part : parts(index)) {
      if (part > index + 1) json += ',';
      if (is_object) json += JsonValue::quoted(nodes_[part].key) + ':';
      write(part, json);
    }
    json += is_object ? '}' : ']';
  }

  bool null() override { return add(Kind::kNull, "null"); }
  bool boolean(bool value) override { return add(Kind::kBoolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return add(Kind::kNumber, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return add(Kind::kNumber, std::to_string(value));
  }
  bool number_float(double value, const std::string& /*written*/) override {
    return add(Kind::kNumber, nlohmann::json(value).dump());
  }
  bool string(std::string& text) override { return add(Kind::kString, text); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::kObject); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::kList); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    if (!open_.back().keys.insert(bare_name(name)).second) {
      refuse(fmt::format("the key {} is given twice; keep one", in_quotes(name)));
    }
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    const std::size_t dash = reason.find(" - ");
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find("] ") + 2);
    refuse(fmt::format("this is not valid JSON ({}); check the commas, quotes and brackets here",
                       reason.substr(0, 200)));
  }

 private:
  struct Open {
    std::size_t index;
    std::set<std::string> keys;
  };

  [[noreturn]] void refuse(const std::string& message) const {
    throw InputError({name_, source_->line()}, message);
  }

  bool add(Kind kind, std::string text) {
    nodes_.push_back(
        {kind, source_->line(), nodes_.size() + 1, std::exchange(key_, {}), std::move(text)});
    return true;
  }

  bool open(Kind kind) {
    if (std::ssize(open_) == kDeepestNesting) {
      refuse(fmt::format("brackets are nested more than {} deep; check that they are closed",
                         kDeepestNesting));
    }
    open_.push_back({nodes_.size()});
    return add(kind, "");
  }

  bool close() {
    nodes_[open_.back().index].end = nodes_.size();
    open_.pop_back();
    return true;
  }

  std::string name_;
  std::string title_;
  int title_line_ = 0;
  std::deque<Node> nodes_;
  // While it is parsed.
  JsonSource* source_ = nullptr;
  std::vector<Open> open_;
  std::string key_;
};

std::string_view json_body(std::string_view text) {
  text = after_comment_lines(text);
  if (text.empty() || text.substr(0, 1).find_first_of("{[/") == 0) return text;
  const std::string_view title = trim(text.substr(0, text.find('\n')));
  const std::string_view rest = after_comment_lines(after_line(text));
  // In YAML, the line before a brace ends like this.
  const bool leads_on = title.ends_with(':') || title.ends_with('[') || title.ends_with(',');
  return rest.starts_with('{') && !leads_on ? rest : text;
}

std::string JsonValue::quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

JsonValue::JsonValue(std::shared_ptr<const Document> document, std::size_t index, std::string key)
    : document_(std::move(document)), index_(index), key_(std::move(key)) {}

JsonValue JsonValue::parse(const TextFile& file) {
  return {std::make_shared<Document>(file), 0, "the file"};
}

JsonValue::Kind JsonValue::kind() const { return (*document_)[index_].kind; }

std::string JsonValue::json() const {
  std::string written;
  document_->write(index_, written);
  return written;
}

Location JsonValue::location() const { return document_->location(index_); }

void JsonValue::refuse(const std::string& message) const { throw InputError(location(), message); }

void JsonValue::require(bool holds, std::string_view wanted) const {
  if (!holds) refuse(fmt::format("{} is {}; write {}", key_, in_quotes(json()), wanted));
}

void JsonValue::allow_keys(const std::vector<std::string_view>& known) const {
  require(kind() == Kind::kObject, "an object in braces");
  if (index_ == 0) document_->check_title(known);
  for (const std::size_t part : document_->parts(index_)) {
    const std::string& key = (*document_)[part].key;
    if (std::ranges::none_of(known, [&](auto name) { return same_name(name, key); })) {
      unknown_name("key", key, known, document_->location(part));
    }
  }
}

void JsonValue::allow_schema(int newest) const {
  const auto schema = find("schema");
  if (schema && schema->integer(1, INT32_MAX) > newest) {
    schema->refuse(fmt::format("this file has schema {}, and this simai reads up to {}; upgrade it",
                               schema->text(), newest));
  }
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  require(kind() == Kind::kObject, "an object in braces");
  const Document& nodes = *document_;
  for (std::size_t part = index_ + 1; part < nodes[index_].end; part = nodes[part].end) {
    if (same_name(nodes[part].key, key) && nodes[part].kind != Kind::kNull) {
      return JsonValue(document_, part, fmt::format("\"{}\"", key));
    }
  }
  return std::nullopt;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (auto value = find(key)) return *value;
  refuse(fmt::format("{} lacks the key \"{}\"; add it", key_, key));
}

std::vector<JsonValue> JsonValue::items() const {
  require(kind() == Kind::kList, "a list in square brackets");
  std::vector<JsonValue> items;
  for (const std::size_t part : document_->parts(index_)) {
    items.push_back({document_, part, "an entry of " + key_});
  }
  return items;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  require(kind() == Kind::kObject, "an object in braces");
  std::vector<std::pair<std::string, JsonValue>> members;
  for (const std::size_t part : document_->parts(index_)) {
    const std::string& key = (*document_)[part].key;
    members.emplace_back(key, JsonValue(document_, part, in_quotes(key)));
  }
  return members;
}

std::string JsonValue::text() const {
  require(kind() < Kind::kList, "a single value");
  return (*document_)[index_].text;
}

bool JsonValue::boolean() const {
  require(kind() == Kind::kBoolean, "true or false");
  return text() == "true";
}

template <class Parser>
auto JsonValue::parsed(const Parser& parser) const {
  const std::string written = text();
  try {
    return parser(written);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

double JsonValue::number(double least, double most) const {
  return parsed([&](std::string_view text) { return parse_number(text, least, most, key_); });
}

int JsonValue::integer(int least, int most) const {
  return static_cast<int>(
      parsed([&](std::string_view text) { return parse_integer(text, least, most, key_); }));
}

Rate JsonValue::rate() const {
  return parsed([&](std::string_view text) { return parse_rate(text, key_); });
}

Time JsonValue::time() const {
  return parsed([&](std::string_view text) { return parse_time(text, key_); });
}

Bytes JsonValue::size() const {
  return parsed([&](std::string_view text) { return parse_size(text, key_); });
}

}  // namespace astra
