#include "workload/trace/chakra/reader/process_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "system/core/cluster.h"
#include "system/input/json/json_input.h"
#include "workload/trace/chakra/reader/protobuf.h"
#include "workload/trace/chakra/schema.h"

namespace astra::chakra {
namespace {

using Json = nlohmann::json;

/// How Megatron's `pg_desc` of each kind of group starts.
constexpr auto kDescriptions = std::to_array<Named<Cause>>({{"tensor_model", Cause::kTp},
                                                            {"expert_tensor_parallel", Cause::kTp},
                                                            {"context_parallel", Cause::kCp},
                                                            {"expert_model", Cause::kEp},
                                                            {"expert_data", Cause::kDpEp},
                                                            {"data_parallel", Cause::kDp},
                                                            {"pipeline_model", Cause::kPp}});

std::vector<int> ascending(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

/// The list is the one item of another list, as Python prints that or as JSON does.
Json unwrap(std::string_view inputs) {
  constexpr std::size_t kWrapping = 2;
  Json list = Json::parse(inputs.substr(kWrapping, inputs.size() - 2 * kWrapping), nullptr, false);
  if (list.is_array()) return list;
  return Json::parse(Json::parse(inputs).at(0).get<std::string>());
}

}  // namespace

GroupTable::GroupTable(std::vector<ProcessGroup>& groups) : groups_(groups) {
  groups_[index_of(kWorld)].ranks.emplace();
}

int GroupTable::index_of(std::string_view name) {
  if (name.empty()) name = kWorld;
  if (const auto found = indices_.find(name); found != indices_.end()) return found->second;
  groups_.push_back({std::string(name)});
  return indices_[std::string(name)] = static_cast<int>(groups_.size()) - 1;
}

void GroupTable::add_metadata(std::string_view inputs) {
  if (inputs == last_metadata_ || inputs.find("pg_name") == std::string_view::npos) return;
  last_metadata_ = inputs;
  try {
    for (const Json& entry : unwrap(inputs)) {
      const Json& name = entry.at("pg_name");
      const int index = index_of(name.is_number() ? name.dump() : name.get<std::string>());
      if (index == 0) continue;
      ProcessGroup& group = groups_[index];
      std::vector<int> ranks;
      for (const Json& rank : entry.at("ranks")) {
        if (!rank.is_number_unsigned() || rank >= kMostGpus) {
          throw Malformed(fmt::format("group {} lists what is no rank", in_quotes(group.name)));
        }
        ranks.push_back(rank.get<int>());
      }
      ranks = ascending(std::move(ranks));
      if (group.ranks && *group.ranks != ranks) {
        throw Malformed(fmt::format("it gives group {} other ranks than an earlier node did",
                                    in_quotes(group.name)));
      }
      group.ranks = std::move(ranks);
      const std::string description = lower_case(entry.value("pg_desc", ""));
      for (const auto& [start, cause] : kDescriptions) {
        if (description.starts_with(start)) group.cause = cause;
      }
    }
  } catch (const Json::exception&) {
    throw Malformed("its process groups are no JSON list of pg_name and ranks");
  }
}

void GroupTable::add_file(const std::string& path, Notes& notes) {
  for (const auto& [name, list] : JsonValue::parse(read_text_file(path)).members()) {
    std::vector<int> ranks;
    for (const JsonValue& rank : list.items()) ranks.push_back(rank.integer(0, kMostGpus - 1));
    const int index = index_of(name);
    if (index != 0) {
      groups_[index].ranks = ascending(std::move(ranks));
    } else if (!ranks.empty()) {
      notes.assume(fmt::format("group 0 is always all ranks, whatever {} lists for it", path));
    }
  }
}

}  // namespace astra::chakra
