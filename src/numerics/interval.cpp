#include "batchelor/numerics/interval.hpp"

#include "batchelor/core/grid.hpp"

namespace batchelor {

Interval power(const Interval& a, double exponent) {
  if (exponent == 0) return 1;
  if (exponent == 1) return a;
  const auto raise = [=](double x) { return exponent == 2 ? x * x : std::pow(x, exponent); };
  const bool is_odd = std::abs(std::fmod(exponent, 2)) == 1;
  if (is_odd && exponent < 0 && a.holds(0)) return Interval::entire();
  // On the base that is left, the power either rises or falls throughout.
  const Interval base = is_odd ? a
                        : exponent == std::floor(exponent)
                            ? absolute(a)
                            : within({0, Interval::entire().high}, a);
  return hull(raise(base.low), raise(base.high));
}

Interval sine(const Interval& a) {
  if (!(a.width() < two_pi) || std::isinf(a.low)) return {-1, 1};
  const auto passes = [&](double phase) {
    return std::floor((a.high - phase) / two_pi) > std::floor((a.low - phase) / two_pi);
  };
  const Interval ends = hull(std::sin(a.low), std::sin(a.high));
  return {passes(-two_pi / 4) ? -1 : ends.low, passes(two_pi / 4) ? 1 : ends.high};
}

}  // namespace batchelor
