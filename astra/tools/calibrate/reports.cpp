#include "astra/tools/calibrate/reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "astra/measured/runs/accuracy.h"
#include "astra/report/text/text_output.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;
using Grouping = std::string (*)(const CalibratedRow&);

constexpr int kCalibrationSchema = 1;

std::string by_family(const CalibratedRow& row) { return row.family; }
std::string by_set(const CalibratedRow& row) { return row.labels.set; }

std::string by_coverage(const CalibratedRow& row) {
  return row.unseen ? "GPU or stack in no other fold" : "GPU and stack in other folds";
}

struct GroupLine {
  GroupError before;
  GroupError after;
  GroupError left_out;
};

/// The last is that of all the rows.
std::vector<GroupLine> group_lines(const Fit& fit, Grouping group_of) {
  const auto groups = [&](double CalibratedRow::*error) {
    std::vector<RowError> errors;
    for (const CalibratedRow& row : fit.rows) {
      errors.push_back({errors.size(), group_of(row), row.*error});
    }
    return errors_by_group(errors);
  };
  const std::vector<GroupError> before = groups(&CalibratedRow::before);
  const std::vector<GroupError> after = groups(&CalibratedRow::after);
  const std::vector<GroupError> left_out = groups(&CalibratedRow::left_out);
  std::vector<GroupLine> lines;
  for (std::size_t i = 0; i < before.size(); ++i)
    lines.push_back({before[i], after[i], left_out[i]});
  return lines;
}

std::string_view remark(const FittedConstant& constant) {
  if (constant.after == constant.before) return "  unchanged";
  return constant.after == constant.least || constant.after == constant.most ? "  at its bound"
                                                                             : "";
}

std::string constants_text(const Fit& fit) {
  std::string text = fmt::format("{:<48} {:>8} {:>8}  range\n", "Constant", "before", "after");
  for (const FittedConstant& constant : fit.constants) {
    text += fmt::format("  {:<19} {:<26} {:>8.4g} {:>8.4g}  {} to {}{}\n",
                        terminal_text(constant.owner), constant.name, constant.before,
                        constant.after, constant.least, constant.most, remark(constant));
  }
  return text;
}

std::string errors_text(std::string_view title, const std::vector<GroupLine>& lines) {
  std::string text = fmt::format("\n{:<32} {:>6} {:>8} {:>8} {:>9} {:>15}\n", title, "rows",
                                 "before", "after", "left out", "worst left out");
  for (const auto& [before, after, left_out] : lines) {
    text += fmt::format("  {:<30} {:>6} {:>7.1f}% {:>7.1f}% {:>8.1f}% {:>+14.1f}%\n",
                        terminal_text(before.group), before.rows, 100 * before.mean,
                        100 * after.mean, 100 * left_out.mean, 100 * left_out.worst);
  }
  return text;
}

Json errors_json(const std::vector<GroupLine>& lines) {
  Json list = Json::array();
  for (const auto& [before, after, left_out] : lines) {
    list.push_back({{"group", before.group},
                    {"rows", before.rows},
                    {"before_percent", 100 * before.mean},
                    {"after_percent", 100 * after.mean},
                    {"left_out_percent", 100 * left_out.mean}});
  }
  return list;
}

}  // namespace

std::string calibration_table(const std::vector<Fit>& fits) {
  std::string text;
  for (const Fit& fit : fits) {
    text += fmt::format("{}Fit to {} ({} rows), checked by leaving out {}.\n\n",
                        text.empty() ? "" : "\n", fit.kind, fit.rows.size(), fit.left_out);
    text += constants_text(fit) + errors_text("Mean error by family", group_lines(fit, by_family));
    // With one set or none, the lines would only repeat that of all the rows.
    if (const auto sets = group_lines(fit, by_set); sets.size() > 2) {
      text += errors_text("Mean error by set", sets);
    }
    if (std::ranges::any_of(fit.rows, &CalibratedRow::unseen)) {
      text += errors_text("Mean error by coverage", group_lines(fit, by_coverage));
    }
  }
  return text;
}

std::string calibration_json(const std::vector<Fit>& fits) {
  Json list = Json::array();
  for (const Fit& fit : fits) {
    Json constants = Json::array();
    for (const FittedConstant& constant : fit.constants) {
      constants.push_back({{constant.part == Part::kStack ? "stack" : "gpu", constant.owner},
                           {"name", constant.name},
                           {"before", constant.before},
                           {"after", constant.after}});
    }
    list.push_back({{"kind", fit.kind},
                    {"left_out", fit.left_out},
                    {"constants", constants},
                    {"families", errors_json(group_lines(fit, by_family))},
                    {"sets", errors_json(group_lines(fit, by_set))},
                    {"coverage", errors_json(group_lines(fit, by_coverage))}});
  }
  return json_text({{"schema", kCalibrationSchema}, {"fits", list}});
}

std::string calibration_csv(const std::vector<Fit>& fits) {
  std::string text = "file,line,case,set,family,before_percent,after_percent,left_out_percent\n";
  for (const Fit& fit : fits) {
    for (const CalibratedRow& row : fit.rows) {
      const Labels& labels = row.labels;
      text +=
          fmt::format("{},{},{},{},{},{:.2f},{:.2f},{:.2f}\n", csv_text(labels.where.file),
                      labels.where.line, csv_text(labels.name), csv_text(labels.set),
                      csv_text(row.family), 100 * row.before, 100 * row.after, 100 * row.left_out);
    }
  }
  return text;
}

}  // namespace astra
