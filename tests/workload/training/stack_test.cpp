#include "workload/training/stack.h"

#include <boost/algorithm/string/replace.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

TEST(StackFile, NamesMayHaveSpacesAroundThemAndAWrongOneNamesItsLine) {
  const auto defaults_with = [](const std::string& recompute) {
    std::string text =
        read_text_file(SIMAI_SOURCE_DIR "/tests/formats/samples/own.stack.json").text;
    boost::replace_first(text, "fp16", " fp16 ");
    boost::replace_first(text, "selective", recompute);
    return read_stack({"s.json", text}).defaults;
  };
  EXPECT_EQ(defaults_with(" full ").recompute, Recompute::full());
  EXPECT_EQ(defaults_with("full").precision, Precision::kFp16);
  EXPECT_THAT(refusal([&] { defaults_with("ful"); }), HasSubstr("s.json:4: unknown recompute"));
}

}  // namespace
}  // namespace astra::test
