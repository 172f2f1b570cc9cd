// The statistics group `transfer`: how advection moves a scalar's variance between wavenumbers, and
// which wavenumbers carry its flux.
#include "groups.hpp"
#include "lines/flux_modes.hpp"
#include "lines/scalar_transform.hpp"

namespace batchelor {
namespace {

class Transfer final : public Diagnostic {
 public:
  explicit Transfer(StatisticsContext& context)
      : Diagnostic(context),
        flow_(context.simulation().flow().site()),
        flow_shells_(flow_.runtime, flow_.grid, flow_.local_modes()) {
    DerivedFields::prepare_advection(context);
    if (!context.simulation().scalars().empty()) context.flux_modes();
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const Index shells = shell_count(fields.grid());
    std::vector<double> all;
    for (const auto& component :
         flow_shells_.spectra(flow_.stream, context_.flux_modes().of(fields.scalar()))) {
      all.insert(all.end(), component.begin(), component.end());
      all.resize(all.size() + shells - component.size());
    }
    report.list("wavenumber", shell_wavenumbers(fields.grid()));
    report.array("flux_cospectrum", all, {3, shells});
  }

  void of_advection(DerivedFields& fields, int direction, const Report& report) override {
    const ConstRealView advected = fields.advected_coefficients(direction);
    const std::vector<double> spectrum =
        context_.transform(fields.scalar()).cospectrum(advected, advected);
    if (direction > 0) {
      forward_ = spectrum;
      return;
    }
    const double dt = fields.advection_step();
    std::vector<double> transfer(spectrum.size());
    std::vector<double> flux(spectrum.size());
    double beyond = 0;
    for (Index j = std::ssize(spectrum) - 1; j >= 0; --j) {
      transfer[j] = (forward_[j] - spectrum[j]) / (2 * dt);
      flux[j] = beyond;
      beyond += transfer[j] * fields.grid().shell_width();
    }
    report.list("transfer_spectrum", transfer);
    report.list("flux_spectrum", flux);
  }

  Expense scalar_expense(const Grid& grid) const override { return {32, 4, 6 * shell_count(grid)}; }

 private:
  const FlowSite& flow_;
  Shells<3> flow_shells_;
  std::vector<double> forward_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_transfer(StatisticsContext& context) {
  return std::make_unique<Transfer>(context);
}

}  // namespace batchelor
