#include "workload/training/layers/host.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

bool GraphScope::*scope_of(Operator op, bool has_experts) {
  switch (op) {
    case Operator::kEmbedding:
    case Operator::kMtpInput:
    case Operator::kFinalNorm:
    case Operator::kLogits: return &GraphScope::iteration;
    case Operator::kMlpNorm:
    case Operator::kMlpUp:
    case Operator::kMlpActivation:
    case Operator::kMlpDown: return has_experts ? &GraphScope::router : &GraphScope::mlp;
    case Operator::kRouter: return &GraphScope::router;
    case Operator::kExpertUp:
    case Operator::kExpertActivation:
    case Operator::kExpertDown:
    case Operator::kCombine: return &GraphScope::experts;
    default: return &GraphScope::attention;
  }
}

}  // namespace

HostCosts::HostCosts(const Training& training) {
  constexpr double kLibraryLaunchUs = 15;
  const Stack& stack = training.stack;
  const double slowness = 1 / training.gpu.host_speed;
  launch = microseconds(stack.launch_us * stack.overhead() * slowness);
  module = microseconds(stack.module_us * stack.overhead() * slowness);
  kernel = microseconds(kLibraryLaunchUs * slowness);
}

void capture_graphs(GraphScope graphs, const HostCosts& host, bool has_experts, Actions& pass) {
  graphs.router = graphs.router || graphs.experts;
  // A graph of modules is called as one of them is.
  const Time replay = graphs.iteration ? Time() : host.module;
  bool in_graph = false;
  for (Action& action : pass) {
    // The router's graph ends where the host must learn how many tokens go where.
    const bool dispatches =
        action.op == Operator::kRouter && (action.transfer || !action.stall.is_zero());
    const bool captured = graphs.iteration ||
                          (dispatches ? graphs.experts : graphs.*scope_of(action.op, has_experts));
    if (captured) {
      action.launch = in_graph ? Time() : replay;
      action.stall = {};
    }
    in_graph = captured;
  }
}

/// Kernels are small in some stretches of a pass and large in others, and the host cannot run far
/// ahead. So the corner of max(host, GPU) is round: the 3-norm stands for it.
void add_uneven_pace(Actions& pass) {
  const Time host = launch_of(pass);
  const Time gpu = compute_of(pass);
  if (host.is_zero() || gpu.is_zero()) return;
  const auto rounding = [](Time less, Time more) {
    return more.scaled(std::cbrt(1 + std::pow(less / more, 3)) - 1);
  };
  // Past the corner the GPU's waits stay at their most, so that a quicker host never costs time.
  pass.front().stall += rounding(std::min(host, gpu), gpu);
  pass.front().launch += rounding(std::min(host, gpu), std::max(host, gpu));
}

}  // namespace astra
