// Interval arithmetic: the result of each operation holds every value that the operation can give
// for arguments in its intervals. The ends are not rounded outward, since a step needs no last bit.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace batchelor {

struct Interval {
  double low = 0;
  double high = 0;

  constexpr Interval() = default;
  constexpr Interval(double value) : low(value), high(value) {}  // a number is an interval too
  constexpr Interval(double from, double to) : low(from), high(to) {}
  static constexpr Interval entire() {
    return {-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  }

  double width() const { return low == high ? 0 : high - low; }
  double middle() const { return low + (high - low) / 2; }
  double size() const { return std::max(std::abs(low), std::abs(high)); }
  bool holds(double value) const { return low <= value && value <= high; }
  bool operator==(const Interval&) const = default;
  bool is_zero() const { return low == 0 && high == 0; }
};

inline Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

inline Interval operator+(const Interval& a, const Interval& b) {
  const Interval sum{a.low + b.low, a.high + b.high};
  return sum.low <= sum.high ? sum : Interval::entire();
}
inline Interval operator-(const Interval& a) { return {-a.high, -a.low}; }
inline Interval operator-(const Interval& a, const Interval& b) { return a + -b; }

// An infinite end stands for numbers that are large but finite, so zero times it is zero.
inline Interval operator*(const Interval& a, const Interval& b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

// The values of a function that never falls.
template <class Function>
Interval rising(const Function& f, const Interval& a) {
  return {f(a.low), f(a.high)};
}

inline Interval absolute(const Interval& a) { return {std::max({0.0, a.low, -a.high}), a.size()}; }

// The part of `a` at which a function is defined, or the nearest end if there is none. A formula
// that leaves its domain is reported when it is evaluated, so the bounds need not know of it.
inline Interval within(const Interval& domain, const Interval& a) {
  return rising([&](double x) { return std::clamp(x, domain.low, domain.high); }, a);
}

Interval power(const Interval& a, double exponent);
Interval sine(const Interval& a);

}  // namespace batchelor
