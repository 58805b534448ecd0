#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "astra/cli/about.h"

namespace astra {
namespace {

constexpr std::string_view kManualHead = R"(.TH SIMAI 1 "" "simai {}" "User Commands"
.nh
.ad l
.SH NAME
simai \- simulate the training of large language models on GPU clusters
.SH SYNOPSIS
.B simai
.RI [ COMMAND ]\ [ OPTION ...]
.br
.B simai
.BR \-\-version " | " \-\-man " | " \-\-completion\ bash | zsh
.SH DESCRIPTION
The commands follow, and the first runs when none is named.
Results go to standard output, and warnings and progress to standard error.
A long option may also be given with one dash.
)";

constexpr std::string_view kManualFoot = R"(.SH EXIT STATUS
0 on success, 2 for bad input or usage, and 1 for any other failure.
.SH FILES
Under the prefix that simai was installed in:
.TP
.I share/simai/examples/
workloads, topologies and studies to start from
.TP
.I share/doc/simai/
the full manual, with every file's format
)";

/// One line of text, which roff will not take for a request.
std::string roff_line(std::string_view text) {
  std::string line(text);
  boost::replace_all(line, "\\", "\\e");
  boost::replace_all(line, "-", "\\-");
  return (line.starts_with('.') || line.starts_with('\'') ? "\\&" : "") + line + '\n';
}

/// Paragraphs are filled, but for the lines of usage.
std::string roff_usage(std::string_view usage) {
  std::string text;
  std::istringstream lines{std::string(usage)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Usage:")) text += ".nf\n";
    text += line.empty() ? ".fi\n.PP\n" : roff_line(line);
  }
  return text + ".fi\n";
}

std::string roff_option(const AnyField& field) {
  std::string title;
  if (!field.letter().empty()) title = fmt::format("-{}, ", field.letter());
  title += fmt::format("--{}{}{}", field.name(), field.is_switch() ? "" : " ", field.placeholder());
  return ".TP\n.B " + roff_line(title) + roff_line(field.help());
}

}  // namespace

std::string manual_page(const Tools& tools) {
  std::string page = fmt::format(kManualHead, kBuildFacts.version);
  for (const auto& [name, tool] : tools) {
    page += fmt::format(".SH \"simai {}\"\n", name) + roff_usage(tool.usage);
    for (const Form::Section& section : tool.form.sections) {
      page += ".SS " + roff_line(section.title);
      for (const AnyField* field : section.fields) page += roff_option(*field);
    }
  }
  return page.append(kManualFoot);
}

}  // namespace astra
