// The statistics group `potential_energy`: the energy of the fluid once it is sorted by its total
// buoyancy, and the rate of irreversible mixing (Winters et al. 1995).
//
// Under a mean gradient the fluid is an endless stack of boxes, each lighter than the one below.
// Sorting all of it takes only the distribution of the buoyancy modulo the step from box to box, so
// the faces of the box play no part. Each point then has a periodic displacement, which is its
// sorted height less its own, and the rates are means over the points.
#include <optional>

#include "groups.hpp"
#include "tools/finest_sums.hpp"
#include "tools/plane_sums.hpp"
#include "tools/sorted_heights.hpp"

namespace batchelor {
namespace {

// The periodic part of the buoyancy on a box, and its slope or its diffusion.
struct Fields {
  View<const double> buoyancy;
  View<const double> other;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const { return {{buoyancy[i], other[i]}}; }
};

// The means that the sorting gives. Here b is the periodic part of the buoyancy less its mean, D
// its rate of change by diffusion, and s the displacement. With no mean gradient, s is the sorted
// height itself.
struct Means {
  double s, d, s_d, b_d, size_of_d;

  double rate() const { return s * d - s_d; }
};

struct SumProducts {
  Fields fields;
  BinPositions positions;
  SortedHeight sorted;

  BATCHELOR_PORTABLE Sums<5> operator()(const Index3& i) const {
    const double b = fields.buoyancy[i] - positions.mean;
    const double d = fields.other[i];
    const double s = sorted(positions(fields.buoyancy[i], i)) -
                     (positions.gradient > 0 ? positions.height(i) : 0);
    return {{s, d, s * d, b * d, std::fabs(d)}};
  }
};

struct ExtremesOfBuoyancy {
  View<const double> buoyancy;

  BATCHELOR_PORTABLE Extremes operator()(const Index3& i) const {
    return Extremes::of(buoyancy[i]);
  }
};

struct Results {
  double background = undefined;
  double background_rate = undefined;
  double mixing = undefined;
  double laminar = undefined;
};

// The axis along which all these scalars push, if there is one.
std::optional<int> vertical_of(const std::vector<const Scalar*>& scalars) {
  std::vector<int> axes;
  for (int d = 0; d < 3; ++d) {
    const auto pushes = [d](const Scalar* s) { return s->settings().buoyancy.at(d) != 0; };
    if (std::ranges::any_of(scalars, pushes)) axes.push_back(d);
  }
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

// Whether some fluid of a profile lies above fluid that is lighter by more than `tolerance`. The
// profile is followed through two boxes, and rises by `step` from plane to plane beside its values.
bool is_overturned(std::span<const double> profile, double step, double tolerance) {
  double lightest = profile[0];
  for (std::size_t n = 0; n < 2 * profile.size(); ++n) {
    const double buoyancy = profile[n % profile.size()] + step * double(n);
    if (buoyancy < lightest - tolerance) return true;
    lightest = std::max(lightest, buoyancy);
  }
  return false;
}

class Sorting {
 public:
  Sorting(StatisticsContext& context, const std::vector<const Scalar*>& scalars, int vertical)
      : context_(context),
        vertical_(vertical),
        sums_(context, scalars),
        heights_(context, planes()),
        profiles_(context.device(), 2 * planes()) {
    for (const Scalar* scalar : scalars) context.reserve_whole_workspace(*scalar);
    for (const Box& slab : sums_.slabs()) context.reserve_spare(room_for_plane_sums(slab, 2));
  }

  Results measure(const std::vector<DerivedFields*>& scalars);

 private:
  Index planes() const { return sums_.grid().points.at(vertical_); }
  double box_height() const { return sums_.grid().length.at(vertical_); }
  double weight(const Scalar& scalar) const { return scalar.settings().buoyancy.at(vertical_); }
  Real3 mean_gradient(const std::vector<DerivedFields*>& scalars) const;
  BinPositions positions_of(const std::vector<DerivedFields*>& scalars, double gradient) const;
  template <class Visit>
  std::vector<double> walk(const Visit& visit);
  Fields as_column(const std::vector<double>& profiles);
  Means means(const Sums<5>& sums, Index points) const;

  StatisticsContext& context_;
  int vertical_;
  FinestSums sums_;
  SortedHeights heights_;
  Buffer<double> profiles_;
};

// That of the total buoyancy. Where the scalars' gradients cancel to round-off, it is zero.
Real3 Sorting::mean_gradient(const std::vector<DerivedFields*>& scalars) const {
  Real3 total{};
  for (int d = 0; d < 3; ++d) {
    double size = 0;
    for (const DerivedFields* fields : scalars) {
      const double own = weight(fields->scalar()) * fields->scalar().settings().mean_gradient.at(d);
      total.at(d) += own;
      size += std::abs(own);
    }
    if (std::abs(total.at(d)) < 1e-12 * size) total.at(d) = 0;
  }
  return total;
}

// With no gradient the bins reach twice the buoyancy's range each way, which no cell passes.
BinPositions Sorting::positions_of(const std::vector<DerivedFields*>& scalars,
                                   double gradient) const {
  double mean = 0;
  double period = gradient * box_height();
  for (DerivedFields* fields : scalars) {
    mean += weight(fields->scalar()) * fields->mean();
    if (gradient > 0) continue;
    const auto [lowest, highest] = fields->scalar().extremes();
    period += 4 * std::abs(weight(fields->scalar())) * (highest - lowest);
  }
  const double per_bin = period > 0 ? double(heights_.bins()) / period : 0;
  return {vertical_, sums_.grid().spacing(vertical_), mean, gradient, per_bin, heights_.bins()};
}

// Calls visit(fields) for each slab. Returns the two fields' means over the planes, in turn.
template <class Visit>
std::vector<double> Sorting::walk(const Visit& visit) {
  std::vector<double> profiles(2 * planes());
  for (const Box& slab : sums_.slabs()) {
    const Fields fields{sums_.on_slab(0, slab), sums_.on_slab(1, slab)};
    visit(fields);
    add_plane_sums<2>(context_, context_.stream(), slab, vertical_, fields, std::identity{},
                      profiles);
  }
  context_.comm().all_reduce(profiles, Combine::sum);
  for (double& sum : profiles) sum /= double(sums_.grid().box().with(vertical_, 0, 1).volume());
  return profiles;
}

// The profiles as a column of points, which the first rank holds.
Fields Sorting::as_column(const std::vector<double>& profiles) {
  context_.stream().copy(profiles_.data(), profiles.data(), profiles_.bytes());
  context_.stream().synchronise();
  const bool is_root = context_.simulation().runtime().rank() == 0;
  const Box column = Box{{}, {1, 1, 1}}.with(vertical_, 0, is_root ? planes() : 0);
  return {{profiles_.data(), column}, {profiles_.data() + planes(), column}};
}

Means Sorting::means(const Sums<5>& sums, Index points) const {
  const auto [s, d, s_d, b_d, size_of_d] = average(context_.comm(), sums, points);
  return {s, d, s_d, b_d, size_of_d};
}

Results Sorting::measure(const std::vector<DerivedFields*>& scalars) {
  const Real3 slopes = mean_gradient(scalars);
  const double gradient = slopes.at(vertical_);
  // A fluid that is top-heavy in the mean, or lighter to one side, has no state of least energy.
  if (gradient < 0 || std::ranges::count(slopes, 0.0) < (gradient > 0 ? 2 : 3)) return {};
  const BinPositions positions = positions_of(scalars, gradient);
  Stream& stream = context_.stream();

  std::vector<FinestSums::Term> buoyancy;
  std::vector<FinestSums::Term> slope;
  for (DerivedFields* fields : scalars) {
    const Scalar& scalar = fields->scalar();
    buoyancy.push_back({&scalar, fields->dense_theta(), weight(scalar)});
    slope.push_back({&scalar, fields->derivative(vertical_), weight(scalar)});
  }
  sums_.set(0, buoyancy);
  sums_.set(1, slope);
  const auto count = [&](const Fields& f) { heights_.count(positions, f.buoyancy, f.other); };
  heights_.clear();
  Extremes extremes;
  const std::vector<double> with_slope = walk([&](const Fields& f) {
    count(f);
    if (gradient == 0)
      extremes.merge(reduce(stream, f.buoyancy.box, ExtremesOfBuoyancy{f.buoyancy}));
  });
  context_.comm().all_reduce(extremes.maxima, Combine::maximum);
  const std::span profile(with_slope.data(), planes());
  SortedHeight sorted = heights_.heights(sums_.grid().size(), box_height());
  Results results{.background = 0, .laminar = 0};
  if (gradient > 0) {
    results.background = gradient * heights_.unevenness() / 2;
  } else if (positions.per_bin > 0) {
    results.background = -heights_.covariance() / positions.per_bin;
  }

  std::vector<FinestSums::Term> diffusion;
  for (DerivedFields* fields : scalars) {
    const Scalar& scalar = fields->scalar();
    const double factor = weight(scalar) * scalar.diffusivity();
    diffusion.push_back({&scalar, fields->laplacian(), factor});
    results.laminar += factor * scalar.settings().mean_gradient.at(vertical_);
  }
  sums_.set(1, diffusion);
  const auto products = [&](const Fields& f) {
    return reduce(stream, f.buoyancy.box, SumProducts{f, positions, sorted});
  };
  Sums<5> sums;
  const std::vector<double> with_diffusion =
      walk([&](const Fields& f) { sums.merge(products(f)); });
  const Means all = means(sums, sums_.grid().size());

  // The mean profile is sorted in the same way. Where it is stable its displacements should vanish,
  // so its rate is the error of the bins and the cells, which a laminar layer has in full.
  heights_.clear();
  count(as_column(with_slope));
  sorted = heights_.heights(planes(), box_height());
  double of_profile = means(products(as_column(with_diffusion)), planes()).rate();
  if (gradient > 0) {
    const double tolerance = 1e-3 * gradient * box_height();
    if (is_overturned(profile, gradient * positions.spacing, tolerance)) of_profile = 0;
    results.background_rate = all.rate() - of_profile + all.b_d / gradient;
  } else {
    // A blob has no laminar layers to compare with. Their profile would span the fluid's range.
    const auto [lowest, highest] = std::ranges::minmax(profile);
    if (highest - lowest < 0.9 * (extremes.highest() - extremes.lowest())) of_profile = 0;
    results.background_rate = all.rate();
    results.laminar += of_profile;
  }
  results.mixing = all.rate() - of_profile;

  // Only scalars that diffuse at different rates can unmix.
  const bool may_unmix = std::ranges::any_of(scalars, [&](const DerivedFields* fields) {
    return fields->scalar().diffusivity() != scalars[0]->scalar().diffusivity();
  });
  const double round_off = 1e-7 * positions.spacing * all.size_of_d;
  if ((may_unmix ? std::abs(results.mixing) : results.mixing) <= round_off) results.mixing = 0;
  return results;
}

class PotentialEnergy final : public Diagnostic {
 public:
  explicit PotentialEnergy(StatisticsContext& context) : Diagnostic(context) {
    const std::vector<const Scalar*> scalars = context.buoyant_scalars();
    if (const auto vertical = vertical_of(scalars)) sorting_.emplace(context, scalars, *vertical);
  }

  void of_buoyancy(const std::vector<DerivedFields*>& scalars, const Report& report) override {
    const Results found = sorting_ ? sorting_->measure(scalars) : Results{};
    const double dissipation = context_.simulation().flow().dissipation();
    const double share = found.mixing > 0 ? found.mixing / (found.mixing + dissipation) : undefined;
    report.number("background_potential_energy", found.background);
    report.number("background_potential_energy_rate", found.background_rate);
    report.number("mixing_rate", found.mixing);
    report.number("laminar_mixing_rate", found.laminar);
    report.number("sorted_mixing_efficiency", found.mixing == 0 ? 0 : share);
  }

  Expense buoyancy_expense() const override { return {30, 5, 5}; }

 private:
  std::optional<Sorting> sorting_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_potential_energy(StatisticsContext& context) {
  return std::make_unique<PotentialEnergy>(context);
}

}  // namespace batchelor
