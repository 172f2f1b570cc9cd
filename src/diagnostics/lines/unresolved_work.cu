#include "unresolved_work.hpp"

#include "diagnostic.hpp"
#include "scalar_transform.hpp"
#include "tools/averages.hpp"

namespace batchelor {
namespace {

// A spectral scalar has only the flow's modes.
bool has_other_modes(const Scalar& scalar) { return !scalar.settings().traits().holds_modes; }

std::pair<Index, Index> refines(const Scalar& coarse, const Scalar& fine) {
  return {coarse.settings().refine, fine.settings().refine};
}

// Of a force along one axis, whose coefficients are those of a ScalarTransform.
struct SolenoidalOverSquaredWavenumber {
  ConstRealView force;
  ModeSet kept;
  Box bounds;  // of those modes
  int axis;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& i) const {
    const Index3 m{(i[0] + 1) / 2, (i[1] + 1) / 2, (i[2] + 1) / 2};
    if (bounds.contains(m) && kept.keeps(m)) return {};
    const Real3 k = kept.k(m);
    const double k2 = squared_length(k);
    const double f = force[i];
    return {{f * f * (k2 - k[axis] * k[axis]) / (k2 * k2)}};
  }
};

}  // namespace

UnresolvedWork::UnresolvedWork(StatisticsContext& context) : context_(context) {
  Simulation& simulation = context.simulation();
  std::vector<const Scalar*> scalars = context.buoyant_scalars();
  std::erase_if(scalars, [](const Scalar* scalar) { return !has_other_modes(*scalar); });
  for (const Scalar* coarse : scalars) {
    context.reserve_whole_workspace(*coarse);
    context.transform(*coarse);
    for (const Scalar* fine : scalars) {
      const auto key = refines(*coarse, *fine);
      if (coarse == fine || key.first > key.second || to_finer_.contains(key)) continue;
      const std::vector<Box> blocks = simulation.decomposition().blocks(key.first);
      std::vector<Box> shared = simulation.decomposition().blocks(key.second);
      const Index round_size = std::max<Index>(1 << 12, shared[0].volume() / 128);
      for (Box& box : shared) box = intersect(box, coarse->grid().box());
      to_finer_.try_emplace(key, simulation.runtime(), blocks, shared, Index3{}, Traffic::other,
                            round_size);
    }
  }
}

double UnresolvedWork::measure(const std::vector<DerivedFields*>& scalars) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<DerivedFields*> pushing = scalars;
    std::erase_if(pushing, [axis](const DerivedFields* fields) {
      return !has_other_modes(fields->scalar()) ||
             fields->scalar().settings().buoyancy.at(axis) == 0;
    });
    if (!pushing.empty()) sum += along(axis, pushing);
  }
  return ratio(sum, context_.simulation().flow().settings().viscosity);
}

// The scalars' forces may cancel, so they are added up before they are squared. That is done in the
// finest one's coefficients, in units of its buoyancy.
double UnresolvedWork::along(int axis, const std::vector<DerivedFields*>& scalars) {
  const auto weight = [axis](const DerivedFields& f) {
    return f.scalar().settings().buoyancy.at(axis);
  };
  DerivedFields& finest =
      *std::ranges::max(scalars, {}, [](const DerivedFields* f) { return f->grid().size(); });
  Stream& stream = context_.stream();
  finest.coefficients();
  const RealView sum = finest.dense_scratch();
  double round_off = 0;
  for (DerivedFields* fields : scalars) {
    const double factor = weight(*fields) / weight(finest);
    round_off += std::abs(factor) * fields->round_off();
    if (fields == &finest) continue;
    fields->coefficients();
    const RealView own = fields->dense_scratch();
    scale_for_grid(stream, own, fields->grid(), finest.grid(), factor);
    to_finer_.at(refines(fields->scalar(), finest.scalar()))
        .run(own, sum, stream, CopyMode::accumulate);
  }
  const FlowSite& site = context_.simulation().flow().site();
  const SolenoidalOverSquaredWavenumber kernel{sum, site.modes, site.modes.box(), axis};
  const double total = average(context_.comm(), reduce(stream, sum.box, kernel), 1)[0];
  const double noise = round_off * least_spacing(site.grid);
  return total > noise * noise ? weight(finest) * weight(finest) * total : 0;
}

}  // namespace batchelor
