#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "astra/cli/about.h"

namespace astra {
namespace {

// Where it offers nothing, bash offers the names of files.
constexpr std::string_view kBashScript = R"sh(# Completion for bash, from simai --completion bash.
_simai() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options='' offer=''
  case ${{COMP_WORDS[1]}} in
{}  esac
  if [[ $word == -* ]]; then
    offer=$options
  elif ((COMP_CWORD == 1)); then
    offer='{}'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word")
}}
complete -o default -F _simai simai simai-mpi
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef simai simai-mpi
# Completion for zsh, from simai --completion zsh.
if ((CURRENT == 2)) && [[ $words[2] != -* ]]; then
  compadd {1}
  return
fi
local command=$words[2]
if [[ $command != -* ]]; then
  shift words
  ((CURRENT--))
fi
case $command in
{0}esac
)sh";

/// What matches the word after "simai" in a shell's `case`.
std::string case_pattern(const Tools& tools, std::string_view name) {
  return fmt::format("{}{}", name, name == tools.front().name ? " | -*" : "");
}

std::string bash_script(const Tools& tools) {
  std::string cases;
  for (const auto& [name, tool] : tools) {
    std::vector<std::string> options;
    for (const AnyField* field : tool.form.fields()) options.push_back(field->flag());
    cases += fmt::format("    {}) options='{}' ;;\n", case_pattern(tools, name),
                         fmt::join(options, " "));
  }
  return fmt::format(kBashScript, cases, fmt::join(names_in(tools), " "));
}

std::string zsh_escaped(std::string_view text) {
  std::string escaped(text);
  for (const std::string special : {"\\", "[", "]", ":"})
    boost::replace_all(escaped, special, '\\' + special);
  return boost::replace_all_copy(escaped, "'", "'\\''");
}

/// As zsh's _arguments takes it.
std::string zsh_specification(const AnyField& field) {
  std::string names = field.flag();
  if (!field.letter().empty()) names = fmt::format("{{-{},{}}}", field.letter(), names);
  return fmt::format("{}{}'[{}]{}'", field.is_repeatable() ? "'*'" : "", names,
                     zsh_escaped(field.help()),
                     field.is_switch() ? "" : ':' + zsh_escaped(field.placeholder()) + ":_files");
}

std::string zsh_script(const Tools& tools) {
  std::string cases;
  for (const auto& [name, tool] : tools) {
    cases += fmt::format("  {}) _arguments", case_pattern(tools, name));
    for (const AnyField* field : tool.form.fields())
      cases += " \\\n    " + zsh_specification(*field);
    cases += tool.form.operands != nullptr ? " '*:file:_files' ;;\n" : " ;;\n";
  }
  return fmt::format(kZshScript, cases, fmt::join(names_in(tools), " "));
}

constexpr auto kShells = std::to_array<Named<std::string (*)(const Tools&)>>(
    {{"bash", bash_script}, {"zsh", zsh_script}});

}  // namespace

std::string completion_script(std::string_view shell, const Tools& tools) {
  return choose(kShells, shell, "shell")(tools);
}

}  // namespace astra
