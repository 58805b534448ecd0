#include <astra/placement.h>
#include <astra/simulate.h>
#include <astra/traffic.h>
#include <system/ledger.h>
#include <system/program.h>
#include <system/record.h>
#include <system/result.h>
#include <system/runtime/job.h>
#include <system/runtime/slowdown.h>
#include <workload/schedule/schedule.h>

#include "support.h"

namespace compat {
namespace {

constexpr Label kLayer{.layer = 0, .pass = Pass::kForward};
constexpr Communicator kPair{.cause = Cause::kDp, .stride = 1, .size = 2};
constexpr Compute kWork{.duration = milliseconds(1), .label = kLayer};
/// Each of two ranks sends the whole size: half to reduce, and half to gather.
constexpr Communicate kAllReduce{.collective = Collective::kAllReduce,
                                 .size = kMillisecondOfBytes,
                                 .communicator = 0,
                                 .label = kLayer,
                                 .background = true};
constexpr Send kSend{.stage = 1, .tag = 0, .size = kMillisecondOfBytes};

/// Two stages of two ranks, which take 5 ms on a `star`: the first computes for 2, all-reduces for
/// 1 and sends for 1, and then the second computes for 1.
Program two_stages() {
  Program program{.ranks_per_stage = 2,
                  .stages = {},
                  .blocks = {Block{kWork}},
                  .communicators = {kPair},
                  .layers = {"layer"},
                  .groups = std::vector<RankGroup>(),
                  .tp = 1,
                  .cp = 1};
  const BlockId first = program.add(
      {Repeat{.block = 0, .count = 2}, kAllReduce, Await{.communicator = 0, .later = 0}, kSend});
  program.stages = {first, program.add({Receive{.stage = 0, .tag = 0}, kWork})};
  return program;
}

TEST(ReleasedPrograms, Operations) {
  static_assert(counts_from_zero(Pass::kForward, Pass::kInputGradient, Pass::kWeightGradient));
  static_assert(
      std::is_same_v<Op, std::variant<Compute, Communicate, Await, Send, Receive, Repeat>>);
  static_assert(kPasses == 3 && kLayer == Label() && kPair != Communicator());
  EXPECT_EQ((Label{2, Pass::kInputGradient}.index()), 2 * 3 + 1);
  EXPECT_TRUE(two_stages().blocks == two_stages().blocks);
  EXPECT_EQ(two_stages().ranks(), 4);
}

TEST(ReleasedPrograms, Ledgers) {
  static_assert(counts_from_zero(Cause::kCompute, Cause::kTp, Cause::kCp, Cause::kEp, Cause::kDp,
                                 Cause::kDpEp, Cause::kPp, Cause::kOther, Cause::kBubble));
  EXPECT_EQ(names_in(kCommunicationCauses),
            (std::vector<std::string_view>{"tp", "cp", "ep", "dp", "dp_ep", "pp", "other"}));
  Ledger ledger;
  ledger[Cause::kCompute] = Time(3);
  ledger[Cause::kTp] = Time(2);
  ledger.peer_wait() = Time(1);
  ledger += ledger * 2;
  EXPECT_EQ(ledger.total(), Time(15));
  EXPECT_EQ(std::as_const(ledger)[Cause::kTp], Time(6));
  EXPECT_EQ(std::as_const(ledger).peer_wait(), Time(3));
}

TEST(ReleasedPrograms, Results) {
  PassResult pass{.compute = Time(1),
                  .exposed = Time(2),
                  .transfer = seconds(2),
                  .size = Bytes(10),
                  .bus_bytes = 15};
  pass += pass * 2;
  EXPECT_EQ(pass.algorithm_bandwidth(), 5);
  EXPECT_EQ(pass.bus_bandwidth(), 7.5);
  LayerResult layer{.name = "layer", .passes = {}};
  layer[Pass::kWeightGradient] = pass;
  EXPECT_EQ(std::as_const(layer)[Pass::kWeightGradient].compute, Time(3));

  Ledger ledger;
  ledger[Cause::kBubble] = Time(9);
  const Result result{.ranks = 4,
                      .total = Time(9),
                      .stages = {{}, StageResult{.rank = 2, .ledger = ledger}},
                      .summary_stage = 1,
                      .layers = {layer},
                      .classes = {Ledger(), ledger},
                      .network = NetworkLog(),
                      .record = std::shared_ptr<const Record>(),
                      .iterations = {Time(9)}};
  EXPECT_EQ(result.summary().total(), Time(9));
  EXPECT_EQ(result.ledger_of(3).total(), Time(9));
}

TEST(ReleasedPrograms, Settings) {
  Simulator cluster = star(4);
  const Library ideal = library_for(cluster.topology.gpu, "ideal");
  const Settings settings{.backend = "flow",
                          .profile = "nccl",
                          .forced_algorithms = {Algorithm::kRing},
                          .forced_protocol = Protocol::kSimple,
                          .seed = std::uint64_t{1},
                          .exact = true,
                          .jitter = 0,
                          .threads = 1,
                          .recording = Recording(),
                          .progress = [](double /*share*/) {},
                          .library = &ideal,
                          .prices = static_cast<PriceCache*>(nullptr),
                          .watch = Watch{.ranks = {0, 2}, .everything = true},
                          .forced_rings = std::vector<RingOrder>(),
                          .faults = std::shared_ptr<const Faults>(),
                          .placement = PlacementRequest(),
                          .added_algorithms = std::vector<AddedAlgorithm>()};
  EXPECT_EQ(Settings().backend, "flow");
  EXPECT_EQ(Settings().profile, "nccl");
  EXPECT_FALSE(unwatched(settings).watch.has_value());
  EXPECT_EQ(backend_named("Packet"), "packet");
  EXPECT_THROW(backend_named("guess"), InputError);
  EXPECT_EQ(library_of(cluster.topology, settings).forced_protocol, Protocol::kSimple);

  const Result result = simulate(two_stages(), cluster.topology, settings, cluster.notes);
  EXPECT_NEAR(in_milliseconds(result.total), 5, 0.01);
  EXPECT_EQ(result.ledger_of(0)[Cause::kCompute], milliseconds(2));
  ASSERT_NE(result.record, nullptr);
  EXPECT_EQ(result.record->timelines.at(1).rank, 2);
  Time path;
  walk_critical_path(*result.record, [&](int /*rank*/, const Activity& step) {
    path += step.duration * step.count;
  });
  EXPECT_EQ(path, result.total);
}

TEST(ReleasedPrograms, ListedGroups) {
  Program program{.communicators = {{.cause = Cause::kDp}},
                  .layers = {"layer"},
                  .groups = {RankGroup{.communicator = 0, .ranks = {0, 2}}}};
  const BlockId member = program.add({kAllReduce});
  program.stages = {member, program.add({kWork}), member};
  Simulator cluster = star(3);
  const Result result = simulate(program, cluster.topology, cluster.settings, cluster.notes);
  EXPECT_NEAR(in_milliseconds(result.total), 1, 0.01);
}

TEST(ReleasedPrograms, Jobs) {
  const Slowdown twice{.rank = 2, .factor = 2, .spell = Spell()};
  EXPECT_EQ(slowed(Time(5), Time(), std::span(&twice, 1)), Time(10));

  const Program program = two_stages();
  const Job job{.program = program,
                .placement = {.first_gpu = 4},
                .start = Time(),
                .iterations = 2,
                .slowdowns = {twice},
                .name = "slow"};
  EXPECT_EQ(job.first_gpu(1), 6);
  EXPECT_TRUE(job.groups(1, kPair) == (GroupSet{6, 1, 1, 2}));
  EXPECT_TRUE(job.groups(1).at(0) == job.groups(1, kPair));
  EXPECT_TRUE(job.pairs(0, 1) == (GroupSet{4, 2, 2, 2}));
  EXPECT_EQ(group_of(job.pairs(0, 1), 5), 1);
  EXPECT_EQ(job.operation(0, kAllReduce).stream, 0);
  EXPECT_EQ(job.operation(0, kSend).stream, 64);
  static_assert(kMostCommunicators == 64);

  Simulator cluster = star(8);
  const std::vector<Result> results =
      simulate(std::vector<Job>{{program}, job}, cluster.topology, cluster.settings, cluster.notes);
  EXPECT_NEAR(in_milliseconds(results.at(0).total), 5, 0.01);
  EXPECT_NEAR(in_milliseconds(results.at(1).total), 2 * (5 + 1), 0.02);
  EXPECT_EQ(results.at(1).iterations.size(), 2U);
}

TEST(ReleasedPrograms, Records) {
  using Kind = Activity::Kind;
  static_assert(counts_from_zero(Kind::kCompute, Kind::kWait, Kind::kTransfer, Kind::kSend,
                                 Kind::kReceive, Kind::kRepeat));
  const Activity thrice{.kind = Kind::kRepeat,
                        .cause = Cause::kCompute,
                        .label = Activity::kNone,
                        .operation = Activity::kNone,
                        .stream = 0,
                        .count = 3,
                        .begin = Time(100),
                        .duration = Time(30),
                        .queued = Time()};
  EXPECT_EQ(thrice.end(), Time(130));
  const Activity compute{.kind = Kind::kCompute, .duration = Time(10)};
  const Record record{
      .placement = Placement(),
      .ranks_per_stage = 1,
      .layers = {"layer"},
      .communicators = {kPair},
      .folded = false,
      .operations = {Operation()},
      .uses = {Use{.operation = 0, .label = 0, .cause = Cause::kDp, .runs = 1}},
      .routines = {Routine{.activities = {compute}, .duration = Time(10)}},
      .timelines = {Timeline{.rank = 0, .activities = {thrice}, .cut_short = false}},
      .critical_path = {PathStep{.rank = 0, .activity = thrice}},
      .transfers = {TransferRun{.operation = 0, .group = 0, .begin = Time(), .end = Time(1)}},
      .transfers_cut_short = false};

  std::vector<Time> begins;
  const ActivityVisitor note = [&](const Activity& activity) { begins.push_back(activity.begin); };
  expand(record, thrice, note);
  EXPECT_EQ(begins, (std::vector{Time(100), Time(110), Time(120)}));
  begins.clear();
  expand(record, thrice, note, Time(50));
  EXPECT_EQ(begins, std::vector{Time(100)});
}

TEST(ReleasedPrograms, Placement) {
  static_assert(counts_from_zero(Arrangement::kPacked, Arrangement::kRail, Arrangement::kSpread,
                                 Arrangement::kRandom, Arrangement::kHosts));
  static_assert(
      counts_from_zero(Parallelism::kTp, Parallelism::kCp, Parallelism::kDp, Parallelism::kPp));
  expect_table<Arrangement>(kArrangements, {"packed", "rail", "spread", "random"});
  const RankOrder order = parse_rank_order("tp-cp", {"a.txt", 1});
  EXPECT_EQ(order, kMegatronOrder);
  EXPECT_EQ(parse_rank_order("pp")[0], Parallelism::kPp);
  EXPECT_TRUE(parse_placement("packed").is_default());

  const PlacementRequest request{
      .arrangement = Arrangement::kHosts, .hosts = {0, 1, 2, 7}, .order = order};
  EXPECT_EQ(parse_placement("0-2,7", {"a.txt", 1}).hosts, request.hosts);
  EXPECT_EQ(placement_line(request), "hosts 0-2, 7");
  Allocator allocator(star(8).topology.shape, 0);
  EXPECT_EQ(allocator.place(two_stages(), request).gpu_of(3), 7);
  EXPECT_EQ(allocator.place(two_stages(), {}).gpu_of(0), 3);
  EXPECT_THROW(allocator.place(two_stages(), {}), InputError);
}

TEST(ReleasedPrograms, FlowsAndCollectives) {
  const Topology topology = star(4).topology;
  const Settings settings{.profile = "ideal"};
  Notes notes;
  const NetworkLog shared =
      run_flows(incast(topology.shape, 3, kMillisecondOfBytes), topology, settings, notes);
  EXPECT_NEAR(shared.flows.at(2).slowdown(), 3, 0.01);
  const NetworkLog apart =
      run_flows(permutation(4, kMillisecondOfBytes, 1), topology, settings, notes);
  EXPECT_NEAR(apart.flows.at(3).slowdown(), 1, 0.01);
  const Time time = time_collective(Collective::kAllReduce, kMillisecondOfBytes, kPair, 4, topology,
                                    settings, notes);
  EXPECT_NEAR(in_milliseconds(time), 1, 0.01);
}

/// In ms, of 4 micro-batches through 2 stages. A stage takes 2 ms forward and 4 backward for each.
double pipeline_time(Schedule schedule, int chunks) {
  Program program{.layers = {"layer"}};
  const auto work = [&](double time) -> Pipeline::Work {
    const BlockId block = program.add({Compute{milliseconds(time / chunks), kLayer}});
    return [block](int /*stage*/, int /*chunk*/, int /*micro_batch*/) { return block; };
  };
  const Pipeline pipeline{.stages = 2,
                          .chunks = chunks,
                          .micro_batches = 4,
                          .message = Bytes(1),
                          .forward = work(2),
                          .backward = work(4),
                          .input_gradient = work(2),
                          .weight_gradient = work(2),
                          .paired_forward = work(2),
                          .paired_backward = work(4),
                          .alike = true};
  for (const int stage : {0, 1}) {
    program.stages.push_back(program.add(schedule(pipeline, stage, program)));
  }
  Simulator cluster = star(2);
  return in_milliseconds(
      simulate(program, cluster.topology, cluster.settings, cluster.notes).total);
}

TEST(ReleasedPrograms, Schedules) {
  // Each stage works for 24 ms. The bubble is (stages - 1) times: F + B in GPipe and 1F1B, that
  // over the chunks if interleaved, and F + B - 2 W in ZB-H1. DualPipe has none on two stages.
  EXPECT_NEAR(pipeline_time(gpipe, 1), 24 + 6, 0.05);
  EXPECT_NEAR(pipeline_time(one_f_one_b, 1), 24 + 6, 0.05);
  EXPECT_NEAR(pipeline_time(interleaved, 2), 24 + 3, 0.05);
  EXPECT_NEAR(pipeline_time(zero_bubble, 1), 24 + 2, 0.05);
  EXPECT_NEAR(pipeline_time(dual_pipe, 1), 24, 0.05);

  const std::map<std::string_view, Schedule> schedules{{"gpipe", gpipe},
                                                       {"1f1b", one_f_one_b},
                                                       {"interleaved", interleaved},
                                                       {"zero-bubble", zero_bubble},
                                                       {"dualpipe", dual_pipe}};
  for (const auto& [name, schedule] : schedules) {
    EXPECT_EQ(choose(kSchedules, name, "schedule"), schedule);
    EXPECT_EQ(name_of(kSchedules, schedule), name);
  }
  const Named<Schedule> first = kSchedules[0];
  EXPECT_EQ(first.name, "gpipe");
}

}  // namespace
}  // namespace compat
