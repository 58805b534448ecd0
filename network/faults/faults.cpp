#include "network/faults/faults.h"

#include <fmt/format.h>

#include <algorithm>

#include "system/input/text/quantity.h"

namespace astra {
namespace {

std::string numbered(std::string_view noun, const std::vector<int>& numbers) {
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", ranges_text(numbers, 4));
}

std::string gpus_text(const Selection& selection) {
  std::vector<std::string> parts;
  if (!selection.ranks.empty()) {
    parts.push_back(numbered("rank", selection.ranks) +
                    (selection.job.empty() ? "" : " of " + selection.job));
  }
  if (!selection.gpus.empty()) parts.push_back(numbered("GPU", selection.gpus));
  if (!selection.nodes.empty()) parts.push_back(numbered("node", selection.nodes));
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string narrowed(const Selection& selection, const std::string& parts) {
  if (selection.count) return fmt::format("{} of {}", *selection.count, parts);
  return selection.index ? fmt::format("number {} of {}", *selection.index, parts) : parts;
}

std::string parts_text(const FabricFault& fault) {
  const Selection& selection = fault.selection;
  const std::vector<int>& devices = selection.devices;
  if (!devices.empty()) {
    return fault.part == FabricPart::kSwitch ? "switch " + ranges_text(devices, 4)
                                             : fmt::format("link {}-{}", devices[0], devices[1]);
  }
  std::string text = selection.port ? fmt::format("port {} of the ", *selection.port) : "the ";
  if (!selection.tier.empty()) text += selection.tier + " ";
  const bool one_gpu =
      selection.nodes.empty() && selection.ranks.size() + selection.gpus.size() == 1;
  if (fault.part == FabricPart::kNic) text += one_gpu ? "NIC" : "NICs";
  if (fault.part == FabricPart::kLink) text += "links";
  if (fault.part == FabricPart::kSwitch) text += "switches";
  return selection.names_gpus() ? text + " of " + gpus_text(selection) : text;
}

std::string impairment_text(const Impairment& impairment) {
  switch (impairment.ailment) {
    case LinkFaultKind::kDegraded:
      return fmt::format("at {:g}% of the rate", 100 * impairment.rate_share);
    case LinkFaultKind::kLossy:
      return fmt::format("losing {:g}% of packets", 100 * impairment.loss);
    case LinkFaultKind::kFlapping:
      return fmt::format("down for {} in every {}", readable(impairment.outage),
                         readable(impairment.period));
    case LinkFaultKind::kDown: break;
  }
  return "down";
}

std::string span_text(const TimeSpan& span) {
  return (span.from.is_zero() ? "" : " from " + readable(span.from)) +
         (span.until == kForever ? "" : " until " + readable(span.until));
}

}  // namespace

void Selection::refuse(const std::string& message) const {
  if (source) source->refuse(message);
  throw InputError(message);
}

bool Faults::is_steady() const {
  return jitter == 0 &&
         std::ranges::all_of(slow_gpus,
                             [](const SlowGpus& one) { return one.span.is_whole_run(); }) &&
         std::ranges::all_of(fabric, [](const FabricFault& one) { return one.impairment.lasts(); });
}

bool Faults::depends_on_seed() const {
  const auto is_drawn = [](const auto& fault) { return fault.selection.count.has_value(); };
  return jitter > 0 || std::ranges::any_of(slow_gpus, is_drawn) ||
         std::ranges::any_of(fabric, is_drawn);
}

std::string fault_line(const SlowGpus& fault) {
  const Selection& selection = fault.selection;
  std::string gpus = gpus_text(selection);
  if (gpus.empty()) gpus = selection.job.empty() ? "the GPUs" : "the GPUs of " + selection.job;
  return fmt::format("{} slower by {:g}x{}", narrowed(selection, gpus), fault.factor,
                     span_text(fault.span));
}

std::string fault_line(const FabricFault& fault) {
  return fmt::format("{} {}{}", narrowed(fault.selection, parts_text(fault)),
                     impairment_text(fault.impairment), span_text(fault.impairment.spell));
}

std::vector<std::string> fault_lines(const Faults& faults) {
  std::vector<std::string> lines;
  lines.reserve(faults.slow_gpus.size() + faults.fabric.size() + 1);
  for (const SlowGpus& fault : faults.slow_gpus) lines.push_back(fault_line(fault));
  for (const FabricFault& fault : faults.fabric) lines.push_back(fault_line(fault));
  if (faults.jitter > 0)
    lines.push_back(fmt::format("compute jitter of {:g}%", 100 * faults.jitter));
  return lines;
}

void warn_of_late_faults(const Faults& faults, Time end, Notes& notes) {
  const auto check = [&](const auto& fault, const TimeSpan& span) {
    if (span.from < end || span.from.is_zero()) return;
    notes.warn(fmt::format("the run ends at {}, before this fault begins: {}", readable(end),
                           fault_line(fault)));
  };
  for (const SlowGpus& fault : faults.slow_gpus) check(fault, fault.span);
  for (const FabricFault& fault : faults.fabric) check(fault, fault.impairment.spell);
}

}  // namespace astra
