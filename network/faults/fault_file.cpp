#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "network/faults/faults.h"
#include "system/input/json/json_tree.h"
#include "system/input/json/yaml_input.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr int kFaultSchema = 1;
constexpr std::size_t kMostFaults = 10'000;
constexpr int kMostSwitches = 2 * kMostGpus;
constexpr Time kShortestPeriod = milliseconds(1);

using Keys = std::vector<std::string_view>;

/// The numbers of a value such as 5, "0-7" or [1, 2].
std::vector<int> numbers_of(const JsonValue& entry, std::string_view key, int most) {
  std::vector<int> numbers;
  const auto value = find_member(entry, key);
  if (!value) return numbers;
  for (const JsonValue& item : entries_of(*value)) {
    const std::string text = item.text();
    try {
      const std::vector<int> more = parse_ranges(text, most, key);
      numbers.insert(numbers.end(), more.begin(), more.end());
    } catch (const InputError& error) {
      item.refuse(error.what());
    }
    if (std::ssize(numbers) > most) item.refuse("this lists too many; list each part once");
  }
  if (numbers.empty()) value->refuse("this list is empty; name a part, or remove the fault");
  return numbers;
}

/// The numbers in a name as the reports print it, such as "leaf 130 -> spine 150 #2".
std::vector<int> numbers_in_names(const JsonValue& value) {
  std::vector<int> numbers;
  for (const JsonValue& item : entries_of(value)) {
    std::string text = item.text();
    std::ranges::replace_if(
        text, [](unsigned char c) { return std::isdigit(c) == 0; }, ' ');
    for (const std::string_view digits : split_fields(text, 0)) {
      if (digits.size() > 8) item.refuse("no device has so high a number; check it");
      numbers.push_back(static_cast<int>(parse_integer(digits, 0, INT32_MAX, "a device")));
    }
  }
  return numbers;
}

void read_link_name(const JsonValue& value, Selection& selection) {
  selection.devices = numbers_in_names(value);
  if (selection.devices.size() == 3 && selection.devices[2] > 0) {
    selection.index = selection.devices[2] - 1;
    selection.devices.pop_back();
  }
  if (selection.devices.size() != 2) {
    value.refuse(R"(a link is named by its two ends; write [130, 150] or "leaf 130 -> spine 150")");
  }
}

/// `keys` are those that the entry may have beyond a selection's and a time span's. `listed` counts
/// the numbers of the whole file, since a range of a few bytes can hold millions.
Selection read_selection(const JsonValue& entry, Keys keys, std::size_t& listed) {
  keys.insert(keys.end(), {"job", "rank", "gpu", "node", "index", "count", "from", "until"});
  entry.allow_keys(keys);
  Selection selection{.ranks = numbers_of(entry, "rank", kMostGpus),
                      .gpus = numbers_of(entry, "gpu", kMostGpus),
                      .nodes = numbers_of(entry, "node", kMostGpus),
                      .source = entry};
  if (const auto job = entry.find("job")) selection.job = job->text();
  if (const auto tier = entry.find("tier")) selection.tier = tier->text();
  if (const auto port = entry.find("port")) selection.port = port->integer(0, kMostLinks);
  if (const auto index = entry.find("index")) selection.index = index->integer(0, kMostLinks);
  if (const auto count = entry.find("count")) selection.count = count->integer(1, kMostLinks);
  if (const auto link = find_member(entry, "link")) read_link_name(*link, selection);
  if (const auto name = find_member(entry, "switch")) {
    const bool is_word = name->kind() == JsonValue::Kind::kString &&
                         name->text().find(' ') != std::string::npos &&
                         std::isalpha(static_cast<unsigned char>(name->text()[0])) != 0;
    selection.devices =
        is_word ? numbers_in_names(*name) : numbers_of(entry, "switch", kMostSwitches);
  }
  listed += selection.ranks.size() + selection.gpus.size() + selection.nodes.size() +
            selection.devices.size();
  if (listed > kMostFileRows) {
    entry.refuse(
        fmt::format("the faults pass the limit of {} listed parts; use \"count\", or name "
                    "whole nodes or jobs",
                    kMostFileRows));
  }
  if (selection.index && selection.count) entry.refuse("give \"index\" or \"count\", not both");
  if (!selection.devices.empty() && (selection.names_gpus() || !selection.tier.empty())) {
    entry.refuse(
        "a part that is named by its number needs no rank, GPU, node or tier; remove those");
  }
  if (!selection.names_gpus() && selection.job.empty() && selection.tier.empty() &&
      selection.devices.empty() && !selection.count) {
    entry.refuse(
        R"(this fault names no part; add one such as "rank": 5, or "count": 1 to draw it)");
  }
  return selection;
}

TimeSpan read_time_span(const JsonValue& entry) {
  TimeSpan span;
  if (const auto from = entry.find("from")) span.from = from->time();
  if (const auto until = entry.find("until")) {
    span.until = until->time();
    if (span.until <= span.from) until->refuse(R"("until" is not after "from"; make it later)");
  }
  return span;
}

/// The keys that each kind of fault alone takes.
constexpr auto kKeysOfKinds =
    std::to_array<Named<LinkFaultKind>>({{"rate_share", LinkFaultKind::kDegraded},
                                         {"loss", LinkFaultKind::kLossy},
                                         {"period", LinkFaultKind::kFlapping},
                                         {"outage", LinkFaultKind::kFlapping}});

LinkFaultKind read_fault_kind(const JsonValue& entry, FabricPart part) {
  std::optional<LinkFaultKind> kind;
  if (const auto state = entry.find("state")) kind = state->choice(kLinkFaultKinds);
  for (const auto& [key, meant] : kKeysOfKinds) {
    const auto value = entry.find(key);
    if (!value) continue;
    if (kind.value_or(meant) != meant) {
      value->refuse(fmt::format(
          "\"{}\" is for a part that is {}, and this one is {}; make it a fault of its own", key,
          name_of(kLinkFaultKinds, meant), name_of(kLinkFaultKinds, *kind)));
    }
    kind = meant;
  }
  if (!kind && part != FabricPart::kSwitch) {
    entry.refuse(
        R"(this fault does not say what is wrong; add "state": "down", or "rate_share", "loss" or "period")");
  }
  return kind.value_or(LinkFaultKind::kDown);
}

Impairment read_impairment(const JsonValue& entry, FabricPart part) {
  Impairment impairment{read_fault_kind(entry, part), read_time_span(entry)};
  if (impairment.ailment == LinkFaultKind::kDegraded)
    impairment.rate_share = entry["rate_share"].number(1e-4, 1);
  if (impairment.ailment == LinkFaultKind::kLossy) impairment.loss = entry["loss"].number(0, 0.5);
  if (impairment.ailment != LinkFaultKind::kFlapping) return impairment;
  impairment.period = entry["period"].time();
  if (impairment.period < kShortestPeriod)
    entry["period"].refuse("no link flaps this fast; give 1ms or more");
  const auto outage = entry.find("outage");
  impairment.outage = outage ? outage->time() : impairment.period / 2;
  if (outage && (impairment.outage.is_zero() || impairment.outage >= impairment.period)) {
    outage->refuse(
        R"("outage" is the part of each "period" that it is down; give a time between 0 and that)");
  }
  return impairment;
}

std::vector<JsonValue> faults_under(const JsonValue& root, std::string_view key) {
  const auto list = find_member(root, key);
  if (!list) return {};
  std::vector<JsonValue> entries = entries_of(*list);
  if (entries.size() > kMostFaults) {
    list->refuse(
        fmt::format("a list holds {} faults at most; name many parts in one, as \"rank\": \"0-63\"",
                    kMostFaults));
  }
  return entries;
}

void read_fabric_faults(const JsonValue& root, std::string_view key, FabricPart part, Keys keys,
                        std::size_t& listed, Faults& faults) {
  keys.emplace_back("state");
  for (const auto& own : kKeysOfKinds) keys.push_back(own.name);
  for (const JsonValue& entry : faults_under(root, key)) {
    faults.fabric.push_back(
        {part, read_selection(entry, keys, listed), read_impairment(entry, part)});
  }
}

}  // namespace

Faults read_faults(const TextFile& file) {
  const JsonValue root = parse_json_or_yaml(file);
  root.allow_schema(kFaultSchema);
  root.allow_keys(
      {"schema", "slow_gpus", "jitter", "nics", "links", "switches", "reroute_delay", "timeout"});
  Faults faults;
  std::size_t listed = 0;
  for (const JsonValue& entry : faults_under(root, "slow_gpus")) {
    faults.slow_gpus.push_back({read_selection(entry, {"factor"}, listed),
                                entry["factor"].number(1, 1e6), read_time_span(entry)});
  }
  read_fabric_faults(root, "nics", FabricPart::kNic, {"port"}, listed, faults);
  read_fabric_faults(root, "links", FabricPart::kLink, {"link", "tier"}, listed, faults);
  read_fabric_faults(root, "switches", FabricPart::kSwitch, {"switch", "tier"}, listed, faults);
  if (const auto jitter = root.find("jitter")) faults.jitter = jitter->number(0, 1);
  if (const auto delay = root.find("reroute_delay")) faults.reroute_delay = delay->time();
  if (const auto timeout = root.find("timeout")) {
    faults.timeout = timeout->time();
    if (faults.timeout < kShortestPeriod)
      timeout->refuse("no job gives up this soon; give 1ms or more");
  }
  return faults;
}

}  // namespace astra
