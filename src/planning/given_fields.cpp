#include "batchelor/planning/given_fields.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>
#include <numeric>

#include "batchelor/comm/log.hpp"
#include "batchelor/core/overloaded.hpp"
#include "batchelor/numerics/mode_set.hpp"
#include "batchelor/numerics/peaked_spectrum.hpp"
#include "batchelor/planning/expected_grids.hpp"
#include "formula_survey.hpp"

namespace batchelor {
namespace {

// A jump at a face is too small to matter below this share of the formula's range.
constexpr double most_jump = 0.01;

// The shares of a formula's variance that a grid may leave out: in all, and in separate waves. An
// edge has modes beyond any grid, so a shape with edges need only span a few points.
struct MostLoss {
  double share;
  double stray_share;
};
constexpr MostLoss of_smooth_formula{0.01, 1e-6};
constexpr MostLoss of_edges{0.2, 0.01};

// The share of a shape's amount by which a grid may be wrong along one axis. Cells that an edge
// crosses are averaged, so this catches narrow kinks, and sharp steps that are not known as edges.
constexpr double most_misplaced = 0.03;

// A random field or a forcing is scaled to its strength on the modes that there are. It keeps its
// scale until about this share of its spectrum is cut off.
constexpr double most_cut_from_spectrum = 0.2;

// A blob or a slab that is narrower than this many spacings may fall between the points.
constexpr double least_radius = 0.25;

// Finer grids than this are not tried.
constexpr Index most_points_tried = 1 << 15;

// Returns what a grid cannot hold of some field, or an empty string.
using Shortfall = std::function<std::string(const Grid&)>;

std::string percent(double share) {
  return share < 0.995 ? fmt::format("{:.2g}%", 100 * share) : "100%";
}

// Returns the half sides of the box of wavenumbers that a grid holds. For the phase-shift rule's
// sphere, it is the box of the same volume.
Real3 reach_of(const Grid& grid, std::optional<Dealias> rule) {
  Index3 highest = highest_modes(grid);
  for (int d = 0; rule && d < 3; ++d) highest.at(d) = ModeSet(grid, *rule).box().end(d) - 1;
  Real3 reach = reach_of_modes(grid, highest);
  for (double& k : reach) k *= rule == Dealias::phase_shift ? std::cbrt(two_pi / 12) : 1;
  return reach;
}

// A field of a scalar, with the key that gives it.
struct GivenField {
  std::string key;
  Shortfall shortfall;
};

// Returns the least refine, of the limits and those of 1, 2, 3, 4, 6, 8, 12... between them, that
// holds a field.
std::optional<Index> least_refine(const Grid& grid, const RefineFault& fault, Index refine,
                                  Index highest = most_points_tried) {
  while (!fault(refine).empty()) {
    if (refine >= highest || refine * std::ranges::max(grid.points) >= most_points_tried) return {};
    refine = std::min(highest, next_rung(refine));
  }
  return refine;
}

// Returns about the range in which a scalar starts, or zero if the deck does not tell.
Interval first_values(const SimulationSettings& settings, const std::string& name) {
  namespace kind = scalar_initial;
  const auto scalar = std::ranges::find(settings.scalars, name, &ScalarSettings::name);
  if (scalar == settings.scalars.end()) return 0;
  const auto range_of = [&]<class Kind>(const Kind& field) -> Interval {
    if constexpr (std::same_as<Kind, Formula>) {
      return FormulaBounds(field).value(Region::of_box(settings.grid, scalar->start_time));
    } else if constexpr (std::same_as<Kind, kind::Random>) {
      return field.mean + std::sqrt(field.variance) * Interval(-2, 2);
    } else if constexpr (requires { field.mean + field.amplitude; }) {
      return field.mean + field.amplitude * Interval(-1, 1);
    } else if constexpr (requires { field.amplitude; }) {
      return field.amplitude * Interval(0, 1);
    }
    return 0;
  };
  const Interval range = std::visit(range_of, scalar->initial);
  return std::isfinite(range.width()) ? range : 0;
}

// The faults that it returns are found when they are asked for, so they keep it alive.
class FieldChecker : public std::enable_shared_from_this<FieldChecker> {
 public:
  FieldChecker(const World& world, Deck deck, bool only_warns)
      : world_(world),
        deck_(std::move(deck)),
        settings_(deck_.simulation),
        grid_(settings_.grid),
        only_warns_(only_warns),
        cpu_(open_cpu(world.node_size())) {}

  const std::vector<ScalarSettings>& scalars() const { return settings_.scalars; }

  void check_initial_flow() {
    if (const auto* formulas = std::get_if<flow_initial::Formulas>(&settings_.flow.initial))
      check_vector(formulas->components, "flow.initial", 0);
    if (const auto* random = std::get_if<flow_initial::Random>(&settings_.flow.initial)) {
      require_on_modes("flow.initial.peak_wavenumber",
                       of_spectrum(random->peak_wavenumber, settings_.flow.dealias));
    }
  }

  void check_forces() {
    if (const auto& force = settings_.couplings.body_force)
      check_vector(*force, "flow.body_force", times_from(0));
    // A force that is in proportion to the velocity may act on all the modes that there are.
    std::visit(Overloaded{[](const forcing::None&) {},
                          [&](const forcing::Stochastic& kind) { check_band("flow", kind.band); },
                          [&](const auto& kind) {
                            if (kind.band.min_wavenumber > 0) check_band("flow", kind.band);
                          }},
               settings_.flow.forcing);
  }

  // Tables round their shares. A single term that stands for a whole spectrum keeps both the thin
  // and the thick limit only with a weight above 1.
  void check_radiation(const ScalarSettings& scalar) const {
    constexpr double most_sum = 1.01;
    if (!scalar.radiation || scalar.radiation->weights.size() == 1) return;
    const double sum =
        std::reduce(scalar.radiation->weights.begin(), scalar.radiation->weights.end());
    if (sum <= most_sum) return;
    refuse("scalars." + scalar.name + ".radiation",
           fmt::format("the weights add up to {:.6g}, but they are shares of one whole. If "
                       "they add up to 1 in each band, multiply them by that band's share",
                       sum));
  }

  GridNeeds check_scalar(const ScalarSettings& scalar, bool is_stored) const {
    if (scalar.forcing) check_band("scalars." + scalar.name, scalar.forcing->band);
    GridNeeds needs;
    if (const auto& source = scalar.source) {
      needs.source = require(
          scalar,
          {source->key, of_formula(*source, times_from(scalar.start_time), rule_of(scalar))});
    }
    if (const auto field = is_stored ? std::nullopt : initial_field(scalar))
      needs.initial = require(scalar, *field);
    if (!scalar.adaptation) return needs;
    const auto of_either = [&](Index refine) {
      const std::string fault = needs.source(refine);
      return fault.empty() ? needs.initial(refine) : fault;
    };
    needs.first_refine = first_refine(scalar, "scalars." + scalar.name, of_either).value_or(1);
    return needs;
  }

 private:
  void refuse(const std::string& key, const std::string& cause) const {
    if (!only_warns_) throw InputError(key, cause);
    warn(world_, deck_.locate({key, cause}).what());
  }

  // Returns nothing for the kinds that every grid holds.
  std::optional<GivenField> initial_field(const ScalarSettings& scalar) const {
    namespace kind = scalar_initial;
    using Field = std::optional<GivenField>;
    const std::string key = "scalars." + scalar.name + ".initial.";
    const auto random = [&](double peak) {
      return Field({key + "peak_wavenumber", of_spectrum(peak, rule_of(scalar))});
    };
    return std::visit(
        Overloaded{[&](const Formula& formula) {
                     return Field(
                         {formula.key, of_formula(formula, scalar.start_time, rule_of(scalar))});
                   },
                   [&](const kind::Random& field) { return random(field.peak_wavenumber); },
                   [&](const kind::DoubleDelta& field) { return random(field.peak_wavenumber); },
                   [&](const kind::Sine& sine) {
                     return Field({key + "mode", of_mode(sine.mode, rule_of(scalar))});
                   },
                   [&](const kind::Blob& blob) {
                     return Field({key + "radius", of_radius(blob.radius, {0, 1, 2})});
                   },
                   [&](const kind::Slab& slab) {
                     const double radius = std::max(slab.thickness / 2, slab.edge);
                     return Field({key + "thickness", of_radius(radius, {slab.axis})});
                   },
                   [](const auto& /*other*/) { return Field(); }},
        scalar.initial);
  }

  // An end that is far off stands for no end, and a formula loses its digits at such times.
  Interval times_from(double start) const {
    double end = std::min(deck_.time.end, start + 1e9);
    if (settings_.stepping.dt && deck_.time.max_steps)
      end = std::min(end, *settings_.stepping.dt * double(*deck_.time.max_steps));
    return {start, std::max(start, end)};
  }

  std::optional<Dealias> rule_of(const ScalarSettings& scalar) const {
    return scalar.traits().holds_modes ? std::optional(settings_.flow.dealias) : std::nullopt;
  }

  // A grid that adapts asks about the same rungs again and again, so the answers are kept.
  RefineFault by_refine(const Shortfall& shortfall) const {
    const auto known = std::make_shared<std::map<Index, std::string>>();
    return [checker = shared_from_this(), shortfall, known](Index refine) {
      if (!known->contains(refine)) (*known)[refine] = shortfall(checker->grid_.refined(refine));
      return known->at(refine);
    };
  }

  void require_on_modes(const std::string& key, const Shortfall& shortfall) const {
    const RefineFault fault = by_refine(shortfall);
    const std::optional<Index> factor = least_refine(grid_, fault, 1);
    if (factor == 1) return;
    refuse(key,
           fault(1) + (factor ? fmt::format("; {} times the grid.points would do", *factor) : ""));
  }

  // Returns the least refine without a fault at which the scalar may begin, and refuses the deck if
  // there is none.
  std::optional<Index> first_refine(const ScalarSettings& scalar, const std::string& key,
                                    const RefineFault& fault) const {
    const Index highest = scalar.adaptation ? scalar.adaptation->highest : scalar.refine;
    if (const auto refine = least_refine(grid_, fault, scalar.refine, highest)) return refine;
    const Index finest =
        std::clamp(most_points_tried / std::ranges::max(grid_.points), scalar.refine, highest);
    std::string cause = fault(finest);
    if (const auto refine = least_refine(grid_, fault, finest)) {
      cause +=
          fmt::format("; {} = {} would do", scalar.adaptation ? "max_refine" : "refine", *refine);
    }
    refuse(key, cause);
    return {};
  }

  // Returns the faults that a grid which adapts must avoid. A field that has only been warned of
  // asks nothing of the grid.
  RefineFault require(const ScalarSettings& scalar, const GivenField& field) const {
    if (scalar.traits().holds_modes) {
      require_on_modes(field.key, field.shortfall);
      return GridNeeds::no_fault;
    }
    const RefineFault fault = by_refine(field.shortfall);
    return first_refine(scalar, field.key, fault) ? fault : GridNeeds::no_fault;
  }

  void check_vector(const std::array<Formula, 3>& components, const std::string& key,
                    const Interval& times) const {
    for (const Formula& formula : components)
      require_on_modes(formula.key, of_formula(formula, times, settings_.flow.dealias));
    const auto survey = [&](int d) { return FormulaSurvey(components.at(d), grid_, times); };
    if (!FormulaSurvey::is_gradient({survey(0), survey(1), survey(2)})) return;
    refuse(key,
           "this is a gradient, so the pressure balances all of it and the flow gets none. Check "
           "the order of the components: one that varies only along its own axis is a gradient");
  }

  void check_band(const std::string& table, const Band& band) const {
    if (std::isinf(band.max_wavenumber)) return;
    require_on_modes(table + ".forcing.max_wavenumber", [&](const Grid& grid) -> std::string {
      const Real3 reach = reach_of(grid, settings_.flow.dealias);
      // The volume of the caps of a sphere of modes that lie beyond the grid's, over 4 pi / 3.
      const auto caps = [&](double k) {
        double volume = 0;
        for (int d = 0; d < 3; ++d) {
          const double height = is_thin(grid_, d) ? 0 : std::max(0.0, k - reach.at(d));
          volume += height * height * (3 * k - height) / 2;
        }
        return volume;
      };
      const double outer = band.max_wavenumber;
      const double inner = std::min(band.min_wavenumber, 0.99 * outer);
      const double share = (caps(outer) - caps(inner)) / (std::pow(outer, 3) - std::pow(inner, 3));
      if (share <= most_cut_from_spectrum) return "";
      return fmt::format(
          "much of the band up to {} lies beyond the flow's modes, which end near {:.3g}", outer,
          std::ranges::min(reach));
    });
  }

  // No grid cures a jump at a face, so that is refused at once.
  Shortfall of_formula(const Formula& formula, const Interval& times,
                       std::optional<Dealias> rule) const {
    std::vector<Interval> first(formula.scalars.size());
    std::ranges::transform(formula.scalars, first.begin(),
                           [&](const std::string& name) { return first_values(settings_, name); });
    const FormulaSurvey survey(formula, grid_, times, first);
    const auto holds_all = [](const Grid& /*grid*/) { return ""; };
    if (survey.is_singular(grid_)) return holds_all;  // the run will name the point
    if (const FormulaSurvey::Jump jump = survey.largest_jump(); jump.share > most_jump) {
      const char axis = "xyz"[jump.axis];
      refuse(formula.key,
             fmt::format("{:?} is not periodic: it jumps by {:.2g} between the faces {} = 0 and "
                         "{} = {:.6g}{}. Keep a shape clear of the faces, or use periodic "
                         "functions. If the jump is meant, write mod({}, {:.6g}) for {}",
                         formula.text, jump.size, axis, axis, grid_.length.at(jump.axis),
                         formula.reads(Operation::time)
                             ? fmt::format(" at t = {:.3g}", jump.place[Region::time])
                             : "",
                         axis, grid_.length.at(jump.axis), axis));
      return holds_all;
    }
    return [&formula, survey, rule, this](const Grid& grid) -> std::string {
      const FormulaSurvey::Loss loss = survey.loss(grid, rule, *cpu_);
      const MostLoss most = survey.has_edges() ? of_edges : of_smooth_formula;
      if (loss.share <= most.share && loss.stray_share <= most.stray_share) {
        const double misplaced = survey.misplaced_share(grid);
        if (misplaced <= most_misplaced) return "";
        return fmt::format(
            "{:?} is too fine for the grid, whose points hold an amount of it that is wrong by {}",
            formula.text, percent(misplaced));
      }
      const auto axis = std::ranges::find(loss.direction, 1) - loss.direction.begin();
      return fmt::format("{:?} is too fine for the grid, which {}leaves out {} of its variance {}",
                         formula.text, rule ? "after dealiasing " : "", percent(loss.share_along),
                         axis < 3 ? fmt::format("along {}", "xyz"[axis]) : "between the axes");
    };
  }

  Shortfall of_spectrum(double peak, std::optional<Dealias> rule) const {
    return [=, this](const Grid& grid) -> std::string {
      const double share = peaked_share_beyond(grid_, reach_of(grid, rule), peak);
      if (share <= most_cut_from_spectrum) return "";
      return fmt::format("the grid leaves out {} of a spectrum that peaks at {}", percent(share),
                         peak);
    };
  }

  // The solver itself refuses a mode that a grid's points cannot hold.
  static Shortfall of_mode(const Index3& mode, std::optional<Dealias> rule) {
    return [=](const Grid& grid) {
      if (!rule) return "";
      const ModeSet set(grid, *rule);
      const Index3 stored{std::abs(mode[0]), mode[1], mode[2]};
      return set.box().contains(stored) && set.keeps(stored)
                 ? ""
                 : "dealiasing removes this mode from a spectral scalar";
    };
  }

  Shortfall of_radius(double radius, const std::vector<int>& axes) const {
    return [=, this](const Grid& grid) -> std::string {
      for (const int d : axes) {
        if (is_thin(grid_, d) || radius >= least_radius * grid.spacing(d)) continue;
        return fmt::format("so narrow a shape falls between points that are {:.3g} apart",
                           grid.spacing(d));
      }
      return "";
    };
  }

  const World& world_;
  Deck deck_;
  const SimulationSettings& settings_;
  const Grid& grid_;  // the flow's
  bool only_warns_;
  std::unique_ptr<Device> cpu_;
};

}  // namespace

std::vector<GridNeeds> check_given_fields(const World& world, const Deck& deck,
                                          const StoredFields& stored) {
  const auto checker = std::make_shared<FieldChecker>(world, deck, stored.resumes);
  if (!stored.flow) checker->check_initial_flow();
  checker->check_forces();
  std::vector<GridNeeds> needs;
  for (const ScalarSettings& scalar : checker->scalars()) {
    checker->check_radiation(scalar);
    needs.push_back(
        checker->check_scalar(scalar, std::ranges::count(stored.scalars, scalar.name) > 0));
  }
  return needs;
}

}  // namespace batchelor
