#include "batchelor/planning/new_deck.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "batchelor/core/error.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "batchelor/planning/turbulence_model.hpp"

namespace batchelor {
namespace {

constexpr double power = 0.1;
constexpr double least_kmax_eta = 1.25;
constexpr Index most_points = 1 << 16;  // on a side of a cube, in any deck
// These are in large-eddy times. The report averages over the second half of the mixing.
constexpr double spin_up = 8;
constexpr double mixing = 24;

double to_digits(double value, int digits) {
  return std::stod(fmt::format("{:.{}g}", value, digits));
}

// The Reynolds number falls as the viscosity rises, so the one wanted is found by bisection.
Turbulence turbulence_at(double taylor_reynolds) {
  if (taylor_reynolds < least_taylor_reynolds) {
    throw InputError(
        fmt::format("--reynolds must be at least {}, below which a flow is hardly turbulent",
                    least_taylor_reynolds));
  }
  Turbulence flow{0, power, std::sqrt(Band{}.max_wavenumber)};
  double low = 1e-30;
  double high = 1;
  while (high > low * (1 + 1e-6)) {
    flow.viscosity = std::sqrt(low * high);
    (flow.taylor_reynolds() > taylor_reynolds ? low : high) = flow.viscosity;
  }
  flow.viscosity = to_digits(flow.viscosity, 3);
  return flow;
}

class DeckWriter {
 public:
  explicit DeckWriter(const MixingRequest& request)
      : request_(request),
        numbers_(request.schmidt.begin(), request.schmidt.end()),
        flow_(turbulence_at(request.taylor_reynolds)),
        eddy_time_(std::min(flow_.eddy_time(), 4.0)) {
    const double highest = *numbers_.rbegin();
    while (points_ <= most_points && kmax_eta() < least_kmax_eta) points_ = next_rung(points_);
    enough_for_flow_ = points_;
    while (points_ <= most_points && refine_for(highest) > most_long_step_refine)
      points_ = next_rung(points_);
    if (points_ * refine_for(highest) > most_points) {
      throw InputError(
          fmt::format("R_lambda {} at Sc {} needs a grid beyond the limit of {}^3 points",
                      request.taylor_reynolds, highest, most_points));
    }
  }

  std::string text() const {
    std::string text = flow_tables();
    for (const double schmidt : numbers_) text += scalar_table(schmidt);
    return text + time_and_output();
  }

 private:
  double kmax_eta() const { return double(points_) / 3 * flow_.kolmogorov_scale(); }
  // A grid's kmax is 1.5 times what the two-thirds rule keeps of it.
  double kmax_eta_b(double schmidt, Index refine) const {
    return 1.5 * double(refine) * kmax_eta() / std::sqrt(schmidt);
  }
  Index refine_for(double schmidt) const {
    Index refine = 1;
    while (refine <= most_long_step_refine && kmax_eta_b(schmidt, refine) < request_.kmax_eta_b)
      refine = next_rung(refine);
    return refine;
  }
  bool takes_long_steps() const { return refine_for(*numbers_.rbegin()) > 1; }
  double start_time() const { return to_digits(spin_up * eddy_time_, 2); }

  std::string reason_for_points() const {
    if (points_ == enough_for_flow_) {
      return fmt::format("The first size that is fast to transform and has kmax eta of {} or more.",
                         least_kmax_eta);
    }
    return fmt::format(
        "The flow alone would need {} points, but long steps allow a refine of at most {}. So this "
        "is\n# the first fast size that serves the scalars, with kmax eta to spare.",
        enough_for_flow_, most_long_step_refine);
  }

  std::string flow_tables() const {
    return fmt::format(
        R"(# Stationary mixing across a mean gradient, at R_lambda {0} and Sc {1}. Written by `batchelor new`.
# `batchelor check` on this file estimates its memory, its time and the GPUs that it needs.

[grid]
# {2} It gives {3:.2f}.
points = {4}

[flow]
# The dissipation settles at the power, so the Kolmogorov scale is eta = {5:.3g}. R_lambda is an
# estimate, and swings by a tenth with time. A large-eddy time is about {6:.2g}.
viscosity = {7}
initial = {{ kind = "random", energy = {8}, peak_wavenumber = 2, seed = 1 }}
forcing = {{ kind = "constant-power", power = {9}, max_wavenumber = {10} }}
)",
        request_.taylor_reynolds, fmt::join(numbers_, ", "), reason_for_points(), kmax_eta(),
        points_, flow_.kolmogorov_scale(), eddy_time_, flow_.viscosity,
        to_digits(std::max(0.1, 1.5 * flow_.speed() * flow_.speed()), 2), power,
        Band{}.max_wavenumber);
  }

  std::string scalar_table(double schmidt) const {
    std::string name = numbers_.size() == 1 ? "dye" : fmt::format("sc{}", schmidt);
    std::ranges::replace(name, '.', '_');
    const Index refine = refine_for(schmidt);
    std::string text = fmt::format("\n[scalars.{}]\nschmidt = {}\n", name, schmidt);
    if (const double reach = kmax_eta() / std::sqrt(schmidt); reach >= request_.kmax_eta_b) {
      text += fmt::format(
          "# The flow's own modes give kmax eta_B = {:.2f}, and then diffusion does not limit the "
          "step.\n"
          "scheme = \"spectral\"\n",
          reach);
    } else {
      text += fmt::format(
          "# Its grid has {}^3 points, which give kmax eta_B = {:.2f}.\nrefine = {}\n"
          "scheme = \"{}\"\nprecision = \"double\"    # \"single\" takes half the memory, and "
          "keeps six digits\n",
          points_ * refine, kmax_eta_b(schmidt, refine), refine,
          takes_long_steps() ? "semi-lagrangian" : "runge-kutta");
    }
    return text + fmt::format(
                      "mean_gradient = [0, 0, 1]\nstart_time = {}    # until then the flow spins "
                      "up alone, for {} large-eddy times\n",
                      start_time(), spin_up);
  }

  std::string time_and_output() const {
    return fmt::format(R"(
[time]
# Mixing takes {0} large-eddy times to settle, and the report averages over the next {0}. An error
# bar on the variance needs 50 or more. For that, raise `end` and give the same command again.
end = {1}
cfl = {2}

[output]
statistics_interval = {3}    # about half of a large-eddy time
statistics = ["spectra", "moments", "pdfs", "conditional", "structure_functions", "cuts", "transfer", "yaglom"]

[checkpoint]
wall_interval = "01:00:00"
)",
                       mixing / 2, to_digits(start_time() + mixing * eddy_time_, 2),
                       default_substep_cfl, to_digits(eddy_time_ / 2, 1));
  }

  const MixingRequest& request_;
  std::set<double> numbers_;  // of Schmidt
  Turbulence flow_;
  double eddy_time_;
  Index points_ = 16;
  Index enough_for_flow_ = 0;
};

}  // namespace

std::string write_deck(const MixingRequest& request) { return DeckWriter(request).text(); }

}  // namespace batchelor
