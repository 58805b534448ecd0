#include "astra/tools/run/page/run_page.h"

#include <fmt/core.h>

#include <array>

#include "astra/report/page/chart.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/sections/goodput.h"
#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/insight/explanation.h"
#include "astra/tools/run/page/sections.h"
#include "astra/tools/run/reports/sections.h"
#include "system/input/quantity.h"

namespace astra {
namespace page {
namespace {

/// Of a table. Its section says so if there are more.
constexpr std::size_t kMostRows = 2000;

double share_of(Time part, Time whole) { return whole.is_zero() ? 0 : part / whole; }

/// Such as "gpt13b.txt on 1,024 GPUs".
std::string title_of(const Report& report) {
  const int gpus = report.outcome.result.ranks;
  return fmt::format("{} on {} GPU{}", report.workload, with_commas(gpus), gpus == 1 ? "" : "s");
}

Figures headline_figures(const Report& report) {
  const Result& result = report.outcome.result;
  const Ledger& ledger = result.summary();
  const auto share = [&](const char* label, Time time) {
    return Figure{label, share_of(time, result.total), Unit::kShare, "of the iteration"};
  };
  std::vector<Figure> figures{
      {"Iteration", result.total, Unit::kTime, report.backend() + " backend"},
      share("Compute", ledger[Cause::kCompute]),
      share("Exposed communication",
            result.total - ledger[Cause::kCompute] - ledger[Cause::kBubble]),
      share("Pipeline bubble", ledger[Cause::kBubble])};
  if (const Prediction* prediction = report.prediction) {
    figures.push_back({"MFU", prediction->mfu, Unit::kShare, "of the GPUs' peak"});
    figures.push_back({"Tokens a second", prediction->tokens_per_second, Unit::kNumber,
                       with_commas(prediction->tokens_per_second / result.ranks) + " a GPU"});
    figures.push_back({"Memory", prediction->fits() ? "Fits" : "Does not fit", Unit::kText,
                       fmt::format("{:.1f} of {:.1f} GiB", in_gibibytes(prediction->peak_memory),
                                   in_gibibytes(prediction->usable_memory)),
                       !prediction->fits()});
  }
  return {figures};
}

Section overview(const Report& report) {
  const Result& result = report.outcome.result;
  std::string title = "Where the time goes";
  if (result.stages.size() > 1 && !report.is_formula()) {
    title += fmt::format(" on stage {}, which has the least bubble", result.summary_stage);
  }
  List findings{"What matters most", List::Style::kRanked};
  for (const Finding& finding : findings_of(report)) {
    findings.items.push_back({finding.headline, finding.advice});
  }
  Section section{
      "Overview",
      "",
      {headline_figures(report),
       Bars{title, Unit::kTime, iteration_parts(), {bar_of("", result.summary())}}, findings}};
  if (const std::size_t count = report.notes.warnings().size(); count > 0) {
    section.remark = fmt::format("This run has {}: see Inputs.", counted(count, "warning"));
  }
  return section;
}

Section critical_path(const Explanation& explanation, Time total) {
  const auto shares = [&](const char* title, const char* name, const std::vector<PathShare>& all) {
    Table table = path_table(name, all, total);
    table.title = title;
    if (all.size() > kMostRows) {
      table.title += fmt::format(": the first {} of {}", kMostRows, all.size());
      table.rows.resize(kMostRows);
    }
    return table;
  };
  return {"Critical path",
          "The chain of work, across ranks, that the iteration's end waited for.",
          {Bars{"By cause", Unit::kTime, iteration_parts(), {bar_of("", explanation.by_cause)}},
           what_if_table(explanation), shares("By limiting link", "link", explanation.by_link),
           shares("By collective", "collective", explanation.by_collective),
           shares("By layer", "layer", explanation.by_layer)}};
}

Plot layer_plot(const std::vector<LayerSum>& lines) {
  constexpr int kMostPoints = 200;
  constexpr int kMostLabels = 8;
  constexpr std::size_t kLongestLabel = 32;
  Chart chart{"Exposed time against bus bandwidth",
              {"busbw, GB/s", Scale::kLinearFromZero},
              {"exposed, ms", Scale::kLinearFromZero}};
  for (const std::string_view pass : kPassNames) chart.series.push_back({std::string(pass)});
  int points = 0;
  for (const auto& [name, pass, sum] : lines) {
    if (sum.transfer.is_zero()) continue;
    if (++points > kMostPoints) break;
    const double busbw = sum.bus_bandwidth() / 1e9;
    chart.series[pass].points.push_back(
        {busbw, 1e3 * in_seconds(sum.exposed),
         fmt::format("{} {}: {} exposed, {:.1f} GB/s", name, kPassNames[pass],
                     readable(sum.exposed), busbw),
         std::string(points <= kMostLabels && name.size() <= kLongestLabel ? name : "")});
  }
  return {chart_svg(chart)};
}

Section layers(const Result& result) {
  Section section{"Layers",
                  "Over the iteration, with layers of one name summed whatever their stage. The "
                  "passes are forward (fwd), input gradient (ig) and weight gradient (wg)."};
  std::vector<LayerSum> lines = layer_sums(result, /*only_communication=*/false);
  if (lines.size() > kMostRows) {
    section.remark += fmt::format(" These are the {} most exposed of {}; EndToEnd.csv has all.",
                                  kMostRows, lines.size());
    lines.resize(kMostRows);
  }
  Table table{"",
              {"layer",
               "pass",
               {"exposed", Unit::kTime, true},
               {"busbw, GB/s", Unit::kNumber, true},
               {"on the wire", Unit::kTime},
               {"compute", Unit::kTime}}};
  bool communicates = false;
  for (const auto& [name, pass, sum] : lines) {
    const bool moves = !sum.transfer.is_zero();
    communicates = communicates || moves;
    table.rows.push_back({name, kPassNames[pass], sum.exposed,
                          only_if(moves, sum.bus_bandwidth() / 1e9), sum.transfer, sum.compute});
  }
  section.blocks.emplace_back(std::move(table));
  if (communicates) section.blocks.emplace_back(layer_plot(lines));
  return section;
}

Section memory(const Prediction& prediction) {
  constexpr std::array<Colour, kMemoryParts.size()> kColours{
      Colour::kBlue, Colour::kSky, Colour::kViolet, Colour::kOrange, Colour::kGreen};
  Bars bars{.unit = Unit::kBytes, .limit = prediction.usable_memory.real()};
  for (const auto& part : kMemoryParts) {
    bars.parts.push_back({std::string(part.name), kColours[bars.parts.size()]});
  }
  for (const StageMemory& stage : prediction.memory) {
    Bar bar{fmt::format("stage {}, {}", bars.bars.size(), counted(stage.layers, "layer"))};
    for (const auto& part : kMemoryParts) bar.values.push_back((stage.*part.value).real());
    bars.bars.push_back(std::move(bar));
  }
  return {
      "Memory",
      fmt::format("One GPU of each stage at its fullest. The dashed line is the {:.1f} GiB that "
                  "a framework can use.",
                  in_gibibytes(prediction.usable_memory)),
      {bars}};
}

}  // namespace
}  // namespace page

std::string run_page(const Report& report) {
  const Result& result = report.outcome.result;
  Description inputs = run_description(report);
  if (report.topology != nullptr) inputs.push_back({"Seed", std::to_string(report.settings.seed)});

  page::Page page{page::title_of(report),
                  plan_line(report) +
                      (report.topology != nullptr ? " · " + cluster_line(*report.topology) : "")};
  std::vector<page::Section>& sections = page.sections;
  sections.push_back(page::overview(report));
  if (report.goodput != nullptr) {
    sections.push_back(goodput_section(*report.goodput));
    for (page::Item& item : scenario_description(*report.goodput))
      inputs.push_back(std::move(item));
  }
  sections.push_back(page::timeline_section(report));
  if (report.explanation != nullptr) {
    sections.push_back(page::critical_path(*report.explanation, result.total));
  }
  sections.push_back(page::layers(result));
  if (report.prediction != nullptr) sections.push_back(page::memory(*report.prediction));
  if (report.topology != nullptr) sections.push_back(page::fabric_section(report));
  if (result.network.packets) sections.push_back(page::packets_section(result.network));
  sections.push_back(page::inputs_section(std::move(inputs), report.notes));
  return page::html(page);
}

}  // namespace astra
