#include "astra/tools/sweep/reports/megatron.h"

#include <fmt/format.h>

#include <algorithm>

#include "workload/schedule/traits.h"
#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"
#include "workload/training/layout.h"
#include "workload/training/stages.h"

namespace astra {
namespace {

class FlagWriter {
 public:
  FlagWriter(const Model& model, const TrainingPlan& plan) : model_(model), plan_(plan) {}

  MegatronFlags write() && {
    degrees();
    pipeline();
    batch();
    sharding();
    optimizer();
    offload();
    recompute();
    graphs();
    return std::move(written_);
  }

 private:
  void add(std::string_view flag) { written_.flags.push_back(fmt::format("--{}", flag)); }
  void add(std::string_view flag, int value) { add(fmt::format("{} {}", flag, value)); }

  void degrees() {
    add("tensor-model-parallel-size", plan_.tp);
    if (plan_.tp > 1 && (plan_.sequence_parallel || model_.experts)) {
      add("sequence-parallel");
      if (plan_.overlap_tp) add("tp-comm-overlap");
    }
    if (plan_.cp > 1) {
      add("context-parallel-size", plan_.cp);
      if (plan_.cp_by_heads() == plan_.cp) {
        add("cp-comm-type a2a");
      } else if (plan_.cp_by_heads() > 1) {
        add("cp-comm-type a2a+p2p");
        add(fmt::format("hierarchical-context-parallel-sizes {} {}", plan_.cp_by_heads(),
                        plan_.cp / plan_.cp_by_heads()));
      }
    }
    if (model_.experts) {
      add("expert-model-parallel-size", plan_.ep);
      add("expert-tensor-parallel-size", plan_.expert_tp());
      dispatcher();
      routing(*model_.experts);
    }
  }

  void dispatcher() {
    const DispatcherTraits& row = traits_of(plan_.dispatcher);
    add(fmt::format("moe-token-dispatcher-type {}", row.megatron_type));
    add("moe-grouped-gemm");
    add("moe-permute-fusion");
    add("moe-router-fusion");
    if (plan_.fused_experts) add("use-transformer-engine-op-fuser");
    if (plan_.fp8_expert_gates) {
      written_.missing.emplace_back(
          "activation_func_fp8_input_store, which only its configuration has");
    }
    if (!row.kernels) return;
    add(fmt::format("moe-flex-dispatcher-backend {}", row.megatron_backend));
    add("moe-router-dtype fp32");
    if (plan_.dispatch_sms) add("moe-flex-dispatcher-num-sms", *plan_.dispatch_sms);
    if (dispatches_fp8(plan_)) written_.missing.emplace_back("dispatching tokens in FP8");
  }

  void routing(const Experts& experts) {
    if (experts.top_groups < experts.groups) {
      add("moe-router-num-groups", experts.groups);
      add("moe-router-group-topk", experts.top_groups);
    }
    if (!plan_.routing || !plan_.routing->capacity) return;
    add(fmt::format("moe-expert-capacity-factor {}", *plan_.routing->capacity));
    if (expert_loads(experts, plan_).fixed) add("moe-pad-expert-input-to-capacity");
  }

  void pipeline() {
    add("pipeline-model-parallel-size", plan_.pp);
    const Schedule schedule = plan_.chosen_schedule();
    if (plan_.pairs_passes() && !traits_of(schedule).always_pairs) {
      add("overlap-moe-expert-parallel-comm --delay-wgrad-compute");
    }
    if (plan_.pp == 1) return;
    if (!traits_of(schedule).in_megatron) {
      written_.missing.push_back(fmt::format("the {} schedule", name_of(kSchedules, schedule)));
    }
    if (plan_.embedding_slot || plan_.loss_slot || has_own_cuts(plan_) ||
        model_.layers % plan_.virtual_stages() != 0) {
      add(fmt::format("pipeline-model-parallel-layout '{}'", layout()));
    } else if (plan_.chunks > 1) {
      add("num-virtual-stages-per-pipeline-rank", plan_.chunks);
    }
  }

  /// Such as "Et*3|t*4|t*3L": the embedding, layers and loss of each chunk, in the model's order.
  std::string layout() const {
    const Stages stages(model_, plan_);
    std::vector<std::string> cuts;
    for (const Chunk& chunk : stages.in_order()) {
      std::string& text = cuts.emplace_back();
      for (const auto [kind, count] : chunk) {
        if (kind == LayerKind::kEmbedding || kind == LayerKind::kHead) {
          text += kind == LayerKind::kEmbedding ? 'E' : 'L';
        } else if (!is_layer(kind)) {
          text.append(count, 'm');
        } else {
          text += count == 1 ? "t" : fmt::format("t*{}", count);
        }
      }
    }
    return fmt::format("{}", fmt::join(cuts, "|"));
  }

  void batch() {
    add("micro-batch-size", plan_.micro_batch);
    add("global-batch-size", plan_.global_batch);
    add("seq-length", plan_.sequence);
    if (model_.mtp_layers > 0) add("mtp-num-layers", model_.mtp_layers);
    add(plan_.precision == Precision::kFp16 ? "fp16" : "bf16");
    switch (plan_.precision) {
      case Precision::kFp8: add("fp8-format hybrid"); break;
      case Precision::kFp8Block: add("fp8-format e4m3 --fp8-recipe blockwise"); break;
      case Precision::kMxfp8: add("fp8-format e4m3 --fp8-recipe mxfp8"); break;
      case Precision::kNvfp4: add("fp4-format e2m1 --fp4-recipe nvfp4"); break;
      default: break;
    }
    if (plan_.fp8_attention) written_.missing.emplace_back("FP8 attention");
    if (!plan_.fused_attention) add("attention-backend unfused");
  }

  void sharding() {
    const Sharding level = plan_.sharding;
    if (level != Sharding::kNone) add("use-distributed-optimizer");
    if (level >= Sharding::kGradients) {
      add("use-megatron-fsdp");
      add(fmt::format("data-parallel-sharding-strategy {}",
                      level == Sharding::kGradients ? "optim_grads" : "optim_grads_params"));
    }
    if (const int ranks = plan_.cp * plan_.dp(); has_shard_groups()) {
      add("num-distributed-optimizer-instances", ranks / plan_.shard_group.value_or(ranks));
    }
    if (level != Sharding::kNone && format_of(plan_.precision).bits == 8) {
      add("fp8-param-gather");
      if (plan_.precision == Precision::kMxfp8 && level < Sharding::kGradients) {
        add("reuse-grad-buf-for-mxfp8-param-ag");
      }
    }
    if (!plan_.overlap_gradients) return;
    add("overlap-grad-reduce");
    if (level != Sharding::kNone && plan_.prefetch_parameters) add("overlap-param-gather");
  }

  bool has_shard_groups() const {
    return plan_.sharding != Sharding::kNone && plan_.shard_group &&
           plan_.shard_group != plan_.cp * plan_.dp();
  }

  void optimizer() {
    if (plan_.optimizer == Optimizer::kAdam) return;
    add(fmt::format("optimizer {}", name_of(kOptimizers, plan_.optimizer)));
    if (plan_.sharding >= Sharding::kGradients || has_shard_groups()) {
      written_.missing.emplace_back("Muon with sharded gradients or shard groups");
    }
  }

  void offload() {
    if (plan_.offloaded_optimizer > 0) {
      add("optimizer-cpu-offload --use-precision-aware-optimizer --overlap-cpu-optimizer-d2h-h2d");
      add(fmt::format("optimizer-offload-fraction {}", plan_.offloaded_optimizer));
      if (plan_.sharding == Sharding::kNone || format_of(plan_.precision).scales_blocks) {
        written_.missing.emplace_back("offloading the optimizer unsharded, or with block scales");
      }
    }
    if (plan_.offloaded_layers == 0) return;
    add("cpu-offloading-num-layers", std::min(plan_.offloaded_layers, model_.layers - 1));
    if (plan_.pp > 1 || plan_.recompute != Recompute::none()) {
      written_.missing.emplace_back("offloading whole layers with a pipeline or recomputation");
    }
  }

  void graphs() {
    if (plan_.graphs == GraphScope()) return;
    std::string scope = plan_.graphs.iteration ? "full_iteration" : graph_scope_text(plan_.graphs);
    std::ranges::replace(scope, '+', ' ');
    add(plan_.graphs.iteration ? "cuda-graph-impl local" : "cuda-graph-impl transformer_engine");
    add("cuda-graph-scope " + scope);
  }

  void recompute() {
    const Recompute again = plan_.recompute;
    if (again == Recompute::full()) {
      add("recompute-granularity full");
      add("recompute-method uniform");
      add("recompute-num-layers", 1);
      return;
    }
    const std::string modules =
        megatron_modules(again, model_.experts.has_value(), model_.attention.latent.has_value());
    if (again.has(Module::kPerOperator)) {
      written_.missing.emplace_back("recomputing every other GEMM");
    } else if (again.has(Module::kActivation) && !again.has(Module::kMlp) && !model_.experts) {
      written_.missing.emplace_back("recomputing a dense MLP's activation alone");
    }
    if (again.has(Module::kProjections)) {
      written_.missing.emplace_back("recomputing attention's projections");
    }
    if (modules.empty()) return;
    add("recompute-granularity selective");
    add("recompute-modules" + modules);
  }

  const Model& model_;
  const TrainingPlan& plan_;
  MegatronFlags written_;
};

}  // namespace

MegatronFlags megatron_flags(const Model& model, const TrainingPlan& plan) {
  return FlagWriter(model, plan).write();
}

}  // namespace astra
