// The statistics group `spectra`: the flow's spectra of energy, dissipation and transfer, the
// spectrum of each scalar, and the work of buoyancy on the modes that the flow does not keep.
#include "groups.hpp"
#include "lines/scalar_transform.hpp"
#include "lines/unresolved_work.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

// The velocity has no divergence, so the pressure's part of the nonlinear term drops out.
struct EnergyDissipationTransfer {
  View<const Mode> velocity;
  NonlinearTerm nonlinear;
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
  Spectra(StatisticsContext& context, const FlowSite& site)
      : Diagnostic(context),
        shells_(site.runtime, site.grid, site.local_modes()),
        unresolved_(context) {
    for (const Scalar& scalar : context.simulation().scalars()) context.transform(scalar);
  }

  void of_flow(Flow& flow, const Report& report) override {
    const auto [energy, dissipation, transfer] =
        shells_.spectra(flow.site().stream,
                        EnergyDissipationTransfer{flow.modes(), flow.nonlinear_term(),
                                                  flow.site().modes, flow.settings().viscosity});
    report.list("wavenumber", shell_wavenumbers(flow.site().grid));
    report.list("spectrum", energy);
    report.list("dissipation_spectrum", dissipation);
    report.list("transfer_spectrum", transfer);
  }

  RangeReader coefficient_reader(DerivedFields& fields) override {
    spectrum_.assign(shell_count(fields.grid()), 0);
    return [this, &transform = context_.transform(fields.scalar())](const ConstRealView& range) {
      add_to(spectrum_, transform.cospectrum(range, range));
    };
  }

  void report_coefficients(DerivedFields& fields, const Report& report) override {
    report.list("wavenumber", shell_wavenumbers(fields.grid()));
    report.list("spectrum", spectrum_);
  }

  void of_buoyancy(const std::vector<DerivedFields*>& scalars, const Report& report) override {
    report.number("unresolved_buoyancy_work", unresolved_.measure(scalars));
  }

  Expense buoyancy_expense() const override { return {2, 1, 1}; }
  Expense flow_expense(const Grid& grid) const override { return {20, 4, 4 * shell_count(grid)}; }
  Expense scalar_expense(const Grid& grid) const override {
    return {10, 2, 2 * shell_count(grid), copies_along_x};
  }

 private:
  Shells<3> shells_;
  UnresolvedWork unresolved_;
  std::vector<double> spectrum_;  // of a scalar
};

}  // namespace

std::unique_ptr<Diagnostic> make_spectra(StatisticsContext& context) {
  return std::make_unique<Spectra>(context, context.simulation().flow().site());
}

}  // namespace batchelor
