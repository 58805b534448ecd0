// Runs the same flows, on the same routes, through our flow solver and through SimGrid's, and
// prints a Markdown table. Links have no latency and packets no headers, so both solve plain
// max-min sharing. Exits with 1 if the finish times disagree.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <set>
#include <simgrid/s4u.hpp>

#include "network/flow/fluid_network.h"
#include "network/routing/make_router.h"
#include "system/core/hash.h"
#include "system/core/stopwatch.h"

namespace astra {
namespace {

namespace s4u = simgrid::s4u;
using Clock = std::chrono::steady_clock;

constexpr int kFlows = 10'000;
constexpr int kRadix = 16;
constexpr int kHosts = kRadix * kRadix * kRadix / 4;
constexpr Rate kLinkRate = gigabits_per_second(400);
constexpr Bytes kSmallest = kibibytes(64);
constexpr Bytes kLargest = mebibytes(64);
/// Starts are spread over this, which offers a host's link about half of what it can carry.
constexpr Time kWindow = milliseconds(4);
constexpr std::uint64_t kSeed = 1;
/// Of a flow's duration.
constexpr double kTolerance = 1e-4;

struct Flow {
  GpuId source;
  GpuId destination;
  Bytes size;
  Time start;
  Route route;
};

struct Run {
  std::vector<double> finish_seconds;
  double wall_seconds;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// In order of their starts, with log-uniform sizes, between distinct pairs of hosts.
std::vector<Flow> draw_flows() {
  const Servers servers{.gpus = kHosts, .nvswitches = 0, .nic = {kLinkRate, Time()}};
  const Topology topology =
      Topology::of("fat-tree", {}, design_clos({.servers = servers, .radix = kRadix, .tiers = 3}));
  const auto router = make_router(topology, Routing::kEcmp, kSeed);

  std::vector<Flow> flows;
  std::set<std::pair<GpuId, GpuId>> pairs;  // SimGrid keeps one route for each.
  for (int draw = 0; std::ssize(flows) < kFlows; ++draw) {
    const auto uniform = [&](int field) {
      return std::ldexp(static_cast<double>(hash_of(kSeed, draw, field) >> 11U), -53);
    };
    Flow flow{static_cast<GpuId>(uniform(0) * kHosts), static_cast<GpuId>(uniform(1) * kHosts),
              kSmallest.scaled(std::pow(kLargest / kSmallest, uniform(2))),
              kWindow.scaled(uniform(3))};
    if (flow.source == flow.destination) continue;
    if (!pairs.emplace(flow.source, flow.destination).second) continue;
    router->add_route(flow.source, flow.destination, 0, flow.route);
    flows.push_back(std::move(flow));
  }
  std::ranges::stable_sort(flows, {}, &Flow::start);
  return flows;
}

/// The time includes handing the solver its routes.
Run run_ours(const std::vector<Flow>& flows) {
  const auto began = Clock::now();
  EventQueue queue;
  FluidNetwork network(queue, true);
  Stopwatch stopwatch(queue);
  for (std::size_t i = 0; i < flows.size(); ++i) {
    Footprint footprint(1);
    ChannelLoad& channel = footprint[0].channels.emplace_back(ChannelLoad{.share = 1});
    for (const Hop& hop : flows[i].route.hops) {
      channel.links.push_back({hop.link, 1 / in_bytes_per_second(hop.rate)});
    }
    network.start(network.add(footprint), flows[i].size, flows[i].start, stopwatch, i);
  }
  queue.run();
  Run run{.wall_seconds = seconds_since(began)};
  for (std::size_t i = 0; i < flows.size(); ++i) {
    run.finish_seconds.push_back(in_seconds(stopwatch.time(i)));
  }
  return run;
}

std::vector<s4u::Host*> build_platform(const std::vector<Flow>& flows) {
  s4u::NetZone* zone = s4u::create_full_zone("fat-tree");
  std::vector<s4u::Host*> hosts(kHosts);
  for (int i = 0; i < kHosts; ++i) hosts[i] = zone->create_host(fmt::format("h{}", i), 1)->seal();
  std::map<LinkId, const s4u::Link*> links;
  for (const Flow& flow : flows) {
    std::vector<s4u::LinkInRoute> route;
    for (const Hop& hop : flow.route.hops) {
      const s4u::Link*& link = links[hop.link];
      if (link == nullptr) {
        link =
            zone->create_link(fmt::format("l{}", hop.link), in_bytes_per_second(hop.rate))->seal();
      }
      route.emplace_back(link);
    }
    zone->add_route(hosts[flow.source]->get_netpoint(), hosts[flow.destination]->get_netpoint(),
                    nullptr, nullptr, route, false);
  }
  zone->seal();
  return hosts;
}

/// The time leaves out building the platform. SimGrid's default lazy, selective update stays on.
Run run_simgrid(const std::vector<Flow>& flows) {
  xbt_log_control_set("root.thresh:warning");
  const s4u::Engine engine("versus_simgrid");
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "surf/precision:1e-12", "maxmin/precision:1e-9"}) {
    s4u::Engine::set_config(setting);
  }
  const std::vector<s4u::Host*> hosts = build_platform(flows);

  Run run{};
  s4u::Actor::create("launcher", hosts[0], [&] {
    std::vector<s4u::CommPtr> transfers;
    for (const Flow& flow : flows) {
      s4u::this_actor::sleep_until(in_seconds(flow.start));
      transfers.push_back(
          s4u::Comm::sendto_async(hosts[flow.source], hosts[flow.destination], flow.size.count()));
    }
    for (const s4u::CommPtr& transfer : transfers) {
      transfer->wait();
      run.finish_seconds.push_back(transfer->get_finish_time());
    }
  });
  const auto began = Clock::now();
  engine.run();
  run.wall_seconds = seconds_since(began);
  return run;
}

bool compare() {
  const std::vector<Flow> flows = draw_flows();
  const Run ours = run_ours(flows);
  const Run theirs = run_simgrid(flows);

  double largest = 0;
  double largest_share = 0;
  double slowdowns = 0;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    const double duration = ours.finish_seconds[i] - in_seconds(flows[i].start);
    const double difference = std::abs(ours.finish_seconds[i] - theirs.finish_seconds.at(i));
    largest = std::max(largest, difference);
    largest_share = std::max(largest_share, difference / duration);
    slowdowns += duration / in_seconds(flows[i].size / kLinkRate);
  }
  fmt::print("| {} flows on a fat-tree of {} hosts | result |\n|---|---|\n", kFlows, kHosts);
  fmt::print("| mean slowdown from contention | {:.2f} |\n", slowdowns / kFlows);
  fmt::print("| largest difference in finish time | {:.3g} ns |\n", largest * 1e9);
  fmt::print("| largest difference over the flow's duration | {:.1e} |\n", largest_share);
  fmt::print("| simai | {:.3f} s |\n", ours.wall_seconds);
  fmt::print("| SimGrid | {:.3f} s |\n", theirs.wall_seconds);
  fmt::print("| speed-up | {:.1f} |\n", theirs.wall_seconds / ours.wall_seconds);
  return largest_share <= kTolerance;
}

}  // namespace
}  // namespace astra

int main() { return astra::compare() ? 0 : 1; }
