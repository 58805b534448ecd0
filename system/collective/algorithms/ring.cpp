#include <algorithm>

#include "system/collective/algorithms.h"

namespace astra {
namespace {

/// The members in the order that the ring of one NIC visits them.
///
/// Every other domain leaves by the next NIC and the rest by this one, and each is entered on the
/// rail that the one before it left from. So no hop changes rail, and no GPU has to relay. An odd
/// count of domains takes a third rail to close the ring.
std::vector<int> ring_order(const GroupShape& group, int nic) {
  const int domains = group.domain_count();
  const auto exit_nic = [&](int domain) {
    return nic + (domain == domains - 1 && domains % 2 == 1 ? 2 : domain % 2);
  };
  std::vector<int> order;
  order.reserve(group.size);
  for (int index = 0; index < domains; ++index) {
    const GroupShape::Domain& domain = group.domains[index];
    const int entry = domain.head(exit_nic((index + domains - 1) % domains));
    const int exit = domain.head(exit_nic(index));
    for (int step = 0; step < domain.size; ++step) {
      const int member = domain.after(entry, step);
      if (member != exit || exit == entry) order.push_back(member);
    }
    if (exit != entry) order.push_back(exit);
  }
  return order;
}

Channel closed_ring(const std::vector<int>& order, int steps, double share) {
  const int size = static_cast<int>(order.size());
  Channel channel{.ring_steps = steps};
  channel.edges.reserve(size);
  for (int i = 0; i < size; ++i) {
    const int next = (i + 1) % size;
    channel.edges.push_back({order[i], order[next], share * steps / size, i, next});
  }
  return channel;
}

/// The ring cut open at the root, member 0, which is a broadcast's start and a reduce's end.
Channel chain(std::vector<int> order, Collective collective, double share) {
  std::rotate(order.begin(), std::ranges::find(order, 0), order.end());
  if (collective == Collective::kReduce) std::rotate(order.begin(), order.begin() + 1, order.end());
  Channel channel;
  for (int i = 0; i + 1 < static_cast<int>(order.size()); ++i) {
    channel.edges.push_back({order[i], order[i + 1], share, i == 0 ? kNoGate : i, i + 1});
  }
  return channel;
}

}  // namespace

std::vector<Phase> on_rings(Collective collective, const std::vector<std::vector<int>>& orders) {
  const double share = 1.0 / static_cast<double>(orders.size());
  const bool rooted = is_rooted(collective);
  const int passes = collective == Collective::kAllReduce ? 2 : 1;
  std::vector<Phase> phases(1);
  for (const std::vector<int>& order : orders) {
    const int steps = passes * (static_cast<int>(order.size()) - 1);
    phases[0].push_back(rooted ? chain(order, collective, share)
                               : closed_ring(order, steps, share));
  }
  return phases;
}

std::vector<Phase> ring(const Layout& layout) {
  const GroupShape& group = layout.group;
  // Inside one domain all channels would take the same links, so one stands for them.
  const bool local = group.domain_count() == 1;
  const int nics = local ? 1 : group.nics;
  const int copies = layout.both_directions ? 2 : local ? 1 : layout.channels_per_nic;

  std::vector<std::vector<int>> orders;
  for (int nic = 0; nic < nics; ++nic) {
    std::vector<int> order = ring_order(group, nic);
    for (int copy = 0; copy < copies; ++copy) {
      orders.push_back(order);
      if (layout.both_directions) std::ranges::reverse(order);
    }
  }
  return on_rings(layout.collective, orders);
}

}  // namespace astra
