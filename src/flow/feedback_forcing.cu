// The forcings of the form f = factor u. Constant power has one factor, power / sum |u|^2. Frozen
// shells have one for each shell, -sum Re[u* . (N - nu k^2 u)] / sum |u|^2.
//
// The few ranks that hold forced modes each gather all of them and sum them in one order, so the
// factors need neither the host nor a reduction, and do not depend on the layout.
#include <vector>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/flow/forced_modes.hpp"

namespace batchelor {
namespace {

struct ForcedMode {
  Mode velocity;
  double squared = 0;  // |u|^2, counting the conjugate mode at -m too
  double growth = 0;   // half the rate of change of `squared` without the forcing
};

struct Rule {
  ForcedModes forced;
  double shell_width;  // zero for constant power, where all modes share one factor
  double power;
  double viscosity;
  double round_off;  // a share of the energy that is far above that of the rounding

  BATCHELOR_PORTABLE Index shell(const Index3& m) const {
    if (shell_width == 0) return 0;
    return Index(std::round(std::sqrt(squared_length(forced.k(m))) / shell_width));
  }
};

struct MeasureMode {
  View<ForcedMode> gathered;
  View<const Mode> velocity;
  NonlinearTerm nonlinear;
  View<const Mode> body_force;
  Rule rule;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    const Mode u = rule.forced.has(m) ? velocity[m] : Mode{};
    const double squared = multiplicity(m) * inner(u, u);
    if (rule.shell_width == 0) {
      gathered[m] = {u, squared};
      return;
    }
    const Mode rate = body_force.box.contains(m) ? nonlinear[m] + body_force[m] : nonlinear[m];
    gathered[m] = {u, squared,
                   multiplicity(m) * inner(u, rate) -
                       rule.viscosity * squared_length(rule.forced.k(m)) * squared};
  }
};

// Sums one shell over one column along m_z: i is (m_x, m_y, shell).
struct SumColumn {
  View<Sums<2>> columns;
  View<const ForcedMode> gathered;
  Rule rule;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    Sums<2> sums;
    for (Index3 m{i[0], i[1], gathered.box.first[2]}; m[2] < gathered.box.end(2); ++m[2]) {
      if (rule.shell(m) == i[2]) sums.merge({{gathered[m].squared, gathered[m].growth}});
    }
    columns[i] = sums;
  }
};

struct FindFactor {
  double* factors;
  View<const Sums<2>> columns;
  Rule rule;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    Sums<2> sums;
    for (Index y = columns.box.first[1]; y < columns.box.end(1); ++y) {
      for (Index x = 0; x < columns.box.end(0); ++x) sums.merge(columns[{x, y, i[0]}]);
    }
    const double wanted = rule.shell_width == 0 ? rule.power : -sums.value[1];
    // A shell that holds only round-off is empty, or that would set the direction of its force.
    const double squared = sums.value[0];
    const bool is_empty = rule.shell_width > 0 && squared * std::sqrt(squared) * rule.shell_width <
                                                      rule.round_off * std::fabs(wanted);
    factors[i[0]] = squared > 0 && !is_empty ? wanted / squared : 0;
  }
};

// Sets f = factor u. The plane m_x = 0 stores both a mode and its conjugate, which round-off makes
// slightly inconsistent. That error does not appear in physical space, so nothing would limit its
// growth if it were forced too. The two are therefore averaged first.
struct ScaleVelocity {
  View<Mode> force;
  View<const ForcedMode> gathered;
  const double* factors;
  Rule rule;

  BATCHELOR_PORTABLE void operator()(const Index3& m) const {
    Mode u = gathered[m].velocity;
    if (m[0] == 0) u = 0.5 * (u + conjugate(gathered[{0, -m[1], -m[2]}].velocity));
    force[m] = rule.forced.has(m) ? factors[rule.shell(m)] * u : Mode{};
  }
};

struct ForcedAndAll {
  View<const Mode> velocity;
  ForcedModes forced;
  Box box;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& m) const {
    const double energy = multiplicity(m) * inner(velocity[m], velocity[m]) / 2;
    return {{box.contains(m) && forced.has(m) ? energy : 0, energy}};
  }
};

// Returns the energy of the forced modes and that of all modes, summed over every rank's `modes`.
std::array<double, 2> forced_energies(const FlowSite& site, const ForcedModes& forced,
                                      const View<const Mode>& velocity, const Box& modes) {
  Sums<2> sums = reduce(site.stream, modes, ForcedAndAll{velocity, forced, forced.box()});
  site.runtime.comm().all_reduce(sums.value, Combine::sum);
  return sums.value;
}

Box in_doubles(const Box& modes) { return as_doubles(View<ForcedMode>(nullptr, modes)).box; }

// Each rank that holds a forced mode gathers the whole box, which at this size takes 16 GiB.
constexpr Index most_gathered_modes = Index{1} << 28;

Redistribution plan_gathering(const FlowSite& site, const Box& forced) {
  if (forced.volume() > most_gathered_modes) {
    throw InputError(
        "flow.forcing.max_wavenumber",
        "the box of forced modes exceeds this forcing's limit of 2^28 modes, which is "
        "about 400 times the lowest wavenumber; lower it, or use the stochastic forcing");
  }
  std::vector<Box> held;
  std::vector<Box> wanted;
  for (int rank = 0; rank < site.runtime.ranks(); ++rank) {
    held.push_back(in_doubles(intersect(site.pencils.modes(rank), forced)));
    wanted.push_back(held.back().empty() ? Box{} : in_doubles(forced));
  }
  return {site.runtime, held, wanted, {}, Traffic::flow};
}

class FeedbackForcing final : public Forcing {
 public:
  FeedbackForcing(const FlowSite& site, const Rule& rule)
      : site_(site),
        rule_(rule),
        force_(site.runtime.device(), intersect(site.local_modes(), rule.forced.box())),
        held_(site.runtime.device(), force_.box()),
        gather_(plan_gathering(site, rule.forced.box())) {
    if (force_.box().empty()) return;
    Device& device = site.runtime.device();
    const Index shells =
        rule.shell_width == 0 ? 1 : Index(rule.forced.largest_wavenumber() / rule.shell_width) + 2;
    gathered_ = {device, rule.forced.box()};
    columns_ = {device, rule.forced.box().with(2, 0, shells)};
    factors_ = {device, shells};
  }

  void initialise(const View<const Mode>& velocity) override {
    require_energy_to_amplify(site_, rule_.forced, velocity);
  }

  const ForcedModes* frozen_modes() const override {
    return rule_.shell_width != 0 ? &rule_.forced : nullptr;
  }

  View<const Mode> force(const ForcingInputs& inputs) override {
    Stream& stream = site_.stream;
    for_each(
        stream, held_.box(),
        MeasureMode{held_.view(), inputs.velocity, inputs.nonlinear, inputs.body_force, rule_});
    gather_.run(as_doubles(held_.view()), as_doubles(gathered_.view()), stream);
    for_each(stream, columns_.box(), SumColumn{columns_.view(), gathered_.view(), rule_});
    for_each(stream, {{}, {factors_.size(), 1, 1}},
             FindFactor{factors_.data(), columns_.view(), rule_});
    for_each(stream, force_.box(),
             ScaleVelocity{force_.view(), gathered_.view(), factors_.data(), rule_});
    return force_.view();
  }

  Cost cost() const override {
    return {.flow = gather_.load(), .collectives = rule_.power != 0 ? 1 : 0};
  }

  // Limits the step so that it adds at most a quarter to the energy of the forced modes.
  double longest_step(const View<const Mode>& velocity) const override {
    if (rule_.power == 0) return Forcing::longest_step(velocity);
    return forced_energies(site_, rule_.forced, velocity, force_.box())[0] / (4 * rule_.power);
  }

 private:
  const FlowSite& site_;
  Rule rule_;
  Field<Mode> force_;
  Field<ForcedMode> held_;
  Redistribution gather_;
  Field<ForcedMode> gathered_;
  Field<Sums<2>> columns_;
  Buffer<double> factors_;
};

}  // namespace

void require_energy_to_amplify(const FlowSite& site, const ForcedModes& forced,
                               const View<const Mode>& velocity) {
  const auto [in_band, all] = forced_energies(site, forced, velocity, velocity.box);
  if (in_band > (site.precision == Precision::fp32 ? 1e-13 : 1e-26) * all) return;
  throw InputError("flow.forcing",
                   "the forced modes have no energy to amplify; choose another flow.initial, a "
                   "larger max_wavenumber or the stochastic forcing");
}

std::unique_ptr<Forcing> make_constant_power(const FlowSite& site,
                                             const forcing::ConstantPower& settings) {
  return std::make_unique<FeedbackForcing>(site,
                                           Rule{{site, settings.band}, 0, settings.power, 0, 0});
}

std::unique_ptr<Forcing> make_frozen_shells(const FlowSite& site,
                                            const forcing::FrozenShells& settings,
                                            double viscosity) {
  return std::make_unique<FeedbackForcing>(site,
                                           Rule{{site, settings.band},
                                                site.grid.shell_width(),
                                                0,
                                                viscosity,
                                                site.precision == Precision::fp32 ? 1e-12 : 1e-24});
}

}  // namespace batchelor
