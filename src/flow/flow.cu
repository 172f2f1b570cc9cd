#include "batchelor/flow/flow.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/spline.hpp"
#include "initial.hpp"

namespace batchelor {
namespace {

constexpr const char* modes_path = "/restart/velocity_modes";

// Writes one component of one mode into the input of the inverse transform. There is a thread for
// each component, so that neighbouring threads write neighbouring memory. i is (3 m_x + component,
// m_y, m_z).
template <class Value>
struct LoadComponent {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  Value value;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Index3 m{unsigned(i[0]) / 3, i[1], i[2]};
    const auto d = int(i[0] - 3 * m[0]);
    spectrum[m][d] = value(m, velocity[m], d);
  }

  void run(Stream& stream) const { for_each(stream, velocity.box.scaled({3, 1, 1}), *this); }
};

struct Velocity {
  BATCHELOR_PORTABLE Complex operator()(const Index3& /*m*/, const Mode& u, int d) const {
    return u[d];
  }
};

struct Vorticity {
  ModeSet set;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, const Mode& u, int d) const {
    const Real3 k = set.k(m);
    const auto along = [&](int axis) { return axis == 0 ? k[0] : axis == 1 ? k[1] : k[2]; };
    const int a = d == 2 ? 0 : d + 1;
    const int b = d == 0 ? 2 : d - 1;
    return times_i(along(a) * u[b] - along(b) * u[a]);
  }
};

struct SplineCoefficient {
  std::array<const double*, 3> factors;

  BATCHELOR_PORTABLE Complex operator()(const Index3& m, const Mode& u, int d) const {
    const auto factor = [&](int axis) { return factors[axis][m[axis] < 0 ? -m[axis] : m[axis]]; };
    return factor(0) * factor(1) * factor(2) * u[d];
  }
};

// Writes the modes of the velocity or the vorticity, shifted by half a cell, into the input of the
// inverse transform.
struct LoadShifted {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  ModeSet set;
  bool take_curl;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = set.half_cell_shift(m) * (take_curl ? curl(set.k(m), velocity[m]) : velocity[m]);
  }
};

// Replaces the vorticity by scale * (u x vorticity). Components are `size` values apart.
struct CrossProduct {
  View<const double> velocity;
  View<double> vorticity;
  Index size;
  double scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const double* at = &velocity[i];
    double* out = &vorticity[i];
    const Real3 u{scale * at[0], scale * at[size], scale * at[2 * size]};
    const Real3 w{out[0], out[size], out[2 * size]};
    out[0] = u[1] * w[2] - u[2] * w[1];
    out[size] = u[2] * w[0] - u[0] * w[2];
    out[2 * size] = u[0] * w[1] - u[1] * w[0];
  }
};

struct KeepModes {
  Spectrum<Mode> spectrum;
  View<Mode> kept;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const { kept[m] = spectrum[m]; }
};

struct ShiftBackAndAdd {
  Spectrum<Mode> spectrum;
  View<const Mode> unshifted;
  ModeSet set;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = unshifted[m] + conjugate(set.half_cell_shift(m)) * spectrum[m];
  }
};

// What AdvanceMode sums for the budgets: the forcing's power, the dissipation, and the three
// components of the mean velocity. The power of each body force follows these in memory.
constexpr int own_sums = 5;

struct AdvanceMode {
  View<Mode> velocity;
  View<Mode> q;
  Spectrum<const Mode> nonlinear;
  View<const Mode> force;
  View<const Mode> body_force;
  ModeSet set;
  Stage stage;
  double dt;
  double viscosity;

  BATCHELOR_PORTABLE Sums<own_sums> operator()(const Index3& m) const {
    if (!set.keeps(m)) return {};
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const Mode u = velocity[m];
    const Mode f = force.box.contains(m) ? force[m] : Mode{};
    Mode rate = nonlinear[m] + f;
    if (body_force.data != nullptr) rate = rate + body_force[m];
    Mode change = dt * project(k, rate);
    if (!stage.is_first()) change = stage.a * q[m] + change;
    const double decay = std::exp(-viscosity * k2 * dt * (stage.to - stage.from));
    velocity[m] = decay * (u + stage.b * change);
    if (!stage.is_last()) q[m] = decay * change;

    if (k2 == 0) return {{0, 0, u[0].real, u[1].real, u[2].real}};
    return {{multiplicity(m) * inner(u, f), multiplicity(m) * viscosity * k2 * inner(u, u)}};
  }
};

struct EnergyAndEnstrophy {
  View<const Mode> velocity;
  ModeSet set;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& m) const {
    const double energy = multiplicity(m) * inner(velocity[m], velocity[m]) / 2;
    return {{energy, squared_length(set.k(m)) * energy}};
  }
};

struct FluctuationEnergy {
  View<const Mode> velocity;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const bool is_mean = m[0] == 0 && m[1] == 0 && m[2] == 0;
    return {{is_mean ? 0 : multiplicity(m) * inner(velocity[m], velocity[m]) / 2}};
  }
};

struct Speed {
  VectorView u;
  Real3 spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {std::fabs(u[0][i]) / spacing[0] + std::fabs(u[1][i]) / spacing[1] +
            std::fabs(u[2][i]) / spacing[2]};
  }
};

// Copies a mode from a saved run. If the box's lengths have changed, the wavevectors may point in
// new directions, so the mode is projected again to keep it divergence-free.
struct AdoptMode {
  View<Mode> velocity;
  View<const Mode> stored;
  ModeSet set;
  bool stretched;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Mode mode = stored.box.contains(m) && set.keeps(m) ? stored[m] : Mode{};
    velocity[m] = stretched ? project(set.k(m), mode) : mode;
  }
};

FlowSite make_site(Runtime& runtime, Stream& stream, const Team& team, const Grid& grid,
                   Dealias rule) {
  const ModeSet modes(grid, rule);
  return {runtime, stream, grid, modes, Pencils(team, grid.points, modes.box())};
}

VectorView read_only(const std::array<View<double>, 3>& u) { return {u[0], u[1], u[2]}; }

}  // namespace

Flow::Flow(Runtime& runtime, const Team& team, const Grid& grid, FlowSettings settings,
           const MakeForcing& make)
    : settings_(std::move(settings)),
      stream_(runtime.device().make_stream(Priority::urgent)),
      site_(make_site(runtime, *stream_, team, grid, settings_.dealias)),
      fft_(runtime, team, grid.points, site_.modes.box(), 3, *stream_),
      modes_(runtime.device(), fft_.local_modes()),
      q_(runtime.device(), fft_.local_modes()),
      unshifted_(runtime.device(),
                 settings_.dealias == Dealias::phase_shift ? fft_.local_modes() : Box{}),
      velocity_(runtime.device(), 3 * fft_.local_points().volume()),
      workspace_(runtime.device(), velocity_.size()),
      forcing_(make(site_, settings_)),
      velocity_graph_(runtime.make_graph(*stream_, [this] { to_points(velocity_, false, false); })),
      spline_graph_(runtime.make_graph(*stream_, [this] { transform_to_spline(); })),
      nonlinear_graph_(runtime.make_graph(*stream_, [this] { transform_nonlinear_term(); })) {
  check_initial(site_, settings_.initial);
  for (int d = 0; d < 3; ++d) {
    std::vector<double> factors(site_.modes.box().end(d));
    for (Index m = 0; m < std::ssize(factors); ++m) {
      factors[m] = 1 / spline::symbol(two_pi * double(m) / double(grid.points[d]));
    }
    Buffer<double>& table = spline_factors_.at(d) = {runtime.device(), std::ssize(factors)};
    stream_->copy(table.data(), factors.data(), table.bytes());
    stream_->synchronise();
  }
}

std::array<View<double>, 3> Flow::components(const Buffer<double>& points) const {
  const Box& box = fft_.local_points();
  return {View(points.data(), box), View(points.data() + box.volume(), box),
          View(points.data() + 2 * box.volume(), box)};
}

void Flow::attach(Force& force) {
  if (forces_.empty()) body_force_ = {site_.runtime.device(), modes_.box()};
  forces_.push_back(&force);
}

void Flow::initialise(const ArchiveOpener& open) {
  lost_energy_ = set_initial(site_, settings_.initial, open, fft_,
                             *borrow_workspace("the initial velocity"), modes_.view());
  forget_points();
  forcing_->initialise(modes());
}

VectorView Flow::velocity() {
  if (!std::exchange(velocity_is_current_, true)) velocity_graph_->launch();
  return read_only(components(velocity_));
}

Loan<std::array<View<double>, 3>> Flow::borrow_workspace(const char* purpose) {
  spline_is_current_ = false;
  return {workspace_lender_, purpose, components(workspace_)};
}

Loan<VectorView> Flow::spline_coefficients() {
  Loan<VectorView> loan(workspace_lender_, "the velocity's spline",
                        read_only(components(workspace_)));
  if (!std::exchange(spline_is_current_, true)) spline_graph_->launch();
  return loan;
}

void Flow::transform_to_spline() {
  const auto& [x, y, z] = spline_factors_;
  LoadComponent<SplineCoefficient>{fft_.spectrum<Mode>(), modes(), {{x.data(), y.data(), z.data()}}}
      .run(*stream_);
  fft_.inverse(workspace_.data());
}

void Flow::to_points(const Buffer<double>& points, bool take_curl, bool shifted) {
  const Spectrum<Mode> spectrum = fft_.spectrum<Mode>();
  if (shifted) {
    for_each(*stream_, modes_.box(), LoadShifted{spectrum, modes(), site_.modes, take_curl});
  } else if (take_curl) {
    LoadComponent<Vorticity>{spectrum, modes(), {site_.modes}}.run(*stream_);
  } else {
    LoadComponent<Velocity>{spectrum, modes(), {}}.run(*stream_);
  }
  fft_.inverse(points.data());
}

// Transforms u x curl u at the grid's points, or at those half a cell away. The velocity at those
// points must be at hand, and the result is left in the transform's spectrum.
void Flow::transform_product(bool shifted) {
  to_points(workspace_, true, shifted);
  const Box& box = fft_.local_points();
  const double evaluations = settings_.dealias == Dealias::phase_shift ? 2 : 1;
  for_each(*stream_, box,
           CrossProduct{{velocity_.data(), box},
                        {workspace_.data(), box},
                        box.volume(),
                        1 / (evaluations * double(site_.grid.size()))});
  fft_.forward(workspace_.data());
}

void Flow::transform_nonlinear_term() {
  transform_product(false);
  if (settings_.dealias != Dealias::phase_shift) return;
  const Spectrum<Mode> nonlinear = fft_.spectrum<Mode>();
  for_each(*stream_, modes_.box(), KeepModes{nonlinear, unshifted_.view()});
  to_points(velocity_, false, true);
  transform_product(true);
  for_each(*stream_, modes_.box(), ShiftBackAndAdd{nonlinear, unshifted_.view(), site_.modes});
}

Spectrum<const Mode> Flow::nonlinear_term() {
  workspace_lender_.require_free("the nonlinear term");
  velocity();
  forget_points();
  nonlinear_graph_->launch();
  return fft_.spectrum<Mode>().read_only();
}

// The body forces come first, because they may use the transform that will hold the nonlinear term.
ForcingInputs Flow::other_terms(double time, double* powers) {
  LaunchGraph::require_outside("a body force");
  ForceSum sum{site_, modes(), body_force_.view()};
  for (Force* force : forces_) {
    if (powers != nullptr) sum.power = powers++;
    force->add_to(sum, time);
  }
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  return {time, modes(), nonlinear_term(), sum.is_empty ? View<Mode>{} : sum.total};
}

View<const Mode> Flow::evaluate_forcing(const ForcingInputs& inputs) {
  LaunchGraph::require_outside("the forcing");
  return forcing_->force(inputs);
}

View<const Mode> Flow::forcing(double time) {
  return evaluate_forcing(forcing_balances_other_terms() ? other_terms(time, nullptr)
                                                         : ForcingInputs{time, modes()});
}

void Flow::advance(const Stage& stage, const Substep& substep, double* sums) {
  if (sums != nullptr) sums += stage.number * sums_per_stage();
  const ForcingInputs terms =
      other_terms(substep.time_at(stage), sums != nullptr ? sums + own_sums : nullptr);
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const AdvanceMode kernel{
      modes_.view(), q_.view(), terms.nonlinear, evaluate_forcing(terms), terms.body_force,
      site_.modes,   stage,     substep.dt,      settings_.viscosity};
  if (sums != nullptr) {
    reduce_into(*stream_, modes_.box(), kernel, reinterpret_cast<Sums<own_sums>*>(sums));
  } else {
    for_each(*stream_, modes_.box(), kernel);
  }
}

Cost Flow::cost() const {
  Load sent = fft_.inverse_load() * 2;
  sent += fft_.forward_load();
  // The phase-shift rule evaluates the nonlinear term twice, and keeps 3.4 times as many modes.
  const bool shifts = settings_.dealias == Dealias::phase_shift;
  Cost cost{.flow_stages = shifts ? 3.0 : 1.0, .flow = sent * (shifts ? 2 : 1), .collectives = 1};
  return cost += forcing_->cost();
}

Index Flow::sums_per_stage() const { return own_sums + std::ssize(forces_); }

std::vector<std::string> Flow::budget_terms() const {
  std::vector<std::string> names{"forcing", "viscosity"};
  for (const Force* force : forces_) names.push_back(force->name());
  return names;
}

void Flow::book(const double* sums, double dt, Budget& energy) const {
  BudgetIntegral integral(energy);
  for (const Stage& stage : carpenter_kennedy) {
    const double* rates = sums + stage.number * sums_per_stage();
    std::vector increments{dt * rates[0], -dt * rates[1]};
    for (Index i = own_sums; i < sums_per_stage(); ++i) increments.push_back(dt * rates[i]);
    integral.advance(stage, increments);
  }
}

std::array<Real3, stage_count> Flow::mean_velocities(const double* sums) const {
  std::array<Real3, stage_count> means{};
  for (Index s = 0; s < stage_count; ++s) {
    std::copy_n(sums + s * sums_per_stage() + own_sums - 3, 3, means.at(s).begin());
  }
  return means;
}

std::array<double, 2> Flow::energy_and_enstrophy() const {
  Sums<2> sums = reduce(*stream_, modes_.box(), EnergyAndEnstrophy{modes(), site_.modes});
  site_.runtime.comm().all_reduce(sums.value, Combine::sum);
  return sums.value;
}

double Flow::fluctuation_energy() const {
  Sums<1> sum = reduce(*stream_, modes_.box(), FluctuationEnergy{modes()});
  site_.runtime.comm().all_reduce(sum.value, Combine::sum);
  return sum.value[0];
}

double Flow::local_speed() {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const Grid& grid = site_.grid;
  return reduce(*stream_, fft_.local_points(),
                Speed{velocity(), {grid.spacing(0), grid.spacing(1), grid.spacing(2)}})
      .value;
}

double Flow::longest_stable_substep(double speed) const {
  return stable_cfl(site_.modes.largest_kh()) / speed;
}

double Flow::longest_step() const {
  const double dt = forcing_->longest_step(modes());
  // The integrating factor is exact for viscous decay alone, but not for the force or for the
  // scalars. So a step is also limited to dissipating a quarter of the energy.
  const auto [energy, enstrophy] = energy_and_enstrophy();
  const double dissipation = 2 * settings_.viscosity * enstrophy;
  return std::isnormal(dissipation) ? std::min(dt, energy / (4 * dissipation)) : dt;
}

void Flow::save(ArchiveWriter& archive) {
  archive.write_real("/", "viscosity", settings_.viscosity);
  const VectorView u = archive.wants_values() ? velocity() : read_only(components(velocity_));
  for (int d = 0; d < 3; ++d) {
    save_field(archive, velocity_paths.at(d), site_.grid.points, u.at(d), *stream_);
    archive.attach_coordinates(velocity_paths.at(d), site_.grid);
  }
  save_modes(archive, modes_path, site_.modes.box(), modes_.view(), *stream_);
  forcing_->save(archive);
}

void Flow::restore(ArchiveReader& archive) {
  load_modes(archive, modes_path, site_.modes.box(), modes_.view(), *stream_);
  forget_points();
  forcing_->restore(archive);
}

void Flow::continue_from(ArchiveReader& archive, const Grid& grid, const FlowSettings& before) {
  const FlowSite earlier{site_.runtime, *stream_, grid, {grid, before.dealias}, site_.pencils};
  const View<Mode> stored(q_.data(), intersect(modes_.box(), earlier.modes.box()));
  load_modes(archive, modes_path, earlier.modes.box(), stored, *stream_);
  for_each(*stream_, modes_.box(),
           AdoptMode{modes_.view(), stored, site_.modes, grid.length != site_.grid.length});
  forget_points();
  if (same_random_process(earlier, before.forcing, site_, settings_.forcing)) {
    forcing_->restore(archive);
  } else {
    forcing_->initialise(modes());
  }
}

}  // namespace batchelor
