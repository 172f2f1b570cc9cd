// The statistics group `axisymmetric_spectra`: the spectra of the energy and the scalars by
// horizontal and vertical wavenumber. The vertical is z.
#include "groups.hpp"
#include "lines/scalar_transform.hpp"

namespace batchelor {
namespace {

struct EnergyOfMode {
  View<const Mode> velocity;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    return {{multiplicity(m) * inner(velocity[m], velocity[m]) / 2}};
  }
};

// The sums that this rank makes, with x for the ring and y for m_z.
Box rings_of(const Grid& grid, const Box& modes) {
  return {{0, modes.first[2], 0}, {shell_count(grid, true), modes.count[2], 1}};
}

Expense expense_of_rings(const Grid& grid, double copies, double for_further_range = 0) {
  return {copies, 6, (shell_count(grid, true) + 2) * (grid.points[2] / 2 + 3), for_further_range};
}

class AxisymmetricSpectra final : public Diagnostic {
 public:
  explicit AxisymmetricSpectra(StatisticsContext& context) : Diagnostic(context) {
    const FlowSite& site = context.simulation().flow().site();
    context.reserve_spare(rings_of(site.grid, site.local_modes()).volume());
    for (const Scalar& scalar : context.simulation().scalars()) {
      context.transform(scalar);
      context.reserve_spare(rings_of(scalar.grid(), modes_of(scalar.block())).volume());
    }
  }

  void of_flow(Flow& flow, const Report& report) override {
    begin(flow.site().grid);
    add(flow.site().stream, flow.site().grid, flow.modes().box, EnergyOfMode{flow.modes()});
    report_rings(report, flow.site().grid);
  }

  RangeReader coefficient_reader(DerivedFields& fields) override {
    begin(fields.grid());
    return [this, &grid = fields.grid()](const ConstRealView& range) {
      add(context_.stream(), grid, modes_of(range.box), ProductOfMode{range, range});
    };
  }

  void report_coefficients(DerivedFields& fields, const Report& report) override {
    report_rings(report, fields.grid());
  }

  Expense flow_expense(const Grid& grid) const override { return expense_of_rings(grid, 2); }
  Expense scalar_expense(const Grid& grid) const override {
    return expense_of_rings(grid, 10, copies_along_x);
  }

 private:
  void begin(const Grid& grid) {
    spectrum_.assign(shell_count(grid, true) * (grid.points[2] / 2 + 1), 0);
  }

  template <class Term>
  void add(Stream& stream, const Grid& grid, const Box& modes, const Term& term) {
    const View<Sums<1>> partial = context_.spare<Sums<1>>(rings_of(grid, modes));
    for_each(stream, partial.box,
             SumShell<1, Term, true>{partial, modes, steps_in_shells(grid), term});
    const std::vector<double> sums =
        to_host(stream, as_doubles(partial).data, partial.box.volume());
    const Index rings = partial.box.count[0];
    const double area = grid.shell_width() * grid.fundamental()[2];
    for (Index n = 0; n < std::ssize(sums); ++n)
      spectrum_[std::abs(modes.first[2] + n / rings) * rings + n % rings] += sums[n] / area;
  }

  void report_rings(const Report& report, const Grid& grid) {
    const Index rings = shell_count(grid, true);
    const Index heights = grid.points[2] / 2 + 1;
    const double width = grid.shell_width();
    const double height = grid.fundamental()[2];
    context_.comm().all_reduce(spectrum_, Combine::sum);
    std::vector<double> horizontal(rings);
    std::vector<double> vertical(heights);
    for (Index n = 0; n < std::ssize(spectrum_); ++n) {
      horizontal[n % rings] += spectrum_[n] * height;
      vertical[n / rings] += spectrum_[n] * width;
    }
    const Report group = report / "axisymmetric_spectra";
    group.list("horizontal_wavenumber", multiples_of(width, rings));
    group.list("vertical_wavenumber", multiples_of(height, heights));
    group.array("axisymmetric_spectrum", spectrum_, {heights, rings});
    group.list("horizontal_spectrum", horizontal);
    group.list("vertical_spectrum", vertical);
  }

  std::vector<double> spectrum_;  // [height][ring]
};

}  // namespace

std::unique_ptr<Diagnostic> make_axisymmetric_spectra(StatisticsContext& context) {
  return std::make_unique<AxisymmetricSpectra>(context);
}

}  // namespace batchelor
