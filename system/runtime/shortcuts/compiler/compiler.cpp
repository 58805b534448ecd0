#include "system/runtime/shortcuts/compiler/compiler.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "system/runtime/accounting/loads.h"
#include "system/runtime/shortcuts/compiler/isolation.h"
#include "system/runtime/shortcuts/compiler/stage_compiler.h"

namespace astra {

Compiler::Compiler(const RuntimeContext& context, const ClusterShape& cluster)
    : context_(context),
      cluster_(cluster),
      in_lockstep_(!context.options.exact && !context.backend.models_contention() &&
                   std::ranges::all_of(context.jobs, [&](const Job& job) {
                     return !context.compute_varies(job) && job.program.groups.empty() &&
                            job.iterations == 1;
                   })) {}

JobCode Compiler::compile(const Job& job, Record* record) {
  JobCompilation compilation{
      .job = job,
      .compute_varies = context_.compute_varies(job),
      .largest_factors = largest_factors(job.program),
      .nvlink_is_private =
          context_.backend.models_contention() && nvlink_is_private(job, context_.jobs, cluster_),
      .routines = record != nullptr ? std::make_unique<RoutineTable>(*record) : nullptr,
      .blocks = std::vector<BlockCache>(job.program.blocks.size())};
  compilation.code.stages.reserve(job.program.stages.size());
  compilation.code.manifest.stages.reserve(job.program.stages.size());
  for (int stage = 0; stage < std::ssize(job.program.stages); ++stage) {
    StageCompiler(*this, compilation, stage).compile();
  }
  return std::move(compilation.code);
}

Time Compiler::time_alone(const Operation& operation) {
  // Only a backend with contention has to simulate it.
  if (in_lockstep_) return context_.backend.time_alone(operation);
  const auto [entry, is_new] = times_alone_.try_emplace(operation);
  if (is_new) entry->second = context_.backend.time_alone(operation);
  return entry->second;
}

}  // namespace astra
