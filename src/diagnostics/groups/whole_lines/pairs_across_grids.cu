// The statistics group `pairs_across_grids`: the covariance and the cospectrum of two scalars whose
// grids differ. They are those of the Fourier modes that the two grids share.
#include "groups.hpp"
#include "lines/cospectrum.hpp"
#include "lines/scalar_transform.hpp"

namespace batchelor {
namespace {

class PairsAcrossGrids final : public Diagnostic {
 public:
  explicit PairsAcrossGrids(StatisticsContext& context) : Diagnostic(context) {
    Simulation& simulation = context.simulation();
    for (const Scalar& coarse : simulation.scalars()) {
      for (const Scalar& fine : simulation.scalars()) {
        const auto key = refines(coarse, fine);
        if (key.first >= key.second) continue;
        for (const Scalar* scalar : {&coarse, &fine}) {
          context.reserve_whole_workspace(*scalar);
          context.transform(*scalar);
        }
        if (to_coarse_.contains(key)) continue;
        std::vector<Box> shared = simulation.decomposition().blocks(key.second);
        const Index round_size = std::max<Index>(1 << 12, shared[0].volume() / 128);
        for (Box& box : shared) box = intersect(box, coarse.grid().box());
        to_coarse_.try_emplace(key, simulation.runtime(), shared,
                               simulation.decomposition().blocks(key.first), Index3{},
                               Traffic::other, round_size);
      }
    }
  }

  void of_pair(DerivedFields& a, DerivedFields& b, const Report& report) override {
    if (a.grid() == b.grid()) return;
    report_cospectrum(report, a, b,
                      a.grid().size() < b.grid().size() ? cospectrum(a, b) : cospectrum(b, a));
  }

  Expense pair_expense(const Grid& coarser, const Grid& finer) const override {
    return coarser == finer ? Expense{} : Expense{14, 6, 2 * shell_count(coarser)};
  }

 private:
  static std::pair<Index, Index> refines(const Scalar& coarse, const Scalar& fine) {
    return {coarse.settings().refine, fine.settings().refine};
  }

  // The fine coefficients f lie on other ranks than the coarse ones c, and there is no room for a
  // copy. So they are added to c twice, and c f = (4 (c + f)^2 - (c + 2 f)^2 - 3 c^2) / 4. For that
  // to keep its digits, c is first scaled to the size of f.
  std::vector<double> cospectrum(DerivedFields& coarse, DerivedFields& fine) {
    const double deviation = coarse.deviation();
    const double sizes = ratio(fine.deviation(), deviation);
    const double factor = std::isnormal(sizes) ? std::exp2(std::ilogb(sizes)) : 1;
    const ConstRealView added = fine.coefficients();
    coarse.coefficients();
    const RealView sum = coarse.dense_scratch();
    scale_for_grid(context_.stream(), sum, coarse.grid(), fine.grid(), factor);
    std::vector<double> product(shell_count(coarse.grid()));
    for (const double weight : {-0.75, 1.0, -0.25}) {
      if (weight != -0.75) {
        to_coarse_.at(refines(coarse.scalar(), fine.scalar()))
            .run(added, sum, context_.stream(), CopyMode::accumulate);
      }
      const std::vector<double> squares = context_.transform(coarse.scalar()).cospectrum(sum, sum);
      for (std::size_t j = 0; j < product.size(); ++j) product[j] += weight / factor * squares[j];
    }
    return product;
  }

  std::map<std::pair<Index, Index>, Redistribution> to_coarse_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_pairs_across_grids(StatisticsContext& context) {
  return std::make_unique<PairsAcrossGrids>(context);
}

}  // namespace batchelor
