#include <array>
#include <ostream>

#include "astra/cli/about.h"
#include "astra/cli/commands.h"
#include "network/routing/router.h"
#include "system/input/names.h"

namespace astra {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

constexpr auto kCommands = std::to_array<Named<Command (*)()>>({{"run", run_command},
                                                                {"gen", gen_command},
                                                                {"sweep", sweep_command},
                                                                {"goodput", goodput_command},
                                                                {"topo", topo_command},
                                                                {"compare", compare_command},
                                                                {"bench", bench_command},
                                                                {"rings", rings_command},
                                                                {"diagnose", diagnose_command},
                                                                {"summarize", summarize_command},
                                                                {"traffic", traffic_command},
                                                                {"analyze", analyze_command},
                                                                {"validate", validate_command},
                                                                {"calibrate", calibrate_command}});

Commands all_commands() {
  Commands commands;
  for (const auto& [name, make] : kCommands) commands.push_back({name, make()});
  return commands;
}

/// The answer, if the words ask about the program itself.
std::optional<std::string> about_itself(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "--version") return version_text();
  if (words.size() == 1 && words[0] == "--man") return manual_page(all_commands());
  if (words.empty() || words[0] != "--completion") return std::nullopt;
  if (words.size() != 2) throw InputError("--completion takes one shell: bash or zsh");
  return completion_script(words[1], all_commands());
}

void dispatch(std::vector<std::string> words, Console& console) {
  if (const auto answer = about_itself(words)) {
    console.out() << *answer;
    return;
  }
  std::string name = "run";
  if (!words.empty() && !words[0].starts_with('-')) {
    name = words[0];
    words.erase(words.begin());
  }
  const Command command = choose(kCommands, name, "command")();
  const Arguments arguments(std::move(words), command.options, command.most_operands);
  if (arguments.has("help")) {
    console.out() << command.usage << Arguments::help(command.options);
    return;
  }
  try {
    command.run(arguments, console);
  } catch (const NoPath& error) {
    throw InputError({arguments.text("topology").value_or(""), 1}, error.what());
  }
}

}  // namespace

int exit_status_of(const std::function<void()>& action, Console& console) {
  try {
    action();
    console.flush_warnings();
    if (!console.out().flush()) {
      throw RunError(
          "cannot write to standard output: its pipe is closed, or its disk is full; the result "
          "files are whole");
    }
    return 0;
  } catch (const InputError& error) {
    console.error(error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    console.error("out of memory; try fewer GPUs, sprayed routing or the analytical backend");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return kFailed;
}

int run_command_line(std::vector<std::string> words, Console& console) {
  return exit_status_of([&] { dispatch(std::move(words), console); }, console);
}

}  // namespace astra
