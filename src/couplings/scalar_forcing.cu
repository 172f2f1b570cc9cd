// A random source of scalar at the largest scales. Its Fourier amplitudes are Ornstein-Uhlenbeck
// processes, which every rank holds, and it is constant through each step. It is summed on the
// scalar's own grid: over m_y and m_z once for each row, and over m_x at each point.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "batchelor/device/transfer.hpp"
#include "batchelor/flow/forced_modes.hpp"
#include "batchelor/numerics/exponential.hpp"
#include "batchelor/numerics/random.hpp"
#include "batchelor/scalar/add_source.hpp"
#include "batchelor/scalar/compiled_source.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

// The work for a row grows as the cube of this.
constexpr Index highest_forced_mode = 32;

// Renews a process of unit variance, and scales it so that the mode feeds the variance at `rate`.
// The scale is exact for a source that is held for dt, on a mode that only diffuses.
struct RenewScalarMode {
  View<Complex> processes;
  View<Complex> amplitudes;
  ForcedModes forced;
  ModeNoise noise;
  double memory;  // since the last step
  double dt;
  double correlation_time;
  double diffusivity;
  double rate;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    if (!forced.has(m)) {
      processes[m] = amplitudes[m] = {};
      return;
    }
    const Complex kept = memory == 0 ? Complex{} : memory * processes[m];
    processes[m] = kept + std::sqrt(1 - memory * memory) * noise(m, 0);
    const double z = diffusivity * squared_length(forced.k(m)) * dt;
    const double steps = dt / correlation_time;
    const double response =
        2 * dt * (phi2(z) - phi1(z) * phi1(z) * std::exp(-steps) / std::expm1(-steps - z));
    amplitudes[m] = multiplicity(m) * std::sqrt(rate / response) * processes[m];
  }
};

// exp(2 pi i m j / points) at i = (j, m, 0).
struct TabulatePhase {
  View<Complex> phases;
  Index points;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    phases[i] = unit_phase(two_pi * double(i[0] * i[1] % points) / double(points));
  }
};

// i is (y, z, m_x).
struct SumForcingRow {
  View<Complex> rows;
  View<const Complex> amplitudes;
  View<const Complex> along_y;
  View<const Complex> along_z;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const Box& modes = amplitudes.box;
    Complex sum;
    for (Index mz = modes.first[2]; mz < modes.end(2); ++mz) {
      Complex plane;
      for (Index my = modes.first[1]; my < modes.end(1); ++my) {
        plane = plane + amplitudes[{i[2], my, mz}] * along_y[{i[0], my, 0}];
      }
      sum = sum + plane * along_z[{i[1], mz, 0}];
    }
    rows[i] = sum;
  }
};

struct ForcingAtPoint {
  View<const Complex> rows;
  View<const Complex> along_x;

  BATCHELOR_PORTABLE double operator()(const Index3& i) const {
    double sum = 0;
    for (Index mx = 0; mx < rows.box.count[2]; ++mx) {
      sum += inner(conjugate(rows[{i[1], i[2], mx}]), along_x[{i[0], mx, 0}]);
    }
    return sum;
  }
};

struct KickScalar {
  ForcingAtPoint forcing;
  RealView theta;
  double offset;
  double dt;

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& i) const {
    const double before = theta[i];
    const double change = dt * forcing(i);
    theta[i] = before + change;
    return SplitChange::at_point(before - offset, change);
  }
};

ForcedModes forced_modes_of(const ScalarSettings& scalar, const FlowSite& flow) {
  const std::string key = "scalars." + scalar.name + ".forcing";
  const ForcedModes forced(flow, scalar.forcing.value().band, key);
  const Box& box = forced.box();
  if (std::max({box.end(0), box.end(1), box.end(2)}) > highest_forced_mode + 1) {
    throw InputError(key + ".max_wavenumber",
                     fmt::format("a scalar's forcing may reach mode {} along an axis at most",
                                 highest_forced_mode));
  }
  return forced;
}

class ForcedScalar final : public Source {
 public:
  ForcedScalar(Scalar& scalar, const FlowSite& flow)
      : scalar_(scalar),
        site_(scalar.site()),
        settings_(scalar.settings().forcing.value()),
        forced_(forced_modes_of(scalar.settings(), flow)),
        mode_count_(forced_.count()),
        processes_(site_.runtime.device(), forced_.box()),
        amplitudes_(site_.runtime.device(), forced_.box()) {
    allocate_arrays();
    scalar.sources().others.push_back(this);
  }

  const Scalar& scalar() const { return scalar_; }

  std::string name() const override { return "forcing"; }
  // A source that is random gains nothing from the stages, and a pass or two are far cheaper than
  // five.
  bool is_impulse() const override { return true; }

  void add_to(SourceSum& sum, double /*time*/) override { add_source(sum, at_point()); }
  void give_impulse(const Impulse& step) override {
    if (compiled_->is_ready()) return compiled_->give_impulse(step, {.rows = rows_.data()});
    reduce_into(step.stream, step.theta.box,
                KickScalar{at_point(), step.theta, step.offset, step.dt}, step.sums);
  }

  void release_arrays() { rows_ = {}; }
  void allocate_arrays() {
    const Precision precision = scalar_.settings().precision;
    if (std::exchange(compiled_for_, precision) != precision)
      compiled_.emplace(scalar_, rate_of_waves(forced_.box().count[0]), true);
    const Box block = scalar_.block();
    const Box& modes = forced_.box();
    for (int d = 0; d < 3; ++d) {
      phases_.at(d) = {
          site_.runtime.device(),
          {{block.first.at(d), modes.first.at(d), 0}, {block.count.at(d), modes.count.at(d), 1}}};
    }
    rows_ = {
        site_.runtime.device(),
        {{block.first[1], block.first[2], 0}, {block.count[1], block.count[2], modes.count[0]}}};
  }

  // Makes the source of this step. `since` is the time from the middle of the last one.
  void renew(const Step& step, double since) {
    if (!scalar_.started()) return;
    const double memory =
        std::exchange(has_begun_, true) ? std::exp(-since / settings_.correlation_time) : 0;
    for_each(site_.stream, forced_.box(),
             RenewScalarMode{processes_.view(),
                             amplitudes_.view(),
                             forced_,
                             {settings_.seed, RandomUse::scalar_forcing, step.number},
                             memory,
                             step.dt,
                             settings_.correlation_time,
                             scalar_.diffusivity(),
                             settings_.injection / mode_count_});
    for (int d = 0; d < 3; ++d) {
      for_each(site_.stream, phases_.at(d).box(),
               TabulatePhase{phases_.at(d).view(), scalar_.grid().points.at(d)});
    }
    for_each(site_.stream, rows_.box(),
             SumForcingRow{rows_.view(), amplitudes_.view(), phases_[1].view(), phases_[2].view()});
  }

  void save(ArchiveWriter& archive) const {
    archive.write_integer(group(), "forcing_has_begun", has_begun_ ? 1 : 0);
    if (!has_begun_ && archive.wants_values()) processes_.zero(site_.stream);
    const View<double> all = stored();
    save_field(archive, group() + "/forcing_amplitudes", all.box.count,
               site_.runtime.rank() == 0 ? all : View<double>{}, site_.stream);
  }

  void restore(ArchiveReader& archive) {
    has_begun_ = archive.read_integer(group(), "forcing_has_begun") != 0;
    load_field(archive, group() + "/forcing_amplitudes", stored().box.count, stored(),
               site_.stream);
  }

 private:
  std::string group() const { return "/restart/scalars/" + scalar_.settings().name; }
  View<double> stored() const {
    return as_doubles(processes_.view().relabelled({{}, forced_.box().count}));
  }
  ForcingAtPoint at_point() const { return {rows_.view(), phases_[0].view()}; }

  Scalar& scalar_;
  ScalarSite site_;
  ScalarForcing settings_;
  ForcedModes forced_;
  double mode_count_;
  bool has_begun_ = false;
  Field<Complex> processes_;
  Field<Complex> amplitudes_;
  std::optional<CompiledSource> compiled_;
  std::optional<Precision> compiled_for_;
  std::array<Field<Complex>, 3> phases_;
  Field<Complex> rows_;
};

// A run that continues another under a new deck draws its amplitudes afresh, from the same
// stationary distribution.
class ScalarForcings final : public Coupling {
 public:
  explicit ScalarForcings(const CouplingContext& context) : clock_(context.clock) {
    for (Scalar& scalar : context.scalars) {
      if (scalar.settings().forcing) forced_.emplace_back(scalar, context.flow.site());
    }
  }

  void save(ArchiveWriter& archive) override {
    for (const ForcedScalar& one : forced_) one.save(archive);
  }
  void restore(ArchiveReader& archive) override {
    for (ForcedScalar& one : forced_) one.restore(archive);
  }
  void release_arrays() override { std::ranges::for_each(forced_, &ForcedScalar::release_arrays); }
  void allocate_arrays() override {
    std::ranges::for_each(forced_, &ForcedScalar::allocate_arrays);
  }

  // In a step that outlasts the forcing's memory, the variance at its ends is biased by a quarter
  // of the share that the step dissipates. A moving fluid keeps that small, but one at rest would
  // not. An impulse also takes the fluid as standing still, which errs by a twelfth of the square
  // of the angle by which it passes the forced waves, unless the forcing forgets sooner.
  void limit_step(StepSurvey& survey) override {
    constexpr double share = 0.03;
    for (const ForcedScalar& one : forced_) {
      const ScalarSettings& scalar = one.scalar().settings();
      if (!one.scalar().started()) continue;
      const ScalarForcing& forcing = scalar.forcing.value();
      const double rate = 2 * one.scalar().diffusivity() * std::pow(forcing.band.max_wavenumber, 2);
      const double unbiased = scalar.traits().holds_modes ? 0 : share / rate;
      const std::string cause = "the forcing of scalar " + scalar.name;
      survey.of_step.push_back({cause, std::fmax(forcing.correlation_time, unbiased)});
      const double passing = forcing.band.max_wavenumber * survey.rms_velocity;
      if (scalar.traits().holds_modes || passing * forcing.correlation_time < 0.1) continue;
      survey.of_step.push_back(
          {cause, 0.3 * survey.control.leniency(2) / passing, no_limit, 2 / passing});
    }
  }

  void step_planned(const Step& step) override {
    for (ForcedScalar& one : forced_) one.renew(step, (clock_.dt() + step.dt) / 2);
  }

  Cost cost() const override {
    Cost cost;
    for (const ForcedScalar& one : forced_) {
      const auto bytes = double(one.scalar().bytes());
      const SchemeTraits& traits = one.scalar().settings().traits();
      if (traits.takes_long_steps) {
        cost.long_step.copied_bytes += traits.impulses * bytes;
      } else {
        cost.copied_bytes += traits.impulses * bytes / stage_count;
      }
    }
    return cost;
  }

  std::string description() const override {
    std::string text;
    for (const ForcedScalar& one : forced_) {
      const ScalarSettings& scalar = one.scalar().settings();
      text += fmt::format("forcing    {}: stochastic, with an injection of {}\n", scalar.name,
                          scalar.forcing.value().injection);
    }
    return text;
  }

 private:
  const Clock& clock_;
  std::deque<ForcedScalar> forced_;  // the scalars hold their addresses
};

}  // namespace

std::unique_ptr<Coupling> make_scalar_forcing(const CouplingContext& context) {
  const auto is_forced = [](const Scalar& scalar) { return scalar.settings().forcing.has_value(); };
  if (std::ranges::none_of(context.scalars, is_forced)) return nullptr;
  return std::make_unique<ScalarForcings>(context);
}

}  // namespace batchelor
