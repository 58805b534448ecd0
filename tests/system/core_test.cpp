#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "system/input/json_input.h"
#include "system/input/quantity.h"
#include "system/input/yaml_input.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Units, OverflowIsAnError) {
  EXPECT_THROW(seconds(1e7), InputError);
  EXPECT_THROW(seconds(9e6) + seconds(9e6), InputError);
  EXPECT_THROW(seconds(1) * 10'000'000, InputError);
  EXPECT_EQ(Bytes(50'000) / gigabits_per_second(400), microseconds(1));
}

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

TEST(TextInput, UndoesHowAFileWasSaved) {
  using namespace std::string_literals;
  for (const std::string& saved :
       {"a b\nc\n"s, "a b\r\nc\r\n"s, "a b\rc\r"s, "\xEF\xBB\xBF"s + "a b\nc\n",
        "a\xC2\xA0"s + "b\nc\n", "\xFF\xFE"s + "a\0 \0b\0\n\0c\0\n\0"s,
        "\xFE\xFF\0a\0 \0b\0\n\0c\0\n"s}) {
    EXPECT_EQ(decode_text("f", saved).text, "a b\nc\n");
  }
  EXPECT_THAT(refusal([] { decode_text("f", "a\0b"s); }), HasSubstr("binary"));
}

TEST(TextInput, DecodesAcrossTheBlocksOfAFile) {
  const Scratch scratch;
  const std::string saved = "\u00E0\u00A0\u202F\x1B[1;32m\r\n";
  for (std::size_t before = 0; before <= saved.size(); ++before) {
    const std::string start((std::size_t{1} << 16U) - before, 'a');
    EXPECT_EQ(read_text_file(scratch.write("f", start + saved)).text, start + "\u00E0  \n");
  }
}

TEST(YamlInput, KeepsLinesThroughTitlesAndAliases) {
  const JsonValue root = parse_json_or_yaml({"f", "My file\na: &x\n  - 1\n  - b\nc:\nd: *x\n"});
  EXPECT_EQ(root.json(), R"({"a":[1,"b"],"c":null,"d":[1,"b"]})");
  EXPECT_EQ(root["a"].items()[1].location().line, 4);
  EXPECT_EQ(root["d"].location().line, 6);
}

TEST(YamlInput, AKeyWithNoColonIsNoTitle) {
  const JsonValue root = parse_json_or_yaml({"f", "\nspares 4\nrepair: 2h\n"});
  EXPECT_THAT(refusal([&] {
                root.allow_keys({"spares", "repair"});
              }),
              HasSubstr("f:2: 'spares' is a key"));
}

TEST(JsonInput, ErrorsNameTheLine) {
  const auto parse = [](const char* text) { return JsonValue::parse({"f", text}); };
  EXPECT_THAT(
      refusal([&] { parse("{\"a\": [1,\n2\n],\n\"b\": 1}")["a"].items()[1].integer(0, 1); }),
      HasSubstr("f:2: "));
  EXPECT_THAT(refusal([&] { parse("{\n\"a\": 1\n\"b\": 2}"); }),
              HasSubstr("f:3: this is not valid JSON"));
  EXPECT_THAT(refusal([&] { parse("{\"a\": 1,\n\"A\": 2}"); }),
              HasSubstr("f:2: the key 'A' is given twice"));
  EXPECT_THAT(refusal([&] { parse(std::string(100'000, '[').c_str()); }), HasSubstr("nested"));
}

/// Schedules follow-ups from inside its events, and logs each event as (time, order of scheduling).
class Spawner final : public EventHandler {
 public:
  Spawner(EventQueue& queue, int horizon) : queue_(queue), horizon_(horizon) {}

  void spawn() {
    queue_.schedule(queue_.now() + Time(dice_.between(0, horizon_)), *this, scheduled++);
  }
  void on_event(std::uint64_t order) override {
    log.emplace_back(queue_.now(), order);
    if (scheduled < 20'000) spawn();
  }

  std::uint64_t scheduled = 0;
  std::vector<std::pair<Time, std::uint64_t>> log;

 private:
  EventQueue& queue_;
  int horizon_;
  Dice dice_{1};
};

TEST(EventQueue, RunsByTimeAndThenByOrderOfScheduling) {
  for (const int horizon : {0, 3, 300, 30'000}) {
    EventQueue queue;
    Spawner spawner(queue, horizon);
    for (int i = 0; i < 3000; ++i) spawner.spawn();
    queue.run();
    EXPECT_EQ(spawner.log.size(), spawner.scheduled);
    EXPECT_TRUE(std::ranges::is_sorted(spawner.log));
  }
}

}  // namespace
}  // namespace astra::test
