#pragma once

// The names under which renamed types and constants were released.

#include "network/topology/link_condition.h"
#include "system/core/time_span.h"
#include "workload/training/stages.h"

namespace astra {

class CollectiveTimeCache;

using Ailment = LinkFaultKind;
using Piece = LayerWork;
using PieceKind = LayerKind;
using PieceRun = LayerRun;
using Pieces = ModelWork;
using PriceCache = CollectiveTimeCache;
using Spell = TimeSpan;
using Trouble = Impairment;
inline constexpr const auto& kAilments = kLinkFaultKinds;
inline constexpr const auto& kPieceKinds = kLayerKinds;

}  // namespace astra
