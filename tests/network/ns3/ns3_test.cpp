// What the ns3 backend does beyond the contract: contention, loss and attributes.

#include "astra/run/traffic.h"
#include "network/ns3/ns3_backend.h"
#include "tests/support.h"

namespace astra::test {
namespace {

class Ns3 : public testing::Test {
 protected:
  static constexpr int kPackets = 1024;
  static constexpr Bytes kSize = Bytes(4096) * kPackets;
  /// 4096 + 62 bytes at 400 Gb/s, in microseconds.
  static constexpr double kPacketTime = 4158 / 50e3;
  /// Two links of 1 us, and a switch that takes in a whole packet before it sends it on.
  static constexpr double kAlone = (kPackets + 1) * kPacketTime + 2;

  void SetUp() override {
    if (!ns3_available()) GTEST_SKIP() << "simai was built without ns-3; install libns3-dev";
  }

  NetworkLog send(const std::vector<Flow>& flows) {
    return run_flows(flows, cluster, ideal("ns3"), notes);
  }
  NetworkLog send_one() { return send({{0, 2, kSize}}); }
  NetworkLog send_two() { return send({{0, 2, kSize}, {1, 2, kSize}}); }
  static double finish(const NetworkLog& log, int flow) {
    return in_microseconds(log.flows.at(flow).finish);
  }

  /// Three GPUs on one switch.
  Topology cluster =
      topology("4 1 3\n3\n0 3 400Gbps 1us 0\n1 3 400Gbps 1us 0\n2 3 400Gbps 1us 0\n");
  Notes notes;
};

TEST_F(Ns3, AMessageIsTimedToThePicosecond) {
  const NetworkLog log = send_one();
  EXPECT_NEAR(finish(log, 0), kAlone, 1e-6);
  EXPECT_EQ(log.packets->simulated, kPackets);
  EXPECT_EQ(log.packets->offered, kSize);
  EXPECT_EQ(log.packets->delivered, kSize);
  EXPECT_THAT(notes.assumptions(), testing::Contains(HasSubstr("no RDMA")));
  EXPECT_THAT(notes.warnings(), testing::IsEmpty());
}

TEST_F(Ns3, TwoFlowsShareALink) {
  const NetworkLog log = send_two();
  for (const int flow : {0, 1}) EXPECT_NEAR(finish(log, flow), kAlone + kPackets * kPacketTime, 1);
  EXPECT_EQ(log.packets->dropped, 0);
}

TEST_F(Ns3, ALateFlowSlowsAnEarlyOneFromItsStart) {
  // The first sends half alone, both send a half at half rate, and the second ends alone.
  const double whole = kPackets * kPacketTime;
  const NetworkLog log = send({{0, 2, kSize}, {1, 2, kSize, microseconds(whole / 2)}});
  EXPECT_NEAR(finish(log, 0), 1.5 * whole + 2, 3);
  EXPECT_NEAR(finish(log, 1), kAlone + whole, 1e-3);
}

TEST_F(Ns3, SprayedAndAdaptivePacketsUseEveryPath) {
  // Two leaves, joined through two spines by links of half the GPUs' rate.
  cluster = topology(
      "6 4 6\n2 3 4 5\n0 2 400Gbps 1us 0\n1 3 400Gbps 1us 0\n2 4 200Gbps 1us 0\n"
      "2 5 200Gbps 1us 0\n3 4 200Gbps 1us 0\n3 5 200Gbps 1us 0\n");
  const auto time_with = [&](Routing routing) {
    cluster.transport.routing = routing;
    return finish(send({{0, 1, kSize}}), 0);
  };
  EXPECT_NEAR(time_with(Routing::kEcmp), 2 * kPackets * kPacketTime + 4, 1);
  EXPECT_NEAR(time_with(Routing::kSpray), kPackets * kPacketTime + 4, 1);
  EXPECT_NEAR(time_with(Routing::kAdaptive), kPackets * kPacketTime + 4, 1);
}

TEST_F(Ns3, AStockAttributeHasItsEffect) {
  cluster.roce.ns3_attributes["ns3::PointToPointNetDevice::InterframeGap"] = "10ns";
  EXPECT_NEAR(finish(send_one(), 0), kAlone + (kPackets - 1) * 0.01, 1e-6);
}

TEST_F(Ns3, AWindowOfOneSendsAPacketEachRoundTrip) {
  cluster.roce.ns3_attributes["simai::Options::Window"] = "1";
  const double there = 2 * kPacketTime + 2;
  const double back = 2 * 62 / 50e3 + 2;
  EXPECT_NEAR(finish(send_one(), 0), kPackets * (there + back) - back, 0.01);
}

TEST_F(Ns3, AShaperSetsTheRate) {
  cluster.roce.ns3_attributes = {{"simai::Options::QueueDisc", "ns3::TbfQueueDisc"},
                                 {"ns3::TbfQueueDisc::Rate", "100Gbps"},
                                 {"ns3::TbfQueueDisc::Burst", "8316"}};
  EXPECT_NEAR(finish(send_one(), 0), 4 * kPackets * kPacketTime + 2, 2);
}

TEST_F(Ns3, WhatAFullQueueDropsIsSentAgain) {
  cluster.roce.ns3_attributes["ns3::FifoQueueDisc::MaxSize"] = "8p";
  const PacketCounters packets = *send_two().packets;
  EXPECT_GT(packets.dropped, 0);
  EXPECT_EQ(packets.simulated, 2 * kPackets + packets.dropped);
  EXPECT_EQ(packets.delivered, kSize * 2);
}

TEST_F(Ns3, LossyLinksDeliverEveryByteOnce) {
  cluster.roce.error_rate = 0.05;
  const PacketCounters packets = *send_one().packets;
  EXPECT_NEAR(static_cast<double>(packets.dropped) / packets.simulated, 1 - 0.95 * 0.95, 0.03);
  EXPECT_EQ(packets.delivered, kSize);
}

TEST_F(Ns3, ADeadLinkEndsTheRun) {
  cluster.roce.error_rate = 1;
  EXPECT_THAT([&] { send_one(); },
              testing::ThrowsMessage<RunError>(HasSubstr("no packet from device 0 gets through")));
}

TEST_F(Ns3, ABadAttributeIsRefusedByName) {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
           {"Window", "1"},
           {"ns3::FifoQueueDisc::MaxSise", "8p"},
           {"ns3::FifoQueueDisc::MaxSize", "plenty"},
           {"ns3::PointToPointNetDevice::InterframeGap", "3 fortnights"},
           {"simai::Options::Window", "wide"},
           {"simai::Options::QueueDisc", "ns3::Node"}}) {
    cluster.roce.ns3_attributes = {{name, value}};
    EXPECT_THAT(refusal([&] { send_one(); }), HasSubstr(name));
  }
}

TEST_F(Ns3, WhatHasNoEffectIsWarnedOf) {
  cluster.roce.congestion.name = "hpcc";
  cluster.roce.ns3_attributes["ns3::RedQueueDisc::MinTh"] = "5";
  send_one();
  EXPECT_THAT(notes.warnings(), testing::ElementsAre(HasSubstr("hpcc"), HasSubstr("MinTh")));
}

}  // namespace
}  // namespace astra::test
