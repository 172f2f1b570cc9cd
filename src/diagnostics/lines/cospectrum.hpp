#pragma once

#include <numeric>

#include "diagnostic.hpp"
#include "tools/averages.hpp"
#include "tools/shells.hpp"

namespace batchelor {

// Reports the cospectrum of two scalars, with the covariance and the correlation that it gives.
inline void report_cospectrum(const Report& report, DerivedFields& a, DerivedFields& b,
                              const std::vector<double>& cospectrum) {
  const double width = a.grid().shell_width();
  const double covariance = width * std::accumulate(cospectrum.rbegin(), cospectrum.rend(), 0.0);
  const double deviation = a.deviation();
  report.number("covariance", covariance);
  report.number("correlation", ratio(covariance, deviation * b.deviation()));
  report.list("wavenumber", multiples_of(width, std::ssize(cospectrum)));
  report.list("cospectrum", cospectrum);
}

}  // namespace batchelor
