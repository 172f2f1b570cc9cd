// The deck of salt fingers. Its unit of length is the fingers' scale, (kappa nu / (g alpha
// T_z))^(1/4), and its unit of time is that in which heat diffuses over that length.
#include <fmt/format.h>

#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/salt_fingers.hpp"
#include "batchelor/planning/new_deck.hpp"
#include "new_grids.hpp"

namespace batchelor {
namespace {

constexpr double wavelengths_across = 5;
constexpr Index least_points_across = 32;
// Noise of this size saturates in under ten e-folds, and the report averages over the second half.
constexpr double noise_over_gradient = 0.1;  // as a displacement, times the fingers' wavenumber
constexpr double e_folds = 40;

void check_request(const FingersRequest& request) {
  if (request.tau >= 1) {
    throw InputError(fmt::format(
        "--tau must be below 1, not {}, since fingers need salt to diffuse more slowly than heat",
        request.tau));
  }
  if (request.density_ratio > 1 && request.density_ratio * request.tau < 1) return;
  throw InputError(
      fmt::format("--density-ratio must lie between 1 and 1 / tau = {:.6g}, since at {} {}",
                  1 / request.tau, request.density_ratio,
                  request.density_ratio > 1 ? "no finger grows"
                                            : "the water is not stably stratified, and overturns"));
}

}  // namespace

std::string write_deck(const FingersRequest& request, const CommonRequest& common) {
  check_request(request);
  const double prandtl = request.prandtl;
  const ScalarSettings heat{
      .schmidt = prandtl, .mean_gradient = {0, 0, 1}, .buoyancy = {0, 0, prandtl}};
  const ScalarSettings salt{.schmidt = to_digits(prandtl / request.tau, 12),
                            .mean_gradient = {0, 0, 1 / request.density_ratio},
                            .buoyancy = {0, 0, -prandtl}};
  SimulationSettings settings{.flow = {.viscosity = prandtl}, .scalars = {heat, salt}};
  const std::string problem = fmt::format("Pr {}, tau {} and a density ratio of {}", prandtl,
                                          request.tau, request.density_ratio);
  const std::optional<Fingers> fingers = unbounded_fingers(settings);
  if (!fingers) throw InputError(fmt::format("at {}, fingers grow too slowly to follow", problem));
  const double wavelength = two_pi / fingers->wavenumber;
  const double width = to_digits(wavelengths_across * wavelength, 3);
  settings.grid = {{least_points_across, least_points_across, 2 * least_points_across},
                   {width, width, 2 * width}};
  const NewGrids grids(settings, common.kmax_eta_b, "a run at " + problem);
  const double noise = noise_over_gradient * salt.mean_gradient[2] / fingers->wavenumber;
  const double interval = to_digits(1 / fingers->growth_rate, 1);
  return fmt::format(
      R"(# Salt fingers at {problem}. Written by `batchelor new`.
# The unit of length is the fingers' scale, and that of time the time in which heat diffuses over it.
# `batchelor check` on this file estimates its memory, its time and the GPUs that it needs.

{grid}# The box holds 5 x 5 x 10 wavelengths of the finger that grows fastest, each {wavelength:.3g} long.
length = [{width}, {width}, {height}]

[flow]
# The dissipation should settle near {dissipation}, so the Kolmogorov scale is about eta = {eta:.2g}.
viscosity = {prandtl}
{flow_precision}initial = {{ kind = "rest" }}

[scalars.heat]
schmidt = {prandtl}
{heat_keys}mean_gradient = [0, 0, 1]
buoyancy = [0, 0, {prandtl}]

[scalars.salt]
schmidt = {schmidt}    # Pr / tau
{salt_keys}mean_gradient = [0, 0, {gradient}]    # 1 / the density ratio
buoyancy = [0, 0, -{prandtl}]
initial = {{ kind = "random", variance = {variance}, peak_wavenumber = {peak}, seed = {seed} }}

[time]
# The fingers grow at the rate {rate:.3g}, and saturate within ten e-folds. The run lasts for {e_folds}, and
# the report averages over its second half. To go on, raise `end` and give the same command again.
end = {end}
cfl = {cfl}

[output]
statistics_interval = {interval}    # about one e-fold
{sampling_keys}
[checkpoint]
wall_interval = "01:00:00"
)",
      fmt::arg("problem", problem), fmt::arg("grid", grids.grid_table()),
      fmt::arg("wavelength", wavelength), fmt::arg("width", width), fmt::arg("height", 2 * width),
      fmt::arg("dissipation", to_digits(fingers->dissipation, 2)),
      fmt::arg("eta", grids.kolmogorov_scale()), fmt::arg("prandtl", prandtl),
      fmt::arg("heat_keys", grids.scalar_keys(heat.schmidt)), fmt::arg("schmidt", salt.schmidt),
      fmt::arg("salt_keys", grids.scalar_keys(salt.schmidt)),
      fmt::arg("gradient", salt.mean_gradient[2]),
      fmt::arg("variance", to_digits(noise * noise, 1)),
      fmt::arg("peak", to_digits(0.7 * fingers->wavenumber, 2)), fmt::arg("seed", common.seed),
      fmt::arg("rate", fingers->growth_rate), fmt::arg("e_folds", e_folds),
      fmt::arg("end", to_digits(e_folds / fingers->growth_rate, 2)),
      fmt::arg("cfl", default_substep_cfl), fmt::arg("flow_precision", NewGrids::flow_precision()),
      fmt::arg("interval", interval),
      fmt::arg("sampling_keys", grids.sampling_keys(interval, {"transfer"})));
}

}  // namespace batchelor
