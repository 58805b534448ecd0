#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "system/core/units.h"

namespace astra {

/// A span of a whole training run. `Time` counts picoseconds, and so ends at 106 days.
class Seconds {
 public:
  constexpr Seconds() = default;
  constexpr explicit Seconds(double count) : count_(count) {}
  constexpr explicit Seconds(Time time) : count_(in_seconds(time)) {}

  static constexpr Seconds of_days(double days) { return Seconds(days * kInDay); }

  constexpr double count() const { return count_; }
  constexpr double days() const { return count_ / kInDay; }
  constexpr bool is_zero() const { return count_ == 0; }

  constexpr auto operator<=>(const Seconds&) const = default;

  constexpr Seconds& operator+=(Seconds other) {
    count_ += other.count_;
    return *this;
  }
  friend constexpr Seconds operator+(Seconds a, Seconds b) { return a += b; }
  friend constexpr Seconds operator-(Seconds a, Seconds b) { return Seconds(a.count_ - b.count_); }
  friend constexpr Seconds operator*(Seconds a, double times) { return Seconds(a.count_ * times); }
  friend constexpr Seconds operator/(Seconds a, double parts) { return Seconds(a.count_ / parts); }
  friend constexpr double operator/(Seconds a, Seconds b) { return a.count_ / b.count_; }

 private:
  static constexpr double kInDay = 86400;

  double count_ = 0;
};

/// "250ms", "30s", "10 min", "2h", "1.5 days" or "9y", where a year has 365.25 days. Throws an
/// InputError that names `what` was being read.
Seconds parse_seconds(std::string_view text, std::string_view what);

/// Three figures in a unit that suits the value, such as "12.5 min".
std::string readable(Seconds span);

}  // namespace astra
