#include "system/collective/algorithms.h"

namespace astra {

std::vector<Phase> collnet(const Layout& layout) {
  const GroupShape& group = layout.group;
  const int domains = group.domain_count();
  const double share = 1.0 / group.nics;
  // Gate i gathers at the head of domain i, and gate `domains` + i holds its result.
  const int switch_gate = 2 * domains;

  std::vector<Phase> phases(1);
  for (int nic = 0; nic < group.nics; ++nic) {
    std::vector<Edge>& edges = phases[0].emplace_back().edges;
    for (int i = 0; i < domains; ++i) {
      const GroupShape::Domain& domain = group.domains[i];
      const int head = domain.head(nic);
      for (int step = 1; step < domain.size; ++step) {
        edges.push_back({domain.after(head, step), head, share, kNoGate, i});
      }
      edges.push_back({head, kFabricSwitch, share, i, switch_gate});
    }
    for (int i = 0; i < domains; ++i) {
      const GroupShape::Domain& domain = group.domains[i];
      const int head = domain.head(nic);
      edges.push_back({kFabricSwitch, head, share, switch_gate, domains + i});
      for (int step = 1; step < domain.size; ++step) {
        edges.push_back({head, domain.after(head, step), share, domains + i, kNoGate});
      }
    }
  }
  return phases;
}

}  // namespace astra
