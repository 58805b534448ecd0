#pragma once

#include <ns3/packet.h>
#include <ns3/tag.h>

#include <algorithm>
#include <cstdint>

namespace astra::cosim {

using PacketPtr = ns3::Ptr<ns3::Packet>;

/// What a packet's headers would say. It rides as a tag, which takes no room on the wire, so that
/// a packet has just the header bytes that the topology gives it.
struct Label {
  std::uint64_t queue_pair;
  std::int64_t sequence;
  std::uint32_t hop;  ///< Of its route: the one that it is on.
  bool acknowledgement;
};

class LabelTag final : public ns3::Tag {
 public:
  explicit LabelTag(const Label& content = {}) : label(content) {}

  ns3::TypeId GetInstanceTypeId() const override {
    static const ns3::TypeId type = ns3::TypeId("simai::LabelTag").SetParent<ns3::Tag>();
    return type;
  }
  std::uint32_t GetSerializedSize() const override { return sizeof label; }
  void Serialize(ns3::TagBuffer buffer) const override {
    buffer.Write(reinterpret_cast<const std::uint8_t*>(&label), sizeof label);
  }
  void Deserialize(ns3::TagBuffer buffer) override {
    buffer.Read(reinterpret_cast<std::uint8_t*>(&label), sizeof label);
  }
  void Print(std::ostream& out) const override { out << label.queue_pair << ':' << label.sequence; }

  Label label;
};

/// A point-to-point device adds this much to each packet.
inline constexpr std::int64_t kPppHeader = 2;

/// A packet that is `wire_size` long on a link.
inline PacketPtr make_packet(std::int64_t wire_size, const Label& label) {
  auto packet = ns3::Create<ns3::Packet>(
      static_cast<std::uint32_t>(std::max<std::int64_t>(wire_size - kPppHeader, 1)));
  packet->AddPacketTag(LabelTag(label));
  return packet;
}

inline Label label_of(const ns3::Packet& packet) {
  LabelTag tag;
  packet.PeekPacketTag(tag);
  return tag.label;
}

inline PacketPtr relabelled(const ns3::Packet& packet, const Label& label) {
  PacketPtr copy = packet.Copy();
  LabelTag tag(label);
  copy->ReplacePacketTag(tag);
  return copy;
}

}  // namespace astra::cosim
