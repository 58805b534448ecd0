#include "astra/measured/fleet/fleet_bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "astra/presets/platform.h"
#include "workload/compute/kernels.h"

namespace astra {
namespace {

constexpr std::string_view kOverlapBenchmark = "pytorch-computation-communication-overlap";
constexpr Bytes kLatencyMessage{8};

/// A metric's name in its parts: BENCHMARK[:TAG]/WORD_WORD...[:RANK].
struct MetricName {
  std::string_view benchmark;
  std::string_view tag;
  std::vector<std::string_view> words;
  std::string_view rank;

  explicit MetricName(std::string_view name) {
    const auto cut = [](std::string_view& text, char separator) {
      const std::string_view head = text.substr(0, text.find(separator));
      text.remove_prefix(std::min(head.size() + 1, text.size()));
      return head;
    };
    tag = cut(name, '/');
    benchmark = cut(tag, ':');
    for (std::string_view rest = cut(name, ':'); !rest.empty();) words.push_back(cut(rest, '_'));
    rank = name;
  }
};

std::optional<std::int64_t> count_in(std::string_view word) {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), count);
  if (error != std::errc() || end != word.end() || count < 0) return std::nullopt;
  return count;
}

int node_count(const ClusterShape& shape) { return shape.gpus / shape.gpus_per_node; }
int domain_count(const ClusterShape& shape) { return shape.gpus / shape.gpus_per_domain; }

/// The same cluster with its last NVLink domain numbered first. A group's GPUs are evenly spaced,
/// so only here can the last node pair with the first.
Topology rotated(Topology topology) {
  Graph graph = *topology.graph();
  for (Link& link : graph.links) {
    for (int* end : {&link.a, &link.b}) {
      if (*end < graph.gpus) *end = (*end + topology.shape.gpus_per_domain) % graph.gpus;
    }
  }
  topology.given_graph = std::make_shared<const Graph>(std::move(graph));
  return topology;
}

/// Each node's value of a metric; empty if it cannot be simulated.
using Figures = std::vector<double>;

class FleetSimulator {
 public:
  FleetSimulator(const Topology& topology, const Settings& settings, Notes& notes)
      : topology_(topology), shape_(topology.shape), settings_(settings), notes_(notes) {}

  Figures figures_of(const MetricName& name, FleetScope usual_scope) {
    const FleetScope scope = find_named(kFleetScopes, name.tag).value_or(usual_scope);
    const auto rail = static_cast<int>(count_in(name.rank).value_or(0) % shape_.nics_per_node());
    const std::vector<std::string_view>& words = name.words;
    if (name.benchmark == "ib-traffic" && words.size() >= 4 && words[0] == "ib") {
      const auto size = count_in(words[3]);
      return size && domain_count(shape_) > 1 ? message(Bytes(*size), rail, words[2]) : Figures();
    }
    if (scope != FleetScope::kNode && node_count(shape_) < 2) return {};
    if (name.benchmark == kOverlapBenchmark && words.size() == 2 && words[1] == "time") {
      return overlap(words[0], scope, rail);
    }
    if ((name.benchmark != "nccl-bw" && name.benchmark != "rccl-bw") || words.size() != 3)
      return {};
    const auto operation = find_named(kFleetOperations, words[0]);
    const auto size = count_in(words[1]);
    if (!operation || !size) return {};
    return collective(*operation, Bytes(*size), scope, rail, words[2]);
  }

 private:
  template <class Convert>
  static Figures converted(const std::vector<Time>& times, const Convert& convert) {
    Figures figures;
    for (const Time time : times) figures.push_back(convert(time));
    return figures;
  }

  static Figures latencies(const std::vector<Time>& times) {
    return converted(times, in_microseconds);
  }

  static Figures bandwidths(const std::vector<Time>& times, double bytes) {
    return converted(
        times, [&](Time time) { return time.is_zero() ? 0 : bytes / in_seconds(time) / 1e9; });
  }

  int ranks_in(FleetScope scope) const {
    if (scope == FleetScope::kRail) return node_count(shape_);
    return shape_.gpus_per_node * (scope == FleetScope::kPair ? 2 : 1);
  }

  Figures collective(Collective operation, Bytes size, FleetScope scope, int rail,
                     std::string_view figure) {
    const std::vector<Time>& times = times_of(operation, size, scope, rail);
    if (figure == "time") return latencies(times);
    if (figure == "algbw") return bandwidths(times, size.real());
    if (figure != "busbw") return {};
    return bandwidths(times, size.real() * bus_factor(operation, ranks_in(scope)));
  }

  /// A step of SuperBench's benchmark, with its default sizes, in ms: 100 rounds, each of an
  /// all-reduce in the background and 30 kernels. Traffic slows the compute beside it.
  Figures overlap(std::string_view kernel, FleetScope scope, int rail) {
    constexpr Gemm kProduct{.m = 640, .n = 1880, .k = 1024};
    constexpr Bytes kMessage{std::int64_t{5000} * 1400 * 4};
    constexpr int kKernels = 30;
    constexpr int kRounds = 100;
    constexpr double kFloatReadAndWritten = 8;
    if (kernel != "mul" && kernel != "matmul") return {};
    std::optional<Platform> platform;
    try {
      platform = platform_for(topology_.gpu, std::string(kDefaultStack), settings_.profile);
    } catch (const InputError& error) {
      notes_.warn(fmt::format("the overlap benchmark is left out: {}", error.what()));
      return {};
    }
    const Accelerator& gpu = platform->accelerator;
    const Time compute =
        (kernel == "mul" ? streaming_time(gpu, kFloatReadAndWritten * kProduct.m * kProduct.k)
                         : gemm_time(gpu, kProduct)) *
        kKernels;
    const double slowdown = platform->stack.overlap_slowdown;
    return converted(times_of(Collective::kAllReduce, kMessage, scope, rail), [&](Time traffic) {
      const Time slowed = compute + std::min(compute, traffic).scaled(slowdown);
      return in_microseconds(std::max(slowed, traffic) * kRounds) / 1e3;
    });
  }

  /// Each NIC writes to its like in the next NVLink domain and in the last, with no collective
  /// library in between, and keeps the better time.
  Figures message(Bytes size, int rail, std::string_view figure) {
    if (figure != "bw" && figure != "lat") return {};
    if (!wire_) {
      Settings bare{.backend = settings_.backend, .profile = "ideal", .seed = settings_.seed};
      bare.exact = settings_.exact;
      wire_.emplace(topology_, bare, notes_);
    }
    const int whole = domain_count(shape_) * shape_.gpus_per_domain;
    std::vector<Time> times;
    for (int node = 0; node < node_count(shape_); ++node) {
      const GpuId from = node * shape_.gpus_per_node + rail * shape_.gpus_per_nic;
      const auto time_to = [&](int distance) {
        const GpuId to = (from + distance) % whole;
        return time_on(*wire_, Collective::kSendReceive, size, {from, to - from, 2});
      };
      times.push_back(
          std::min(time_to(shape_.gpus_per_domain), time_to(whole - shape_.gpus_per_domain)));
    }
    return figure == "bw" ? bandwidths(times, size.real()) : latencies(times);
  }

  static Time time_on(Network& network, Collective operation, Bytes size, const Group& group) {
    if (is_empty(operation, size, group.size)) return {};
    return network.backend().time_alone(
        {operation, size, {group.first, 1, group.stride, group.size}});
  }

  const std::vector<Time>& times_of(Collective operation, Bytes size, FleetScope scope, int rail) {
    std::vector<Time>& times =
        times_[{operation, size, scope, scope == FleetScope::kRail ? rail : 0}];
    if (!times.empty()) return times;
    if (!network_) network_.emplace(topology_, settings_, notes_);
    Network& network = *network_;
    const int nodes = node_count(shape_);
    const int width = shape_.gpus_per_node;
    const auto time_from = [&](GpuId first, int stride) {
      return time_on(network, operation, size, {first, stride, ranks_in(scope)});
    };
    if (scope == FleetScope::kRail) {
      times.assign(nodes, time_from(rail * shape_.gpus_per_nic, width));
    } else if (scope == FleetScope::kNode) {
      for (int node = 0; node < nodes; ++node) times.push_back(time_from(node * width, 1));
    } else {
      std::vector<Time> pairs;
      for (int node = 0; node + 1 < nodes; ++node) pairs.push_back(time_from(node * width, 1));
      const std::optional<Time> ends = time_of_ends(operation, size);
      pairs.insert(pairs.begin(), ends.value_or(pairs.front()));
      pairs.push_back(ends.value_or(pairs.back()));
      for (int node = 0; node < nodes; ++node)
        times.push_back(std::min(pairs[node], pairs[node + 1]));
    }
    return times;
  }

  /// Of the pair of the last node and the first. A generated leaf-spine fabric has no slow part,
  /// and needs none.
  std::optional<Time> time_of_ends(Collective operation, Bytes size) {
    if (topology_.clos || domain_count(shape_) < 2 || shape_.gpus % shape_.gpus_per_domain != 0) {
      return std::nullopt;
    }
    if (!rotated_network_) {
      rotated_network_.emplace(rotated_.emplace(rotated(topology_)), settings_, notes_);
    }
    return time_on(*rotated_network_, operation, size,
                   {shape_.gpus_per_domain - shape_.gpus_per_node, 1, ranks_in(FleetScope::kPair)});
  }

  const Topology& topology_;
  const ClusterShape& shape_;
  const Settings& settings_;
  Notes& notes_;
  std::optional<Network> network_;
  std::optional<Network> wire_;
  std::optional<Topology> rotated_;
  std::optional<Network> rotated_network_;
  std::map<std::tuple<Collective, Bytes, FleetScope, int>, std::vector<Time>> times_;
};

std::vector<std::string> collective_metrics(FleetScope scope,
                                            const std::vector<Collective>& collectives,
                                            const std::vector<Bytes>& sizes, int rank) {
  const std::string tag =
      scope == FleetScope::kNode ? "" : fmt::format(":{}", name_of(kFleetScopes, scope));
  std::vector<std::string> metrics;
  for (const Collective collective : collectives) {
    if (collective == Collective::kSendReceive || collective == Collective::kBarrier) {
      throw InputError(
          fmt::format("SuperBench has no metric for {}; name another collective, or "
                      "none for all that it has",
                      name_of(kCollectives, collective)));
    }
    for (const Bytes size : sizes) {
      for (const char* figure : {"busbw", "algbw", "time"}) {
        metrics.push_back(fmt::format("nccl-bw{}/{}_{}_{}:{}", tag,
                                      name_of(kFleetOperations, collective), size.count(), figure,
                                      rank));
      }
    }
  }
  for (const char* kernel : {"mul", "matmul"}) {
    metrics.push_back(fmt::format("{}{}/{}_time:{}", kOverlapBenchmark, tag, kernel, rank));
  }
  return metrics;
}

}  // namespace

Fleet bench_fleet(FleetScope scope, const std::vector<Collective>& collectives,
                  const std::vector<Bytes>& sizes, const Topology& topology,
                  const Settings& settings, Notes& notes) {
  const ClusterShape& shape = topology.shape;
  if (node_count(shape) < (scope == FleetScope::kNode ? 1 : 2)) {
    throw InputError(
        fmt::format("{} GPUs, at {} a node, are too few for --fleet {}; use a larger "
                    "topology",
                    shape.gpus, shape.gpus_per_node, name_of(kFleetScopes, scope)));
  }
  if (shape.gpus % shape.gpus_per_node != 0)
    notes.warn("the last node is not full, and is left out");
  if (domain_count(shape) < 2) notes.warn("there is one NVLink domain, so no NIC is tested");
  if (domain_count(shape) == 2) {
    notes.warn("with two nodes or NVLink domains, a slow NIC cannot be told from its peer");
  }
  std::vector<std::string> metrics;
  for (int rank = 0; rank < (scope == FleetScope::kRail ? shape.nics_per_node() : 1); ++rank) {
    const std::vector<std::string> more = collective_metrics(scope, collectives, sizes, rank);
    metrics.insert(metrics.end(), more.begin(), more.end());
  }
  for (int nic = 0; nic < shape.nics_per_node(); ++nic) {
    metrics.push_back(fmt::format("ib-traffic/ib_write_bw_{}:{}", sizes.back().count(), nic));
    metrics.push_back(fmt::format("ib-traffic/ib_write_lat_{}:{}", kLatencyMessage.count(), nic));
  }
  Fleet fleet = simulate_metrics(metrics, scope, topology, settings, notes);
  std::set<std::string> benchmarks;
  for (const std::string& metric : fleet.metrics) {
    benchmarks.insert(metric.substr(0, metric.find('/')));
  }
  for (const std::string& benchmark : benchmarks)
    fleet.metrics.push_back(benchmark + "/return_code");
  for (std::vector<double>& row : fleet.values) row.resize(fleet.metrics.size(), 0);
  return fleet;
}

Fleet simulate_metrics(const std::vector<std::string>& metrics, FleetScope scope,
                       const Topology& topology, const Settings& settings, Notes& notes) {
  const int nodes = node_count(topology.shape);
  Fleet fleet;
  for (int node = 0; node < nodes; ++node) {
    fleet.nodes.push_back(fmt::format("node-{:0{}}", node, std::to_string(nodes - 1).size()));
  }
  fleet.values.resize(nodes);
  FleetSimulator simulator(topology, settings, notes);
  double done = 0;
  for (const std::string& metric : metrics) {
    if (settings.progress) settings.progress(done++ / static_cast<double>(metrics.size()));
    const Figures figures = simulator.figures_of(MetricName(metric), scope);
    if (figures.empty()) continue;
    fleet.metrics.push_back(metric);
    for (int node = 0; node < nodes; ++node) fleet.values[node].push_back(figures[node]);
  }
  return fleet;
}

}  // namespace astra
