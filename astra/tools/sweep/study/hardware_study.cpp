#include "astra/tools/sweep/study/hardware_study.h"

#include <algorithm>
#include <tuple>

namespace astra {
namespace {

constexpr double kHoursInDay = 24;
constexpr double kHoursInYear = 365.25 * kHoursInDay;
constexpr double kPicosecondsInHour = 3600e12;

/// cost = hours x (purchase / hours written off over + rent + kilowatts x price of electricity)
/// The draw is the same at every moment, and the cluster has other work for the rest of its years.
void add_cost(const Prices& prices, std::size_t cluster, const Inventory& parts, double hours,
              StudyRow& row) {
  double rent = 0;
  for (std::size_t i = 0; i < kPartKinds.size(); ++i) {
    const auto count = static_cast<double>(parts.*kPartKinds[i].value);
    const PartPrice& each = prices.parts.at(cluster)[i];
    row.purchase += count * each.price;
    rent += count * each.per_hour;
    row.kilowatts += count * each.watts * prices.pue / 1e3;
  }
  const double write_off = row.purchase > 0 ? row.purchase / (prices.years * kHoursInYear) : 0;
  row.megawatt_hours = hours * row.kilowatts / 1e3;
  row.cost = hours * (write_off + rent + row.kilowatts * prices.electricity);
}

void mark_front(const HardwareStudy& study, std::vector<StudyRow>& rows) {
  for (StudyRow& row : rows) {
    const double expense = expense_of(study, row);
    const auto beats_it = [&](const StudyRow& other) {
      const double others = expense_of(study, other);
      return other.outcome.best && other.days <= row.days && others <= expense &&
             (other.days < row.days || others < expense);
    };
    row.on_front = row.outcome.best && std::ranges::none_of(rows, beats_it);
  }
}

/// The first of `rows` with the least `key`.
template <class Key>
std::optional<std::size_t> least(const std::vector<std::size_t>& rows, const Key& key) {
  return rows.empty() ? std::nullopt : std::optional(std::ranges::min(rows, {}, key));
}

}  // namespace

double expense_of(const HardwareStudy& study, const StudyRow& row) {
  return study.prices ? row.cost : row.gpu_hours;
}

std::vector<StudyRow> price_study(const HardwareStudy& study,
                                  const std::vector<ClusterOutcome>& outcomes) {
  std::vector<StudyRow> rows;
  for (std::size_t i = 0; i < study.clusters.size(); ++i) {
    StudyRow& row = rows.emplace_back(StudyRow{outcomes.at(i)});
    const std::optional<ClusterPlan>& plan = row.outcome.best;
    if (!plan) continue;
    const double iterations = study.goal.tokens_or_trillion() / plan->tokens;
    const double hours = iterations * plan->iteration.real() / kPicosecondsInHour / plan->goodput;
    const Inventory& parts = study.clusters[i].parts;
    row.days = hours / kHoursInDay;
    row.gpu_hours = hours * static_cast<double>(parts.gpus);
    if (study.prices) add_cost(*study.prices, i, parts, hours, row);
  }
  mark_front(study, rows);
  return rows;
}

GoalAnswer answer_goal(const HardwareStudy& study, const std::vector<StudyRow>& rows) {
  std::vector<std::size_t> fitting;
  std::vector<std::size_t> in_time;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i].outcome.best) continue;
    fitting.push_back(i);
    if (!study.goal.days || rows[i].days <= *study.goal.days) in_time.push_back(i);
  }
  const auto gpus = [&](std::size_t i) { return study.clusters[i].parts.gpus; };
  const auto expense = [&](std::size_t i) { return expense_of(study, rows[i]); };
  return {
      least(in_time, [&](std::size_t i) { return std::tuple(gpus(i), expense(i), rows[i].days); }),
      least(in_time, [&](std::size_t i) { return std::tuple(expense(i), rows[i].days); }),
      least(fitting, [&](std::size_t i) { return std::tuple(rows[i].days, expense(i)); })};
}

}  // namespace astra
