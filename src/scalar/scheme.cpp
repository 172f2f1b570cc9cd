#include "batchelor/scalar/scheme.hpp"

#include "batchelor/scalar/runge_kutta/scheme.hpp"

namespace batchelor {

std::vector<std::unique_ptr<Scheme>> make_schemes(std::span<Scalar> scalars) {
  std::vector<std::unique_ptr<Scheme>> schemes;
  if (!scalars.empty()) schemes.push_back(std::make_unique<RungeKuttaScheme>(scalars));
  return schemes;
}

Scheme& scheme_of(std::span<const std::unique_ptr<Scheme>> schemes, const Scalar& scalar) {
  return **std::ranges::find_if(schemes, [&](const auto& each) { return each->advances(scalar); });
}

}  // namespace batchelor
