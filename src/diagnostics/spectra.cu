#include "groups.hpp"
#include "scalar_transform.hpp"

namespace batchelor {
namespace {

// The velocity has no divergence, so the pressure's part of the nonlinear term drops out.
struct EnergyDissipationTransfer {
  View<const Mode> velocity;
  Spectrum<const Mode> nonlinear;
  ModeSet set;
  double viscosity;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& m) const {
    const Mode u = velocity[m];
    const double energy = multiplicity(m) * inner(u, u) / 2;
    return {{energy, 2 * viscosity * squared_length(set.k(m)) * energy,
             multiplicity(m) * inner(u, nonlinear[m])}};
  }
};

class Spectra final : public Diagnostic {
 public:
  Spectra(Workshop& workshop, const FlowSite& site)
      : workshop_(workshop), shells_(site.runtime, site.grid, site.local_modes()) {
    for (const Scalar& scalar : workshop.simulation().scalars()) workshop.transform(scalar);
  }

  void of_flow(Flow& flow, const Report& report) override {
    const auto [energy, dissipation, transfer] =
        shells_.spectra(flow.site().stream,
                        EnergyDissipationTransfer{flow.modes(), flow.rates().nonlinear,
                                                  flow.site().modes, flow.settings().viscosity});
    report.list("wavenumber", shells_.wavenumbers());
    report.list("spectrum", energy);
    report.list("dissipation_spectrum", dissipation);
    report.list("transfer_spectrum", transfer);
  }

  void of_coefficients(ScalarSample& sample, const Report& report) override {
    const ScalarTransform& transform = workshop_.transform(sample.scalar());
    const ConstRealView coefficients = sample.coefficients();
    report.list("wavenumber", transform.wavenumbers());
    report.list("spectrum", transform.cospectrum(coefficients, coefficients));
  }

 private:
  Workshop& workshop_;
  Shells<3> shells_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_spectra(Workshop& workshop) {
  return std::make_unique<Spectra>(workshop, workshop.simulation().flow().site());
}

}  // namespace batchelor
