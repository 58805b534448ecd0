#include <system/cluster.h>
#include <system/collective/added_algorithm.h>
#include <system/collective/algorithms.h>
#include <system/collective/collective.h>
#include <system/collective/group.h>
#include <system/collective/library.h>
#include <system/collective/plan.h>
#include <system/collective/planner.h>
#include <system/collective/tuner.h>

#include "support.h"

namespace compat {
namespace {

constexpr ClusterShape kTwoNodes{.gpus = 8,
                                 .gpus_per_node = 4,
                                 .gpus_per_domain = 4,
                                 .gpus_per_nic = 2,
                                 .nvlink = gigabytes_per_second(450),
                                 .nic = gigabits_per_second(400),
                                 .nvswitch = true,
                                 .uniform_nvlink = true,
                                 .rails_joined = true,
                                 .direct_connect = false,
                                 .in_network_reduction = true};

/// What member 0 sends, over the collective's size.
double sent_by_first(const std::vector<Phase>& phases) {
  double sum = 0;
  for (const Phase& phase : phases) {
    for (const Channel& channel : phase) {
      for (const Edge& edge : channel.edges) sum += edge.from == 0 ? edge.share : 0;
    }
  }
  return sum;
}

TEST(ReleasedCollectives, ClusterShape) {
  const GpuId gpu = 6;
  EXPECT_EQ(kTwoNodes.node_of(gpu), 1);
  EXPECT_EQ(kTwoNodes.domain_of(gpu), 1);
  EXPECT_EQ(kTwoNodes.nic_of(gpu), 3);
  EXPECT_EQ(kTwoNodes.rail_of(gpu), 1);
  EXPECT_EQ(kTwoNodes.nics_per_node(), 2);
}

TEST(ReleasedCollectives, GpuListsAndPlacements) {
  const GpuList list({5, 3});
  EXPECT_TRUE(GpuList().empty());
  EXPECT_EQ(list.size(), 2);
  EXPECT_EQ(list.data()[0], 5);
  EXPECT_EQ(list.place_of(3), 1);
  EXPECT_TRUE(list == GpuList({5, 3}) && list < GpuList({5, 4}));

  const Placement placement{.first_gpu = 0, .gpus = list};
  EXPECT_EQ(placement.gpu_of(1), 3);
  EXPECT_EQ(placement.rank_of(5), 0);
  EXPECT_EQ(Placement::on({2, 3}).first_gpu, 2);
}

TEST(ReleasedCollectives, Groups) {
  const GroupSet set{.first = 0, .count = 2, .stride = 2, .size = 4, .listed = GpuList()};
  EXPECT_EQ(set.span(), 8);
  EXPECT_EQ(set[1][3], 7);
  EXPECT_TRUE(set != GroupSet() && set > GroupSet());

  const Group group{.first = 0, .stride = 1, .size = 8, .listed = nullptr};
  const GroupShape::Domain second{.first = 4, .size = 4, .members_per_nic = 2};
  const GroupShape shape{.size = 8, .nics = 2, .domains = {{0, 4, 2}, second}};
  EXPECT_TRUE(shape_of(group, kTwoNodes) == shape && shape > GroupShape());
  EXPECT_EQ(shape.domain_count(), 2);
  EXPECT_EQ(shape.domain_of(5), 1);
  EXPECT_EQ(second.nics(), 2);
  EXPECT_EQ(second.head(1), 6);
  EXPECT_EQ(second.after(7, 1), 4);
}

TEST(ReleasedCollectives, Kinds) {
  static_assert(counts_from_zero(Collective::kAllReduce, Collective::kAllGather,
                                 Collective::kReduceScatter, Collective::kAllToAll,
                                 Collective::kBroadcast, Collective::kReduce,
                                 Collective::kSendReceive, Collective::kBarrier));
  static_assert(counts_from_zero(Algorithm::kRing, Algorithm::kTree, Algorithm::kNvls,
                                 Algorithm::kNvlsTree, Algorithm::kCollNet,
                                 Algorithm::kHalvingDoubling, Algorithm::kPxn, Algorithm::kDirect,
                                 Algorithm::kAdded));
  static_assert(counts_from_zero(Protocol::kLl, Protocol::kLl128, Protocol::kSimple));
  expect_table<Collective>(kCollectives,
                           {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast",
                            "reduce", "send_recv", "barrier"});
  expect_table<Algorithm>(kAlgorithms, {"ring", "tree", "nvls", "nvls-tree", "collnet",
                                        "halving-doubling", "pxn", "direct"});
  expect_table<Protocol>(kProtocols, {"ll", "ll128", "simple"});

  static_assert(is_rooted(Collective::kReduce) && !is_rooted(Collective::kAllReduce));
  EXPECT_EQ(bus_factor(Collective::kAllReduce, 4), 2 * 3 / 4.0);
  EXPECT_TRUE(is_empty(Collective::kAllReduce, Bytes(8), 1));
  EXPECT_FALSE(is_empty(Collective::kBarrier, Bytes(), 2));
}

TEST(ReleasedCollectives, Algorithms) {
  const GroupShape group = shape_of(Group{0, 1, 8}, kTwoNodes);
  const Layout all_reduce{.collective = Collective::kAllReduce,
                          .group = group,
                          .channels_per_nic = 1,
                          .both_directions = false};
  // Each of n members sends 2 (n - 1) / n of an all-reduce, and (n - 1) / n of the others.
  EXPECT_DOUBLE_EQ(sent_by_first(ring(all_reduce)), 2 * 7 / 8.0);
  EXPECT_DOUBLE_EQ(sent_by_first(halving_doubling(all_reduce)), 2 * 7 / 8.0);
  EXPECT_DOUBLE_EQ(sent_by_first(on_rings(Collective::kAllGather, {{0, 2, 1, 3}})), 3 / 4.0);
  EXPECT_DOUBLE_EQ(sent_by_first(direct({Collective::kAllToAll, group})), 7 / 8.0);
  EXPECT_GE(sent_by_first(pxn({Collective::kAllToAll, group})), 7 / 8.0);
  using Builder = std::vector<Phase> (*)(const Layout&);
  for (const Builder build : std::array<Builder, 4>{double_binary_tree, nvls, nvls_tree, collnet}) {
    EXPECT_GE(sent_by_first(build(all_reduce)), 1 - 1e-9);
  }
}

TEST(ReleasedCollectives, AddedAlgorithms) {
  static_assert(kNvSwitch == -1 && kFabricSwitch == -2 && kNoGate == -1);
  const Edge inside{.from = 0, .to = 1, .share = 1, .needs = kNoGate, .opens = 0};
  const Edge across{1, 2, 1.0, 0, kNoGate};
  const AddedAlgorithm chain{
      .name = "chain",
      .applies = [](Collective, Bytes, const GroupShape&) { return true; },
      .lay_out =
          [&](const Layout&) {
            return std::vector<Phase>{{Channel{.edges = {inside, across}, .ring_steps = 0}}};
          }};
  const GroupShape three = shape_of(Group{2, 1, 3}, kTwoNodes);
  const std::vector<Phase> phases =
      checked_phases(chain, {Collective::kBroadcast, three}, kTwoNodes);

  const HopCount expected{.inside = 1, .across = 1, .only_rings = false, .in_nvswitch = false};
  const HopCount hops = count_hops(phases, three);
  EXPECT_EQ(std::tie(hops.inside, hops.across, hops.only_rings, hops.in_nvswitch),
            std::tie(expected.inside, expected.across, expected.only_rings, expected.in_nvswitch));

  const GroupShape four = shape_of(Group{2, 1, 4}, kTwoNodes);
  EXPECT_THROW(checked_phases(chain, {Collective::kBroadcast, four}, kTwoNodes),
               std::invalid_argument);
}

TEST(ReleasedCollectives, Profiles) {
  const GpuSpec gpu{.name = "own",
                    .generation = "hopper",
                    .gpus_per_node = 4,
                    .nvlink = gigabytes_per_second(450),
                    .nic = gigabits_per_second(400),
                    .nvlink_efficiency = 0.5,
                    .nvls_efficiency = 0.25,
                    .file = "",
                    .mesh = false,
                    .transport = ""};
  EXPECT_EQ(default_profile(gpu).nvlink_efficiency, 0.5);
  EXPECT_EQ(read_library(preset_file("libraries", "library", "nccl-2.30"), gpu).mesh_gpus, 0);
  EXPECT_EQ(ideal_profile().network_efficiency, 1);

  const Profile own{.name = "own",
                    .latency_scale = 1,
                    .nvlink_efficiency = 0.8,
                    .nvls_efficiency = 0.6,
                    .network_efficiency = 0.9,
                    .protocol_overhead = true,
                    .channels_per_nic = 2,
                    .send_efficiency = 0.9,
                    .ll_efficiency = 0.7,
                    .launch_us = 7.5,
                    .ll_hop_us = 0.5,
                    .ll128_hop_us = 1.5,
                    .simple_hop_us = 4.5,
                    .ramp_us = 10.5,
                    .nvls_ramp_us = 20.5,
                    .tree_ramp = 2.5,
                    .copy_us_per_mb = 1.5,
                    .self_send_us_per_mb = 0.5,
                    .network_hop_scale = 1.1,
                    .transport_us = 3.5,
                    .flush_us = 2.5,
                    .ll128 = false};
  static_assert(kProfileSchema == 2);
  const Profile read = read_profile({"p.json", R"({"schema": 2, "launch_us": 9})"}, own);
  EXPECT_EQ(read.launch_us, 9);
  EXPECT_EQ(read.flush_us, 2.5);
  expect_constants(kProfileConstants, own,
                   {{"latency_scale", 1},
                    {"nvlink_efficiency", 0.8},
                    {"nvls_efficiency", 0.6},
                    {"network_efficiency", 0.9},
                    {"send_efficiency", 0.9},
                    {"ll_efficiency", 0.7},
                    {"launch_us", 7.5},
                    {"ll_hop_us", 0.5},
                    {"ll128_hop_us", 1.5},
                    {"simple_hop_us", 4.5},
                    {"ramp_us", 10.5},
                    {"nvls_ramp_us", 20.5},
                    {"tree_ramp", 2.5},
                    {"copy_us_per_mb", 1.5},
                    {"self_send_us_per_mb", 0.5},
                    {"network_hop_scale", 1.1},
                    {"transport_us", 3.5},
                    {"flush_us", 2.5}});
}

TEST(ReleasedCollectives, TheTuner) {
  const Tuning read = read_tuning(preset_file("libraries", "library", "nccl-2.30"), "hopper");
  const Tuning::ByProtocol none{0, 0, 0};
  const Tuning::ByNodes caps = read.ll_cap;
  const Tuning::Latency only_base{.base = {5, 5, 5}, .nvlink = none, .network = none};
  const Tuning tuning{.ring = only_base,
                      .tree = read.tree,
                      .nvls = read.nvls,
                      .nvls_tree = read.nvls_tree,
                      .collnet = read.collnet,
                      .pat = read.pat,
                      .cpu_post = none,
                      .tree_derating = read.tree_derating,
                      .nvlink_channel = read.nvlink_channel,
                      .network_channel = read.network_channel,
                      .ring_plateau = read.ring_plateau,
                      .nvls_factor = read.nvls_factor,
                      .collnet_factor = read.collnet_factor,
                      .splits_wide_searches = read.splits_wide_searches,
                      .ll_cap = caps,
                      .ring_ll128_cap = read.ring_ll128_cap,
                      .tree_ll128_cap = read.tree_ll128_cap,
                      .tree_cap = read.tree_cap,
                      .nvls_tree_cap = read.nvls_tree_cap};

  // Hops are free, so a ring's latency is its base.
  const Estimate expected{.algorithm = Algorithm::kRing,
                          .protocol = Protocol::kLl,
                          .latency = microseconds(5),
                          .total = Time(),
                          .by_default = true};
  int found = 0;
  for (const Estimate& one : estimate(Collective::kAllReduce, kibibytes(1),
                                      shape_of(Group{0, 1, 4}, kTwoNodes), kTwoNodes, tuning)) {
    if (one.algorithm != expected.algorithm || one.protocol != expected.protocol) continue;
    ++found;
    EXPECT_EQ(one.latency, expected.latency);
    EXPECT_GT(one.total, one.latency);
    EXPECT_EQ(one.by_default, expected.by_default);
  }
  EXPECT_EQ(found, 1);
}

TEST(ReleasedCollectives, ThePlanner) {
  const Library library{.tuning = library_for(find_gpu("H100"), "nccl").tuning,
                        .profile = ideal_profile(),
                        .forced_algorithms = {Algorithm::kRing},
                        .forced_protocol = Protocol::kSimple,
                        .mesh_gpus = 0,
                        .forced_rings = {RingOrder{0, 2, 1, 3}},
                        .added_algorithms = {}};
  Notes notes;
  Planner planner(kTwoNodes, library, notes);
  const Plan& plan = planner.plan(Collective::kAllGather, mebibytes(1), Group{0, 1, 4});
  EXPECT_EQ(plan.algorithm_name(), "ring");
  EXPECT_EQ(plan.protocol, Protocol::kSimple);
  EXPECT_EQ(plan.latency, Time());
  EXPECT_EQ(plan.pattern->phases.at(0).at(0).edges.at(0).to, 2);

  const Pattern pattern{.id = 1, .phases = {}, .nvlink_efficiency = 0.5, .network_efficiency = 0.5};
  const Plan own{.algorithm = Algorithm::kAdded,
                 .protocol = Protocol::kSimple,
                 .pattern = &pattern,
                 .size = Bytes(1),
                 .latency = Time(),
                 .added_name = "own"};
  EXPECT_EQ(own.algorithm_name(), "own");
}

}  // namespace
}  // namespace compat
