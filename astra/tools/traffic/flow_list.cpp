#include "astra/tools/traffic/tool.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "system/input/text/names.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

using LineCells = std::vector<std::string_view>;

enum FlowColumn : std::uint8_t { kSource, kDestination, kSize, kStart };

constexpr auto kHeadings = std::to_array<Named<FlowColumn>>({{"source", kSource},
                                                             {"src", kSource},
                                                             {"from", kSource},
                                                             {"destination", kDestination},
                                                             {"dst", kDestination},
                                                             {"to", kDestination},
                                                             {"size", kSize},
                                                             {"bytes", kSize},
                                                             {"size_bytes", kSize},
                                                             {"start", kStart},
                                                             {"start_us", kStart}});

constexpr std::size_t kAbsent = SIZE_MAX;

/// Where each column is in a line, and how many fields a line has.
struct FlowListLayout {
  std::array<std::size_t, 4> places{0, 1, 2, 3};
  std::size_t fewest = 3;
  std::size_t most = 4;
};

/// Nothing for a line that names fewer than two columns, which is a title.
std::optional<FlowListLayout> read_heading(const LineCells& fields, const Location& where) {
  FlowListLayout layout{{kAbsent, kAbsent, kAbsent, kAbsent}, fields.size(), fields.size()};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto column = find_named(kHeadings, fields[i])) layout.places[*column] = i;
  }
  if (std::ranges::count(layout.places, kAbsent) > 2) return std::nullopt;
  for (const FlowColumn column : {kSource, kDestination, kSize}) {
    if (layout.places[column] != kAbsent) continue;
    throw InputError(
        where, fmt::format("the heading names no {} column; add one", name_of(kHeadings, column)));
  }
  if (layout.places[kStart] == kAbsent && fields.size() > 3) {
    throw InputError(where,
                     "the heading has further columns but none named start or start_us; name one "
                     "so, or remove them");
  }
  // Only a start at the end of a line can be left blank without shifting the rest.
  if (layout.places[kStart] == fields.size() - 1 && fields.size() == 4) layout.fewest = 3;
  return layout;
}

Flow read_flow(const LineCells& fields, const FlowListLayout& layout, int gpus,
               const Location& where) {
  if (fields.size() < layout.fewest || fields.size() > layout.most) {
    throw InputError(where,
                     fmt::format("this line has {} fields, not {}; write a source, a destination, "
                                 "a size and a start, as in \"0 8 64MiB 10us\"",
                                 fields.size(), layout.most));
  }
  const auto gpu = [&](FlowColumn column, std::string_view what) {
    return static_cast<GpuId>(
        parse_integer(fields[layout.places[column]], 0, gpus - 1, what, where));
  };
  Flow flow{gpu(kSource, "the source"), gpu(kDestination, "the destination"),
            parse_size(fields[layout.places[kSize]], "the size", where)};
  if (layout.places[kStart] < fields.size()) {
    const std::string_view start = fields[layout.places[kStart]];
    flow.start = to_number(start) ? microseconds(parse_number(start, 0, 1e12, "the start", where))
                                  : parse_time(start, "the start", where);
  }
  if (flow.source == flow.destination || flow.size.is_zero()) {
    throw InputError(where, "this flow moves nothing; give two different GPUs and a size above 0");
  }
  return flow;
}

bool has_blank_cell(std::string_view line) {
  line = trim(line, " \t,;");
  return line.find(",,") != std::string_view::npos || line.find(";;") != std::string_view::npos;
}

}  // namespace

std::vector<Flow> read_flows(const TextFile& file, int gpus) {
  std::vector<Flow> flows;
  FlowListLayout layout;
  for (const Line& line : content_lines(file)) {
    const Location where = file.at(line.number);
    const LineCells fields = split_measures(line.text, 3);
    const auto is_word = [&](std::size_t i) { return i >= fields.size() || !to_number(fields[i]); };
    if (flows.empty() && is_word(0) && is_word(1)) {
      layout = read_heading(fields, where).value_or(layout);
    } else if (has_blank_cell(line.text)) {
      throw InputError(where, "this line has a blank cell; fill it in");
    } else {
      flows.push_back(read_flow(fields, layout, gpus, where));
    }
  }
  if (flows.empty()) {
    throw InputError(file.at(1), "the file lists no flow; write lines such as \"0 8 64MiB 10us\"");
  }
  return flows;
}

}  // namespace astra
