#include "batchelor/scalar/scheme.hpp"

#include <fmt/format.h>

#include <map>

#include "batchelor/scalar/runge_kutta/scheme.hpp"
#include "batchelor/scalar/semi_lagrangian/scheme.hpp"
#include "batchelor/scalar/spectral/scheme.hpp"

namespace batchelor {

std::vector<std::unique_ptr<Scheme>> make_schemes(std::span<Scalar> scalars, Flow& flow) {
  std::map<SchemeKind, std::vector<Scalar*>> members;
  for (Scalar& scalar : scalars) members[scalar.settings().scheme].push_back(&scalar);
  std::vector<std::unique_ptr<Scheme>> schemes;
  for (const auto& [kind, chosen] : members) {
    switch (kind) {
      case SchemeKind::runge_kutta:
        schemes.push_back(std::make_unique<RungeKuttaScheme>(chosen));
        break;
      case SchemeKind::semi_lagrangian:
        schemes.push_back(std::make_unique<SemiLagrangianScheme>(chosen, flow));
        break;
      case SchemeKind::spectral:
        schemes.push_back(std::make_unique<SpectralScheme>(chosen, flow));
        break;
    }
  }
  return schemes;
}

Scheme& scheme_of(std::span<const std::unique_ptr<Scheme>> schemes, const Scalar& scalar) {
  return **std::ranges::find_if(schemes, [&](const auto& each) { return each->advances(scalar); });
}

SharedError not_finite(const std::string& field, Index step) {
  return SharedError{
      fmt::format("{} stopped being finite at step {}; a smaller time step may help", field, step)};
}

}  // namespace batchelor
