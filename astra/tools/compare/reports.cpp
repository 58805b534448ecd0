#include "astra/tools/compare/reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "astra/report/page/page.h"
#include "astra/report/sections/description.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/sections/goodput.h"
#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kComparisonSchema = 1;

Json spread_json(const Spread& spread) {
  return {{"mean", in_microseconds(spread.mean)},
          {"min", in_microseconds(spread.least)},
          {"max", in_microseconds(spread.most)},
          {"std", in_microseconds(spread.deviation)}};
}

std::string mean_and_deviation(const Spread& spread) {
  if (spread.most.is_zero()) return "-";
  if (spread.deviation <= spread.mean / 2000) return readable(spread.mean);
  return fmt::format("{} +-{:.1f}%", readable(spread.mean), 100 * (spread.deviation / spread.mean));
}

double over_baseline(const Comparison& comparison, const VariantResult& result) {
  const std::size_t place = &result - comparison.results.data();
  const Time baseline = comparison.results[place % comparison.jobs].total().mean;
  return baseline.is_zero() ? 1 : result.total().mean / baseline;
}

std::string job_names(const Comparison& comparison) {
  std::string names = comparison.variants[0].job.name;
  for (std::size_t i = 1; i < comparison.jobs; ++i) names += ", " + comparison.variants[i].job.name;
  return names;
}

std::string disturbances_of(const Variant& variant, std::string_view separator) {
  std::string text;
  for (const auto& [name, line] : disturbance_description(variant.settings)) {
    text += fmt::format("{}{}: {}", separator, name, terminal_text(line));
  }
  return text;
}

/// The fastest and the slowest variant.
page::Figures extremes(const Comparison& comparison) {
  const std::vector<VariantResult>& results = comparison.results;
  const auto mean = [](const VariantResult& result) { return result.total().mean; };
  const auto figure = [&](const char* label, auto result) {
    return page::Figure{label, mean(*result), page::Unit::kTime,
                        comparison.variants[result - results.begin()].name};
  };
  const auto [fastest, slowest] = std::ranges::minmax_element(results, {}, mean);
  const double gap = mean(*fastest).is_zero() ? 0 : mean(*slowest) / mean(*fastest) - 1;
  return {{figure("Fastest", fastest),
           figure("Slowest", slowest),
           {"Difference", gap, page::Unit::kChange, "over the fastest"}}};
}

std::string goodput_lines(const Comparison& comparison) {
  std::string text;
  const auto add_line = [&](std::string_view name, const auto& cell) {
    text += fmt::format("{:<18}", name);
    for (const std::optional<Goodput>& goodput : comparison.goodputs) {
      text += fmt::format("{:>19}", goodput ? cell(goodput->outlook()) : "never");
    }
    text += '\n';
  };
  add_line("Days, median", [](const Outlook& one) { return days_text(one.median); });
  add_line("  95th percentile", [](const Outlook& one) { return days_text(one.p95); });
  add_line("  goodput",
           [](const Outlook& one) { return fmt::format("{:.1f}%", 100 * one.goodput); });
  add_line("  checkpoint every", [](const Outlook& one) { return readable(one.interval); });
  return text;
}

page::Section whole_runs(const Comparison& comparison) {
  using page::Unit;
  page::Bars bars{"Where the days go", Unit::kNumber, run_parts()};
  page::Table table{"",
                    {{"variant"},
                     {"median days", Unit::kNumber, true},
                     {"95th percentile", Unit::kNumber},
                     {"goodput", Unit::kShare},
                     {"checkpoint every"}}};
  for (std::size_t i = 0; i < comparison.goodputs.size(); ++i) {
    const std::string& name = comparison.variants[i].name;
    const std::optional<Goodput>& goodput = comparison.goodputs[i];
    if (!goodput) {
      table.rows.push_back({name, {}, {}, {}, "it cannot finish"});
      continue;
    }
    const Outlook outlook = goodput->outlook();
    bars.bars.push_back(run_bar(name, goodput->mean));
    table.rows.push_back({name, outlook.median.days(), outlook.p95.days(), outlook.goodput,
                          readable(outlook.interval)});
  }
  page::Section section{"The whole run", "With failures and checkpoints.", {table}};
  if (!bars.bars.empty()) section.blocks.emplace_back(std::move(bars));
  return section;
}

}  // namespace

std::string comparison_table(const Comparison& comparison) {
  const std::vector<Variant>& variants = comparison.variants;
  std::string text = fmt::format("Job  {}\n", terminal_text(job_names(comparison)));
  std::string head = fmt::format("\n{:<18}", "");
  for (std::size_t i = 0; i < variants.size(); ++i) {
    text += fmt::format("{:<4} {}\n     {}\n     {} backend, {}{}\n", fmt::format("({})", i + 1),
                        terminal_text(variants[i].name), cluster_line(variants[i].topology),
                        variants[i].settings.backend,
                        transport_line(variants[i].topology, variants[i].settings.backend),
                        disturbances_of(variants[i], "\n     "));
    head += fmt::format("{:>19}", fmt::format("({})", i + 1));
  }
  text += head + '\n';
  const auto add_line = [&](std::string_view name, const auto& cell) {
    text += fmt::format("{:<18}", name);
    for (const VariantResult& result : comparison.results)
      text += fmt::format("{:>19}", cell(result));
    text += '\n';
  };
  add_line("Iteration", [](const auto& result) { return mean_and_deviation(result.total()); });
  for (const auto& part : kParts) {
    const auto spent = [&](const VariantResult& result) { return result.part(part.value); };
    if (std::ranges::all_of(comparison.results,
                            [&](const auto& one) { return spent(one).most.is_zero(); }))
      continue;
    add_line(fmt::format("  {}", part.name),
             [&](const auto& result) { return mean_and_deviation(spent(result)); });
  }
  add_line(comparison.jobs == 1 ? "Against (1)" : "Against its first", [&](const auto& result) {
    return fmt::format("{:+.1f}%", 100 * (over_baseline(comparison, result) - 1));
  });
  add_line("Seeds", [](const auto& result) { return result.seeds.size(); });
  add_line("  fastest", [](const auto& result) { return readable(result.total().least); });
  add_line("  slowest", [](const auto& result) { return readable(result.total().most); });
  if (!comparison.goodputs.empty()) text += goodput_lines(comparison);
  return text + "\nTimes are means over the seeds, with their standard deviation.\n" +
         assumption_lines(comparison.notes);
}

std::string comparison_json(const Comparison& comparison) {
  Json root{{"schema", kComparisonSchema}, {"job", job_names(comparison)}};
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const Variant& variant = comparison.variants[i];
    const VariantResult& result = comparison.results[i];
    Json entry{{"name", variant.name},
               {"backend", variant.settings.backend},
               {"gpus", result.gpus},
               {"first_seed", variant.settings.seed},
               {"seeds", result.seeds.size()},
               {"over_first", over_baseline(comparison, result)},
               {"total_us", spread_json(result.total())},
               {"compute_us", spread_json(result.part(Cause::kCompute))},
               {"bubble_us", spread_json(result.part(Cause::kBubble))}};
    for (const auto& [name, cause] : kCommunicationCauses) {
      entry["exposed_us"][std::string(name)] = spread_json(result.part(cause));
    }
    if (!comparison.goodputs.empty()) {
      Json& goodput = entry["goodput"];
      if (comparison.goodputs[i]) add_goodput_json(goodput, *comparison.goodputs[i]);
    }
    add_disturbances_json(entry, variant.settings);
    entry["topology"] = topology_json(variant.topology);
    root["variants"].push_back(std::move(entry));
  }
  add_notes_json(root, comparison.notes);
  return json_text(root);
}

std::string comparison_page(const Comparison& comparison) {
  using page::Unit;
  page::Bars bars{"Where the time goes", Unit::kTime, page::iteration_parts()};
  page::Table table{"",
                    {{"variant"},
                     {"iteration", Unit::kTime, true},
                     {"against the first", Unit::kChange},
                     {"seeds", Unit::kNumber},
                     {"fastest", Unit::kTime},
                     {"slowest", Unit::kTime},
                     {"deviation", Unit::kTime}}};
  std::vector<page::Item> inputs;
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const Variant& variant = comparison.variants[i];
    const std::string& name = variant.name;
    const VariantResult& result = comparison.results[i];
    Ledger means;
    for (const auto& part : kParts) means[part.value] = result.part(part.value).mean;
    bars.bars.push_back(page::bar_of(name, means));
    const Spread total = result.total();
    table.rows.push_back({name, total.mean, over_baseline(comparison, result) - 1,
                          std::ssize(result.seeds), total.least, total.most, total.deviation});
    inputs.push_back({name, fmt::format("{}; {} backend, {}{}", cluster_line(variant.topology),
                                        variant.settings.backend,
                                        transport_line(variant.topology, variant.settings.backend),
                                        disturbances_of(variant, ". "))});
  }
  page::Page page{"Comparison: " + job_names(comparison),
                  "Times are means over the seeds.",
                  {{"Overview", "", {bars, table}}}};
  std::vector<page::Block>& overview = page.sections[0].blocks;
  if (comparison.jobs == 1) overview.insert(overview.begin(), extremes(comparison));
  if (!comparison.goodputs.empty()) page.sections.push_back(whole_runs(comparison));
  page.sections.push_back(page::inputs_section(inputs, comparison.notes));
  return page::html(page);
}

std::string comparison_csv(const Comparison& comparison) {
  std::string text = "variant,backend,gpus,seed,total_us,compute_us,bubble_us";
  for (const auto& cause : kCommunicationCauses) text += fmt::format(",exposed_{}_us", cause.name);
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const Variant& variant = comparison.variants[i];
    std::uint64_t seed = variant.settings.seed;
    for (const Ledger& ledger : comparison.results[i].seeds) {
      text += fmt::format("\n{},{},{},{}", csv_text(variant.name), variant.settings.backend,
                          comparison.results[i].gpus, seed++);
      const auto add = [&](Time time) { text += fmt::format(",{:.6f}", in_microseconds(time)); };
      add(ledger.total());
      add(ledger[Cause::kCompute]);
      add(ledger[Cause::kBubble]);
      for (const auto& cause : kCommunicationCauses) add(ledger[cause.value]);
    }
  }
  return text + '\n';
}

}  // namespace astra
