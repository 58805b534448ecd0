#include "astra/measured/fleet/metric_pattern.h"

#include <fmt/core.h>

#include <boost/regex.hpp>
#include <stdexcept>
#include <utility>

#include "system/input/text/text_input.h"

namespace astra {

struct MetricPattern::Compiled {
  boost::regex regex;

  /// Boost gives up on a search whose backtracking grows too fast.
  bool search(const std::string& name, boost::smatch& match, const Location& where) const {
    try {
      return boost::regex_search(name, match, regex);
    } catch (const std::runtime_error&) {
      throw InputError(where, fmt::format("the pattern takes too long to match {}; remove its "
                                          "repeats within repeats",
                                          in_quotes(name)));
    }
  }
};

MetricPattern::MetricPattern(std::string text, Location where)
    : text_(std::move(text)), where_(std::move(where)) {
  constexpr std::size_t kLongest = 1000;
  if (text_.empty() || text_.size() > kLongest) {
    throw InputError(where_, fmt::format("write a pattern of 1 to {} characters", kLongest));
  }
  try {
    compiled_ = std::make_shared<const Compiled>(Compiled{boost::regex(text_)});
  } catch (const std::runtime_error&) {
    throw InputError(where_, fmt::format("{} is no regular expression; close its brackets, and "
                                         "write .* for any text",
                                         in_quotes(text_)));
  }
}

bool MetricPattern::has_groups() const { return compiled_->regex.mark_count() > 0; }

std::vector<int> MetricPattern::select(const std::vector<std::string>& names) const {
  std::vector<int> selected;
  boost::smatch match;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == text_ || compiled_->search(names[i], match, where_)) {
      selected.push_back(static_cast<int>(i));
    }
  }
  return selected;
}

std::optional<std::string> MetricPattern::starred(const std::string& name) const {
  boost::smatch match;
  if (!compiled_->search(name, match, where_)) return std::nullopt;
  std::string result;
  auto done = name.begin();
  for (int group = 1; group < static_cast<int>(match.size()); ++group) {
    if (!match[group].matched || match[group].first < done) continue;
    result.append(done, match[group].first) += '*';
    done = match[group].second;
  }
  return result.append(done, name.end());
}

}  // namespace astra
