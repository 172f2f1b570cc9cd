#include "batchelor/scalar/scheme.hpp"

#include <fmt/format.h>

#include "batchelor/scalar/runge_kutta/scheme.hpp"
#include "batchelor/scalar/semi_lagrangian/scheme.hpp"
#include "batchelor/scalar/spectral/scheme.hpp"

namespace batchelor {

Schemes make_schemes(std::span<Scalar> scalars, Flow& flow) {
  std::map<SchemeKind, std::vector<Scalar*>> members;
  for (Scalar& scalar : scalars) members[scalar.settings().scheme].push_back(&scalar);
  Schemes schemes;
  for (const auto& [kind, chosen] : members) {
    switch (kind) {
      case SchemeKind::runge_kutta:
        schemes[kind] = std::make_unique<RungeKuttaScheme>(chosen);
        break;
      case SchemeKind::semi_lagrangian:
        schemes[kind] = std::make_unique<SemiLagrangianScheme>(chosen, flow);
        break;
      case SchemeKind::spectral:
        schemes[kind] = std::make_unique<SpectralScheme>(chosen, flow);
        break;
    }
  }
  return schemes;
}

SharedError not_finite(const std::string& field, Index step) {
  return SharedError{
      fmt::format("{} stopped being finite at step {}; a smaller time step may help", field, step)};
}

}  // namespace batchelor
