#include "patches.hpp"

#include <vector>

#include "batchelor/core/view.hpp"
#include "batchelor/numerics/step_survey.hpp"

namespace batchelor {
namespace {

// What a source does on the paths from a box of patches.
struct Need {
  bool acts = false;
  double rate = 0;  // of nodes
  bool is_patchy = false;

  bool operator==(const Need&) const = default;
};

// The one or two parts of a periodic axis that an interval covers.
std::vector<Interval> wrapped(const Interval& x, double length) {
  if (x.width() >= length) return {{0, length}};
  if (x.low < 0) return {{0, x.high}, {x.low + length, length}};
  if (x.high > length) return {{x.low, length}, {0, x.high - length}};
  return {x};
}

// Halves a box of patches for as long as that tells its parts apart.
struct PatchSearch {
  const FormulaBounds& source;
  const Region& region;
  const Grid& grid;
  Index side;
  Region motion;
  double duration;
  double angle;          // by which a sine may turn from one node to the next
  double most_in_space;  // a rate at which the nodes are far closer than the grid's points
  View<float> rates;

  Need need_of(const Box& patches) const {
    std::array<std::vector<Interval>, 3> reached;
    for (int d = 0; d < 3; ++d) {
      const Index last = std::min(patches.end(d) * side, grid.points.at(d)) - 1;
      // A point feels the whole of its cell if an edge crosses that.
      const Interval points{double(patches.first.at(d) * side) - 0.5, double(last) + 0.5};
      reached.at(d) = source.reads(d) ? wrapped(grid.spacing(d) * points + duration * motion[d],
                                                grid.length.at(d))
                                      : std::vector{region[d]};
    }
    Need need;
    Region part = region;
    for (const Interval& z : reached[2]) {
      for (const Interval& y : reached[1]) {
        for (const Interval& x : reached[0]) {
          std::ranges::copy(std::array{x, y, z}, part.of.begin());
          const FormulaBounds::Change change = source.change(part, motion);
          if (change.value.is_zero()) continue;
          need = {true, std::max(need.rate, change.rate), need.is_patchy || change.is_patchy};
        }
      }
    }
    const double rate = std::min(need.rate / angle, most_in_space);
    need.rate = rate * duration > 1 ? on_ladder(1.1 * rate) : 0;
    return need;
  }

  void visit(const Box& patches, const Need& need) const {
    const Box own = intersect(patches, rates.box);
    if (!need.acts || own.empty()) return;
    int axis = -1;
    for (int d = 0; d < 3; ++d) {
      if (source.reads(d) && patches.count.at(d) > (axis < 0 ? 1 : patches.count.at(axis)))
        axis = d;
    }
    if (axis >= 0 && (need.is_patchy || need.rate > 0)) {
      const std::array halves{patches.part(axis, 0, 2), patches.part(axis, 1, 2)};
      const std::array needs{need_of(halves[0]), need_of(halves[1])};
      // Many patches are always divided, since bounds over them all may be too wide to show a gain.
      constexpr Index many = 512;
      if (need.is_patchy || needs[0] != need || needs[1] != need || patches.volume() > many) {
        for (int n = 0; n < 2; ++n) visit(halves.at(n), needs.at(n));
        return;
      }
    }
    for (Index z = own.first[2]; z < own.end(2); ++z) {
      for (Index y = own.first[1]; y < own.end(1); ++y) {
        for (Index x = own.first[0]; x < own.end(0); ++x) {
          rates[{x, y, z}] = std::max(rates[{x, y, z}], float(need.rate));
        }
      }
    }
  }
};

}  // namespace

// A warp of a GPU spans 32 points. A small grid has smaller patches, so that it too can skip some.
Patches::Patches(const Grid& grid, const Box& block)
    : grid_(grid), side_(std::ranges::max(grid.points) >= 256 ? 32 : 8) {
  for (int d = 0; d < 3; ++d) {
    all_.count.at(d) = ceil_div(grid.points.at(d), side_);
    held_.first.at(d) = block.first.at(d) / side_;
    held_.count.at(d) = block.empty() ? 0 : ceil_div(block.end(d), side_) - held_.first.at(d);
  }
}

void Patches::raise(std::span<float> rates, const FormulaBounds& source, const Region& region,
                    const Real3& fastest, double duration, double angle) const {
  constexpr double finest_angle_of_point = 0.5;
  Region motion;
  double points_passed = 0;
  for (int d = 0; d < 3; ++d) {
    motion[d] = {-fastest.at(d), fastest.at(d)};
    if (source.reads(d))
      points_passed = std::hypot(points_passed, fastest.at(d) / grid_.spacing(d));
  }
  const PatchSearch search{source,
                           region,
                           grid_,
                           side_,
                           motion,
                           duration,
                           angle,
                           finest_angle_of_point / angle * points_passed,
                           {rates.data(), held_}};
  search.visit(all_, search.need_of(all_));
}

}  // namespace batchelor
