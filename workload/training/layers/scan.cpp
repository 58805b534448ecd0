#include "workload/training/layers/mixers.h"

namespace astra {

void add_scan(RankLayer& layer, const ChunkedScan& scan) {
  constexpr int kBackwardRatio = 3;
  const Accelerator& gpu = layer.training.gpu;
  Time time = streaming_time(gpu, scan.streamed / scan.other_kernels) * scan.other_kernels;
  for (const Gemm& product : scan.products) time += gemm_time(gpu, product);
  const int kernels = scan.other_kernels + static_cast<int>(scan.products.size());

  layer.build.begin(Operator::kScan, Module::kCoreAttention);
  layer.build.exchange(Collective::kAllToAll, 2 * layer.tokens * scan.inputs, Axis::kCp);
  layer.build.custom({.pass = Pass::kForward, .compute = time},
                     {.pass = Pass::kInputGradient, .compute = time * kBackwardRatio}, kernels);
  layer.build.exchange(Collective::kAllToAll, 2 * layer.tokens * scan.outputs, Axis::kCp);
  layer.build.keep_unless_full(2 * layer.tokens * scan.outputs);

  // A norm, times a gate.
  const double context = 2 * layer.tokens * scan.outputs;
  layer.build.begin(Operator::kMixerOutput, Module::kProjections);
  layer.build.pointwise(3 * context, 5 * context);
  layer.build.keep(layer.as_operand(context));
  layer.build.linear({layer.tokens, scan.outputs, layer.hidden, Linear::Split::kRows});
}

}  // namespace astra
