#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <random>
#include <string>

#include "astra/report/table/formats.h"

namespace astra {
namespace {

Table two_links() {
  return {"",
          {"link", {"hops", Unit::kNumber}, {"busy", Unit::kTime}, {"load", Unit::kShare}},
          {{"=a,\"b\"\n", 2, microseconds(1500), 0.125}, {"c", 10, std::optional<Time>(), 1.0}}};
}

TEST(Table, CsvKeepsTextAsTextAndFormatsOnlyFractions) {
  EXPECT_EQ(csv_of(two_links(), "{:.3f}"),
            "link,hops,busy,load\n\"'=a,\"\"b\"\"\n\",2,1500.000,0.125\nc,10,,1.000\n");
}

TEST(Table, RowsWrittenDirectlyAreTheSameJson) {
  const Table table = two_links();
  const Json rows = table;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[1].dump(), R"({"link":"c","hops":10,"busy":null,"load":1.0})");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(Json::parse(json_object(table.columns, table.rows[i], "")), rows[i]);
  }
  EXPECT_EQ(Json(table.renamed({"name", "count"}))[1].dump(), R"({"name":"c","count":10})");
}

TEST(Table, TheTerminalShowsUnitsAndNoControlCharacter) {
  EXPECT_EQ(aligned(two_links(), 0),
            "link     hops      busy    load\n"
            "=a,\"b\"?     2  1.500 ms   12.5%\n"
            "c          10            100.0%\n");
  EXPECT_EQ(laid_out(two_links(), {.pattern = "{0:<5.5}|{2:>9}", .absent = "-"}),
            "link |     busy\n"
            "  =a,| 1.500 ms\n"
            "  c  |        -\n");
}

TEST(Table, FixedDecimalsRoundAsTheFormatDoes) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    // Short binary fractions, many of which are ties.
    const double number = std::ldexp(static_cast<int>(random() % 4001) - 2000, -(i % 12));
    const int decimals = static_cast<int>(random() % 7);
    EXPECT_EQ(number_text(number, fmt::format("{{:.{}f}}", decimals)),
              fmt::format("{:.{}f}", number, decimals));
  }
}

}  // namespace
}  // namespace astra
