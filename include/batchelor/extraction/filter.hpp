// The filters of large-eddy simulation, as gains in Fourier space.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace batchelor {

enum class FilterKind : std::uint8_t { none, gaussian, box, sharp };

// The gain of a mode is the product of `factor` along the three axes if |k| is below `cutoff`, and
// zero otherwise.
struct Filter {
  FilterKind kind = FilterKind::none;
  double width = 0;

  double factor(double wavenumber) const {
    const double phase = wavenumber * width;
    if (kind == FilterKind::gaussian) return std::exp(-phase * phase / 24);
    if (kind == FilterKind::box && phase != 0) return std::sin(phase / 2) / (phase / 2);
    return 1;
  }

  // It is a little below pi / width, so that rounding never lets a mode on that sphere pass.
  double cutoff() const {
    return kind == FilterKind::sharp ? (1 - 1e-12) * std::numbers::pi / width
                                     : std::numeric_limits<double>::infinity();
  }
};

}  // namespace batchelor
