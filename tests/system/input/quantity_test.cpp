#include "system/input/text/quantity.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Quantities, TakeTheUsualSpellings) {
  for (const char* text : {"400Gbps", "400G", "400 Gb/s", "50GB/s", "400gbps", "0.4Tbit/s", "400Gb",
                           "400 Gbit", "400GbE", "400 Gbits/sec", "50 GBps", "50 GByte/s"}) {
    EXPECT_EQ(parse_rate(text, "rate"), Rate(400'000'000'000)) << text;
  }
  for (const char* text : {"500ns", "0.5 us", "0.0005ms", "5e-7s", "500 nsec"}) {
    EXPECT_EQ(parse_time(text, "time"), Time(500'000)) << text;
  }
  EXPECT_EQ(parse_size("64MiB", "size"), Bytes(64 << 20));
  EXPECT_EQ(parse_size("4K", "size"), Bytes(4096));
  EXPECT_EQ(parse_ranges("5.0, 7-8", 9, "ranks"), (std::vector{5, 7, 8}));
  EXPECT_EQ(parse_size("4 Ki", "size"), Bytes(4096));
  EXPECT_EQ(parse_size("512 bytes", "size"), Bytes(512));
  EXPECT_EQ(parse_rate("1 GiB/s", "rate"), Rate(std::int64_t{8} << 30));
  EXPECT_EQ(parse_rate_in(gigabytes_per_second(1), "50", "rate"), gigabits_per_second(400));
  EXPECT_EQ(parse_size("1GB", "size"), Bytes(1'000'000'000));
}

TEST(Quantities, RefuseWhatIsAmbiguous) {
  for (const char* text :
       {"400", "400GBPS", "400GB/S", "50GB", "400 b", "0Gbps", "-1G", "fast", "nanG"}) {
    EXPECT_THROW(parse_rate(text, "rate"), InputError) << text;
  }
  EXPECT_THROW(parse_time("500", "time"), InputError);
  EXPECT_THROW(parse_time("0 apples", "time"), InputError);
  for (const char* text : {"1,024", "1.024", "1.000", "4 096", "64Mb", "64mb"}) {
    EXPECT_THROW(parse_integer(text, 0, 9999, "count"), InputError) << text;
    EXPECT_THROW(parse_size(text, "size"), InputError) << text;
  }
}

TEST(Quantities, KeepTheirUnitsWhenALineIsSplit) {
  using testing::ElementsAre;
  for (const char* line : {"0 8 400 Gb/s 2 us", "0,8,400 Gb/s,2 us", "0; 8; 400 Gb/s; 2 us;"}) {
    EXPECT_THAT(split_measures(line, 3), ElementsAre("0", "8", "400 Gb/s", "2 us")) << line;
  }
  EXPECT_THAT(split_measures("0;8;4 096", 3), ElementsAre("0", "8", "4 096"));
  EXPECT_THAT(split_measures("0 8 1,048,576", 3), ElementsAre("0", "8", "1,048,576"));
}

RC_GTEST_PROP(Quantities, ExactTextReadsBack, ()) {
  const auto count = *rc::gen::inRange<std::int64_t>(1, 10'000'000'000'000);
  RC_ASSERT(parse_rate(exact_text(Rate(count)), "rate").count() == count);
  RC_ASSERT(parse_time(exact_text(Time(count)), "time").count() == count);
}

}  // namespace
}  // namespace astra::test
