#include "batchelor/planning/scheme_choice.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "batchelor/deck/scalar_grids.hpp"
#include "batchelor/diagnostics/resolution_warnings.hpp"
#include "batchelor/numerics/formula_step.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/planning/turbulence_model.hpp"

namespace batchelor {
namespace {

// On a coarser grid long steps gain too little to be worth their lower order.
constexpr Index least_refine_to_gain = 3;

// Sources and reactions may join no more scalars than this in long steps.
constexpr double most_long_step_family = 32;

// The diffusion number kappa dt / h^2 that a step of each scheme allows on a cubic grid.
constexpr double long_step_diffusion = 0.15;
constexpr double runge_kutta_diffusion = 0.12;

// The work of a step, in copies of one field on the flow's grid, and of a scalar's on its own. They
// are round figures from the time model. They are kept apart from it, so that calibrating a machine
// never changes a result.
constexpr double flow_work = 80;
constexpr double hand_over_work = 90;
constexpr double spectral_work = 60;
constexpr double trajectory_work = 180;
constexpr double sweep_work = 29;
constexpr double pass_work = 6;
constexpr double source_work = 6;

// Scalars that sources or reactions join, and that therefore share a scheme and a grid.
struct Family {
  std::vector<std::string> automatic;  // the members whose scheme is still open
  double size = 0;
  double buoyant = 0;               // the members that would have a predictor in long steps
  std::optional<SchemeKind> given;  // by a member that leaves no choice
  Index refine = 1;                 // that it is expected to need
  double diffusivity = 0;           // the largest
  double most_step = no_limit;      // of long steps, for the sources of its buoyant members
  bool suits_long_steps = true;
  bool suits_modes = true;
  SchemeKind scheme = SchemeKind::runge_kutta;
};

// The steps that the flow allows.
struct Pace {
  double cell = 0;       // the time in which the fastest fluid crosses a cell of the flow's grid
  double long_step = 0;  // unless diffusion shortens it
};

bool stays_at_rest(const SimulationSettings& settings) {
  return std::holds_alternative<flow_initial::Rest>(settings.flow.initial) &&
         std::holds_alternative<forcing::None>(settings.flow.forcing) &&
         !settings.couplings.body_force &&
         std::ranges::none_of(settings.scalars, &ScalarSettings::is_buoyant);
}

// A deck that counts in steps means those of Runge-Kutta, and one that asks for shorter steps than
// usual wants more accuracy than long steps have. With no viscosity nothing diffuses, and the
// passes' damping would be the only loss of variance.
bool allows_long_steps(const Deck& deck) {
  const SimulationSettings& settings = deck.simulation;
  const StepControl& stepping = settings.stepping;
  return !stepping.dt && !deck.time.max_steps && stepping.cfl >= StepControl{}.cfl &&
         stepping.tolerance >= default_tolerance && settings.flow.viscosity > 0 &&
         !stays_at_rest(settings);
}

// The passes keep volume only as well as the flow's grid resolves the flow. Where it does not, over
// half a per cent of a blob would have to be put back. A random flow may be too rough only at
// first.
bool is_flow_resolved(const SimulationSettings& settings, double from_time) {
  constexpr double least_at_first = 0.85;
  const double kmax = largest_wavenumber(settings.grid, settings.flow.dealias);
  if (kmax * expected_kolmogorov_scale(settings) < least_kmax_eta) return false;
  const auto* random = std::get_if<flow_initial::Random>(&settings.flow.initial);
  if (random == nullptr) return true;
  const double nu = settings.flow.viscosity;
  const double decay = 2.5 * nu * random->peak_wavenumber * random->peak_wavenumber;
  const double dissipation = decay * random->energy * std::exp(-decay * from_time);
  return kmax * Turbulence{nu, dissipation}.kolmogorov_scale() >= least_at_first;
}

// A max_refine is taken for the need only if the deck does not tell how fine the flow is.
Index needed_refine(const SimulationSettings& settings, ScalarSettings scalar) {
  if (!scalar.adaptation) return scalar.refine;
  if (std::isfinite(expected_kolmogorov_scale(settings))) scalar.adaptation->is_bounded = false;
  return expected_refine(settings, scalar);
}

// A refine_tolerance is in the measure of Runge-Kutta, and would allow long steps three times the
// error.
bool suits_long_steps(const SimulationSettings& settings, ScalarSettings scalar) {
  if (!is_flow_resolved(settings, scalar.start_time)) return false;
  if (!scalar.adaptation) return scalar.refine <= most_long_step_refine;
  if (scalar.adaptation->tolerance != scalar.traits().refine_tolerance) return false;
  scalar.scheme = SchemeKind::semi_lagrangian;
  scalar.adaptation->tolerance = scalar.traits().refine_tolerance;
  return expected_refine(settings, scalar) <= most_long_step_refine;
}

// The flow's modes are sure to hold a scalar only if all of its field comes from the flow.
bool suits_modes(const SimulationSettings& settings, const ScalarSettings& scalar) {
  const double eta_b = expected_kolmogorov_scale(settings) / std::sqrt(scalar.schmidt);
  const bool may_stay = scalar.refine == 1 && (!scalar.adaptation || has_default_grid(scalar));
  return may_stay && scalar.precision == Precision::fp64 && !scalar.source && !scalar.forcing &&
         std::holds_alternative<scalar_initial::Zero>(scalar.initial) &&
         scalar.mean_gradient != Real3{} && std::isfinite(eta_b) &&
         largest_wavenumber(settings.grid, settings.flow.dealias) * eta_b >= resolved_kmax_eta_b;
}

// The flow feels a buoyant scalar's sources and reactions only once in a long step, so that must
// follow them. Rates that depend on the scalars are taken for values between 0 and 1.
double step_for_sources(const Deck& deck, const ScalarSettings& scalar) {
  if (!scalar.is_buoyant()) return no_limit;
  double rate = 0;
  for (const ReactionSettings& reaction : deck.simulation.couplings.reactions) {
    if (std::ranges::count(reaction.reactants, scalar.name) > 0 || reaction.product == scalar.name)
      rate += reaction.rate;
  }
  if (scalar.source) {
    const Grid& grid = deck.simulation.grid;
    Region run = Region::of_box(grid, {0, std::min(deck.time.end, 1e9)});
    FormulaBounds bounds(*scalar.source);
    bounds.judge_against(run);
    for (int n = Region::first_scalar; n < Region::variables; ++n) run[n] = {0, 1};
    rate += bounds.slope(run, Region::first_scalar).size() + fastest_change(bounds, run, grid, 0);
  }
  // A rate with no bound is that of a switch or a threshold, which costs both schemes alike.
  return std::isfinite(rate) ? default_deformation / 4 / rate : no_limit;
}

std::vector<Family> find_families(const Deck& deck) {
  const SimulationSettings& settings = deck.simulation;
  const std::vector<std::size_t> numbers = deck::number_families(settings);
  std::vector<Family> families(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const ScalarSettings& scalar = settings.scalars[i];
    Family& family = families[numbers[i]];
    if (deck.automatic_schemes.contains(scalar.name) && !scalar.radiation) {
      family.automatic.push_back(scalar.name);
      family.suits_long_steps = family.suits_long_steps && suits_long_steps(settings, scalar);
    } else {
      family.given = family.scheme = scalar.scheme;
    }
    family.size += 1;
    family.buoyant += scalar.is_buoyant() ? 1 : 0;
    family.most_step = std::min(family.most_step, step_for_sources(deck, scalar));
    family.refine = std::max(family.refine, needed_refine(settings, scalar));
    family.diffusivity = std::max(family.diffusivity, settings.flow.viscosity / scalar.schmidt);
    family.suits_long_steps = family.suits_long_steps && family.size <= most_long_step_family;
    family.suits_modes = family.size == 1 && suits_modes(settings, scalar);
  }
  std::erase_if(families, [](const Family& family) { return family.size == 0; });
  return families;
}

// A flow that the deck does not determine is taken for turbulence that its grid just resolves.
Pace expected_pace(const SimulationSettings& settings) {
  const double nu = settings.flow.viscosity;
  double eta = expected_kolmogorov_scale(settings);
  if (!std::isfinite(eta)) {
    eta = usual_kmax_eta * 1.5 / (std::numbers::pi * std::ranges::max(settings.grid.per_spacing()));
  }
  const Motion motion =
      expected_motion(settings).value_or(Motion{20 * nu / eta, 3 * nu / (eta * eta)});
  return {1 / (motion.largest_speed * std::ranges::max(settings.grid.per_spacing())),
          default_deformation / std::max(motion.largest_gradient, motion.frequency)};
}

class Chooser {
 public:
  explicit Chooser(const SimulationSettings& settings)
      : pace_(expected_pace(settings)),
        per_spacing_(std::ranges::max(settings.grid.per_spacing())) {}

  // Whether a family is a reason for the run to take long steps. It is none if diffusion would set
  // its step even under Runge-Kutta.
  bool gains(const Family& family) const {
    if (family.refine < least_refine_to_gain) return false;
    if (family.given) return family.scheme == SchemeKind::semi_lagrangian;
    return family.suits_long_steps && runge_kutta_diffusion * diffusion_time(family) >=
                                          StepControl{}.cfl * pace_.cell / double(family.refine);
  }

  // A family that diffuses quickly shortens the long step of all the others if it joins them, and
  // adds substeps if it does not. So each family's limit on the long step is tried in turn.
  std::vector<Family> cheapest(const std::vector<Family>& families) const {
    std::vector<Family> best = families;
    for (const Family& last : families) {
      std::vector<Family> trial = families;
      for (Family& family : trial) {
        if (family.given) continue;
        // A predictor alone costs as much as a spectral scalar.
        const bool prefers_modes = family.suits_modes && family.buoyant > 0;
        if (family.suits_long_steps && !prefers_modes && long_step(family) >= long_step(last)) {
          family.scheme = SchemeKind::semi_lagrangian;
        } else if (family.suits_modes) {
          family.scheme = SchemeKind::spectral;
        }
      }
      if (work(trial) < work(best)) best = std::move(trial);
    }
    return best;
  }

 private:
  double diffusion_time(const Family& family) const {
    return 1 / (family.diffusivity * std::pow(per_spacing_ * double(family.refine), 2));
  }

  double long_step(const Family& family) const {
    return std::min(
        {pace_.long_step, family.most_step, long_step_diffusion * diffusion_time(family)});
  }

  // In a unit of time.
  double work(const std::vector<Family>& families) const {
    double step = no_limit;
    double substep = default_substep_cfl * pace_.cell;
    double of_step = trajectory_work;
    double of_substep = flow_work;
    double of_hand_over = 0;
    for (const Family& family : families) {
      const SchemeTraits& traits = traits_of(family.scheme);
      const auto refine = double(family.refine);
      if (traits.takes_long_steps) {
        step = std::min(step, long_step(family));
        of_substep += family.buoyant * spectral_work;
        const double of_sources = family.most_step < no_limit ? source_work : 0;
        of_step += family.size * (pass_work + of_sources) * refine * refine * refine;
      } else if (traits.holds_modes) {
        of_substep += family.size * spectral_work;
      } else {
        substep = std::min({substep, default_substep_cfl * pace_.cell / refine,
                            runge_kutta_diffusion * diffusion_time(family), 3 * family.most_step});
        of_substep += family.size * sweep_work * refine * refine * refine;
        of_hand_over = hand_over_work;
      }
    }
    of_substep += of_hand_over;
    if (step == no_limit) return of_substep / substep;
    return (of_step + 2 * std::ceil(step / (2 * substep)) * of_substep) / step;
  }

  Pace pace_;
  double per_spacing_;
};

}  // namespace

Deck with_chosen_schemes(const Deck& deck) {
  std::vector<Family> families = find_families(deck);
  if (allows_long_steps(deck)) {
    const Chooser chooser(deck.simulation);
    if (std::ranges::any_of(families, [&](const Family& family) { return chooser.gains(family); }))
      families = chooser.cheapest(families);
  }
  SchemesByName schemes;
  for (const Family& family : families) {
    for (const std::string& name : family.automatic) schemes[name] = family.scheme;
  }
  return with_schemes(deck, schemes);
}

}  // namespace batchelor
