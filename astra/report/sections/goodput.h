#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "astra/report/page/page.h"
#include "astra/run/goodput/goodput.h"

namespace astra {

/// Of the names in `goodput_summary`'s description.
inline constexpr int kScenarioNameWidth = 12;

/// Four figures, such as "91.37", or all of a larger number.
std::string days_text(Seconds span);

/// A line each on the run, its failures, its checkpoints and its recovery.
std::vector<page::Item> scenario_description(const Goodput& goodput);

/// Adds the keys that goodput.json has at its top, and other files under "goodput".
void add_goodput_json(nlohmann::ordered_json& object, const Goodput& goodput);

/// For a terminal: the scenario, the days to train, where they go, and the checkpoint interval.
std::string goodput_summary(const Goodput& goodput);

/// The same with charts.
page::Section goodput_section(const Goodput& goodput);

/// Training and then `kLostParts`, and a run's days in each.
std::vector<page::Part> run_parts();
page::Bar run_bar(std::string name, const RunTally& tally);

}  // namespace astra
