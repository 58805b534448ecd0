#pragma once

#include <vector>

#include "network/faults/apply_faults.h"
#include "network/routing/router.h"

namespace astra {

/// Throws a RunError that names the ranks which are cut off, if links that are down are to blame
/// for `error`.
void report_cut(const NoPath& error, const std::vector<Tenant>& tenants, const Topology& faulty);

}  // namespace astra
