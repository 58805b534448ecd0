#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "network/faults/faults.h"
#include "system/input/input_tree.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr int kFaultSchema = 1;
constexpr std::size_t kMostFaults = 10'000;
constexpr int kMostDevices = 2 * kMostGpus;
constexpr Time kShortestPeriod = milliseconds(1);

using Keys = std::vector<std::string_view>;

/// The numbers of a value such as 5, "0-7" or [1, 2].
std::vector<int> numbers_of(const InputTree& entry, std::string_view key, int most) {
  std::vector<int> numbers;
  const InputTree* value = entry.find(key);
  if (value == nullptr) return numbers;
  for (const InputTree& item : value->entries()) {
    const std::string text = item.source.text();
    try {
      const std::vector<int> more = parse_ranges(text, most, key);
      numbers.insert(numbers.end(), more.begin(), more.end());
    } catch (const InputError& error) {
      item.source.refuse(error.what());
    }
    if (std::ssize(numbers) > most) item.source.refuse("this lists too many; list each part once");
  }
  if (numbers.empty()) value->source.refuse("this list is empty; name a part, or remove the fault");
  return numbers;
}

/// The numbers in a name as the reports print it, such as "leaf 130 -> spine 150 #2".
std::vector<int> numbers_in_names(const InputTree& value) {
  std::vector<int> numbers;
  for (const InputTree& item : value.entries()) {
    std::string text = item.source.text();
    std::ranges::replace_if(
        text, [](unsigned char c) { return std::isdigit(c) == 0; }, ' ');
    for (const std::string_view digits : split_fields(text, 0)) {
      if (digits.size() > 8) item.source.refuse("no device has so high a number; check it");
      numbers.push_back(static_cast<int>(parse_integer(digits, 0, INT32_MAX, "a device")));
    }
  }
  return numbers;
}

void read_link_name(const InputTree& value, Selection& selection) {
  selection.devices = numbers_in_names(value);
  if (selection.devices.size() == 3 && selection.devices[2] > 0) {
    selection.index = selection.devices[2] - 1;
    selection.devices.pop_back();
  }
  if (selection.devices.size() != 2) {
    value.source.refuse(
        R"(a link is named by its two ends; write [130, 150] or "leaf 130 -> spine 150")");
  }
}

/// `keys` are those that the entry may have beyond a selection's and a spell's. `listed` counts the
/// numbers of the whole file, since a range of a few bytes can hold millions.
Selection read_selection(const InputTree& entry, Keys keys, std::size_t& listed) {
  const JsonValue& source = entry.source;
  keys.insert(keys.end(), {"job", "rank", "gpu", "node", "index", "count", "from", "until"});
  source.allow_keys(keys);
  Selection selection{.ranks = numbers_of(entry, "rank", kMostGpus),
                      .gpus = numbers_of(entry, "gpu", kMostGpus),
                      .nodes = numbers_of(entry, "node", kMostGpus),
                      .source = source};
  if (const auto job = source.find("job")) selection.job = job->text();
  if (const auto tier = source.find("tier")) selection.tier = tier->text();
  if (const auto port = source.find("port")) selection.port = port->integer(0, kMostLinks);
  if (const auto index = source.find("index")) selection.index = index->integer(0, kMostLinks);
  if (const auto count = source.find("count")) selection.count = count->integer(1, kMostLinks);
  if (const InputTree* link = entry.find("link")) read_link_name(*link, selection);
  if (const InputTree* name = entry.find("switch")) {
    const bool is_word = name->kind == InputTree::Kind::kValue &&
                         name->json.find(' ') != std::string::npos &&
                         std::isalpha(static_cast<unsigned char>(name->source.text()[0])) != 0;
    selection.devices =
        is_word ? numbers_in_names(*name) : numbers_of(entry, "switch", kMostDevices);
  }
  listed += selection.ranks.size() + selection.gpus.size() + selection.nodes.size() +
            selection.devices.size();
  if (listed > kMostFileRows) {
    source.refuse(
        fmt::format("the faults pass the limit of {} listed parts; use \"count\", or name "
                    "whole nodes or jobs",
                    kMostFileRows));
  }
  if (selection.index && selection.count) source.refuse("give \"index\" or \"count\", not both");
  if (!selection.devices.empty() && (selection.names_gpus() || !selection.tier.empty())) {
    source.refuse(
        "a part that is named by its number needs no rank, GPU, node or tier; remove those");
  }
  if (!selection.names_gpus() && selection.job.empty() && selection.tier.empty() &&
      selection.devices.empty() && !selection.count) {
    source.refuse(
        R"(this fault names no part; add one such as "rank": 5, or "count": 1 to draw it)");
  }
  return selection;
}

TimeSpan read_spell(const JsonValue& entry) {
  TimeSpan spell;
  if (const auto from = entry.find("from")) spell.from = from->time();
  if (const auto until = entry.find("until")) {
    spell.until = until->time();
    if (spell.until <= spell.from) until->refuse(R"("until" is not after "from"; make it later)");
  }
  return spell;
}

/// The keys that each ailment alone takes.
constexpr auto kSymptoms =
    std::to_array<Named<LinkFaultKind>>({{"rate_share", LinkFaultKind::kDegraded},
                                         {"loss", LinkFaultKind::kLossy},
                                         {"period", LinkFaultKind::kFlapping},
                                         {"outage", LinkFaultKind::kFlapping}});

LinkFaultKind read_ailment(const JsonValue& entry, FabricPart part) {
  std::optional<LinkFaultKind> ailment;
  if (const auto state = entry.find("state")) ailment = state->choice(kLinkFaultKinds);
  for (const auto& [key, meant] : kSymptoms) {
    const auto value = entry.find(key);
    if (!value) continue;
    if (ailment.value_or(meant) != meant) {
      value->refuse(fmt::format(
          "\"{}\" is for a part that is {}, and this one is {}; make it a fault of its own", key,
          name_of(kLinkFaultKinds, meant), name_of(kLinkFaultKinds, *ailment)));
    }
    ailment = meant;
  }
  if (!ailment && part != FabricPart::kSwitch) {
    entry.refuse(
        R"(this fault does not say what is wrong; add "state": "down", or "rate_share", "loss" or "period")");
  }
  return ailment.value_or(LinkFaultKind::kDown);
}

Impairment read_trouble(const JsonValue& entry, FabricPart part) {
  Impairment trouble{read_ailment(entry, part), read_spell(entry)};
  if (trouble.ailment == LinkFaultKind::kDegraded)
    trouble.rate_share = entry["rate_share"].number(1e-4, 1);
  if (trouble.ailment == LinkFaultKind::kLossy) trouble.loss = entry["loss"].number(0, 0.5);
  if (trouble.ailment != LinkFaultKind::kFlapping) return trouble;
  trouble.period = entry["period"].time();
  if (trouble.period < kShortestPeriod)
    entry["period"].refuse("no link flaps this fast; give 1ms or more");
  const auto outage = entry.find("outage");
  trouble.outage = outage ? outage->time() : trouble.period / 2;
  if (outage && (trouble.outage.is_zero() || trouble.outage >= trouble.period)) {
    outage->refuse(
        R"("outage" is the part of each "period" that it is down; give a time between 0 and that)");
  }
  return trouble;
}

std::vector<InputTree> entries_of(const InputTree& root, std::string_view key) {
  const InputTree* list = root.find(key);
  if (list == nullptr) return {};
  if (list->parts.size() > kMostFaults) {
    list->source.refuse(
        fmt::format("a list holds {} faults at most; name many parts in one, as \"rank\": \"0-63\"",
                    kMostFaults));
  }
  return list->entries();
}

void read_fabric_faults(const InputTree& root, std::string_view key, FabricPart part, Keys keys,
                        std::size_t& listed, Faults& faults) {
  keys.emplace_back("state");
  for (const auto& symptom : kSymptoms) keys.push_back(symptom.name);
  for (const InputTree& entry : entries_of(root, key)) {
    faults.fabric.push_back(
        {part, read_selection(entry, keys, listed), read_trouble(entry.source, part)});
  }
}

}  // namespace

Faults read_faults(const TextFile& file) {
  const InputTree root = read_input_tree(file);
  const JsonValue& top = root.source;
  top.allow_schema(kFaultSchema);
  top.allow_keys(
      {"schema", "slow_gpus", "jitter", "nics", "links", "switches", "reroute_delay", "timeout"});
  Faults faults;
  std::size_t listed = 0;
  for (const InputTree& entry : entries_of(root, "slow_gpus")) {
    faults.slow_gpus.push_back({read_selection(entry, {"factor"}, listed),
                                entry.source["factor"].number(1, 1e6), read_spell(entry.source)});
  }
  read_fabric_faults(root, "nics", FabricPart::kNic, {"port"}, listed, faults);
  read_fabric_faults(root, "links", FabricPart::kLink, {"link", "tier"}, listed, faults);
  read_fabric_faults(root, "switches", FabricPart::kSwitch, {"switch", "tier"}, listed, faults);
  if (const auto jitter = top.find("jitter")) faults.jitter = jitter->number(0, 1);
  if (const auto delay = top.find("reroute_delay")) faults.reroute_delay = delay->time();
  if (const auto timeout = top.find("timeout")) {
    faults.timeout = timeout->time();
    if (faults.timeout < kShortestPeriod)
      timeout->refuse("no job gives up this soon; give 1ms or more");
  }
  return faults;
}

}  // namespace astra
