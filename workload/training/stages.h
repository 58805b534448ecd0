#pragma once

#include <vector>

#include "workload/training/layer_work.h"

namespace astra {

/// Like layers that follow each other.
struct LayerRun {
  LayerKind kind;
  int count;

  auto operator<=>(const LayerRun&) const = default;
};

/// What a micro-batch passes through between two pipeline messages.
using Chunk = std::vector<LayerRun>;

/// How a model is cut over a pipeline. Where the layers do not divide evenly, the chunks after the
/// first get one more each: the first and the last have the embedding and the loss to run.
class Stages {
 public:
  Stages(const Model& model, const TrainingPlan& plan);

  /// That each stage holds. Under DualPipe there are two: its own, and its mirror image's.
  int chunks() const { return chunks_; }
  const Chunk& chunk(int stage, int chunk) const;
  int layers(int stage) const;
  Weights weights(int stage, const ModelWork& work) const;

 private:
  int stages_;
  bool mirrored_;
  int chunks_;
  std::vector<Chunk> virtual_stages_;  ///< In the model's order.
};

}  // namespace astra
