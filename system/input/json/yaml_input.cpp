#include "system/input/json/yaml_input.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "system/core/limits.h"
#include "system/input/json/json_builder.h"

namespace astra {
namespace {

/// `text` with U+FFFD for whatever is no UTF-8, so that it is fit for any output.
std::string valid_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
  return nlohmann::json::parse(JsonValue::quoted(text)).get<std::string>();
}

/// Builds from the library's events the same tree that JSON gives.
class YamlParser final : public YAML::EventHandler {
 public:
  using Kind = JsonValue::Kind;

  /// A first pass only measures what aliases repeat, so that a refusal costs no memory.
  enum class Aliases : std::uint8_t { kMeasured, kCopied };

  YamlParser(const TextFile& file, Aliases aliases)
      : file_(file), aliases_(aliases), tree_(file.name) {}

  JsonValue parse() && {
    check_size();
    std::string text = file_.text;
    take_title(text);
    std::istringstream stream(text);
    try {
      for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
      }
    } catch (const YAML::Exception& error) {
      refuse(error.mark, fmt::format("this is not valid YAML ({}); {}", error.msg.substr(0, 200),
                                     text.find("\n\t") != std::string::npos
                                         ? "indent with spaces, not tabs"
                                         : "check the indentation, colons and brackets here"));
    }
    if (aliased_ > 0) return YamlParser(file_, Aliases::kCopied).parse();
    return has_root_ ? tree_.value() : JsonValue::parse({file_.name, "{}"});
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a comma outside any brackets, the library finds one empty document after another.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      refuse(mark, "this is not valid YAML; remove the comma here");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  /// An empty value's mark is that of what follows it, so it stays on the line before.
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;
    put(mark, anchor, wants_key() ? Scalar{Kind::kString} : Scalar{Kind::kNull, "null"});
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    advance(mark);
    const bool is_plain = tag == "?" && !wants_key();
    put(mark, anchor, is_plain ? plain_scalar(text) : Scalar{Kind::kString, valid_utf8(text)});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark, "this repeats itself without end; check its anchors");
    const auto& [value, aliased_within] = found->second;
    if (aliases_ == Aliases::kMeasured) aliased_ += value.json().size() + aliased_within;
    if (aliased_ > kMostAliasedBytes) {
      refuse(mark, fmt::format("aliases repeat more than the limit of {} MiB; check their anchors",
                               kMostAliasedBytes >> 20U));
    }
    advance(mark);
    if (value.kind() < Kind::kList)
      return put(mark, YAML::NullAnchor, {value.kind(), value.text()});
    take_place(mark, value.kind());
    if (aliases_ == Aliases::kCopied) return tree_.copy(value, line_);
    tree_.add(Kind::kNull, "", line_);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Kind::kList);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Kind::kObject);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Scalar {
    Kind kind;
    std::string text;
  };
  struct Anchor {
    JsonValue value;
    std::size_t aliased_within = 0;
  };
  struct Open {
    Kind kind;
    YAML::anchor_t anchor;
    std::size_t index;
    std::size_t aliased_before;
    std::size_t parts = 0;  ///< A map's keys and values both count.
  };

  [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& message) const {
    throw InputError(file_.at(mark.line + 1), message);
  }

  [[noreturn]] void refuse_nesting(int line) const {
    throw InputError(file_.at(line),
                     fmt::format("this is nested more than {} deep; close its brackets, or check "
                                 "its indentation",
                                 kDeepestNesting));
  }

  /// The library scans to the end of a bracket before it reports the start, at 300 bytes for each
  /// within. Brackets in comments and quotes are counted here too, hence the margin.
  void check_size() const {
    if (file_.text.size() > kLargestYamlFile) {
      throw InputError({file_.name},
                       fmt::format("the file passes the limit of {} MiB for YAML; write it as JSON",
                                   kLargestYamlFile >> 20U));
    }
    int line = 1;
    int depth = 0;
    for (const char c : file_.text) {
      if (c == '\n') ++line;
      if ((c == ']' || c == '}') && depth > 0) --depth;
      if ((c == '[' || c == '{') && ++depth > 16 * kDeepestNesting) refuse_nesting(line);
    }
  }

  /// Takes off a first line that is no part of a mapping.
  void take_title(std::string& text) {
    const std::vector<Line> lines = content_lines(file_);
    if (lines.size() < 2) return;
    const std::string_view title = lines[0].text;
    if (title.ends_with(':') || title.find(": ") != std::string_view::npos ||
        title.find(":\t") != std::string_view::npos || title.find_first_of("-%?&![/") == 0) {
      return;
    }
    text.erase(title.data() - file_.text.data(), title.size());
    tree_.set_title(title, lines[0].number);
  }

  /// A number is what JSON takes for one, and is spelt as it would be there.
  static Scalar plain_scalar(const std::string& text) {
    if (same_name(text, "true")) return {Kind::kBoolean, "true"};
    if (same_name(text, "false")) return {Kind::kBoolean, "false"};
    if (text.find_first_not_of("0123456789+-.eE") == std::string::npos) {
      const auto number = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
      if (number.is_number()) return {Kind::kNumber, number.dump()};
    }
    return {Kind::kString, valid_utf8(text)};
  }

  bool wants_key() const {
    return !open_.empty() && open_.back().kind == Kind::kObject && open_.back().parts % 2 == 0;
  }

  void advance(const YAML::Mark& mark) { line_ = std::max(line_, mark.line + 1); }

  /// Refuses a value of this `kind` where none can stand.
  void take_place(const YAML::Mark& mark, Kind kind) {
    if (open_.empty()) {
      if (std::exchange(has_root_, true)) refuse(mark, "a second document starts here; keep one");
      if (kind != Kind::kObject) refuse(mark, "write lines such as \"key: value\"");
    } else {
      if (wants_key() && kind != Kind::kString) refuse(mark, "this is no key; write a name here");
      ++open_.back().parts;
    }
  }

  void put(const YAML::Mark& mark, YAML::anchor_t anchor, const Scalar& scalar) {
    const bool is_key = wants_key();
    take_place(mark, scalar.kind);
    if (is_key) {
      tree_.key(scalar.text, line_);
    } else {
      tree_.add(scalar.kind, scalar.text, line_);
    }
    if (anchor == YAML::NullAnchor) return;
    JsonBuilder alone(file_.name);  // A key is no value of the tree.
    alone.add(scalar.kind, scalar.text, line_);
    anchors_.insert_or_assign(anchor, Anchor{alone.value()});
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, Kind kind) {
    if (std::ssize(open_) == kDeepestNesting) refuse_nesting(mark.line + 1);
    advance(mark);
    take_place(mark, kind);
    open_.push_back({kind, anchor, tree_.open(kind, line_), aliased_});
  }

  void close() {
    const Open closed = open_.back();
    open_.pop_back();
    tree_.close();
    if (closed.anchor == YAML::NullAnchor) return;
    anchors_.insert_or_assign(closed.anchor,
                              Anchor{tree_.value(closed.index), aliased_ - closed.aliased_before});
  }

  const TextFile& file_;
  Aliases aliases_;
  JsonBuilder tree_;
  int line_ = 1;
  int document_start_ = -1;
  bool has_root_ = false;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchor> anchors_;  ///< Of the values that are complete.
  std::size_t aliased_ = 0;                   ///< Bytes, as JSON.
};

}  // namespace

JsonValue parse_json_or_yaml(const TextFile& file) {
  const std::string_view text = trim(file.text, " \t\n");
  const std::string_view body = json_body(text);
  const bool is_json = text.starts_with('{') || text.starts_with('/') ||
                       (body.starts_with('{') && trim(body, "{ \t\n").starts_with('"'));
  return is_json ? JsonValue::parse(file)
                 : YamlParser(file, YamlParser::Aliases::kMeasured).parse();
}

}  // namespace astra
