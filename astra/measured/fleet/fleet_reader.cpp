#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "astra/measured/fleet/fleet.h"
#include "system/input/json_input.h"
#include "system/input/line_stream.h"

namespace astra {
namespace {

constexpr std::size_t kLongestLine = std::size_t{1} << 28U;
constexpr double kLargestValue = 1e100;  ///< So that no sum of squares overflows.

struct Member {
  std::string_view key;    ///< As written, in its quotes.
  std::string_view value;  ///< As written.
};

/// Splits a JSON object into its members. Python writes NaN and Infinity, which JSON parsers
/// refuse, and a line that is cut short should still give its whole members.
class ObjectScanner {
 public:
  explicit ObjectScanner(std::string_view text) : text_(text) {}

  /// Returns whether the text is one whole object. If not, `members` has those before the fault.
  bool scan(std::vector<Member>& members) {
    members.clear();
    if (!take('{')) return false;
    if (take('}')) return at_end();
    do {
      const std::string_view key = token();
      if (!key.starts_with('"') || !take(':')) return false;
      const std::string_view value = token();
      if (value.empty() || at_end() || (text_[place_] != ',' && text_[place_] != '}')) return false;
      members.push_back({key, value});
    } while (take(','));
    return take('}') && at_end();
  }

  std::size_t place() const { return std::min(place_, text_.size()); }

  bool at_end() {
    while (place_ < text_.size() && is_space(text_[place_])) ++place_;
    return place_ >= text_.size();
  }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n'; }

  bool take(char symbol) {
    if (at_end() || text_[place_] != symbol) return false;
    ++place_;
    return true;
  }

  void go_to_closing_quote() {
    for (++place_; place_ < text_.size() && text_[place_] != '"'; ++place_) {
      if (text_[place_] == '\\') ++place_;
    }
  }

  /// A string, a bare word, or all that is between two brackets.
  std::string_view token() {
    if (at_end()) return {};
    const std::size_t start = place_;
    for (int depth = 0; place_ < text_.size(); ++place_) {
      const char c = text_[place_];
      if (depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']' || is_space(c))) break;
      if (c == '"') go_to_closing_quote();
      if (c == '[' || c == '{') ++depth;
      if (c == ']' || c == '}') --depth;
    }
    return text_.substr(start, place_ - start);
  }

  std::string_view text_;
  std::size_t place_ = 0;
};

std::string unquoted(std::string_view token, const Location& where) {
  if (token.find('\\') == std::string_view::npos) return std::string(trim(token, "\""));
  try {
    return JsonValue::parse({where.file, std::string(token)}).text();
  } catch (const InputError&) {
    throw InputError(
        where, fmt::format("{} is no JSON string; write \\\\ for a backslash", in_quotes(token)));
  }
}

/// Nothing if it is neither a number nor one of the ways to say that there is none.
std::optional<double> figure_in(std::string_view token) {
  if (token.starts_with('"')) token = trim(token, "\" ");
  double value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  if (error == std::errc() && end == token.end()) {
    if (std::isnan(value) || std::abs(value) <= kLargestValue) return value;
  } else if (token.empty() || token == "null" || token == "N/A") {
    return kNoFigure;
  }
  return std::nullopt;
}

/// One kind of fault, told once with its first place and its count.
struct Tally {
  int count = 0;
  Location first;
  std::string subject;

  void add(const Location& where, std::string_view what) {
    if (count++ > 0) return;
    first = where;
    subject = in_quotes(what);
  }
  void tell(std::string_view fault, Notes& notes) const {
    if (count > 0) notes.warn(first, fmt::format("{} {} ({} in all)", subject, fault, count));
  }
};

class FleetReader {
 public:
  FleetReader(const std::string& path, Notes& notes) : where_{path}, notes_(notes) {}

  void read(std::string_view line) {
    ++where_.line;
    if (trim(line).empty()) return;
    ObjectScanner scanner(line);
    const bool is_whole = scanner.scan(members_);
    const auto name = std::ranges::find_if(members_, [](const Member& member) {
      return member.key.size() == 6 && same_name(member.key, "\"node\"");
    });
    if (!is_whole && (!members_.empty() || trim(line).starts_with("{\""))) {
      tell_of_break(scanner, name != members_.end());
    }
    if (name == members_.end()) return (is_whole ? nameless_ : unread_).add(where_, line);
    const std::string node = unquoted(name->value, where_);
    members_.erase(name);
    values_ += members_.size();
    add_values(row_of(node));
    check_size();
  }

  Fleet finish() && {
    if (fleet_.nodes.empty()) {
      throw InputError({where_.file, std::max(nameless_.first.line, 1)},
                       "no node's results are here; give JSON Lines, each node on one line such "
                       "as {\"node\": \"a\", \"mem-bw/h2d_bw:0\": 25.6}");
    }
    unread_.tell("is not understood; the line is left out", notes_);
    nameless_.tell("has no \"node\"; the line is left out", notes_);
    no_number_.tell("is no finite number, and counts as missing", notes_);
    replaced_.tell("comes again for one node; the later value counts", notes_);
    for (std::vector<double>& row : fleet_.values) row.resize(fleet_.metrics.size(), kNoFigure);
    return std::move(fleet_);
  }

 private:
  void tell_of_break(ObjectScanner& scanner, bool has_node) {
    constexpr int kMostTold = 20;
    if (++broken_ > kMostTold) {
      notes_.warn({where_.file}, fmt::format("more than {} lines are broken", kMostTold));
      return;
    }
    notes_.warn(where_,
                fmt::format("the line {} at character {}; {}",
                            scanner.at_end() ? "is cut short" : "stops being JSON", scanner.place(),
                            has_node ? "its later metrics count as missing"
                                     : "its node is unknown, and is not judged"));
  }

  /// Each node gets a place for each metric, so a few values can ask for a great deal of room.
  void check_size() const {
    constexpr std::size_t kPlacesAValue = 100;
    const std::size_t places = fleet_.nodes.size() * fleet_.metrics.size();
    if (places > kMostFleetValues / 32 + kPlacesAValue * values_) {
      throw InputError(where_, fmt::format("these {} nodes have almost no metrics in common; give "
                                           "results of one set of benchmarks",
                                           fleet_.nodes.size()));
    }
    if (places <= kMostFleetValues) return;
    throw InputError(where_,
                     fmt::format("{} nodes by {} metrics pass the limit of {} values; "
                                 "split the file",
                                 fleet_.nodes.size(), fleet_.metrics.size(), kMostFleetValues));
  }

  std::vector<double>& row_of(const std::string& node) {
    const auto [entry, is_new] = nodes_.try_emplace(node, fleet_.nodes.size());
    if (is_new) {
      fleet_.nodes.push_back(node);
      fleet_.values.emplace_back(fleet_.metrics.size(), kNoFigure);
    }
    return fleet_.values[entry->second];
  }

  std::size_t metric_of(std::string_view key) {
    std::string name = unquoted(key, where_);
    const auto [entry, is_new] = metrics_.try_emplace(name, fleet_.metrics.size());
    if (is_new) {
      fleet_.metrics.push_back(std::move(name));
      keys_.emplace_back(key);
    }
    return entry->second;
  }

  /// Most lines list their metrics in one order, so the one after the last is tried first.
  void add_values(std::vector<double>& row) {
    std::size_t next = 0;
    for (const auto& [key, text] : members_) {
      const std::size_t metric = next < keys_.size() && keys_[next] == key ? next : metric_of(key);
      next = metric + 1;
      if (metric >= row.size()) row.resize(metric + 1, kNoFigure);
      const std::optional<double> value = figure_in(text);
      if (!value) no_number_.add(where_, fleet_.metrics[metric]);
      if (!value || !is_figure(*value)) continue;
      if (is_figure(row[metric]) && row[metric] != *value) {
        replaced_.add(where_, fleet_.metrics[metric]);
      }
      row[metric] = *value;
    }
  }

  Location where_;
  Notes& notes_;
  Fleet fleet_;
  std::unordered_map<std::string, std::size_t> nodes_;
  std::unordered_map<std::string, std::size_t> metrics_;
  std::vector<std::string> keys_;  ///< Each metric as it was first written.
  std::vector<Member> members_;
  std::size_t values_ = 0;
  int broken_ = 0;
  Tally unread_;
  Tally nameless_;
  Tally no_number_;
  Tally replaced_;
};

}  // namespace

Fleet read_fleet(const std::string& path, Notes& notes) {
  FleetReader reader(path, notes);
  LineStream(path).for_each([&](std::string_view line) { reader.read(line); }, kLongestLine);
  return std::move(reader).finish();
}

Baseline read_baseline(const TextFile& file) {
  const auto line_at = [&](const char* place) {
    return file.at(1 + static_cast<int>(std::count(file.text.data(), place, '\n')));
  };
  const std::string_view body = json_body(file.text);
  ObjectScanner scanner(body);
  std::vector<Member> members;
  if (!scanner.scan(members)) {
    throw InputError(line_at(body.data() + scanner.place()),
                     "this is not one JSON object such as {\"mem-bw/h2d_bw\": 25.6}; check the "
                     "commas, quotes and brackets here");
  }
  Baseline baseline{.file = file.name};
  for (const auto& [key, text] : members) {
    std::string name = unquoted(key, {file.name});
    if (name == "node") continue;  // A healthy node's own line serves as a baseline.
    const std::optional<double> value = figure_in(text);
    if (!value) {
      throw InputError(line_at(text.data()),
                       fmt::format("{} is {}; write a number", in_quotes(name), in_quotes(text)));
    }
    if (!baseline.values.emplace(std::move(name), *value).second) {
      throw InputError(line_at(key.data()),
                       fmt::format("the key {} is given twice; keep one", in_quotes(key)));
    }
  }
  return baseline;
}

}  // namespace astra
