#include "finest_sums.hpp"

#include "batchelor/device/for_each.hpp"
#include "batchelor/numerics/lagrange.hpp"

namespace batchelor {
namespace {

constexpr int stencil = FinestSums::stencil;
constexpr int behind = stencil / 2 - 1;

Index refine_of(const Scalar* scalar) { return scalar->settings().refine; }

Box with_halo(Box block) {
  for (int d = 0; d < 3 && !block.empty(); ++d) {
    block = block.with(d, block.first.at(d) - behind, block.count.at(d) + stencil - 1);
  }
  return block;
}

// The box that has a slab's range along the axes from `first_fine` on, and is otherwise `coarse`.
Box fine_from(int first_fine, Box coarse, const Box& slab) {
  for (int d = first_fine; d < 3; ++d) coarse = coarse.with(d, slab.first.at(d), slab.count.at(d));
  return coarse;
}

struct SetWeights {
  FinestSums::Weights* weights;
  Index phases;

  BATCHELOR_PORTABLE void operator()(Index phase) const {
    weights[phase] = lagrange_weights<stencil>(double(phase) / double(phases));
  }
};

struct AddInterpolated {
  ConstRealView from;
  View<double> sum;
  int axis;
  int coarse;  // the two grids' values of `refine`
  int fine;
  const FinestSums::Weights* weights;
  double factor;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index position = i[axis] * coarse;
    const Index back = i[axis] - position / fine + behind;
    const Index first = from.place(i) - back * from.stride[axis];
    const FinestSums::Weights& w = weights[position % fine];
    double value = 0;
    BATCHELOR_UNROLL
    for (int n = 0; n < stencil; ++n) value += w[n] * from.at(first + n * from.stride[axis]);
    sum[i] += factor * value;
  }
};

struct AddScaled {
  ConstRealView from;
  View<double> sum;
  double factor;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const { sum[i] += factor * from[i]; }
};

View<double> zeros(Stream& stream, const Buffer<double>& buffer, const Box& box) {
  stream.zero(buffer.data(), box.volume() * Index{sizeof(double)});
  return {buffer.data(), box};
}

}  // namespace

FinestSums::FinestSums(StatisticsContext& context, const std::vector<const Scalar*>& scalars)
    : context_(context), finest_(*std::ranges::max(scalars, {}, refine_of)) {
  constexpr Index most_slabs = 64;
  constexpr Index points_worth_a_slab = Index{1} << 16;
  const Box& block = finest_.block();
  const Index count =
      std::min({most_slabs, block.count[2], ceil_div(block.volume(), points_worth_a_slab)});
  for (Index n = 0; n < count; ++n) slabs_.push_back(block.part(2, n, count));
  const Box largest = slabs_.empty() ? Box{} : slabs_.front();

  Simulation& simulation = context.simulation();
  Device& device = context.device();
  std::array<Index, 2> room{};
  for (const Scalar* scalar : scalars) {
    if (scalar->grid() == grid()) continue;
    const std::vector<Box> blocks = simulation.decomposition().blocks(refine_of(scalar));
    std::vector<Box> wanted(blocks.size());
    std::ranges::transform(blocks, wanted.begin(), with_halo);
    const Box padded = with_halo(scalar->block());
    const Precision precision = scalar->settings().precision;
    coarse_.emplace(
        scalar,
        Coarse{{simulation.runtime(), blocks, wanted, scalar->grid().points, Traffic::other},
               {RealField(device, padded, precision), RealField(device, padded, precision)},
               {device, refine_of(&finest_)}});
    room = {std::max(room[0], fine_from(2, padded, largest).volume()),
            std::max(room[1], fine_from(1, padded, largest).volume())};
  }
  for (int n = 0; n < 2; ++n) {
    sums_.at(n) = {device, largest.volume()};
    partly_refined_.at(n) = {device, room.at(n)};
  }
}

void FinestSums::set(int sum, std::vector<Term> terms) {
  for (Term& term : terms) {
    if (!coarse_.contains(term.scalar)) continue;
    Coarse& coarse = coarse_.at(term.scalar);
    const RealView padded = coarse.padded.at(sum).view().with_base(term.field.base);
    coarse.route.run(term.field, padded, context_.stream());
    term.field = padded;
    const Index phases = coarse.weights.size();
    for_each_number(context_.stream(), phases, SetWeights{coarse.weights.data(), phases});
  }
  terms_.at(sum) = std::move(terms);
}

View<const double> FinestSums::on_slab(int sum, const Box& slab) {
  const View<double> total = zeros(context_.stream(), sums_.at(sum), slab);
  for (const Term& term : terms_.at(sum)) {
    if (coarse_.contains(term.scalar)) {
      add_interpolated(term, total);
    } else {
      for_each(context_.stream(), slab, AddScaled{term.field, total, term.weight});
    }
  }
  return total;
}

void FinestSums::add_interpolated(const Term& term, const View<double>& sum) {
  Stream& stream = context_.stream();
  ConstRealView from = term.field;
  for (int axis = 2; axis >= 0; --axis) {
    const View<double> to =
        axis == 0 ? sum
                  : zeros(stream, partly_refined_.at(2 - axis), fine_from(axis, from.box, sum.box));
    for_each(stream, to.box,
             AddInterpolated{from, to, axis, int(refine_of(term.scalar)), int(refine_of(&finest_)),
                             coarse_.at(term.scalar).weights.data(), axis == 0 ? term.weight : 1});
    from = to;
  }
}

}  // namespace batchelor
