#include "astra/cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "system/input/names.h"
#include "system/input/quantity.h"
#include "system/input/text_input.h"

namespace astra {
namespace {

namespace po = boost::program_options;

po::options_description describe(const std::vector<OptionGroup>& groups) {
  constexpr unsigned kLineLength = 100;
  po::options_description all(kLineLength);
  for (const OptionGroup& group : groups) {
    po::options_description section{std::string(group.title), kLineLength};
    for (const Option& option : group.options) {
      const std::string name(option.name);
      const std::string help(option.help);
      if (option.value.empty()) {
        section.add_options()(name.c_str(), help.c_str());
      } else {
        section.add_options()(name.c_str(),
                              po::value<std::string>()->value_name(std::string(option.value)),
                              help.c_str());
      }
    }
    all.add(section);
  }
  return all;
}

std::vector<std::string_view> long_names(const std::vector<OptionGroup>& groups) {
  std::vector<std::string_view> names;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) names.push_back(option.long_name());
  }
  return names;
}

}  // namespace

OptionGroup without(OptionGroup group, std::initializer_list<std::string_view> names) {
  std::erase_if(group.options, [&](const Option& option) {
    return std::ranges::count(names, option.long_name()) > 0;
  });
  return group;
}

Arguments::Arguments(std::vector<std::string> words, const std::vector<OptionGroup>& groups,
                     std::size_t most_operands) {
  const std::vector<std::string_view> names = long_names(groups);
  for (std::string& word : words) {
    if (word.starts_with('-') && std::ranges::count(names, word.substr(1)) > 0)
      word = fmt::format("-{}", word);
  }
  const po::options_description description = describe(groups);
  std::vector<po::option> given;
  try {
    constexpr int kStyle =
        po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    given = po::command_line_parser(words).options(description).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    const std::string written = error.get_option_name();
    const auto near = nearest_name(trim(written, "-"), names);
    throw InputError(fmt::format("unknown option {}; {}see --help", in_quotes(written),
                                 near ? fmt::format("did you mean --{}? Or ", *near) : ""));
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  for (const po::option& option : given) {
    if (option.position_key >= 0 && operands_.size() < most_operands) {
      operands_.push_back(option.value.at(0));
      continue;
    }
    if (option.position_key >= 0) {
      throw InputError(
          fmt::format("{} follows no option; see --help", in_quotes(option.value.at(0))));
    }
    std::vector<std::string>& values = values_[option.string_key];
    values.push_back(option.value.empty() ? "" : option.value[0]);
    if (values.size() > 1 &&
        !description.find(option.string_key, false).format_parameter().ends_with("...")) {
      throw InputError(fmt::format("--{} is given twice; keep one", option.string_key));
    }
  }
}

std::string Arguments::help(const std::vector<OptionGroup>& groups) {
  std::ostringstream text;
  text << describe(groups);
  return text.str();
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second.front());
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

Arguments Arguments::with(const std::string& name, const std::optional<std::string>& value) const {
  Arguments changed = *this;
  changed.values_.erase(name);
  if (value) changed.values_[name] = {*value};
  return changed;
}

std::string Arguments::required(const std::string& name, std::string_view what) const {
  if (auto value = text(name)) return *value;
  throw InputError(fmt::format("no {} is given; pass {}, or see --help", name, what));
}

std::optional<int> Arguments::integer(const std::string& name, int least, int most) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  return static_cast<int>(parse_integer(*value, least, most, "--" + name));
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  return parse_number(*value, least, most, "--" + name);
}

void refuse_with(const Arguments& arguments, std::string_view chosen,
                 std::initializer_list<const char*> others) {
  for (const char* other : others) {
    if (!arguments.has(other)) continue;
    throw InputError(
        fmt::format("--{} has no effect with {}; leave one of them out", other, chosen));
  }
}

void refuse_with(const Arguments& arguments, std::string_view chosen, const OptionGroup& others,
                 std::initializer_list<std::string_view> except) {
  for (const Option& option : others.options) {
    const std::string name(option.long_name());
    if (std::ranges::count(except, name) == 0) refuse_with(arguments, chosen, {name.c_str()});
  }
}

}  // namespace astra
