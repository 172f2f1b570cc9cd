// A stage of the spectral scheme, and the transforms between a scalar's blocks and its modes.
#include <algorithm>

#include "batchelor/scalar/add_source.hpp"
#include "batchelor/scalar/spectral/scheme.hpp"
#include "radiation.hpp"

namespace batchelor {
namespace {

struct KeepScalarModes {
  View<Complex> modes;
  Spectrum<Complex> spectrum;
  ModeSet set;
  double scale;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    modes[m] = set.keeps(m) ? scale * spectrum[m] : Complex{};
  }
};

struct LoadScalarModes {
  Spectrum<Complex> spectrum;
  View<const Complex> modes;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const { spectrum.set(m, modes[m]); }
};

struct ReactionRate {
  Kinetics kinetics;
  ConstRealView theta;

  BATCHELOR_PORTABLE double operator()(const Index3& i) const {
    const Index place = theta.place(i);
    double sum = kinetics.alone(theta.at(place));
    for (int e = 0; e < kinetics.binary_count; ++e) {
      const Kinetics::BinaryTerm& term = kinetics.binary_terms[e];
      sum += term.rate * static_cast<const double*>(term.a.theta)[place] *
             static_cast<const double*>(term.b.theta)[place];
    }
    return sum;
  }
};

}  // namespace

void SpectralScheme::to_modes(Member& member) {
  member.lender.require_free("a spectral step");
  site_.stream.record(*blocks_free_);
  flow_.stream.wait(*blocks_free_);
  to_pencils_.run(member.scalar->theta(), pencil_.view(), flow_.stream);
  fft_.forward(pencil_.view());
  for_each(flow_.stream, member.modes->view().box,
           KeepScalarModes{member.modes->view(), fft_.spectrum<Complex>(), flow_.modes,
                           1 / double(flow_.grid.size())});
  const std::optional<Radiation>& radiation = member.scalar->settings().radiation;
  if (radiation && !std::exchange(member.has_table, true)) {
    tabulate_radiation(*radiation, flow_.modes, member.radiation.view(), flow_.stream);
  }
}

void SpectralScheme::to_blocks(std::span<Member* const> members) {
  site_.stream.record(*blocks_free_);
  flow_.stream.wait(*blocks_free_);
  for (const Member* member : members) {
    for_each(flow_.stream, member->modes->view().box,
             LoadScalarModes{fft_.spectrum<Complex>(), member->modes->view()});
    fft_.inverse(pencil_.view());
    to_blocks_.run(pencil_.view(), member->scalar->theta(), flow_.stream);
  }
  flow_.stream.record(*blocks_written_);
  site_.stream.wait(*blocks_written_);
}

// Leaves the sum of the scalar's sources in `pencil_`, and returns whether any of them acts.
bool SpectralScheme::add_sources(Member& member, double time, StageSums* sums) {
  const Scalar& scalar = *member.scalar;
  SourceSum sum{
      flow_.stream, scalar.theta(), scalar.rounded(scalar.offset()), member.block.view(), 0, 1};
  auto* budget = sums != nullptr ? reinterpret_cast<Sums<2>*>(sums + 1) : nullptr;
  if (sums != nullptr && site_.runtime.rank() == 0) sums->offset = sum.offset;
  if (const std::optional<Kinetics>& reactions = scalar.sources().reactions) {
    if (budget != nullptr) sum.budget = budget++;
    add_source(sum, ReactionRate{*reactions, scalar.theta()});
  }
  for (Source* source : scalar.sources().others) {
    if (budget != nullptr) sum.budget = budget++;
    source->add_to(sum, time);
  }
  if (sum.keep == 0) return false;
  to_pencils_.run(member.block.view(), pencil_.view(), flow_.stream);
  return true;
}

// Sources read the blocks, which keep their values until every scalar has moved.
void SpectralScheme::advect_and_diffuse(const Stage& stage, const Substep& substep, double* sums) {
  const std::vector<Member*> members = started();
  if (members.empty()) return;
  const auto lap = site_.runtime.timers().time(Phase::flow, flow_.stream);
  const bool begins_step = !std::exchange(is_in_step_, true);
  for (Member* member : members) {
    if (begins_step) to_modes(*member);
    if (begins_step || !member->scalar->sources().names().empty())
      advection_.fit_unit(member->modes->carried_as());
  }
  Index carried = 0;
  for (const Member* member : members) carried = std::max(carried, 1 + member->modes->carried_as());
  advection_.begin_scalars(carried);
  for (const bool shifted : {false, true}) {
    if (shifted && !advection_.has_shifted_part()) break;
    for (Member* member : members) {
      auto* own = sums == nullptr ? nullptr
                                  : reinterpret_cast<StageSums*>(
                                        sums + stage.number * sums_per_stage_ + member->first_sum);
      const bool has_sources = !shifted && add_sources(*member, substep.time_at(stage), own);
      member->modes->advance(stage, substep, shifted,
                             {{fft_, pencil_.view(), has_sources}, member->radiation.view()},
                             own != nullptr ? &own->modes.at(shifted ? 1 : 0) : nullptr);
    }
  }
  if (needs_values_) to_blocks(members);
}

void SpectralScheme::finish_step(const Step& /*step*/, std::span<ScalarBudgets> /*budgets*/) {
  if (!std::exchange(is_in_step_, false)) return;
  const std::vector<Member*> members = started();
  const auto lap = site_.runtime.timers().time(Phase::flow, flow_.stream);
  if (!needs_values_) to_blocks(members);
  for (const Member* member : members) member->scalar->fetch_failure();
}

}  // namespace batchelor
