#include "workload/text/busbw_table.h"

#include <fmt/core.h>

#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr auto kSections = std::to_array<Named<Cause>>(
    {{"TP", Cause::kTp}, {"DP", Cause::kDp}, {"EP", Cause::kEp}, {"PP", Cause::kPp}});

constexpr auto kKeys =
    std::to_array<Named<Collective>>({{"allreduce", Collective::kAllReduce},
                                      {"allgather", Collective::kAllGather},
                                      {"reducescatter", Collective::kReduceScatter},
                                      {"alltoall", Collective::kAllToAll},
                                      {"broadcast", Collective::kBroadcast},
                                      {"reduce", Collective::kReduce},
                                      {"busbw", Collective::kSendReceive}});

/// A line's names and values, without its comment or YAML's punctuation.
std::vector<std::string> words_of(std::string_view line) {
  std::string text(line.substr(0, line.find('#')));
  // Commas and spaces divide words, except for those within "1,024" or "300 GB/s".
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool follows_digit = i > 0 && text[i - 1] >= '0' && text[i - 1] <= '9';
    if (std::string_view(":;{}'").find(text[i]) != std::string_view::npos ||
        (text[i] == ',' && !follows_digit)) {
      text[i] = '\t';
    }
  }
  std::vector<std::string> words;
  for (const std::string_view word : split_measures(text, 0)) words.emplace_back(word);
  return words;
}

double gibibytes_per_second(std::string_view text, const Location& where) {
  constexpr std::string_view kWhat = "the bus bandwidth";
  const bool has_unit = text.back() > '9' && text[0] <= '9';
  return has_unit ? in_bytes_per_second(parse_rate(text, kWhat, where)) / kGibibyte
                  : parse_number(text, 1e-6, 1e9, kWhat, where);
}

}  // namespace

BusbwTable::BusbwTable(const TextFile& file) : file_(file.name) {
  std::optional<Cause> section;
  for (const Line& line : content_lines(file)) {
    const Location where = file.at(line.number);
    const std::vector<std::string> words = words_of(line.text);
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (const auto named = find_named(kSections, *word)) {
        section = named;
        continue;
      }
      if (!section) break;  // A title.
      const Collective collective = choose(kKeys, *word, "key", where);
      Entry entry{std::nullopt, line.number};
      if (word + 1 != words.end() && !same_name(*++word, "null") && *word != "~") {
        entry.bandwidth = gibibytes_per_second(*word, where);
      }
      if (!entries_.emplace(std::pair{*section, collective}, entry).second) {
        throw InputError(where, "this figure is given twice in its section; keep one");
      }
    }
  }
  if (entries_.empty()) {
    throw InputError(file.at(1),
                     "this file gives no bus bandwidth; write sections such as \"TP:\" "
                     "with lines such as \"allreduce: 300\"");
  }
}

Time BusbwTable::time(Collective collective, Bytes size, const Communicator& group,
                      Notes& notes) const {
  if (collective == Collective::kBarrier) return {};
  const Cause section = group.cause == Cause::kDpEp ? Cause::kEp : group.cause;
  Collective key = collective;
  const bool rooted = is_rooted(collective);
  if (rooted && !entries_.contains({section, key})) {
    notes.assume(fmt::format("{} has no figure for {}, so that takes allgather's", file_,
                             name_of(kKeys, key)));
    key = Collective::kAllGather;
  }
  const auto entry = entries_.find({section, key});
  if (entry == entries_.end() || !entry->second.bandwidth) {
    throw InputError({file_, entry == entries_.end() ? 1 : entry->second.line},
                     fmt::format("the workload needs {} {}, which is null or missing; give its bus "
                                 "bandwidth in GiB/s",
                                 name_of(kSections, section), name_of(kKeys, key)));
  }
  return seconds(size.real() / kGibibyte / *entry->second.bandwidth *
                 bus_factor(collective, group.size));
}

}  // namespace astra
