// The bins of the PDFs. They are fixed, so each variable is first divided by its scale in the
// sample, such as its r.m.s. The values most likely to occur exactly, zero and the scale itself,
// lie inside bins, so that round-off cannot move them across an edge.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "diagnostic.hpp"

namespace batchelor {

// A GPU has these as single instructions, which are good to a few units in the last place.
#ifdef __CUDA_ARCH__
BATCHELOR_PORTABLE float rough_log(float x) { return __logf(x); }
BATCHELOR_PORTABLE float rough_root(float x) { return x * rsqrtf(x); }
#else
BATCHELOR_PORTABLE float rough_log(float x) { return std::log(x); }
BATCHELOR_PORTABLE float rough_root(float x) { return std::sqrt(x); }
#endif

struct Bins {
  enum class Spacing : std::uint8_t {
    linear,
    sinh,     // uniform near zero, and geometric in the tails
    decades,  // the edges are those of the variable's logarithm
  };

  Spacing spacing;
  int below_zero;  // bins before the one that is centred on zero
  int count;
  double per_unit;

  // Slot 0 is for values below the first edge, and slot count + 1 for those from the last edge on.
  constexpr int slots() const { return count + 2; }

  // One logarithm in single precision is several times faster than the exact functions, and decides
  // for all but the values near an edge.
  BATCHELOR_PORTABLE int slot(double x) const {
    if (spacing == Spacing::linear) return slot_at(place(x));
    const bool is_sinh = spacing == Spacing::sinh;
    const auto value = float(x);
    const float logarithm =
        rough_log(is_sinh ? std::fabs(value) + rough_root(value * value + 1) : value);
    const float rough = place(is_sinh ? std::copysign(logarithm, value)
                                      : logarithm * std::numbers::log10e_v<float>);
    constexpr float margin = 5e-4F;
    const float within = rough - std::floor(rough);
    if (within > margin && within < 1 - margin) return slot_at(rough);
    return slot_at(place(is_sinh ? std::asinh(x) : std::log10(x)));
  }

  // In units of bins, from the start of slot 0.
  template <class T>
  BATCHELOR_PORTABLE T place(T even) const {
    return even * T(per_unit) + (T(below_zero) + T(1.5));
  }

  template <class T>
  BATCHELOR_PORTABLE int slot_at(T place) const {
    if (place >= T(count + 1)) return count + 1;
    return place >= 1 ? int(place) : 0;
  }

  std::vector<double> edges() const {
    std::vector<double> all(count + 1);
    for (int j = 0; j <= count; ++j) {
      const double even = (j - below_zero - 0.5) / per_unit;
      all[j] = spacing == Spacing::sinh ? std::sinh(even) : even;
    }
    return all;
  }
};

// Reports the edges of the bins, and the counts with which `slots` begins.
inline void report_counts(const Report& report, const Bins& bins, std::span<const double> slots) {
  report.list("edges", bins.edges());
  report.list("counts", slots.subspan(1, bins.count));
  report.number("below", slots[0]);
  report.number("above", slots[bins.count + 1]);
}

inline constexpr Bins theta_bins{Bins::Spacing::linear, 128, 257, 16};
// These reach 10^6 deviations, which is as far from the mean as one point in 10^12 can lie.
inline constexpr Bins wide_theta_bins{Bins::Spacing::sinh, 232, 465, 16};
inline constexpr Bins gradient_bins{Bins::Spacing::sinh, 128, 257, 20};
inline constexpr Bins dissipation_bins{Bins::Spacing::decades, 200, 301, 20};
// A joint PDF has fewer along each side, so that all of it fits in a GPU's shared memory.
inline constexpr Bins joint_theta_bins{Bins::Spacing::linear, 48, 97, 8};
inline constexpr Bins joint_dissipation_bins{Bins::Spacing::decades, 70, 101, 10};

}  // namespace batchelor
