// The decks of forced turbulence, with passive scalars, released dye or stratification.
#include "batchelor/planning/new_deck.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "batchelor/core/error.hpp"
#include "batchelor/planning/turbulence_model.hpp"
#include "new_grids.hpp"

namespace batchelor {
namespace {

constexpr double forcing_power = 0.1;
// These are in large-eddy times. The report averages over the second half of the mixing.
constexpr double spin_up = 8;
constexpr double mixing = 24;
constexpr double dispersal = 4;

// A scalar for each of the numbers, in rising order, with a unit gradient along z.
SimulationSettings forced_flow(const Band& band, const std::vector<double>& numbers,
                               const std::string& lone_name, const std::string& prefix) {
  SimulationSettings settings{.grid = {{16, 16, 16}},
                              .flow = {.forcing = forcing::ConstantPower{forcing_power, band}}};
  const std::set<double> distinct(numbers.begin(), numbers.end());
  for (const double number : distinct) {
    std::string name = distinct.size() == 1 ? lone_name : fmt::format("{}{}", prefix, number);
    std::ranges::replace(name, '.', '_');
    std::erase(name, '+');
    settings.scalars.push_back({.name = name, .schmidt = number, .mean_gradient = {0, 0, 1}});
  }
  return settings;
}

std::string list_numbers(const SimulationSettings& settings) {
  std::vector<double> numbers(settings.scalars.size());
  std::ranges::transform(settings.scalars, numbers.begin(), &ScalarSettings::schmidt);
  return fmt::format("{}", fmt::join(numbers, ", "));
}

Turbulence turbulence_of(const SimulationSettings& settings) {
  const Band& band = std::get<forcing::ConstantPower>(settings.flow.forcing).band;
  return {settings.flow.viscosity, expected_dissipation(settings).value_or(0),
          std::sqrt(std::max(band.min_wavenumber, 1.0) * band.max_wavenumber)};
}

// The Reynolds number falls as the viscosity rises, so the one wanted is found by bisection.
// `set_viscosity` gives the settings that viscosity, and whatever else depends on it.
template <class SetViscosity>
Turbulence reach_reynolds(const SimulationSettings& settings, double taylor_reynolds,
                          const SetViscosity& set_viscosity) {
  double low = 1e-30;
  double high = 1;
  while (high > low * (1 + 1e-6)) {
    const double viscosity = std::sqrt(low * high);
    set_viscosity(viscosity);
    (turbulence_of(settings).taylor_reynolds() > taylor_reynolds ? low : high) = viscosity;
  }
  set_viscosity(to_digits(settings.flow.viscosity, 3));
  return turbulence_of(settings);
}

// The scalars share the stratification equally. The dissipation depends on it, but only weakly.
void stratify(SimulationSettings& settings, double buoyancy_reynolds) {
  for (int round = 0; round < 8; ++round) {
    const double squared_frequency =
        expected_dissipation(settings).value_or(0) / (settings.flow.viscosity * buoyancy_reynolds);
    for (ScalarSettings& scalar : settings.scalars)
      scalar.buoyancy[2] = to_digits(squared_frequency / double(settings.scalars.size()), 3);
  }
}

double eddy_time_of(const Turbulence& flow) { return std::min(flow.eddy_time(), 4.0); }

double first_energy(const Turbulence& flow) {
  return to_digits(std::max(0.1, 1.5 * flow.speed() * flow.speed()), 2);
}

double sampling_interval(double eddy_time) { return to_digits(eddy_time / 2, 1); }

// A deck that lists no groups gets the default ones, which suit buoyant scalars too.
std::string time_and_output(double end, double eddy_time, const std::string& groups) {
  return fmt::format(R"(
[time]
# Mixing takes {0} large-eddy times to settle, and the report averages over the next {0}. An error
# bar on the variance needs 50 or more. For that, raise `end` and give the same command again.
end = {1}
cfl = {2}

[output]
statistics_interval = {3}    # about half of a large-eddy time
{4}
[checkpoint]
wall_interval = "01:00:00"
)",
                     mixing / 2, to_digits(end, 2), default_substep_cfl,
                     sampling_interval(eddy_time), groups);
}

Turbulence reach_reynolds(SimulationSettings& settings, double taylor_reynolds) {
  if (const double least = least_taylor_reynolds(settings); taylor_reynolds < least) {
    throw InputError(fmt::format(
        "--reynolds must be at least {}, below which this forcing lets the flow turn laminar",
        least));
  }
  return reach_reynolds(settings, taylor_reynolds,
                        [&](double nu) { settings.flow.viscosity = nu; });
}

// Isotropic turbulence, whose passive scalars start once it has spun up.
struct PassiveCase {
  PassiveCase(const MixingRequest& request, const CommonRequest& common)
      : settings(forced_flow(Band{}, request.schmidt, "dye", "sc")),
        flow(reach_reynolds(settings, request.taylor_reynolds)),
        grids(settings, common.kmax_eta_b,
              fmt::format("R_lambda {} at Sc {}", request.taylor_reynolds,
                          settings.scalars.back().schmidt)),
        eddy_time(eddy_time_of(flow)),
        start_time(to_digits(spin_up * eddy_time, 2)) {}

  // The deck's title, its grid and its flow.
  std::string head(const std::string& title, const MixingRequest& request,
                   const CommonRequest& common) const {
    return fmt::format(
        R"(# {11}, at R_lambda {0} and Sc {1}. Written by `batchelor new`.
# `batchelor check` on this file estimates its memory, its time and the GPUs that it needs.

{2}
[flow]
# The dissipation settles at the power, so the Kolmogorov scale is eta = {3:.3g}. R_lambda is an
# estimate, and swings by a tenth with time. A large-eddy time is about {4:.2g}.
viscosity = {5}
{10}initial = {{ kind = "random", energy = {6}, peak_wavenumber = 2, seed = {7} }}
forcing = {{ kind = "constant-power", power = {8}, max_wavenumber = {9} }}
)",
        request.taylor_reynolds, list_numbers(settings), grids.grid_table(),
        flow.kolmogorov_scale(), eddy_time, flow.viscosity, first_energy(flow), common.seed,
        forcing_power, Band{}.max_wavenumber, NewGrids::flow_precision(), title);
  }

  SimulationSettings settings;
  Turbulence flow;
  NewGrids grids;
  double eddy_time;
  double start_time;
};

// At the centre of a plume's source. Fluid that crosses it then takes up a concentration of 1.
double source_strength(double radius, const Turbulence& flow) {
  return to_digits(std::sqrt(3 / two_pi) * flow.speed() / radius, 2);
}

// Ten bins to a decade. They reach well below the concentration that the dye would have if it were
// evenly mixed at the end, which falls steeply with the Reynolds number.
std::string dye_bins(bool is_plume, double radius, const Turbulence& flow, double duration) {
  const double released = is_plume ? source_strength(radius, flow) * duration : 1;
  const double mixed = released * std::pow(radius / std::sqrt(two_pi), 3);
  const int lowest = std::min(-6, int(std::floor(std::log10(mixed))) - 2);
  const int highest = is_plume ? 2 : 0;
  return fmt::format(R"({{ from = 1e{}, to = {}, count = {}, spacing = "log" }})", lowest,
                     std::pow(10, highest), 10 * (highest - lowest));
}

// The keys that release the dye, as a Gaussian of that radius in the middle of the box.
std::string release(bool is_plume, double radius, const Turbulence& flow) {
  const std::string size = fmt::format("{:.2g} eta", radius / flow.kolmogorov_scale());
  if (!is_plume) {
    return fmt::format(
        "# A Gaussian blob in the middle of the box, with a radius of {} and a peak of 1.\n"
        "initial = {{ kind = \"blob\", radius = {} }}\n",
        size, radius);
  }
  return fmt::format(
      "# A Gaussian source in the middle of the box, with a radius of {}. Fluid that crosses it\n"
      "# at the flow's r.m.s. speed takes up a concentration of about 1.\n"
      "source = \"{} * exp(-((x - pi)^2 + (y - pi)^2 + (z - pi)^2) / (2 * {}^2))\"\n",
      size, source_strength(radius, flow), radius);
}

}  // namespace

// With the energy E, the Froude number is epsilon / (N E), and R_lambda is
// (2 E / 3) (15 / (nu epsilon))^(1/2).
double froude_times_taylor_reynolds(double buoyancy_reynolds) {
  return 2.0 / 3 * std::sqrt(15 * buoyancy_reynolds);
}

std::string write_deck(const MixingRequest& request, const CommonRequest& common) {
  const PassiveCase passive(request, common);
  const auto& [settings, flow, grids, eddy_time, start_time] = passive;
  std::string text = passive.head("Stationary mixing across a mean gradient", request, common);
  for (const ScalarSettings& scalar : settings.scalars) {
    text += fmt::format(
        "\n[scalars.{}]\nschmidt = {}\n{}mean_gradient = [0, 0, 1]\nstart_time = {}    # until "
        "then the flow spins up alone, for {} large-eddy times\n",
        scalar.name, scalar.schmidt, grids.scalar_keys(scalar.schmidt), start_time, spin_up);
  }
  return text +
         time_and_output(
             start_time + mixing * eddy_time, eddy_time,
             R"(statistics = ["spectra", "moments", "pdfs", "conditional", "structure_functions", "cuts", "transfer", "yaglom"]
)" + grids.sampling_keys(sampling_interval(eddy_time), {"transfer", "yaglom"}));
}

std::string write_deck(const DyeRequest& request, const CommonRequest& common) {
  const PassiveCase passive(request.mixing, common);
  const auto& [settings, flow, grids, eddy_time, start_time] = passive;
  const bool is_plume = request.is_plume;
  const double coarsest = grids.spacing(settings.scalars.front().schmidt);
  const double radius = to_digits(std::max(flow.kolmogorov_scale(), 2 * coarsest), 2);
  std::string text = passive.head(
      is_plume ? "Dye from a steady source in turbulence" : "A blob of dye in turbulence",
      request.mixing, common);
  std::string bins;
  bool has_tiles = false;
  for (const ScalarSettings& scalar : settings.scalars) {
    std::string keys = grids.long_step_keys(scalar.schmidt);
    if (grids.suits_tiles(scalar.schmidt)) {
      has_tiles = true;
      keys +=
          "tiles = true    # only the parts of the box that have structure hold all their points\n";
    }
    text += fmt::format(
        "\n[scalars.{}]\nschmidt = {}\n{}{}"
        "lower_bound = 0    # no ripple makes the dye negative, and its mass is kept\n"
        "start_time = {}    # until then the flow spins up alone, for {} large-eddy times\n",
        scalar.name, scalar.schmidt, keys, release(is_plume, radius, flow), start_time, spin_up);
    bins += fmt::format("bins.{} = {}\n", scalar.name,
                        dye_bins(is_plume, radius, flow, dispersal * eddy_time));
  }
  if (is_plume) {
    text += fmt::format(R"(
# The box is periodic, so the dye gathers in it. For a stationary plume, let each dye decay:
# [reactions.fading]
# kind = "decay"
# scalar = "{}"
# rate = {}
)",
                        settings.scalars.front().name, to_digits(1 / eddy_time, 1));
  }
  // A dye whose dense array would not fit on one GPU is followed only while its tiles do.
  constexpr double largest_dense_side = 2048;
  constexpr double lifetime_of_tiles = 30;  // Kolmogorov times
  const bool stays_in_tiles =
      has_tiles && two_pi / grids.spacing(settings.scalars.back().schmidt) > largest_dense_side + 1;
  const double duration = stays_in_tiles
                              ? lifetime_of_tiles * std::sqrt(flow.viscosity / flow.dissipation)
                              : dispersal * eddy_time;
  const std::string followed =
      stays_in_tiles
          ? fmt::format("{} Kolmogorov times, while few of its tiles are fine", lifetime_of_tiles)
          : fmt::format("{} large-eddy times, in which it spreads through the box", dispersal);
  const double interval = to_digits(eddy_time / 10, 1);
  return text +
         fmt::format(
             R"(
[time]
# The dye is followed for {0}. One run is one
# release, and `batchelor new --seed` gives others.
end = {1}
cfl = {2}

[output]
series_every = 2
statistics_interval = {3}    # about a tenth of a large-eddy time
statistics = [{6}"moments", "cuts", "concentration"]
{5}# The levels of the concentration's PDF, and of the means that are conditioned on it.
{4}
[checkpoint]
wall_interval = "01:00:00"
)",
             followed, to_digits(start_time + duration, 3), default_substep_cfl, interval, bins,
             is_plume ? "" : "cut_planes = \"cloud\"    # the cuts follow the dye as it drifts\n",
             has_tiles ? "" : R"("spectra", )");
}

std::string write_deck(const StratifiedRequest& request, const CommonRequest& common) {
  const double product = froude_times_taylor_reynolds(request.buoyancy_reynolds);
  if (request.buoyancy_reynolds < 1) {
    throw InputError(
        "--buoyancy-reynolds must be at least 1, below which viscosity keeps a stratified flow "
        "from overturning");
  }
  const Band band{.max_wavenumber = 3.5, .min_wavenumber = 2, .shear_modes = false};
  SimulationSettings settings = forced_flow(band, request.prandtl, "buoyancy", "pr");
  if (const double least = least_taylor_reynolds(settings); request.taylor_reynolds < least) {
    throw InputError(fmt::format(
        "R_lambda would be {:.3g}, and below {} a flow is hardly turbulent. Give a --reynolds of "
        "that or more, or a --froude below {:.2g}",
        request.taylor_reynolds, least, 0.95 * product / least));
  }
  const Turbulence flow = reach_reynolds(settings, request.taylor_reynolds, [&](double nu) {
    settings.flow.viscosity = nu;
    stratify(settings, request.buoyancy_reynolds);
  });
  const NewGrids grids(settings, common.kmax_eta_b,
                       fmt::format("R_lambda {:.3g} at Pr {}", request.taylor_reynolds,
                                   settings.scalars.back().schmidt));
  const double eddy_time = eddy_time_of(flow);
  const double frequency =
      std::sqrt(settings.scalars[0].buoyancy[2] * double(settings.scalars.size()));
  std::string text = fmt::format(
      R"(# Forced, stably stratified turbulence at a buoyancy Reynolds number of {0} and Pr {1}. Its Froude
# number is about {2:.2g}, and its R_lambda about {3:.0f}. Written by `batchelor new`.
# `batchelor check` on this file estimates its memory, its time and the GPUs that it needs.

{4}
[flow]
# Mixing takes some of the power, and the dissipation settles near {5:.2g}. So the Kolmogorov scale is
# eta = {6:.3g}. The buoyancy frequency is N = {7:.3g}, and a large-eddy time is about {8:.2g}.
viscosity = {9}
{15}initial = {{ kind = "random", energy = {10}, peak_wavenumber = 2, seed = {11} }}
# The forcing leaves out the shear modes, which would otherwise gather the energy.
forcing = {{ kind = "constant-power", power = {12}, min_wavenumber = {13}, max_wavenumber = {14}, shear_modes = false }}
)",
      request.buoyancy_reynolds, list_numbers(settings), product / request.taylor_reynolds,
      request.taylor_reynolds, grids.grid_table(), flow.dissipation, flow.kolmogorov_scale(),
      frequency, eddy_time, flow.viscosity, first_energy(flow), common.seed, forcing_power,
      band.min_wavenumber, band.max_wavenumber, NewGrids::flow_precision());
  for (const ScalarSettings& scalar : settings.scalars) {
    text += fmt::format(
        "\n[scalars.{}]\nschmidt = {}\n{}mean_gradient = [0, 0, 1]\nbuoyancy = [0, 0, {}]    # its "
        "part of N^2\n",
        scalar.name, scalar.schmidt, grids.scalar_keys(scalar.schmidt), scalar.buoyancy[2]);
  }
  return text + time_and_output(mixing * eddy_time, eddy_time,
                                grids.sampling_keys(sampling_interval(eddy_time), {"transfer"}));
}

}  // namespace batchelor
