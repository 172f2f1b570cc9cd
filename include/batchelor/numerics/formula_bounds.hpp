// Bounds on a formula and on its derivatives over a region, by interval arithmetic on the host.
// Unlike samples they miss nothing, however brief or small, and every rank finds the same.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "batchelor/core/formula.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/numerics/interval.hpp"

namespace batchelor {

// Whether an operation of a formula has a jump or a kink.
constexpr bool makes_edge(Operation operation) {
  using enum Operation;
  return std::ranges::count(std::array{step, sign, floor, mod, abs, min, max, atan2}, operation) >
         0;
}

// An interval for each variable of a formula: x, y, z, t, and then the scalars that it reads.
struct Region {
  static constexpr int time = 3;
  static constexpr int first_scalar = 4;
  static constexpr int variables = first_scalar + Formula::most_scalars;

  // The whole box during those times, with any values of the scalars.
  static Region of_box(const Grid& grid, const Interval& times);

  Interval& operator[](int variable) { return of.at(variable); }
  const Interval& operator[](int variable) const { return of.at(variable); }
  Region during(const Interval& times) const;

  std::array<Interval, variables> of{};
};

// A function of a scalar may have a landmark: an edge, a kink, the middle of a smooth step or the
// foot of an exponential. It is fixed if the function reads nothing else, and otherwise it shifts.
enum class Landmarks : std::uint8_t { fixed, shifting, all };

class FormulaBounds {
 public:
  // What a formula does along paths through a region.
  struct Change {
    Interval value;
    // How fast its quickest part changes, in radians per unit of time if that is a sine. For other
    // functions it is the root of the second derivative over the function's size.
    double rate = 0;
    // Whether some part of the formula has died away in some of the region, but not in all of it.
    bool is_patchy = false;
  };

  explicit FormulaBounds(const Formula& formula);

  bool reads(int variable) const { return (parts_.back().variables >> variable & 1) != 0; }
  // Whether a function's argument has both a scalar and x, y, z or t, so that the rate of change
  // depends on the scalars' values.
  bool mixes_scalars_with_others() const;
  // Whether an edge or a kink depends on both a scalar and t.
  bool has_moving_threshold() const;
  // Whether its slopes depend on the scalars' values.
  bool is_nonlinear() const;

  // Each part of the formula is judged against its own range over the whole run, so that a faint
  // event counts as much as a strong one. This sets that region.
  void judge_against(const Region& run);
  // A factor that changes with t may let only the tail of a pulse through. If the formula has one,
  // this judges each pulse against the size that it has in one step.
  void judge_tails_against(const Region& step);

  Interval value(const Region& region) const;
  // The derivative with one variable. It is unbounded if the formula jumps within the region.
  Interval slope(const Region& region, int variable) const;
  // `motion` holds the rate at which each variable changes along the paths. The rate of an edge or
  // a kink that crosses them is infinite. Given a grid, it follows instead from the number of
  // points that the edge passes. A switch, whose argument has t alone, is not counted.
  Change change(const Region& region, const Region& motion, const Grid* grid = nullptr) const;
  // Whether some part swells or fades during the region's times, and does not merely travel.
  bool swells(const Region& region) const;

  // For each switch, the numbers of the smooth pieces that it may be on during those times.
  std::vector<Interval> switches(const Interval& times) const;
  // For each landmark that the variable moves, the sides of it that the region may lie on.
  std::vector<Interval> sides(int variable, const Region& region, Landmarks which) const;
  bool may_pass_landmark(int variable, const Region& region, Landmarks which) const;

 private:
  // A node of the tree, rewritten with fewer operations. A power's exponent is `number`.
  struct Part : Formula::Node {
    unsigned variables = 0;  // a bit for each that it depends on
    bool is_polynomial = true;
    bool is_judged = false;  // whether it has a rate of change of its own
    double range = 1;        // over the whole run
  };

  // A part's value, and its first two derivatives along the paths.
  struct Jet {
    Interval value;
    Interval slope;
    Interval curvature;
  };

  int add(Operation operation, int a, int b, double number = 0);
  int rewrite(const Formula::Node& node, const std::vector<int>& places);
  std::vector<Jet> jets(const Region& region, const Region& motion) const;
  static Jet jet_of(const Part& part, const Jet& a, const Jet& b, bool feels_edges);
  static double scale_of(const Part& part, const Interval& value);

  std::vector<Part> parts_;  // each comes after its arguments, and the last is the whole
};

}  // namespace batchelor
