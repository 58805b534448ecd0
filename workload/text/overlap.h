#pragma once

#include "system/result/ledger.h"

namespace astra {

/// Shares of each group's traffic that the user declares hidden, as SimAI's -tp_o and so on do.
struct Overlap {
  double tp = 0;
  double ep = 0;
  double dp = 0;
  double pp = 0;

  double exposed_share(Cause cause) const {
    switch (cause) {
      case Cause::kTp: return 1 - tp;
      case Cause::kEp: return 1 - ep;
      case Cause::kDp:
      case Cause::kDpEp: return 1 - dp;
      case Cause::kPp: return 1 - pp;
      default: return 1;
    }
  }
};

}  // namespace astra
