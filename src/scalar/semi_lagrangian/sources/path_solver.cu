// Any system of sources and reactions, solved point by point along the fluid's paths.
#include <algorithm>
#include <deque>

#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/formula_field.hpp"
#include "batchelor/numerics/formula_step.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/scalar/tiles/replica.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"
#include "patches.hpp"
#include "path_drivers.hpp"
#include "system_solver.hpp"

namespace batchelor {
namespace {

constexpr Index most_path_blocks = 16384;
static_assert(side_of_path_tiles == tile_side);

// A time in which a formula changes by more than this many nodes can follow is taken in pieces.
constexpr double most_nodes_in_time = 64;

// The angle by which a sine may turn from one node to the next. The midpoint rule errs by its
// square over 24.
double angle_of_node(const LocalStep& step) { return std::sqrt(24 * step.tolerance); }

// One scalar's sums from each thread block, and after those what it had already.
struct BlockSumsOfScalar {
  const TermSums* parts;
  Index stride;
  Index blocks;
  const TermSums* earlier;
  double weight;

  BATCHELOR_PORTABLE TermSums operator()(const Index3& i) const {
    if (i[0] == blocks) return *earlier;
    TermSums sums = parts[i[0] * stride];
    sums.scale(weight);
    return sums;
  }
};

// The index is that of a tile.
struct MarkTileInReach {
  TileMap tiles;
  View<const float> node_rates;
  Index patch_side;
  TileMarker marker;

  BATCHELOR_PORTABLE void operator()(const Index3& tile) const {
    for (int corner = 0; corner < (patch_side < tile_side ? 8 : 1); ++corner) {
      Index3 patch{};
      for (int d = 0; d < 3; ++d)
        patch[d] = (tile[d] * tile_side + (corner >> d & 1) * patch_side) / patch_side;
      if (node_rates[patch] >= 0) return marker.mark(tiles.id_of(tile));
    }
  }
};

// For scalars in tiles, the terms that read the place make fine the tiles that they reach. A second
// solver, whose system has only one row, lets the other terms act on the uniform tiles.
class PathSolver final : public SystemSolver {
 public:
  explicit PathSolver(RateSystem system)
      : system_(std::move(system)), site_(system_.scalars.front()->site()) {
    for (const RateSystem::Term& term : system_.terms) {
      if (!term.is_reaction) sources_.push_back({term, FormulaBounds(*term.formula)});
    }
    for (std::size_t n = 0; n < system_.scalars.size(); ++n) faults_.emplace_back(site_.runtime);
    allocate_arrays();
  }

  void release_arrays() override {
    node_rates_ = {};
    planned_rates_ = {};
    parts_ = {};
    velocity_.reset();
  }

  void allocate_arrays() override {
    blocks_ = 0;
    if (system_.has_one_row && tiles() == nullptr) return;
    Device& device = site_.runtime.device();
    kernel_ = device.compile(path_kernel_code(system_), 0);
    const Index patches = this->patches().held().volume();
    const bool has_rates = tiles() == nullptr || system_.reads_place();
    node_rates_ = {device, has_rates ? patches : 0};
    planned_rates_ = {device, node_rates_.size(), Memory::host};
    blocks_ = std::min(most_path_blocks, patches * this->patches().side() / planes_in_item);
    parts_ = {device, blocks_ * std::ssize(system_.scalars)};
    if (tiles() != nullptr && system_.reads_place())
      velocity_.emplace(site_, Precision::fp32, sizeof(PathVelocity) / sizeof(float));
  }

  void plan(const LocalStep& step) override {
    if (system_.has_one_row && tiles() == nullptr) return;
    const auto acts_everywhere = [&](const RateSystem::Term& term) {
      return system_.acts(term) &&
             (term.is_reaction ||
              (tiles() != nullptr && !term.formula->reads(Operation::coordinate)));
    };
    least_node_rate_ = std::ranges::any_of(system_.terms, acts_everywhere) ? 0 : -1;
    const std::span rates(planned_rates_.data(), planned_rates_.size());
    std::ranges::fill(rates, -1);
    const Grid& grid = system_.scalars.front()->grid();
    for (auto& [term, bounds, region] : sources_) {
      if (!system_.acts(term)) continue;
      bounds.judge_against(Region::of_box(grid, {0, step.end_of_run}));
      region = Region::of_box(grid, inside(step.time, step.dt));
      for (int n = 0; bounds.mixes_scalars_with_others() && n < std::ssize(term.formula->scalars);
           ++n) {
        const auto read = std::ranges::find(system_.scalars, term.formula->scalars[n],
                                            [](const Scalar* s) { return s->settings().name; });
        const auto [lowest, highest] = (*read)->extremes();
        region[Region::first_scalar + n] = {lowest, highest};
      }
      bounds.judge_tails_against(region);
      if (acts_everywhere(term)) continue;
      patches().raise(rates, bounds, region, step.fastest, step.dt / 2, angle_of_node(step));
    }
    if (!rates.empty())
      site_.stream.copy(node_rates_.data(), planned_rates_.data(), planned_rates_.bytes());
  }

  void advance(const LocalStep& step, Half half, TermSums* sums) override {
    const auto acts = [&](const RateSystem::Term& term) { return system_.acts(term); };
    if (blocks_ == 0 || std::ranges::none_of(system_.terms, acts)) return;
    if (tiles() != nullptr && system_.reads_place()) widen_tiles();
    PathArguments arguments = arguments_of(step, half);
    if (values_of(*system_.scalars.front()).values.box.empty()) return;
    const double start = half == Half::first ? step.time : step.time + step.dt / 2;
    for (double done = 0; done < step.dt / 2;) {
      const auto [duration, node_rate] =
          next_piece(start + done, step.dt / 2 - done, angle_of_node(step));
      arguments.node_rate_in_time = node_rate;
      const Interval times = inside(start + done, duration);
      arguments.time = times.low;
      arguments.last_time = times.high;
      arguments.duration = duration;
      arguments.lead = half == Half::first ? done : done - step.dt / 2;
      launch(arguments, sums);
      done = duration == step.dt / 2 - done ? step.dt / 2 : done + duration;
    }
  }

  std::string describe_fault() const override {
    for (const auto& [term, bounds, region] : sources_) {
      const std::string fault =
          faults_.at(term.scalar)
              .describe(*term.formula, system_.scalars.front()->grid(), site_.stream);
      if (!fault.empty()) return term.formula->key + ": " + fault;
    }
    return "";
  }

 private:
  struct BoundedSource {
    RateSystem::Term term;
    FormulaBounds bounds;
    Region region;  // of the present step
  };

  Tiles* tiles() const { return system_.scalars.front()->tiles(); }

  Scalar::Array values_of(const Scalar& scalar) const {
    return scalar.arrays().at(system_.has_one_row ? 1 : 0);
  }

  Box block() const {
    const Scalar& first = *system_.scalars.front();
    return tiles() != nullptr ? first.grid().box() : first.block();
  }

  Patches patches() const { return {system_.scalars.front()->grid(), block()}; }

  void widen_tiles() const {
    const TileMap map = tiles()->fine().map();
    const View<const float> rates(node_rates_.data(), patches().held());
    tiles()->widen([&](TileSet& set) {
      for_each(site_.stream, {{}, map.counts},
               MarkTileInReach{map, rates, patches().side(), set.marker()});
    });
  }

  const PathVelocity* velocity_of(const LocalStep& step, Half half) {
    const float* on_block = step.velocities.at(std::size_t(half));
    if (!velocity_) return reinterpret_cast<const PathVelocity*>(on_block);
    const Box box = spline::support(site_.decomposition.block(site_.runtime.rank()));
    const View<const float> numbers(on_block,
                                    box.scaled({sizeof(PathVelocity) / sizeof(float), 1, 1}));
    return static_cast<const PathVelocity*>(velocity_->of(numbers).data);
  }

  // The next time in which to follow the paths, and the nodes that its formulas need in a unit of
  // time. It is all that is `left`, unless that holds a switch or a brief event, as a fixed step
  // may.
  std::pair<double, double> next_piece(double time, double left, double angle) const {
    double duration = left;
    double rate = 0;
    for (const BoundedSource& source : sources_) {
      if (!system_.acts(source.term)) continue;
      duration = std::min(duration, next_switch(source.bounds, inside(time, duration)) - time);
      const auto nodes_in = [&](double dt) {
        const Region region = source.region.during(inside(time, dt));
        return dt / angle *
               fastest_change(source.bounds, region, system_.scalars.front()->grid(),
                              angle / dt / 2);
      };
      double nodes = nodes_in(duration);
      while (nodes > most_nodes_in_time && duration > shortest_step(time, left))
        nodes = nodes_in(duration /= 2);
      rate = std::max(rate, std::min(nodes, most_nodes_in_time) / duration);
    }
    return {duration, rate};
  }

  PathArguments arguments_of(const LocalStep& step, Half half) {
    const Scalar& first = *system_.scalars.front();
    const Grid& grid = first.grid();
    const Box block = system_.has_one_row ? values_of(first).values.box : this->block();
    const Patches cubes = patches();
    PathArguments a{};
    for (std::size_t n = 0; n < system_.scalars.size(); ++n) {
      const Scalar& scalar = *system_.scalars[n];
      a.fields[n] = {values_of(scalar).values.data, scalar.base(), scalar.sources().noise,
                     system_.windows[n], faults_[n].record()};
    }
    a.started = system_.started();
    a.refine = int(first.settings().refine);
    for (int d = 0; d < 3; ++d) {
      a.count[d] = int(block.count.at(d));
      a.first[d] = block.first.at(d);
      a.points[d] = grid.points.at(d);
      a.spacing[d] = grid.spacing(d);
      a.length[d] = grid.length.at(d);
      a.patch_start[d] = int(cubes.held().first.at(d) * cubes.side() - block.first.at(d));
      a.patches[d] = int(ceil_div(block.count.at(d) - a.patch_start[d], cubes.side()));
    }
    if (tiles() != nullptr && !system_.has_one_row) {
      a.tile_ids = tiles()->fine().map().member_ids + tiles()->own().first;
      a.tiles = int(tiles()->own().count);
    }
    if (system_.reads_place()) a.velocity = velocity_of(step, half);
    a.patch_points = int(cubes.side());
    a.node_rates = node_rates_.size() > 0 ? node_rates_.data() : nullptr;
    a.least_node_rate = least_node_rate_;
    a.tolerance = step.tolerance;
    a.most_share = std::cbrt(4 * step.tolerance);
    a.sums = parts_.data()->value.data();
    return a;
  }

  void launch(const PathArguments& arguments, TermSums* sums) const {
    if (kernel_) {
      kernel_->launch(site_.stream, {unsigned(blocks_), 1, 1}, {32, planes_in_item, 1}, &arguments);
    } else {
      follow_paths_on_cpu(system_, arguments, blocks_);
    }
    const Index count = std::ssize(system_.scalars);
    for (Index n = 0; n < count; ++n) {
      TermSums* own = sums + system_.scalars[n]->number();
      reduce_into(site_.stream, {{}, {blocks_ + 1, 1, 1}},
                  BlockSumsOfScalar{parts_.data() + n, count, blocks_, own,
                                    values_of(*system_.scalars[n]).weight},
                  own);
    }
  }

  RateSystem system_;
  ScalarSite site_;
  std::unique_ptr<CompiledKernel> kernel_;  // null on the CPU
  std::vector<BoundedSource> sources_;
  std::deque<FormulaFault> faults_;  // for each scalar
  Index blocks_ = 0;
  Buffer<float> node_rates_;
  Buffer<float> planned_rates_;  // the same, in pinned memory
  float least_node_rate_ = -1;
  Buffer<TermSums> parts_;
  std::optional<Replica> velocity_;
};

}  // namespace

std::unique_ptr<SystemSolver> make_path_solver(RateSystem system) {
  return std::make_unique<PathSolver>(std::move(system));
}

}  // namespace batchelor
