#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "system/input/json/json_builder.h"

namespace astra {
namespace {

std::string_view after_line(std::string_view text) {
  return text.substr(std::min(text.find('\n'), text.size()));
}

std::string_view after_comment_lines(std::string_view text) {
  for (;; text = after_line(text)) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
    if (!text.starts_with('#') && !text.starts_with("//")) return text;
  }
}

/// Hands the library a file's text, and the builder each value with the line that it has come to.
class JsonParser final : public nlohmann::json_sax<nlohmann::json>, private std::streambuf {
 public:
  using Kind = JsonValue::Kind;

  explicit JsonParser(const TextFile& file)
      : file_(file), tree_(file.name), counted_(file.text.data()) {}

  JsonValue parse() && {
    const std::string_view top = after_comment_lines(file_.text);
    const std::string_view body = json_body(file_.text);
    if (body.data() != top.data()) {
      tree_.set_title(top.substr(0, top.find('\n')),
                      1 + static_cast<int>(std::count(file_.text.data(), top.data(), '\n')));
    }
    // A streambuf that is only read never writes through these.
    char* first = const_cast<char*>(body.data());
    setg(first, first, first + body.size());
    std::istream stream(this);
    nlohmann::json::sax_parse(stream, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return tree_.value();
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
  bool end_object() override { return end_array(); }
  bool end_array() override {
    tree_.close();
    return true;
  }
  bool key(std::string& name) override {
    tree_.key(name, line());
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library gives its reason only after its own code and place.
    std::string_view reason = error.what();
    const std::size_t dash = reason.find(" - ");
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find("] ") + 2);
    throw InputError(
        file_.at(line()),
        fmt::format("this is not valid JSON ({}); check the commas, quotes and brackets here",
                    reason.substr(0, 200)));
  }

 private:
  /// The library reads one character past a number, which may be the end of its line.
  int line() {
    for (; counted_ + 1 < gptr(); ++counted_) line_ += *counted_ == '\n' ? 1 : 0;
    return line_;
  }

  bool add(Kind kind, std::string text) {
    tree_.add(kind, std::move(text), line());
    return true;
  }
  bool open(Kind kind) {
    tree_.open(kind, line());
    return true;
  }

  const TextFile& file_;
  JsonBuilder tree_;
  const char* counted_;
  int line_ = 1;
};

}  // namespace

std::string_view json_body(std::string_view text) {
  text = after_comment_lines(text);
  if (text.empty() || text.substr(0, 1).find_first_of("{[/") == 0) return text;
  const std::string_view title = trim(text.substr(0, text.find('\n')));
  const std::string_view rest = after_comment_lines(after_line(text));
  // In YAML, the line before a brace ends like this.
  const bool leads_on = title.ends_with(':') || title.ends_with('[') || title.ends_with(',');
  return rest.starts_with('{') && !leads_on ? rest : text;
}

JsonValue JsonValue::parse(const TextFile& file) { return JsonParser(file).parse(); }

}  // namespace astra
