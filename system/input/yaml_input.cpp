#include "system/input/yaml_input.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "system/core/limits.h"

namespace astra {
namespace {

/// Writes YAML as JSON with each value on the line that it had, so that one reader checks both.
class YamlAsJson final : public YAML::EventHandler {
 public:
  explicit YamlAsJson(const TextFile& file) : file_(file) {}

  TextFile convert() && {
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
    return {file_.name, has_root_ ? std::move(json_) : "{}"};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a comma outside any brackets, the library finds one empty document after another.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      refuse(mark, "this is not valid YAML; remove the comma here");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) put(mark, anchor, wants_key() ? "\"\"" : "null", /*has_place=*/false);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    put(mark, anchor, tag == "?" && !wants_key() ? plain_scalar(text) : JsonValue::quoted(text));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark, "this repeats itself without end; check its anchors");
    std::string json = json_.substr(found->second.start, found->second.size);
    aliased_ += json.size();
    if (aliased_ > kMostAliasedBytes) {
      refuse(mark, fmt::format("aliases repeat more than the limit of {} MiB; check their anchors",
                               kMostAliasedBytes >> 20U));
    }
    std::erase(json, '\n');
    put(mark, YAML::NullAnchor, json);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    bool is_map;
    YAML::anchor_t anchor;
    std::size_t start;
    std::size_t parts = 0;  ///< A map's keys and values both count.
  };
  struct Stretch {
    std::size_t start;
    std::size_t size;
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

  /// Moves a first line that is no part of a mapping to the JSON, whose reader checks it.
  void take_title(std::string& text) {
    const std::vector<Line> lines = content_lines(file_);
    if (lines.size() < 2) return;
    const std::string_view title = lines[0].text;
    if (title.ends_with(':') || title.find(": ") != std::string_view::npos ||
        title.find(":\t") != std::string_view::npos || title.find_first_of("-%?&![/") == 0) {
      return;
    }
    text.erase(title.data() - file_.text.data(), title.size());
    line_ = lines[0].number;
    json_ = fmt::format("{}{}\n", std::string(line_ - 1, '\n'), title);
  }

  static std::string plain_scalar(const std::string& text) {
    if (same_name(text, "true")) return "true";
    if (same_name(text, "false")) return "false";
    const bool is_number = text.find_first_not_of("0123456789+-.eE") == std::string::npos &&
                           nlohmann::json::accept(text);
    return is_number ? text : JsonValue::quoted(text);
  }

  bool wants_key() const {
    return !open_.empty() && open_.back().is_map && open_.back().parts % 2 == 0;
  }

  /// Writes a value, or the start of one. An empty value's mark is that of what follows it.
  void put(const YAML::Mark& mark, YAML::anchor_t anchor, std::string_view json,
           bool has_place = true) {
    if (open_.empty()) {
      if (std::exchange(has_root_, true)) refuse(mark, "a second document starts here; keep one");
      if (json != "{") refuse(mark, "write lines such as \"key: value\"");
    } else {
      if (wants_key() && !json.starts_with('"')) refuse(mark, "this is no key; write a name here");
      if (open_.back().parts > 0) json_ += open_.back().is_map && !wants_key() ? ':' : ',';
      ++open_.back().parts;
    }
    for (; has_place && line_ < mark.line; ++line_) json_ += '\n';
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {json_.size(), json.size()};
    json_ += json;
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool is_map) {
    if (std::ssize(open_) == kDeepestNesting) refuse_nesting(mark.line + 1);
    put(mark, YAML::NullAnchor, is_map ? "{" : "[");
    open_.push_back({is_map, anchor, json_.size() - 1});
  }

  void close() {
    const Open closed = open_.back();
    open_.pop_back();
    json_ += closed.is_map ? '}' : ']';
    if (closed.anchor == YAML::NullAnchor) return;
    anchors_[closed.anchor] = {closed.start, json_.size() - closed.start};
  }

  const TextFile& file_;
  std::string json_;
  int line_ = 0;
  int document_start_ = -1;
  bool has_root_ = false;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Stretch> anchors_;  ///< Of the values that are complete.
  std::size_t aliased_ = 0;
};

}  // namespace

JsonValue parse_json_or_yaml(const TextFile& file) {
  const std::string_view text = trim(file.text, " \t\n");
  const std::string_view body = json_body(text);
  const bool is_json = text.starts_with('{') || text.starts_with('/') ||
                       (body.starts_with('{') && trim(body, "{ \t\n").starts_with('"'));
  return is_json ? JsonValue::parse(file) : JsonValue::parse(YamlAsJson(file).convert());
}

}  // namespace astra
