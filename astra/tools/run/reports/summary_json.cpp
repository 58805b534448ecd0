#include <nlohmann/json.hpp>

#include "astra/report/sections/description.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/sections/goodput.h"
#include "astra/report/sections/ledger_json.h"
#include "astra/report/sections/network_log.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/report.h"
#include "astra/tools/run/reports/sections.h"

namespace astra {

std::string summary_json(const Report& report) {
  const Outcome& outcome = report.outcome;
  const Result& result = outcome.result;
  Json summary{{"schema", 1},
               {"backend", report.backend()},
               {"gpus", result.ranks},
               {"total_us", in_microseconds(result.total)}};
  add_ledger(summary, result.summary());
  summary["summary_stage"] = result.summary_stage;
  for (const StageResult& stage : result.stages) {
    Json entry{{"stage", &stage - result.stages.data()}, {"rank", stage.rank}};
    add_ledger(entry, stage.ledger);
    summary["stages"].push_back(std::move(entry));
  }
  summary["job"] = {{"workload", report.workload},
                    {"tp", outcome.degrees.tp},
                    {"pp", outcome.degrees.pp},
                    {"dp", outcome.degrees.dp},
                    {"ep", outcome.degrees.ep},
                    {"schedule", outcome.schedule},
                    {"vpp", outcome.chunks},
                    {"micro_batches", outcome.micro_batches},
                    {"compute_scale", report.compute_scale}};
  if (report.model != nullptr) add_training_json(summary, *report.model, *report.prediction);
  if (report.topology != nullptr) {
    summary["topology"] = topology_json(*report.topology);
    summary["run"] = {{"profile", report.settings.profile},
                      {"seed", report.settings.seed},
                      {"exact", report.settings.exact},
                      {"jitter", report.settings.jitter},
                      {"ranks_simulated", result.classes.size()}};
    add_disturbances_json(summary["run"], report.settings);
    add_packets_json(summary, result.network, *report.topology);
  }
  if (report.goodput != nullptr) add_goodput_json(summary["goodput"], *report.goodput);
  add_insight_json(summary, report);
  add_notes_json(summary, report.notes);
  return json_text(summary);
}

}  // namespace astra
