#include "system/input/table/csv_reader.h"

#include "tests/support.h"

namespace astra::test {
namespace {

using testing::ElementsAre;

TEST(CsvReader, AQuotedCellMaySpanLines) {
  CsvReader reader(';');
  std::string_view text = "a; \"b;\n\"\"c\"\"\" ;\nd;\"open\ne";
  EXPECT_THAT(reader.take_row(text), ElementsAre("a", "b;\n\"c\"", ""));
  EXPECT_FALSE(reader.in_open_quote());
  reader.take_row(text);
  EXPECT_TRUE(reader.in_open_quote());
  EXPECT_EQ(text, "");
}

TEST(CsvReader, AStrayQuoteStaysInItsCell) {
  CsvReader reader(',');
  std::string_view text = "\"big\" run,5\" disk,\n\"next\",a \"b\"\n";
  EXPECT_THAT(reader.take_row(text), ElementsAre("big run", "5\" disk", ""));
  EXPECT_THAT(reader.take_row(text), ElementsAre("next", "a \"b\""));
}

TEST(CsvReader, ALineWithNoQuoteSplitsAsTheLibrarySplitsIt) {
  Dice dice(1);
  for (int trial = 0; trial < 500; ++trial) {
    const char separator = dice.among({',', ';', '\t'});
    std::string line = "x";
    for (int i = 0; i < 8; ++i) {
      line.insert(dice.between(0, i + 1), 1, dice.among({',', ';', '\t', ' ', 'y'}));
    }
    std::string_view text = line;
    CsvReader quick(separator);
    CsvReader library(separator);
    EXPECT_EQ(quick.split(line), library.take_row(text)) << line;
  }
}

}  // namespace
}  // namespace astra::test
