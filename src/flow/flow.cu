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

// Readies one component of one mode for the inverse transform, so that neighbouring threads write
// neighbouring memory. i is (3 m_x + component, m_y, m_z).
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

// The velocity or the vorticity half a cell off the grid.
struct LoadShifted {
  Spectrum<Mode> spectrum;
  View<const Mode> velocity;
  ModeSet set;
  bool take_curl;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    spectrum[m] = set.half_cell_shift(m) * (take_curl ? curl(set.k(m), velocity[m]) : velocity[m]);
  }
};

// Replaces the vorticity by scale u x vorticity. Components are `size` values apart.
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

  BATCHELOR_PORTABLE FlowTally operator()(const Index3& m) const {
    if (!set.keeps(m)) return {};
    const Real3 k = set.k(m);
    const double k2 = squared_length(k);
    const Mode u = velocity[m];
    const Mode f = force.box.contains(m) ? force[m] : Mode{};
    Mode rate = nonlinear[m] + f;
    double body_power = 0;
    if (body_force.data != nullptr) {
      rate = rate + body_force[m];
      body_power = multiplicity(m) * inner(u, body_force[m]);
    }
    Mode change = dt * project(k, rate);
    if (!stage.is_first()) change = stage.a * q[m] + change;
    const double decay = std::exp(-viscosity * k2 * dt * (stage.to - stage.from));
    velocity[m] = decay * (u + stage.b * change);
    if (!stage.is_last()) q[m] = decay * change;

    if (k2 == 0) return {{0, 0, 0, u[0].real, u[1].real, u[2].real}};
    return {{multiplicity(m) * inner(u, f), multiplicity(m) * viscosity * k2 * inner(u, u),
             body_power}};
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

struct Speed {
  VectorView u;
  Real3 spacing;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    return {std::fabs(u[0][i]) / spacing[0] + std::fabs(u[1][i]) / spacing[1] +
            std::fabs(u[2][i]) / spacing[2]};
  }
};

// A box of other proportions turns the wavevectors, so the field must be projected again.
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

Flow::Flow(Runtime& runtime, const Team& team, const Grid& grid, FlowSettings settings)
    : settings_(std::move(settings)),
      stream_(runtime.device().make_stream(Priority::urgent)),
      site_(make_site(runtime, *stream_, team, grid, settings_.dealias)),
      fft_(runtime, team, grid.points, site_.modes.box(), 3, *stream_),
      modes_(runtime.device(), fft_.local_modes()),
      q_(runtime.device(), fft_.local_modes()),
      unshifted_(runtime.device(),
                 settings_.dealias == Dealias::phase_shift ? fft_.local_modes() : Box{}),
      velocity_(runtime.device(), 3 * fft_.local_points().volume()),
      work_(runtime.device(), velocity_.size()),
      forcing_(make_forcing(site_, settings_)) {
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

void Flow::initialise(const ArchiveOpener& open) {
  set_initial(site_, settings_.initial, open, fft_, components(work_), modes_.view());
  forget_points();
  forcing_->initialise(modes());
}

VectorView Flow::velocity() {
  if (!std::exchange(velocity_is_current_, true)) {
    find_velocity_->run([this] { to_points(velocity_, false, false); });
  }
  return read_only(components(velocity_));
}

VectorView Flow::spline_coefficients() {
  if (std::exchange(spline_is_current_, true)) return read_only(components(work_));
  find_spline_->run([this] {
    const auto& [x, y, z] = spline_factors_;
    LoadComponent<SplineCoefficient>{
        fft_.spectrum<Mode>(), modes(), {{x.data(), y.data(), z.data()}}}
        .run(*stream_);
    fft_.inverse(work_.data());
  });
  return read_only(components(work_));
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

// Leaves its share of the term in the transform's spectrum, given the velocity at the same points.
void Flow::evaluate_nonlinear(bool shifted) {
  to_points(work_, true, shifted);
  const Box& box = fft_.local_points();
  const double evaluations = settings_.dealias == Dealias::phase_shift ? 2 : 1;
  for_each(*stream_, box,
           CrossProduct{{velocity_.data(), box},
                        {work_.data(), box},
                        box.volume(),
                        1 / (evaluations * double(site_.grid.size()))});
  fft_.forward(work_.data());
}

Flow::Rates Flow::rates() {
  const Spectrum<Mode> nonlinear = fft_.spectrum<Mode>();
  velocity();
  forget_points();
  find_rates_->run([this, &nonlinear] {
    evaluate_nonlinear(false);
    if (settings_.dealias == Dealias::phase_shift) {
      for_each(*stream_, modes_.box(), KeepModes{nonlinear, unshifted_.view()});
      to_points(velocity_, false, true);
      evaluate_nonlinear(true);
      for_each(*stream_, modes_.box(), ShiftBackAndAdd{nonlinear, unshifted_.view(), site_.modes});
    }
    // It is in the same place every time.
    force_ = forcing_->force(modes(), nonlinear.read_only(), body_force_);
  });
  return {nonlinear.read_only(), force_};
}

Load Flow::stage_load() const {
  Load load = fft_.inverse_load() * 2;
  load += fft_.forward_load();
  load = load * (settings_.dealias == Dealias::phase_shift ? 2 : 1);
  return load += forcing_->load();
}

void Flow::advance(const Stage& stage, double dt, FlowTally* tally) {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const auto [nonlinear, force] = rates();
  const AdvanceMode kernel{modes_.view(), q_.view(),   nonlinear,
                           force,         body_force_, site_.modes,
                           stage,         dt,          settings_.viscosity};
  if (tally != nullptr) {
    reduce_into(*stream_, modes_.box(), kernel, tally);
  } else {
    for_each(*stream_, modes_.box(), kernel);
  }
}

std::array<double, 2> Flow::energy_and_enstrophy() const {
  Sums<2> sums = reduce(*stream_, modes_.box(), EnergyAndEnstrophy{modes(), site_.modes});
  site_.runtime.courier().all_reduce(sums.value, Combine::sum);
  return sums.value;
}

double Flow::local_speed() {
  const auto lap = site_.runtime.timers().time(Phase::flow, *stream_);
  const Grid& grid = site_.grid;
  return reduce(*stream_, fft_.local_points(),
                Speed{velocity(), {grid.spacing(0), grid.spacing(1), grid.spacing(2)}})
      .value;
}

double Flow::longest_step(double speed) const {
  // 3.34 on the imaginary axis, over the largest k h that each rule keeps.
  const double stable_cfl = settings_.dealias == Dealias::two_thirds ? 1.59 : 1.12;
  const double dt = std::min(stable_cfl / speed, forcing_->longest_step(modes()));
  // The integrating factor is exact for decay alone, not for the force or for the scalars, so a
  // step may lose at most a quarter of the energy.
  const auto [energy, enstrophy] = energy_and_enstrophy();
  const double dissipation = 2 * settings_.viscosity * enstrophy;
  return std::isnormal(dissipation) ? std::min(dt, energy / (4 * dissipation)) : dt;
}

void Flow::save(ArchiveWriter& archive) {
  archive.write_real("/", "viscosity", settings_.viscosity);
  const VectorView u = velocity();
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
