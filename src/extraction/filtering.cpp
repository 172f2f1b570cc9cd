#include "filtering.hpp"

#include <algorithm>
#include <memory>

#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/grid.hpp"

namespace batchelor::extraction {
namespace {

using Gains = std::array<LineGain, 3>;

// The cutoff depends on all three wavenumbers, so it waits for the last axis.
Gains gains_of(const Filter& filter) {
  const LineGain along{[filter](double k) { return Complex{filter.factor(k), 0}; }};
  return {along, along, {along.factor, filter.cutoff()}};
}

// A filtered field, which is held as values along z but as modes along x and y. Any of its planes
// can then be evaluated without the other ranks.
class PlaneModes {
 public:
  PlaneModes(const Site& site, const Index3& points, const PlaneSource& source, const Gains& gains,
             const Target& target)
      : site_(site),
        forms_{form_along(0, points, gains, target), form_along(1, points, gains, target)},
        modes_(site, target.region.with(0, 0, forms_[0].size()).with(1, 0, forms_[1].size())),
        planes_(site.planes_in_chunk({std::max(forms_[0].size(), target.points[0]),
                                      std::max(forms_[1].size(), target.points[1]),
                                      target.region.count[2]})),
        along_y_(site, 1, forms_[1], {target.points[1]}, {}, forms_[0].size() * planes_),
        along_x_(site, 0, forms_[0], {target.points[0]}, {}, target.region.count[1] * planes_) {
    map_along_z(site, transformed(points, source, gains), gains[2], target.points[2],
                modes_.whole(), modes_.view());
  }

  // `planes` lies in this rank's slab of the target's region.
  void evaluate(const RealView& planes) {
    for_each_chunk(planes.box, planes_, [&](const Box& chunk) {
      const Box stored = modes_.whole().with(2, chunk.first[2], chunk.count[2]);
      const ConstRealView columns = along_y_.apply(modes_.view().part(stored));
      const Box rows = stored.with(1, chunk.first[1], chunk.count[1]);
      copy_box(site_.stream, along_x_.apply(columns.part(rows)), planes, chunk);
    });
  }

 private:
  // The modes that are kept along x or y. They are those of the coarser grid, unless a cutoff is
  // still to be applied, which must see each mode at its true wavenumber.
  LineForm form_along(int axis, const Index3& points, const Gains& gains,
                      const Target& target) const {
    const double highest = gains[2].cutoff * site_.length[axis] / two_pi;
    const double enough = std::isinf(highest) ? double(target.points[axis]) : 2 * highest + 2;
    return {Index(std::min(double(points[axis]), enough)), true};
  }

  // Takes the source's planes to modes along x and y.
  Slabs transformed(const Index3& points, const PlaneSource& source, const Gains& gains) const {
    const auto below_cutoff = [cutoff = gains[2].cutoff](const LineGain& gain) {
      return LineGain{[=](double k) { return k < cutoff ? gain.factor(k) : Complex{}; }};
    };
    Slabs modes(site_, modes_.whole().with(2, 0, points[2]));
    const Index planes = site_.planes_in_chunk(points);
    LineMap along_x(site_, 0, {points[0]}, forms_[0], below_cutoff(gains[0]), points[1] * planes);
    LineMap along_y(site_, 1, {points[1]}, forms_[1], below_cutoff(gains[1]),
                    forms_[0].size() * planes);
    for_each_chunk(site_.slab_of({{}, points}), planes, [&](const Box& chunk) {
      source(along_x.input(chunk));
      along_x.run(chunk);
      const View<double> done = along_y.apply(along_x.output(chunk));
      copy_box(site_.stream, done, modes.view(), done.box);
    });
    site_.stream.synchronise();
    return modes;
  }

  const Site& site_;
  std::array<LineForm, 2> forms_;
  Slabs modes_;
  Index planes_;  // in a chunk
  LineMap along_y_;
  LineMap along_x_;
};

Slabs evaluated(const Site& site, PlaneModes field, const Box& region) {
  Slabs values(site, region);
  field.evaluate(values.view());
  site.stream.synchronise();
  return values;
}

}  // namespace

FilteredField::FilteredField(const Site& site, const HeldField& of, const Filter& filter,
                             const Target& target)
    : field(of),
      bar(filtered(site, of.values.points(), fluctuation(site, of, of.values.points()), filter,
                   target)) {}

Slabs filtered(const Site& site, const Index3& points, const PlaneSource& source,
               const Filter& filter, const Target& target) {
  return evaluated(site, {site, points, source, gains_of(filter), target}, target.region);
}

PlaneSource fluctuation(const Site& site, const HeldField& field, const Index3& points) {
  PlaneSource stored = [&](const RealView& planes) {
    copy_shifted(site.stream, field.values.view(), -field.mean, planes);
  };
  if (points == field.values.points()) return stored;
  const auto interpolant =
      std::make_shared<PlaneModes>(site, field.values.points(), stored, Gains{}, Target{points});
  return [interpolant](const RealView& planes) { interpolant->evaluate(planes); };
}

// A coarser grid cannot hold a sine at its Nyquist wavenumber, so that mode counts as too short.
double aliased_share(const Site& site, const HeldField& field, const Index3& points) {
  const Index3& own = field.values.points();
  Gains gains;
  Index3 coarser = own;
  for (int axis = 0; axis < 3; ++axis) {
    if (points[axis] >= own[axis]) continue;
    coarser[axis] = points[axis];
    const double limit = (0.5 * double(points[axis]) - 0.25) * two_pi / site.length[axis];
    gains[axis].factor = [limit](double k) { return Complex{k < limit ? 1.0 : 0.0, 0}; };
  }
  if (coarser == own) return 0;
  const double variance = field.values.mean_square_about(site, field.mean);
  if (variance == 0) return 0;
  const Target target{coarser};
  const Slabs kept =
      evaluated(site, {site, own, fluctuation(site, field, own), gains, target}, target.region);
  return 1 - kept.mean_square_about(site, 0) / variance;
}

// In each round, every rank gathers the whole lines of a few rows, maps them, and sends them on.
void map_along_z(const Site& site, const Slabs& from, const LineGain& gain, Index points,
                 const Box& region, const RealView& to) {
  const int ranks = site.world.size();
  const Box& whole = from.whole();
  const Index rows =
      std::min(site.layers_in_chunk(whole.count[0] * std::max(whole.count[2], points)),
               ceil_div(whole.count[1], ranks));
  LineMap map(site, 2, {whole.count[2]}, {points}, gain, whole.count[0] * rows);
  const auto slabs_of = [&](const Box& array) {
    return boxes_of_ranks(ranks, [&](int rank) { return site.slab_of(array, rank); });
  };
  for (Index first = 0; first < whole.count[1]; first += rows * ranks) {
    const auto rows_of = [&](const Box& array) {
      return boxes_of_ranks(ranks, [&](int rank) {
        return intersect(array, array.with(1, first + rank * rows, rows));
      });
    };
    const Box mine = rows_of(whole)[site.world.rank()];
    Redistribution gather(site.runtime, slabs_of(whole), rows_of(whole), {}, Traffic::other);
    Redistribution scatter(site.runtime, rows_of(region), slabs_of(region), {}, Traffic::other);
    gather.run(from.view(), map.input(mine), site.stream);
    map.run(mine);
    scatter.run(map.output(mine), to, site.stream);
    site.stream.synchronise();
  }
}

}  // namespace batchelor::extraction
