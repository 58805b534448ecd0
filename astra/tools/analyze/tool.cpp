#include "astra/tools/analyze/tool.h"

#include <fmt/core.h>

#include "astra/measured/runs/measurement_file.h"
#include "astra/tools/analyze/log_analysis.h"

namespace astra {

LogAnalysis run_tool(const AnalyzeRequest& request, Context& context) {
  if (request.logs.words.empty()) throw InputError(fmt::format("no log is given; {}", kKnownLogs));
  Notes& notes = context.notes;
  const LogOptions options = request.unsaid.options();
  LogAnalysis analysis;
  if (request.network.topology.given()) {
    analysis.cluster = read_cluster(request.network, notes);
    analysis.settings = read_settings(request.network, context);
    request.threshold.apply_to(analysis.tolerance.least_share);
    request.slack.apply_to(analysis.tolerance.slack);
  } else if (const AnyField* field = request.comparison().first_given()) {
    throw InputError(fmt::format("{} needs a cluster to simulate; give -n FILE", field->flag()));
  }
  const auto read = [&](const std::string& path) {
    analysis.logs.push_back(analysed(read_log(LineStream(path), options, notes)));
  };
  for_each_file(request.logs.words, read, notes);
  if (analysis.cluster) hold_against_cluster(analysis, notes);
  return analysis;
}

Reports reports_of(const AnalyzeRequest& /*request*/, const LogAnalysis& analysis, Notes& notes) {
  const std::string json = logs_json(analysis, notes);
  Reports reports{{{"analysis.json", json}, {"analysis.html", logs_page(analysis, notes)}},
                  logs_table(analysis, notes),
                  json};
  for (auto& [name, text] : logs_csv(analysis)) reports.files.push_back({name, std::move(text)});
  return reports;
}

}  // namespace astra
