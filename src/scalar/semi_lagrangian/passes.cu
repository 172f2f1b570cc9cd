#include "batchelor/scalar/semi_lagrangian/passes.hpp"

#include <algorithm>

#include "batchelor/device/reduce.hpp"
#include "batchelor/scalar/semi_lagrangian/mass_keeper.hpp"

namespace batchelor {
namespace {

struct PassPart {
  const PassSums<double>* parts;

  BATCHELOR_PORTABLE PassSums<double> operator()(const Index3& i) const { return parts[i[0]]; }
};

// A smaller workspace makes the statistics slower. A spectrum reads theta once for each part, and
// each slab of the gradient reads the planes within the poles' reach of its two ends.
Index parts_for_workspace(const Scalar& scalar) {
  constexpr Index most_parts = 5;
  constexpr Index fewest_planes = 96;
  const Box largest = scalar.site().decomposition.block(0, scalar.settings().refine);
  return std::clamp<Index>(largest.count[2] / fewest_planes, 1, most_parts);
}

Index workspace_bytes(const Scalar& scalar, Index parts) {
  const ScalarSite& site = scalar.site();
  Index bytes = scalar.block().part(0, 0, parts).volume() * word_bytes(scalar.settings().precision);
  for (int axis = 0; axis < 3; ++axis) {
    bytes = std::max(bytes, GhostExchange::bytes_needed(site.decomposition, site.runtime.rank(),
                                                        scalar.settings().refine, axis,
                                                        scalar.settings().precision));
  }
  return scalar.settings().restores_mass() ? std::max(bytes, scratch_for_mass(scalar)) : bytes;
}

Index most_parts_on_any_axis(const Index3& points) {
  return std::max({most_pass_parts(by_lines(0, points)), most_pass_parts(by_lines(1, points)),
                   most_pass_parts(by_lines(2, points))});
}

}  // namespace

Passes::Passes(const Scalar& scalar, bool has_whole_workspace)
    : scalar_(scalar),
      workspace_parts_(has_whole_workspace ? 1 : parts_for_workspace(scalar)),
      workspace_(scalar.site().runtime.device(), workspace_bytes(scalar, workspace_parts_)),
      sweeper_(scalar.site().runtime, scalar.site().decomposition, scalar.settings().refine,
               scalar.settings().precision, scalar.site().stream),
      parts_(scalar.site().runtime.device(), most_parts_on_any_axis(scalar.theta().box.count)) {
  for (int axis = 0; axis < 3 && !scalar.theta().box.empty(); ++axis) {
    ghosts_.at(axis).emplace(scalar.site().runtime, scalar.site().decomposition,
                             scalar.settings().refine, axis, scalar.theta(), workspace_.data());
  }
}

void Passes::run(int axis, const Knots& shift, double largest_shift, double stretch, double dt,
                 bool with_budgets, PassSums<double>* sums) {
  lender_.require_free("the ghosts of a pass");
  Stream& stream = scalar_.site().stream;
  const RealView theta = scalar_.theta();
  Pass pass{.axis = axis,
            .count = by_lines(axis, theta.box.count),
            .stride = by_lines(axis, theta.stride),
            .theta = theta.data,
            .precision = theta.precision,
            .offset = offset_of_passes(scalar_),
            .shift = shift,
            .stretch = stretch,
            .diffusion = diffusion_number(scalar_, axis, dt),
            .rise = rise_per_point(scalar_, axis),
            .with_budgets = with_budgets,
            .with_flux = scalar_.settings().mean_gradient.at(axis) != 0 ||
                         scalar_.settings().buoyancy.at(axis) != 0,
            .keeps_tails = scalar_.sources().has_unstable_state};
  std::optional<GhostExchange>& ghosts = ghosts_.at(axis);
  if (ghosts) ghosts->post(largest_shift, pass.offset, pass.keeps_tails, stream);
  Index parts = 0;
  for (Index slab = 0; ghosts && slab < ghosts->slabs(); ++slab) {
    pass.ghosts = ghosts->wait(slab, stream);
    pass.first_plane = ghosts->first_plane(slab);
    pass.count.plane = ghosts->planes(slab);
    pass.parts = parts_.data() + parts;
    const auto lap = scalar_.site().runtime.timers().time(Phase::passes, stream);
    parts += run_pass(stream, pass);
  }
  reduce_into(stream, {{}, {parts, 1, 1}}, PassPart{parts_.data()}, sums);
}

Loan<ScalarWorkspace> Passes::lend_workspace(const char* purpose) {
  RealView array =
      scalar_.theta().with_base(0).reshaped(scalar_.block().part(0, 0, workspace_parts_));
  array.data = workspace_.data();
  return {lender_, purpose, {array, &sweeper_, workspace_parts_}};
}

Load Passes::load(double largest_shift) const {
  Load load;
  for (const std::optional<GhostExchange>& ghosts : ghosts_) {
    if (ghosts) load += ghosts->load(largest_shift);
  }
  return load;
}

}  // namespace batchelor
