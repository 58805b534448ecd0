#include "astra/tools/goodput/reports.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "astra/report/sections/description.h"
#include "astra/report/sections/goodput.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"

namespace astra {

std::string goodput_table(const GoodputReport& report) {
  return description_lines(report.inputs, kScenarioNameWidth) + goodput_summary(report.goodput) +
         assumption_lines(report.notes);
}

std::string goodput_json(const GoodputReport& report) {
  Json root{{"schema", 1},
            {"job", report.job},
            {"gpus", std::llround(report.goodput.scenario.parts[kGpuFailure])}};
  add_goodput_json(root, report.goodput);
  add_notes_json(root, report.notes);
  return json_text(root);
}

std::string goodput_page(const GoodputReport& report) {
  const std::vector<page::Item> scenario = scenario_description(report.goodput);
  std::vector<page::Item> inputs = report.inputs;
  inputs.insert(inputs.end(), scenario.begin(), scenario.end());
  return page::html(
      {fmt::format("Goodput of {} on {} GPUs", report.job,
                   with_commas(report.goodput.scenario.parts[kGpuFailure])),
       scenario.front().text,
       {goodput_section(report.goodput), page::inputs_section(inputs, report.notes)}});
}

}  // namespace astra
