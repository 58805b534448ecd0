#include <astra/presets.h>
#include <network/backend_context.h>
#include <network/packet/congestion/congestion_control.h>
#include <network/routing/router.h>
#include <network/topology/clos.h>
#include <network/topology/graph.h>
#include <network/topology/link_faults.h>
#include <network/topology/roce.h>
#include <network/topology/topology.h>
#include <system/network_backend.h>
#include <system/network_log.h>

#include "support.h"

namespace compat {
namespace {

constexpr Wire kNicWire{.rate = gigabits_per_second(400), .latency = kNicLatency};
constexpr Wire kNvlinkWire{gigabytes_per_second(450), kNvlinkLatency};
constexpr Servers kEightServers{.gpus = 32,
                                .gpus_per_node = 4,
                                .gpus_per_domain = 4,
                                .gpus_per_nic = 2,
                                .nvswitches = 1,
                                .nvlink = kNvlinkWire,
                                .nic = kNicWire};

/// Two GPUs, each on a link to device 2, a switch.
Graph two_on_a_switch() {
  const Link first{.a = 0, .b = 2, .wire = kNicWire, .error_rate = 0, .state = LinkState::kUp};
  return {.gpus = 2,
          .gpus_per_node = 1,
          .devices = {Device::kGpu, Device::kGpu, Device::kSwitch},
          .links = {first, {1, 2, kNicWire}},
          .gpus_forward = false};
}

TEST(ReleasedNetwork, Graphs) {
  static_assert(counts_from_zero(Device::kGpu, Device::kNvSwitch, Device::kNic, Device::kSwitch));
  static_assert(counts_from_zero(LinkState::kUp, LinkState::kSilent, LinkState::kDown));
  Graph graph = Graph::of_gpus(2, 1);
  const int hub = graph.add(Device::kSwitch, 1);
  graph.connect(0, hub, kNicWire);
  graph.connect(1, hub, kNicWire);
  EXPECT_TRUE(graph.links == two_on_a_switch().links);
  EXPECT_TRUE(graph.links[0].wire == kNicWire);
  EXPECT_EQ(graph.size(), 3);
  EXPECT_EQ(shape_of(graph).nic, kNicWire.rate);

  Graph nodes = Graph::of_gpus(4, 2);
  nodes.add_nvswitches(2, 1, kNvlinkWire);
  EXPECT_EQ(nodes.count(Device::kNvSwitch), 2);
  const std::vector<int> parts =
      components(nodes, [](const Graph& whole, const Link& link) { return whole.is_nvlink(link); });
  EXPECT_EQ(parts[0], parts[1]);
  EXPECT_NE(parts[1], parts[2]);

  EXPECT_THROW(check_link_count(std::int64_t{kMostLinks} + 1), InputError);
  EXPECT_THROW(check_device_count(kMostGpus, 1, {"a.txt", 1}), InputError);
}

TEST(ReleasedNetwork, LeafSpineFabrics) {
  static_assert(kNvlinkLatency == nanoseconds(25) && kNicLatency == nanoseconds(500));
  EXPECT_EQ(kEightServers.nics_per_node(), 2);
  EXPECT_EQ(shape_of(kEightServers).gpus_per_nic, 2);
  const ServerGraph servers{.graph = build_servers(kEightServers).graph,
                            .nics = build_servers(kEightServers, 100).nics};
  EXPECT_EQ(servers.graph.count(Device::kNic), 16);
  EXPECT_EQ(servers.nics.size(), 16U);

  // A leaf of 8 ports has 4 down, so it takes one rail of 4 nodes.
  const ClosStyle rails{
      .rail_leaves = true, .rails_joined = true, .ports = 1, .planes_joined = true};
  const Clos designed = design_clos(ClosRequest{
      .servers = kEightServers, .style = rails, .oversubscription = 1, .radix = 8, .tiers = 2});
  const Clos clos{.servers = kEightServers,
                  .style = rails,
                  .oversubscription = 1,
                  .radix = 8,
                  .tiers = 2,
                  .nodes_per_segment = 4,
                  .segments_per_pod = 2,
                  .uplinks = 4,
                  .uplink_rate = kNicWire.rate};
  EXPECT_TRUE(build_graph(clos).links == build_graph(designed).links);
  EXPECT_EQ(clos.rails(), 2);
  EXPECT_EQ(clos.gpus_per_segment(), 16);
  EXPECT_EQ(clos.gpus_per_pod(), 32);
  EXPECT_EQ(clos.segments(), 2);
  EXPECT_EQ(clos.pods(), 1);
  EXPECT_EQ(clos.joined_leaves(), 2);
  EXPECT_EQ(Topology::of("rails", find_gpu("H100"), clos).graph()->gpus, 32);
}

TEST(ReleasedNetwork, ATopologyMadeByHandRuns) {
  static_assert(counts_from_zero(Routing::kEcmp, Routing::kSpray, Routing::kAdaptive));
  expect_table<Routing>(kRoutings, {"ecmp", "spray", "adaptive"});
  const Transport transport{
      .routing = Routing::kSpray, .queue_pairs = 1, .payload = Bytes(1000), .header = Bytes(250)};
  EXPECT_EQ(transport.overhead(), 1.25);
  EXPECT_TRUE(Transport() == (Transport{Routing::kEcmp, 1, Bytes(4096), Bytes(62)}));

  Simulator cluster = star(2);
  cluster.topology = {.fabric = "links",
                      .gpu = find_gpu("H100"),
                      .shape = shape_of(two_on_a_switch()),
                      .transport = transport,
                      .roce = RoceSettings(),
                      .clos = std::nullopt,
                      .given_graph = std::make_shared<const Graph>(two_on_a_switch()),
                      .changes = LinkFaults()};
  EXPECT_NEAR(in_milliseconds(cluster.run(Collective::kBroadcast, kMillisecondOfBytes)), 1.25,
              0.01);
}

TEST(ReleasedNetwork, ReadingTopologies) {
  const GpuCatalog catalog{.find = gpu_catalog().find, .fallback = find_gpu("H200")};
  Notes notes;
  EXPECT_EQ(catalog.fall_back(notes).name, "H200");
  const std::string text = "3 1 0 1 2 H100\n2\n0 2 400Gbps 500ns 0\n1 2 400Gbps 500ns 0\n";
  const Topology topology = read_topology({"a.txt", text}, catalog, notes);
  EXPECT_EQ(topology.gpu.name, "H100");
  EXPECT_TRUE(topology.graph()->links == two_on_a_switch().links);
  EXPECT_EQ(load_topology(ScratchFile("a.txt", text).path(), notes).shape.gpus, 2);
}

TEST(ReleasedNetwork, LinkFaults) {
  static_assert(
      counts_from_zero(Ailment::kDegraded, Ailment::kLossy, Ailment::kDown, Ailment::kFlapping));
  expect_table<Ailment>(kAilments, {"degraded", "lossy", "down", "flapping"});
  const Trouble halved{.ailment = Ailment::kDegraded,
                       .spell = Spell(),
                       .rate_share = 0.5,
                       .loss = 0,
                       .period = Time(),
                       .outage = Time()};
  Trouble later = halved;
  later.spell.from = seconds(1);
  EXPECT_TRUE(halved.lasts());
  EXPECT_FALSE(later.lasts());

  const LinkFaults faults{.faults = {LinkFault{.trouble = halved, .links = {0}}, {later, {1}}},
                          .reroute_delay = milliseconds(100),
                          .timeout = seconds(600)};
  const FabricCondition at_first{{0, LinkCondition{.rate_share = 0.5, .state = LinkState::kUp}}};
  EXPECT_TRUE(faults.condition_at(Time()) == at_first && at_first.at(0) < LinkCondition());
  EXPECT_EQ(faults.next_change(Time()), seconds(1));

  const Topology healthy = Topology::of("links", find_gpu("H100"), two_on_a_switch());
  EXPECT_EQ(in_condition(healthy, at_first).graph()->links[0].wire.rate, kNicWire.rate / 2);
  const Topology faulty = with_faults(healthy, faults);
  EXPECT_EQ(faulty.graph()->links[0].wire.rate, kNicWire.rate / 2);
  EXPECT_EQ(faulty.changes.faults.size(), 1U);
}

TEST(ReleasedNetwork, ARouterOfOnesOwn) {
  class OneWire final : public Router {
   public:
    void add_route(GpuId from, GpuId to, std::uint64_t /*connection*/, Route& route) override {
      if (from == to) no_path(from, to);
      route = {.hops = {Hop{.link = LinkId{7}, .nvlink = false, .share = 1, .rate = Rate(1)}},
               .latency = Time(1),
               .length = 1};
    }
    void add_nvlink_port(GpuId /*gpu*/, Direction /*direction*/, Route& /*route*/) override {}
    void add_network_port(GpuId /*gpu*/, Direction /*direction*/, Route& /*route*/) override {}
  };
  static_assert(counts_from_zero(Direction::kUp, Direction::kDown));
  static_assert(std::is_base_of_v<InputError, NoPath>);
  const std::unique_ptr<Router> router = std::make_unique<OneWire>();
  Route route;
  router->add_route(0, 1, 0, route);
  route.clear();
  EXPECT_TRUE(route.hops.empty());
  EXPECT_THROW(router->add_route(0, 0, 0, route), NoPath);
}

TEST(ReleasedNetwork, PacketSettingsKeepTheirDefaults) {
  const CongestionSettings congestion{.name = "dcqcn",
                                      .additive_increase = std::optional<Rate>(),
                                      .hyper_increase = std::optional<Rate>(),
                                      .min_rate = gigabits_per_second(0.1),
                                      .gain = std::optional<double>(),
                                      .cnp_interval = microseconds(50),
                                      .alpha_interval = microseconds(55),
                                      .increase_interval = microseconds(55),
                                      .increase_bytes = Bytes(10'000'000),
                                      .fast_recovery_steps = 5,
                                      .clamp_target = true,
                                      .target_utilization = 0.95,
                                      .max_stage = 5,
                                      .rtt_low = microseconds(50),
                                      .rtt_high = microseconds(500),
                                      .added = std::map<std::string, CongestionFactory>()};
  EXPECT_TRUE(congestion.constants() == CongestionSettings().constants());
  RoceSettings roce{.congestion = congestion,
                    .window = true,
                    .window_follows_rate = true,
                    .selective_repeat = false,
                    .timeout = milliseconds(1),
                    .error_rate = 0,
                    .buffer = mebibytes(32),
                    .pfc = true,
                    .pfc_alpha = 0.125,
                    .ecn = true,
                    .ecn_profiles = {},
                    .ns3_attributes = std::map<std::string, std::string>()};
  EXPECT_TRUE(roce.is_default());
  roce.ecn_profiles.push_back(
      EcnProfile{.rate = kNicWire.rate, .low = Bytes(1), .high = Bytes(2), .probability = 0.2});
  EXPECT_FALSE(roce.is_default());
}

constexpr FlowPath kIdlePath{.line_rate = 50e9, .round_trip = microseconds(4), .packet_size = 4096};

TEST(ReleasedNetwork, BuiltInCongestionControls) {
  EXPECT_DOUBLE_EQ(kIdlePath.full_window(), 50e9 * 4e-6 + 4096);
  const CongestionSettings settings;
  const std::map<std::string_view, CongestionMaker> makers{{"dcqcn", make_dcqcn},
                                                           {"hpcc", make_hpcc},
                                                           {"timely", make_timely},
                                                           {"dctcp", make_dctcp},
                                                           {"none", make_uncontrolled}};
  for (const auto& [name, make] : makers) {
    EXPECT_EQ(find_named(kCongestionControls, name), make);
    const std::unique_ptr<CongestionControl> control = make(settings, kIdlePath);
    EXPECT_EQ(control->rate(), 50e9);
    EXPECT_EQ(control->needs_telemetry(), name == "hpcc");
  }
}

TEST(ReleasedNetwork, ACongestionControlOfOnesOwn) {
  class HalveOnMarks final : public CongestionControl {
   public:
    using CongestionControl::CongestionControl;
    void on_ack(const Feedback& feedback) override {
      if (ends_round(feedback))
        set_rate(feedback.marked ? rate() / 2 : rate() + additive_increase());
    }
    bool needs_telemetry() const override { return true; }
    std::optional<Time> next_change(double /*share*/) const override {
      return settings().cnp_interval + path().round_trip;
    }
  };
  const CongestionSettings settings;
  HalveOnMarks control(settings, kIdlePath);
  const std::array hops{Telemetry{
      .link = 0, .line_rate = 50e9, .time = Time(), .sent_bytes = 4096, .queued_bytes = 0}};
  Feedback feedback{.now = microseconds(4),
                    .round_trip = microseconds(4),
                    .acked = 1,
                    .sent = 10,
                    .marked = true,
                    .cnp = true,
                    .hops = hops};
  control.on_ack(feedback);
  control.on_ack(feedback);
  EXPECT_EQ(control.rate(), 50e9 / 2);
  feedback.acked = 11;
  feedback.marked = false;
  control.on_ack(feedback);
  EXPECT_EQ(control.rate(), 50e9 / 2 + 50e9 / 1000);
  EXPECT_EQ(control.next_change(0.1), microseconds(50 + 4));
}

TEST(ReleasedNetwork, Logs) {
  PacketCounters counters{.simulated = 1,
                          .skipped = 2,
                          .remembered = 3,
                          .resent = 4,
                          .dropped = 5,
                          .marked = 6,
                          .cnps = 7,
                          .pauses = 8,
                          .timeouts = 9,
                          .offered = Bytes(10),
                          .delivered = Bytes(11),
                          .peak_queue = Bytes(12)};
  counters += PacketCounters(counters);
  EXPECT_EQ(counters.timeouts, 18);
  EXPECT_EQ(counters.peak_queue, Bytes(12));

  PortSample sample{
      .interval = 0, .sent = Bytes(1), .peak_queue = Bytes(2), .paused = Time(), .marked = 0};
  sample.note_queue(Bytes(3));
  const Flow flow{.source = 0, .destination = 1, .size = Bytes(1), .start = Time(2)};
  const NetworkLog log{.packets = counters,
                       .flows = {FlowResult{.flow = flow, .finish = Time(8), .alone = Time(3)}},
                       .series_interval = Time(5),
                       .series = {PortSeries{.from = 0, .to = 2, .samples = {sample}}}};
  EXPECT_EQ(log.series[0].samples[0].peak_queue, Bytes(3));
  EXPECT_EQ(log.flows[0].completion_time(), Time(6));
  EXPECT_EQ(log.flows[0].slowdown(), 2);
  EXPECT_TRUE((Recording{.flows = false, .series_interval = Time(5)}.any()));
}

struct Stopwatch final : EventHandler {
  explicit Stopwatch(const EventQueue& events) : queue(events) {}
  void on_event(std::uint64_t token) override { ends[token] = queue.now(); }
  const EventQueue& queue;
  std::map<std::uint64_t, Time> ends;
};

/// Runs one message of `kMillisecondOfBytes` as a backend's contract says, and gives its end.
double drive(NetworkBackend& backend, EventQueue& queue) {
  const Operation operation{.collective = Collective::kSendReceive,
                            .size = kMillisecondOfBytes,
                            .groups = {0, 1, 1, 2},
                            .stream = 0};
  EXPECT_TRUE(operation != Operation() && operation > Operation());
  EXPECT_NEAR(in_milliseconds(backend.time_alone(operation)), 1, 0.01);
  EXPECT_FALSE(backend.prepare({operation}, false));
  Stopwatch watch(queue);
  backend.prefetch(0, 0, 0);
  backend.start(0, 0, watch, 7);
  queue.run();
  EXPECT_FALSE(backend.take_log().packets.has_value());
  return in_milliseconds(watch.ends.at(7));
}

TEST(ReleasedNetwork, DrivingABackend) {
  Simulator cluster = star(2);
  Network network(cluster.topology, cluster.settings, cluster.notes);
  EXPECT_TRUE(network.backend().models_contention());
  EXPECT_NEAR(drive(network.backend(), network.queue()), 1, 0.01);
}

TEST(ReleasedNetwork, ABackendOfOnesOwn) {
  class LineRate final : public NetworkBackend {
   public:
    explicit LineRate(const BackendContext& context) : context_(context) {}
    bool models_contention() const override { return false; }
    Time time_alone(const Operation& operation) override {
      return operation.size / context_.topology.shape.nic;
    }
    bool prepare(const std::vector<Operation>& operations, bool may_fold) override {
      operations_ = operations;
      return may_fold;
    }
    void start(int operation, int /*group*/, EventHandler& done, std::uint64_t token) override {
      context_.queue.schedule(time_alone(operations_[operation]), done, token);
    }

   private:
    BackendContext context_;
    std::vector<Operation> operations_;
  };
  Simulator cluster = star(2);
  Planner planner(cluster.topology.shape, library_of(cluster.topology, cluster.settings),
                  cluster.notes);
  EventQueue queue;
  LineRate backend({.topology = cluster.topology,
                    .planner = planner,
                    .queue = queue,
                    .notes = cluster.notes,
                    .seed = 0,
                    .exact = false,
                    .threads = 1,
                    .recording = Recording()});
  EXPECT_EQ(drive(backend, queue), 1);
}

}  // namespace
}  // namespace compat
