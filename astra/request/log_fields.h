#pragma once

#include "astra/measured/logs/log.h"
#include "astra/request/form/field.h"
#include "system/core/limits.h"

namespace astra {

/// What a real cluster's log may not say of itself.
struct LogFields : Fields {
  Field<Collective> collective{
      this, "collective", "NAME", "of nccl-tests output",
      [](std::string_view name, std::string_view) { return collective_named(name); }};
  Field<int> ranks{this, "ranks", "N",
                   "of nccl-tests output, or of the groups in one device's msprof file",
                   whole(1, kMostGpus)};
  Field<int> ep{this, "ep", "N", "the size of an AICB log's expert group", whole(1, kMostGpus)};

  LogOptions options() const {
    return {.tests = {.collective = collective.get(), .ranks = ranks.get()}, .ep = ep.get()};
  }
};

}  // namespace astra
