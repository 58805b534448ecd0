#include "astra/tools/summarize/tool.h"

namespace astra {

SummarizeResult run_tool(const SummarizeRequest& request, Context& context) {
  SummarizeResult result{chosen_format(request.format, request.output)};
  request.table.check();
  const std::string path = request.input.results.required("-d FILE");
  const auto rules = read_summary_rules(read_text_file(request.input.rules.required("-r FILE")));
  result.fleet = read_fleet(path, context.notes);
  result.summary = summarize_fleet(result.fleet, rules, context.notes);
  return result;
}

}  // namespace astra
