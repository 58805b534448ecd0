#pragma once

#include <map>
#include <tuple>

#include "workload/training/lowering/op_writer.h"

namespace astra {

enum class PassPart : std::uint8_t { kForward, kBackward, kInputGradient, kWeightGradient };

/// Makes the block of each kind of pass through one layer, once. It takes the longer of the GPU's
/// time and the host's.
class LayerBlocks {
 public:
  LayerBlocks(const ModelWork& work, OpWriter& ops, Program& program)
      : work_(work), ops_(ops), program_(program) {}

  BlockId alone(LayerKind kind, PassPart part);
  /// Each pass computes while the other's tokens travel to their experts or back. If the pair
  /// `sends`, the weight gradients that are left at its end come after that.
  PassPair paired(LayerKind forward, LayerKind backward, bool sends);

 private:
  const ModelWork& work_;
  OpWriter& ops_;
  Program& program_;
  std::map<std::pair<LayerKind, PassPart>, BlockId> alone_;
  std::map<std::tuple<LayerKind, LayerKind, bool>, PassPair> paired_;
};

}  // namespace astra
