// A program that holds simai's command line, through the target simai::cli.

#include <astra/cli/commands.h>

#include <iostream>
#include <sstream>

int main() {
  std::ostringstream out;
  astra::Console console(out, std::cerr, false);
  const bool answers = astra::run_command_line({"--version"}, console) == 0;
  const bool refuses = astra::run_command_line({"no-such-command"}, console) == 2;
  return answers && refuses && out.str().starts_with("simai ") ? 0 : 1;
}
