// check.py opens the other samples. A command cannot open this one, since a state belongs to the
// presets and the version that wrote it.

#include "astra/tools/sweep/search/saved_state.h"
#include "astra/tools/sweep/search/trial.h"
#include "system/input/text/text_input.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(StoredFormats, ASweepsStateOpensWhole) {
  const Scratch scratch;
  const TextFile sample = read_text_file(SIMAI_SOURCE_DIR "/tests/formats/samples/sweep.state");
  const SavedState state(scratch.write("sweep.state", sample.text), 0x500f36224439fb95);

  std::vector<NumberedTrial> trials;
  std::string written_again;
  for (std::string_view rest = state.lines(); !rest.empty();) {
    const std::size_t end = rest.find('\n');
    written_again += trial_line(trials.emplace_back(parse_trial(rest.substr(0, end)).value()));
    rest.remove_prefix(end + 1);
  }
  EXPECT_EQ(written_again, sample.text.substr(sample.text.find('\n') + 1));

  ASSERT_EQ(trials.size(), 8U);
  EXPECT_EQ(trials[0].trial.verdict, Verdict::kStateTooLarge);
  EXPECT_EQ(trials[2].trial.limit, Cause::kTp);
  const auto& [number, last] = trials.back();
  EXPECT_EQ(number, 14U);
  EXPECT_EQ(last.verdict, Verdict::kTimed);
  EXPECT_EQ(last.memory, Bytes(17'719'123'968));
  EXPECT_EQ(last.total, Time(41'100'442'610'568));
  EXPECT_EQ(last.limit, Cause::kBubble);
}

}  // namespace
}  // namespace astra::test
