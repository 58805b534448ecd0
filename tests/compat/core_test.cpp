#include <system/core/constant.h>
#include <system/core/error.h>
#include <system/core/event_queue.h>
#include <system/core/json_input.h>
#include <system/core/limits.h>
#include <system/core/memory.h>
#include <system/core/names.h>
#include <system/core/spell.h>
#include <system/core/text_input.h>
#include <system/core/units.h>

#include "support.h"

namespace compat {
namespace {

using Words = std::vector<std::string_view>;

TEST(ReleasedCore, Units) {
  static_assert(std::is_same_v<Time, Quantity<Picoseconds>>);
  static_assert(std::is_same_v<Bytes, Quantity<Octets>>);
  static_assert(std::is_same_v<Rate, Quantity<BitsPerSecond>>);
  static_assert(nanoseconds(1).count() == 1000 && Time().is_zero() && Time(3).real() == 3);
  static_assert(microseconds(1) == nanoseconds(1000) && seconds(1) == milliseconds(1000));
  static_assert(in_microseconds(seconds(1)) == 1e6 && in_milliseconds(seconds(1)) == 1e3);
  static_assert(in_seconds(milliseconds(500)) == 0.5);
  static_assert(kibibytes(1) == Bytes(1024) && in_gibibytes(mebibytes(512)) == 0.5);
  static_assert(kGibibyte == 1024 * 1024 * 1024);
  static_assert(gigabits_per_second(8) == gigabytes_per_second(1));
  static_assert(in_bytes_per_second(Rate(80)) == 10);
  static_assert(in_gigabytes_per_second(gigabits_per_second(400)) == 50);
  static_assert(in_gigabits_per_second(gigabytes_per_second(50)) == 400);
  static_assert(Bytes(100) / Rate(400) == seconds(2));
  static_assert(Bytes::nearest(2.6) == Bytes(3) && Bytes(4).scaled(1.5) == Bytes(6));
  static_assert(Bytes(4) + Bytes(2) == Bytes(3) * 2 && Bytes(4) - Bytes(2) == Bytes(5) / 2);
  static_assert(Bytes(1) / Bytes(2) == 0.5 && Bytes(1) < Bytes(2) && divide_up(7, 2) == 4);

  Time time(5);
  time += Time(3);
  time -= Time(1);
  EXPECT_EQ(time, Time(7));
  EXPECT_THROW(time += kForever, InputError);
  for (const char* text : {Picoseconds::kOverflow, Octets::kOverflow, BitsPerSecond::kOverflow}) {
    EXPECT_NE(std::string_view(text).find("limit"), std::string_view::npos);
  }
}

TEST(ReleasedCore, Limits) {
  static_assert(kLargestFile == 1U << 30U && kLargestPipedFile == 1U << 27U);
  static_assert(kLargestYamlFile == 1U << 21U && kMostAliasedBytes == 1U << 22U);
  static_assert(kLargestRankTrace == 1U << 31U && kMostInflation == 250 && kDeepestNesting == 64);
  static_assert(kMostGpus == 1 << 24 && kMostLinks == 1 << 25 && kMostUnlinkedDevices == 1 << 16);
  static_assert(kMostConnections == 1 << 25 && kMostFileRows == 1 << 22);
  static_assert(kMostTableColumns == 4096 && kMostTableCells == 1U << 25U);
  static_assert(kMostFleetValues == 1U << 28U && kMostPipelinePasses == 100'000'000);
  static_assert(kMostEvents == 1e12);
}

TEST(ReleasedCore, ErrorsAndNotes) {
  static_assert(std::is_base_of_v<std::runtime_error, InputError>);
  static_assert(std::is_base_of_v<std::runtime_error, RunError>);
  const Location where{.file = "a.txt", .line = 3};
  EXPECT_STREQ(InputError(where, "wrong").what(), "a.txt:3: wrong");
  EXPECT_STREQ(InputError("wrong").what(), "wrong");
  EXPECT_STREQ(RunError("stuck").what(), "stuck");

  Notes notes;
  notes.warn("odd");
  notes.warn("odd");
  notes.warn(where, "odd");
  notes.assume("usual");
  EXPECT_EQ(notes.warnings(), (std::vector<std::string>{"odd", "a.txt:3: odd"}));
  EXPECT_EQ(notes.assumptions(), std::vector<std::string>{"usual"});
}

constexpr auto kNumbers =
    std::to_array<Named<int>>({{.name = "one", .value = 1}, {"twenty-two", 22}});

TEST(ReleasedCore, Names) {
  EXPECT_TRUE(same_name("twenty-two", "Twenty_Two"));
  EXPECT_EQ(names_in(kNumbers), (Words{"one", "twenty-two"}));
  EXPECT_EQ(nearest_name("twenty-tow", names_in(kNumbers)), "twenty-two");
  EXPECT_EQ(find_named(kNumbers, "ONE"), 1);
  EXPECT_EQ(find_named(kNumbers, "six"), std::nullopt);
  EXPECT_EQ(choose(kNumbers, "one", "number"), 1);
  EXPECT_EQ(name_of(kNumbers, 22), "twenty-two");
  EXPECT_THROW(choose(kNumbers, "six", "number", {"a.txt", 1}), InputError);
  EXPECT_THROW(unknown_name("number", "six", {"one"}, {}), InputError);
}

TEST(ReleasedCore, Spell) {
  const Spell spell{.from = Time(2), .until = Time(5)};
  EXPECT_TRUE(spell.holds(Time(2)));
  EXPECT_FALSE(spell.holds(Time(5)));
  EXPECT_EQ(spell.next_change(Time(3)), Time(5));
  EXPECT_EQ(spell.next_change(Time(5)), kForever);
  EXPECT_TRUE(Spell().is_whole_run());
}

TEST(ReleasedCore, Text) {
  const TextFile file{.name = "a.txt", .text = "# note\n\nrow\n"};
  EXPECT_EQ(file.at(2).file, "a.txt");
  const Line expected{.number = 3, .text = "row"};
  const std::vector<Line> lines = content_lines(file);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].number, expected.number);
  EXPECT_EQ(lines[0].text, expected.text);

  EXPECT_EQ(decode_text("a.txt", "\xEF\xBB\xBFx\r\ny\r\n").text, "x\ny\n");
  EXPECT_EQ(decode_text("a.txt", std::string("\xFF\xFEx\0\n\0", 6)).text, "x\n");
  const ScratchFile saved("a.txt", "x\r\ny\r\nz\r\n");
  EXPECT_EQ(read_text_file(saved.path()).text, "x\ny\nz\n");
  EXPECT_THROW(read_text_file(saved.path(), 1), InputError);

  EXPECT_EQ(split_fields("a 1,024", 2), (Words{"a", "1,024"}));
  EXPECT_EQ(split_fields("a,b;c", 3), (Words{"a", "b", "c"}));
  EXPECT_EQ(trim(" a\t"), "a");
  EXPECT_EQ(trim("-a-", "-"), "a");
  static_assert(lower_case('A') == 'a');
  EXPECT_EQ(lower_case("NVLink"), "nvlink");
  EXPECT_EQ(in_quotes("a"), "'a'");
}

TEST(ReleasedCore, Json) {
  using Kind = JsonValue::Kind;
  static_assert(counts_from_zero(Kind::kNull, Kind::kBoolean, Kind::kNumber, Kind::kString,
                                 Kind::kList, Kind::kObject));
  EXPECT_EQ(json_body("# note\n{}"), "{}");
  EXPECT_EQ(JsonValue::quoted("a\"b"), R"("a\"b")");

  const JsonValue root = JsonValue::parse({"a.json", R"({"schema": 2, "list": [true, 1.5, "one"],
      "link": {"rate": "400Gbps", "time": "2us", "size": "4KiB"}, "none": null})"});
  EXPECT_EQ(root.kind(), Kind::kObject);
  root.allow_keys({"schema", "list", "link", "none"});
  EXPECT_THROW(root.allow_keys({"schema"}), InputError);
  root.allow_schema(2);
  EXPECT_THROW(root.allow_schema(1), InputError);
  EXPECT_FALSE(root.find("none").has_value());
  EXPECT_EQ(root["Schema"].integer(0, 9), 2);

  const std::vector<JsonValue> items = root["list"].items();
  EXPECT_TRUE(items.at(0).boolean());
  EXPECT_EQ(items.at(1).number(0, 2), 1.5);
  EXPECT_EQ(items.at(2).text(), "one");
  EXPECT_EQ(items.at(2).json(), R"("one")");
  EXPECT_EQ(items.at(2).choice(kNumbers), 1);

  const JsonValue link = root["link"];
  EXPECT_EQ(link.members().at(0).first, "rate");
  EXPECT_EQ(link["rate"].rate(), gigabits_per_second(400));
  EXPECT_EQ(link["time"].time(), microseconds(2));
  EXPECT_EQ(link["size"].size(), Bytes(4096));
  EXPECT_EQ(link.location().line, 2);
  EXPECT_THROW(link.refuse("wrong"), InputError);
}

TEST(ReleasedCore, Constants) {
  struct Pump {
    double flow = 0;
  };
  const std::array table{
      Constant<Pump>{.name = "flow", .member = &Pump::flow, .least = 1, .most = 9, .neutral = 5}};
  Pump pump;
  set_neutral(table, pump);
  EXPECT_EQ(pump.flow, 5);
  read_constants(JsonValue::parse({"a.json", R"({"flow": 7})"}), table, pump);
  EXPECT_EQ(pump.flow, 7);
}

TEST(ReleasedCore, Memory) {
  HugeVector<int> numbers(3, 7);
  fetch(numbers.data());
  EXPECT_EQ(numbers.back(), 7);

  HugePageAllocator<double> allocator(numbers.get_allocator());
  HugePageAllocator<double>::value_type* block = allocator.allocate(2);
  allocator.deallocate(block, 2);
  EXPECT_TRUE(allocator == HugePageAllocator<double>());
}

struct Listener {
  void hear(std::uint64_t data) { heard.push_back(data); }
  void expect(std::uint64_t /*data*/, int round) const { EXPECT_LT(round, kPrefetchRounds); }
  std::vector<std::uint64_t> heard;
};

TEST(ReleasedCore, Events) {
  Listener listener;
  MethodHandler<Listener, &Listener::hear> plain(listener);
  MethodHandler<Listener, &Listener::hear, &Listener::expect> hinted(listener);
  EventHandler& handler = hinted;
  handler.prefetch(0, 0);
  handler.on_event(0);

  EventQueue queue;
  queue.schedule(Time(9), plain, 2);
  queue.schedule(Time(9), hinted, 3);
  queue.schedule(Time(4), plain, 1);
  EXPECT_TRUE(queue.run_next());
  EXPECT_EQ(queue.now(), Time(4));
  EXPECT_EQ(queue.next_time(), Time(9));
  queue.run();
  EXPECT_EQ(listener.heard, (std::vector<std::uint64_t>{0, 1, 2, 3}));
}

}  // namespace
}  // namespace compat
