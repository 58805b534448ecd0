#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <map>
#include <numeric>

#include "system/input/table/csv_table.h"
#include "workload/training/experts/routing.h"

namespace astra {
namespace {

struct LayerTokens {
  Location first_row;
  std::vector<double> tokens;
  std::vector<bool> listed;
};

std::map<int, LayerTokens> tokens_by_layer(const CsvTable& table, int experts) {
  constexpr int kMostLayers = 10'000;
  std::map<int, LayerTokens> layers;
  for (const CsvTable::Row& row : table.rows) {
    const CsvCells cells(table, row);
    const auto expert = cells.integer("expert", 0, INT_MAX);
    const auto tokens = cells.number("tokens", 0, 1e18);
    const auto layer = table.column("layer") ? cells.integer("layer", 0, kMostLayers) : 0;
    if (!expert || !tokens || !layer) {
      throw InputError(
          cells.location(),
          fmt::format("this row has no {}; fill it in, or remove the row", !expert   ? "expert"
                                                                           : !tokens ? "tokens"
                                                                                     : "layer"));
    }
    if (*expert >= experts) {
      throw InputError(
          cells.location(),
          fmt::format("the model has no expert {}; number its {} from 0", *expert, experts));
    }
    LayerTokens& entry = layers[*layer];
    if (entry.tokens.empty()) {
      entry = {cells.location(), std::vector<double>(experts), std::vector<bool>(experts)};
    }
    entry.tokens[*expert] += *tokens;
    entry.listed[*expert] = true;
  }
  return layers;
}

}  // namespace

ExpertRouting read_routing(const TextFile& file, const Experts& experts, Notes& notes) {
  const CsvTable table = read_csv_table(file, {"expert", "tokens"}, notes);
  if (!table.column("expert") || !table.column("tokens") || table.rows.empty()) {
    throw InputError(table.header,
                     "a table of routing needs the columns expert and tokens, perhaps layer, and a "
                     "row for each expert");
  }
  ExpertRouting routing{.origin = "from " + std::filesystem::path(file.name).filename().string()};
  RowWarnings warnings;
  for (auto& [number, layer] : tokens_by_layer(table, experts.count)) {
    const double mean =
        std::accumulate(layer.tokens.begin(), layer.tokens.end(), 0.0) / experts.count;
    if (mean == 0) {
      throw InputError(layer.first_row,
                       "no expert of this layer has any tokens; leave the layer out");
    }
    for (double& tokens : layer.tokens) tokens /= mean;
    Notes of_layer;
    if (std::ranges::count(layer.listed, false) > 0) {
      of_layer.warn(fmt::format(
          "not all the model's {} experts are listed; the others get no tokens", experts.count));
    }
    if (std::ranges::max(layer.tokens) > 1.001 * most_skew(experts, experts.count)) {
      of_layer.warn(
          fmt::format("an expert has over 1/{0} of a layer's tokens, which no router that picks "
                      "{0} can give it",
                      experts.top_k));
    }
    warnings.add(layer.first_row, of_layer);
    routing.layers.push_back(std::move(layer.tokens));
  }
  warnings.pass_to(notes);
  return routing;
}

}  // namespace astra
