#pragma once

#include <string>

#include "network/topology/topology.h"
#include "system/collective/nccl/library.h"

namespace astra {

/// Whether a name is the path of a user's file, and no preset's.
bool names_json_file(std::string_view name);

/// The built-in preset `name` in a `folder` of configs/, or a user's file if it ends in ".json".
/// `what` says what kind of thing it is, for the error.
TextFile preset_file(std::string_view folder, std::string_view what, const std::string& name);

/// A GPU preset by name, or a user's own from a path that ends in ".json".
GpuSpec find_gpu(const std::string& name);

GpuCatalog gpu_catalog();

/// NCCL on `gpu`. The `profile` is "nccl", "ideal" or the path of a user's file.
Library library_for(const GpuSpec& gpu, const std::string& profile);

Topology load_topology(const std::string& path, Notes& notes);

}  // namespace astra
