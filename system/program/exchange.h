#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "system/program/program.h"

namespace astra {

/// How a router chooses a token's experts: `top_k` of them, from its best `top_groups` of `groups`.
struct TokenChoice {
  int experts = 1;
  int top_k = 1;
  int groups = 1;
  int top_groups = 1;

  /// The chance that a token has an expert among those of one holder: a rank or a node, which has
  /// `share` of the experts, side by side, and gets `load` times the mean of their tokens.
  double reach(double share, double load = 1) const;

  auto operator<=>(const TokenChoice&) const = default;
};

/// A library's own kernels for tokens, in place of NCCL's. They send a token once to each NVLink
/// domain that has one of its experts, where a relay passes it on once to each such rank. The
/// equation is in collective/dispatch_timing.h.
struct DispatchKernels {
  std::string_view name;
  double latency_us = 0;
  double doubling_us = 0;  ///< What each doubling of the domains adds to the latency.
  /// Of a link, relative to what an NCCL ring reaches.
  double nvlink_efficiency = 1;
  double network_efficiency = 1;
  /// One SM takes `token_us`, and the time of its bytes at these GB/s, for each copy of a token.
  double token_us = 0;
  double dispatch_gb_s = 1;
  double combine_gb_s = 1;
  double relay_sum_cost = 1;  ///< Of a relay's sum over its domain in a combine, in such copies.

  auto operator<=>(const DispatchKernels&) const = default;
};

/// An all-to-all that takes tokens to their experts, or brings them back. Its size is that of one
/// member's tokens with a copy for each of their experts, whatever really crosses the links. Every
/// member has as many tokens, and spreads them alike.
struct Exchange {
  enum class Direction : std::uint8_t { kDispatch, kCombine };

  Direction direction = Direction::kDispatch;
  /// The tokens of each member's experts over the mean. Empty if all have the same.
  std::vector<double> loads;

  std::optional<DispatchKernels> kernels;  ///< Only these read the members below.
  int processors = 1;                      ///< The SMs that they run on.
  TokenChoice choice;
  double token_bytes = 1;

  bool combines() const { return direction == Direction::kCombine; }
  double load(int member) const { return loads.empty() ? 1 : loads.at(member); }

  auto operator<=>(const Exchange&) const = default;
};

/// An exchange or none, which its copies share. It compares by value.
class SharedExchange {
 public:
  SharedExchange() = default;
  explicit SharedExchange(std::shared_ptr<const Exchange> exchange) : to_(std::move(exchange)) {}

  const Exchange* get() const { return to_.get(); }

  bool operator==(const SharedExchange& other) const { return std::is_eq(*this <=> other); }
  std::strong_ordering operator<=>(const SharedExchange& other) const {
    return to_ == other.to_ ? std::strong_ordering::equal : compare_with(other);
  }

 private:
  std::strong_ordering compare_with(const SharedExchange& other) const;

  std::shared_ptr<const Exchange> to_;
};

/// Its place among the program's exchanges, to which it is added if it is new. None has kNoEntry.
int exchange_entry(Program& program, const std::shared_ptr<const Exchange>& exchange);

}  // namespace astra
