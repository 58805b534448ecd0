// Do a full disk, an unwritable folder, a closed pipe and Ctrl-C leave earlier results whole?

#include <unistd.h>

#include <csignal>
#include <map>

#include "tests/shell.h"

namespace astra::test {
namespace {

class Mishaps : public testing::Test {
 protected:
  using Files = std::map<std::string, std::string>;

  /// In place of the shell, with another result than the earlier one, and open to Ctrl-C even if
  /// the tests run in the background.
  static constexpr std::string_view kRun =
      "exec env --default-signal \"$SIMAI\" -w job -n topo --compute-scale 2 -o out";

  void SetUp() override {
    scratch_.write("job", workload_text("", {"a -1 1000 NONE 0 0 NONE 0 0 ALLREDUCE 4096 0"}));
    scratch_.write("topo", R"({"fabric": "fat-tree", "gpu": "H100", "gpus": 16})");
    ASSERT_EQ(simai(scratch_, {"-w", scratch_.path("job"), "-n", scratch_.path("topo")}).status, 0);
    earlier_ = results();
  }

  /// Hidden files too.
  Files results() const {
    Files files;
    for (const auto& entry : std::filesystem::directory_iterator(scratch_.path("out"))) {
      const std::string name = entry.path().filename();
      files[name] = entry.is_regular_file() ? scratch_.read("out/" + name) : "";
    }
    return files;
  }

  CommandResult run_after(const std::string& script) const {
    return run_script(scratch_, script + '\n' + std::string(kRun));
  }

  void expect_earlier_results(const CommandResult& result, int status, const char* message) const {
    EXPECT_EQ(result.status, status);
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(results(), earlier_);
  }

  Scratch scratch_;
  Files earlier_;
};

TEST_F(Mishaps, AFullDisk) {
  expect_earlier_results(run_after("ln -s /dev/full out/.report.html.$$"), 1,
                         "report.html: cannot write here (No space left on device); make room");
}

TEST_F(Mishaps, ALimitOnFileSize) {
  expect_earlier_results(run_after("ulimit -f 16"), 1, "(File too large); make room");
}

TEST_F(Mishaps, AnUnwritableFolder) {
  // Permissions hold for root only once it has given up its right to override them.
  const std::string as_user =
      geteuid() == 0 ? "setpriv --bounding-set -dac_override --inh-caps -dac_override " : "";
  if (run_script(scratch_, "chmod a-w out; " + as_user + "test ! -w out").status != 0) {
    GTEST_SKIP() << "this user cannot be kept out of a folder";
  }
  expect_earlier_results(
      run_script(scratch_,
                 as_user + "\"$SIMAI\" -w job -n topo -o out; set -- $?; chmod u+w out; exit $1"),
      1, "out: cannot write here (Permission denied); choose another folder with -o");
}

TEST_F(Mishaps, AClosedPipeOrAFullStandardOutput) {
  ASSERT_EQ(run_after("").status, 0);
  const Files wanted = results();
  ASSERT_NE(wanted.at("EndToEnd.csv"), earlier_.at("EndToEnd.csv"));
  for (const char* output : {"mkfifo pipe; exec 3<>pipe >pipe 3<&-", "exec >/dev/full"}) {
    std::filesystem::remove_all(scratch_.path("out"));
    const CommandResult result = run_after(output);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("cannot write to standard output"));
    EXPECT_EQ(results(), wanted);
  }
}

// Each end of a named pipe waits for the other, which holds simai at a known place.

TEST_F(Mishaps, CtrlCDuringARun) {
  expect_earlier_results(run_after("rm topo; mkfifo topo; (exec 3>topo; kill -INT $$) &"),
                         128 + SIGINT, "interrupted");
}

TEST_F(Mishaps, CtrlCWhileTheResultsAreWritten) {
  // The second draft is a pipe that is full until the signal has been sent.
  const CommandResult result = run_after(R"(
      draft=out/.summary.json.$$
      mkfifo $draft
      exec 3<>$draft 4<$draft
      dd if=/dev/zero of=$draft oflag=nonblock 2>/dev/null
      exec 3>&-
      (exec <$draft; kill -INT $$; cat >/dev/null) &)");
  expect_earlier_results(result, 128 + SIGINT, "interrupted");
}

}  // namespace
}  // namespace astra::test
