#include "astra/cli/about.h"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "astra/cli/commands.h"
#include "network/ns3/ns3_backend.h"
#include "tests/support.h"

namespace astra::test {
namespace {

CommandResult asked(std::vector<std::string> words) {
  std::ostringstream out;
  std::ostringstream err;
  Console console(out, err, false);
  const int status = run_command_line(std::move(words), console);
  return {status, out.str(), err.str()};
}

/// What bash offers for the last of `words`.
std::string offered_by_bash(const std::string& words) {
  const Scratch scratch;
  scratch.write("try", asked({"--completion", "bash"}).out + "COMP_WORDS=(simai " + words + R"()
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_simai
printf %s "${COMPREPLY[*]}" >"$0.out")");
  EXPECT_EQ(std::system(fmt::format("bash '{}'", scratch.path("try")).c_str()), 0);
  return scratch.read("try.out");
}

TEST(About, VersionSaysWhetherNs3CanRun) {
  const std::string text = asked({"--version"}).out;
  EXPECT_THAT(text, testing::ContainsRegex("^simai [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  EXPECT_EQ(text.find("/simai-ns3\n") != std::string::npos, ns3_available());
}

TEST(About, BashCompletesCommandsAndEachOnesOwnOptions) {
  EXPECT_EQ(offered_by_bash("swe"), "sweep");
  EXPECT_EQ(offered_by_bash("--workl"), "--workload");
  EXPECT_EQ(offered_by_bash("-n a.json --workl"), "--workload");
  EXPECT_EQ(offered_by_bash("topo --conv"), "--convert");
  EXPECT_EQ(offered_by_bash("topo --workl"), "");
  EXPECT_EQ(offered_by_bash("topo -n swe"), "");
}

TEST(About, AnUnknownShellIsRefused) {
  EXPECT_EQ(asked({"--completion"}).status, 2);
  EXPECT_THAT(asked({"--completion", "fish"}).err, HasSubstr("zsh"));
}

TEST(About, TextThatIsSyntaxToRoffOrZshIsEscaped) {
  const TextField field(nullptr, "in-file,i", "FILE...", ".it's [a]: b\\c");
  const Tools commands{{"try", {"Tries.\n", {{{"Input", field}}}}}};
  EXPECT_THAT(manual_page(commands), HasSubstr(R"(.B \-i, \-\-in\-file FILE...
\&.it's [a]: b\ec
)"));
  EXPECT_THAT(completion_script("zsh", commands),
              HasSubstr(R"('*'{-i,--in-file}'[.it'\''s \[a\]\: b\\c]:FILE...:_files')"));
}

TEST(About, TheManualHasTheCommandsOptions) {
  const std::string page = asked({"--man"}).out;
  const std::size_t start = page.find(".SH \"simai topo\"");
  ASSERT_NE(start, std::string::npos);
  const std::string section = page.substr(start, page.find(".SH", start + 1) - start);
  EXPECT_THAT(section, HasSubstr(".B \\-\\-convert FORMAT\n"));
  EXPECT_THAT(section, testing::Not(HasSubstr("workload FILE")));
}

}  // namespace
}  // namespace astra::test
