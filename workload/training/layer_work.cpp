#include "workload/training/layer_work.h"

#include <algorithm>
#include <cmath>

#include "workload/training/layer_work_builder.h"

namespace astra {
namespace {

using Split = Linear::Split;

/// Fused attention's backward pass does 2.5 times the arithmetic, at five sixths of the speed.
constexpr double kAttentionBackwardRatio = 3;
/// Megatron pads each rank's part of the vocabulary to a multiple of this.
constexpr double kVocabularyMultiple = 128;

/// The operators of a transformer, on one rank. Activations take two bytes an element.
class Transformer {
 public:
  explicit Transformer(const Training& training)
      : training_(training),
        model_(training.model),
        plan_(training.plan),
        build_(training),
        tp_(plan_.tp),
        tokens_(training.tokens()),
        own_tokens_(training.sequence_parallel() ? tokens_ / tp_ : tokens_),
        hidden_(model_.hidden),
        state_(2 * own_tokens_ * hidden_),
        heads_(model_.attention.heads / tp_),
        kv_heads_(std::max(1.0, model_.attention.kv_heads / tp_)),
        vocabulary_(kVocabularyMultiple * std::ceil(model_.vocab / tp_ / kVocabularyMultiple)) {}

  LayerWork embedding() && {
    const double whole = 2 * tokens_ * hidden_;
    build_.begin(Operator::kEmbedding);
    build_.add_weights({(vocabulary_ + model_.learned_positions) * hidden_});
    // The backward pass makes a dense gradient of the whole table, and adds it up.
    build_.pointwise(4 * whole, 2 * whole + 8 * vocabulary_ * hidden_, 4);
    if (training_.sequence_parallel()) {
      build_.exchange(Collective::kReduceScatter, whole, Axis::kTp);
    } else {
      const Transfer reduce{Collective::kAllReduce, Bytes::nearest(whole), Axis::kTp};
      build_.custom({.pass = Pass::kForward, .transfer = reduce}, {.pass = Pass::kInputGradient},
                    1);
    }
    return std::move(build_).finish();
  }

  LayerWork layer(bool with_experts) && {
    const auto [dense, routed] = layer_parameters(model_, with_experts);
    build_.add_weights({static_cast<double>(dense) / tp_,
                        static_cast<double>(routed) / (plan_.ep * plan_.expert_tp())});
    build_.keep_always(state_);
    norm(Operator::kAttentionNorm);
    attention();
    norm(Operator::kMlpNorm);
    build_.keep_unless_full(state_);
    if (with_experts && model_.experts) {
      if (model_.experts->shared_ffn > 0) mlp(model_.experts->shared_ffn);
      experts(*model_.experts);
    } else {
      mlp(model_.ffn);
    }
    return std::move(build_).finish();
  }

  LayerWork head() && {
    const bool shares_table = model_.tied_embeddings && plan_.pp == 1;
    build_.add_weights({shares_table ? 0 : vocabulary_ * hidden_});
    build_.begin(Operator::kFinalNorm);
    build_.pointwise(2 * state_, 3 * state_);
    build_.keep(2 * state_);

    const double logits = tokens_ * vocabulary_;
    build_.begin(Operator::kLogits);
    build_.linear({tokens_, hidden_, vocabulary_, Split::kColumns, 1, false});
    // The loss turns the logits into 32-bit probabilities, which it keeps.
    build_.pointwise(16 * logits, 8 * logits, 8);
    build_.keep(4 * logits);
    return std::move(build_).finish();
  }

 private:
  /// A linear layer keeps its input, in 8 bits under FP8.
  double as_operand(double bytes) const { return training_.fp8() ? bytes / 2 : bytes; }

  /// With the residual sum and the dropout that close the same block.
  void norm(Operator op) {
    build_.begin(op, Module::kNorm);
    build_.pointwise(5 * state_, 6 * state_, 2);
    build_.keep(as_operand(state_));
    if (!training_.stack.dropout) return;
    build_.pointwise(state_ / 2, 2.5 * state_);
    build_.keep_unless_full(state_ / 2);
  }

  void attention() {
    const Attention& shape = model_.attention;
    const double rotated = (heads_ + kv_heads_) * shape.head_dim;
    const double qkv = rotated + kv_heads_ * shape.value_dim;
    const double context = heads_ * shape.value_dim;

    build_.begin(Operator::kQkv, Module::kProjections);
    if (shape.latent) {
      latent_projections(*shape.latent);
    } else {
      build_.linear({tokens_, hidden_, qkv, Split::kColumns});
    }
    // Rotary positions, or without them the copies that split the heads.
    build_.pointwise(4 * tokens_ * rotated, 4 * tokens_ * rotated, 2);
    build_.keep(2 * tokens_ * qkv);

    const bool by_heads = plan_.context_exchange == ContextExchange::kAllToAll;
    build_.begin(Operator::kCoreAttention, Module::kCoreAttention);
    if (by_heads) build_.exchange(Collective::kAllToAll, 2 * tokens_ * qkv, Axis::kCp);
    core_attention(by_heads ? 1 : plan_.cp);
    if (by_heads) build_.exchange(Collective::kAllToAll, 2 * tokens_ * context, Axis::kCp);
    build_.keep_unless_full(2 * tokens_ * context);

    build_.begin(Operator::kAttentionOutput, Module::kProjections);
    build_.linear({tokens_, context, hidden_, Split::kRows});
  }

  void latent_projections(const LatentAttention& latent) {
    const Attention& shape = model_.attention;
    const double narrow = latent.query_rank + latent.kv_rank + latent.rope_dim;
    const double query_inputs = latent.query_rank > 0 ? latent.query_rank : hidden_;
    const double expanded = shape.head_dim - latent.rope_dim + shape.value_dim;
    build_.linear({own_tokens_, hidden_, narrow});
    build_.pointwise(4 * own_tokens_ * narrow, 6 * own_tokens_ * narrow, 2);
    build_.keep(4 * own_tokens_ * narrow);
    build_.linear({tokens_, query_inputs, heads_ * shape.head_dim, Split::kColumns});
    build_.linear({tokens_, 1.0 * latent.kv_rank, heads_ * expanded, Split::kColumns});
  }

  /// Over a ring of ranks, each attends to one rank's keys while the next one's arrive. That moves
  /// an all-gather's bytes, and in the backward pass their gradients too.
  void core_attention(int ring) {
    const Attention& shape = model_.attention;
    const double width = shape.head_dim + shape.value_dim;
    const double heads = plan_.micro_batch * heads_ * ring / plan_.cp;
    const double queries = static_cast<double>(plan_.sequence) / ring;
    const auto [once, back, kernels] = plan_.fused_attention ? fused_attention(heads, queries, ring)
                                                             : unfused_attention(heads, queries);
    const double slowness = 1 / training_.stack.attention_speed;
    Action forward{.pass = Pass::kForward, .compute = once.scaled(slowness)};
    Action backward{.pass = Pass::kInputGradient, .compute = back.scaled(slowness)};
    if (ring > 1) {
      const Bytes size = Bytes::nearest(2 * tokens_ * ring * kv_heads_ * width);
      forward.transfer = {Collective::kAllGather, size, Axis::kCp};
      backward.transfer = {Collective::kAllGather, size * 2, Axis::kCp};
      forward.overlapped = backward.overlapped = plan_.overlap_cp;
      // Each step's result is merged into the output.
      const double merged = 6 * tokens_ * heads_ * shape.value_dim * ring;
      build_.pointwise(merged, merged, ring);
    }
    build_.custom(forward, backward, kernels);
  }

  struct AttentionCost {
    Time forward;
    Time backward;
    int kernels;
  };

  AttentionCost fused_attention(double heads, double queries, int ring) const {
    const Attention& shape = model_.attention;
    const double keys = mean_keys(shape, plan_.sequence) / ring;
    const double width = shape.head_dim + shape.value_dim;
    const Time forward = attention_time(training_.gpu, {heads, queries, keys, width}) * ring;
    return {forward, forward.scaled(kAttentionBackwardRatio), ring};
  }

  /// Every score is written out, the masked ones too, and passes through a softmax and a dropout.
  AttentionCost unfused_attention(double heads, double queries) {
    const Accelerator& gpu = training_.gpu;
    const bool dropout = training_.stack.dropout;
    const double keys = plan_.sequence;
    const double scores = 2 * heads * queries * keys;
    build_.keep(dropout ? 2.5 * scores : scores);
    AttentionCost cost{streaming_time(gpu, (dropout ? 4.5 : 2) * scores),
                       streaming_time(gpu, (dropout ? 5.5 : 3) * scores), dropout ? 5 : 4};
    for (const Gemm& gemm : {Gemm{queries, keys, 1.0 * model_.attention.head_dim, heads},
                             Gemm{queries, 1.0 * model_.attention.value_dim, keys, heads}}) {
      cost.forward += gemm_time(gpu, gemm);
      cost.backward += gemm_time(gpu, {gemm.m, gemm.k, gemm.n, heads}) +
                       gemm_time(gpu, {gemm.k, gemm.n, gemm.m, heads});
    }
    return cost;
  }

  /// Between an MLP's two projections, on this many of its elements.
  void activation(Operator op, double elements) {
    const double out = 2 * elements;
    const double in = model_.gated ? 2 * out : out;
    build_.keep(in);
    build_.begin(op, Module::kActivation);
    build_.pointwise(in + out, 2 * in + out);
    build_.keep(as_operand(out));
  }

  void mlp(int ffn) {
    const double width = ffn / tp_;
    build_.begin(Operator::kMlpUp, Module::kMlp);
    build_.linear({tokens_, hidden_, model_.gated ? 2 * width : width, Split::kColumns});
    activation(Operator::kMlpActivation, tokens_ * width);
    build_.begin(Operator::kMlpDown, Module::kMlp);
    build_.linear({tokens_, width, hidden_, Split::kRows});
  }

  /// The busiest rank sets the pace, so each is given that one's tokens.
  void experts(const Experts& experts) {
    constexpr int kRoutingKernels = 12;
    const double etp = plan_.expert_tp();
    const double local_experts = static_cast<double>(experts.count) / plan_.ep;
    const double skew = std::min<double>(plan_.expert_skew, plan_.ep);
    const double sent = 2 * own_tokens_ * experts.top_k * hidden_;
    const double received = sent * skew * etp;
    const double rows = received / (2 * hidden_) / local_experts;
    const double width = experts.ffn / etp;
    // Tokens are sorted by expert before they are sent, and again if several experts receive them.
    const double sorted = state_ + sent + (local_experts > 1 ? 2 * received : 0);

    build_.begin(Operator::kRouter, Module::kMlp);
    build_.linear({own_tokens_, hidden_, 1.0 * experts.count, Split::kNone, 1, false});
    build_.host_round_trip(kRoutingKernels);
    build_.pointwise(sorted, sorted, kRoutingKernels);
    build_.exchange(Collective::kAllToAll, sent * skew, Axis::kEp);
    build_.exchange(Collective::kAllGather, received, Axis::kExpertTp);
    build_.keep(as_operand(received));

    build_.begin(Operator::kExpertUp, Module::kMlp);
    build_.linear({rows, hidden_, model_.gated ? 2 * width : width, Split::kNone, local_experts});
    activation(Operator::kExpertActivation, local_experts * rows * width);
    build_.begin(Operator::kExpertDown, Module::kMlp);
    build_.linear({rows, width, hidden_, Split::kNone, local_experts});

    build_.begin(Operator::kCombine, Module::kMlp);
    build_.exchange(Collective::kReduceScatter, received, Axis::kExpertTp);
    build_.exchange(Collective::kAllToAll, sent * skew, Axis::kEp);
    build_.pointwise(sorted, sorted + sent, 4);
    build_.keep(sent);
  }

  const Training& training_;
  const Model& model_;
  const TrainingPlan& plan_;
  LayerWorkBuilder build_;
  double tp_;
  double tokens_;
  double own_tokens_;  ///< Outside the tensor-parallel regions.
  double hidden_;
  double state_;  ///< The bytes of the hidden state of `own_tokens_`.
  double heads_;
  double kv_heads_;
  double vocabulary_;
};

}  // namespace

Time compute_of(const Actions& actions) {
  Time sum;
  for (const Action& action : actions) sum += action.compute;
  return sum;
}

ModelWork::ModelWork(const Training& training) {
  const Model& model = training.model;
  const auto& experts = model.experts;
  const bool has_dense_layers = !experts || experts->dense_layers > 0 || experts->period > 1;
  by_kind_ = {Transformer(training).embedding(),
              has_dense_layers ? Transformer(training).layer(false) : LayerWork(),
              experts ? Transformer(training).layer(true) : LayerWork(),
              Transformer(training).head()};
}

}  // namespace astra
