// Searches for the fewest ranks on which a run fits. Uneven blocks make the memory rise and fall
// with the count, so counts are tried in turn while that is cheap. A plan takes time in proportion
// to the ranks, so a large search instead jumps to a count that fits, and looks back from there.
#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/numerics/distributed_fft.hpp"
#include "batchelor/planning/plan.hpp"

namespace batchelor {
namespace {

constexpr int most_searched_ranks = 1 << 16;
// The effort of a plan is counted in ranks, so that the result does not depend on a clock.
constexpr double effort_in_turn = 1e5;
constexpr double effort_looking_back = 1.5e5;

// Whether a count has only small prime factors. Such a count has good layouts and good pencils.
bool is_smooth(int count) {
  for (const int prime : {2, 3, 5, 7}) {
    while (count % prime == 0) count /= prime;
  }
  return count == 1;
}

// Whether some layout gives each rank a cell. Decomposition also tells, but slowly when none does.
bool has_layout(const Index3& cells, int ranks) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor * divisor <= ranks; ++divisor) {
    if (ranks % divisor == 0) divisors.insert(divisors.end(), {divisor, ranks / divisor});
  }
  return std::ranges::any_of(divisors, [&](int x) {
    return x <= cells[0] && std::ranges::any_of(divisors, [&](int y) {
             return y <= cells[1] && ranks / x % y == 0 && ranks / x / y <= cells[2];
           });
  });
}

// Counts here are of the scalars' team, without any ranks that the flow has to itself.
class RankSearch {
 public:
  RankSearch(SimulationSettings settings, Index bytes, const OutputSettings& output)
      : settings_(std::move(settings)),
        output_(output),
        limit_(double(bytes)),
        own_(settings_.parallel.flow_ranks),
        end_(most_searched_ranks - own_),
        cell_bytes_((own_ > 0 ? 0 : 8.0) * double(word_bytes(settings_.flow.precision))) {
    settings_.parallel.layout.reset();
    std::set<std::pair<std::size_t, Index>> different;
    for (const ScalarSettings& scalar : settings_.scalars) {
      const double arrays = scalar.tiling ? 0 : scalar.takes_long_steps() ? 1 : 2;
      cell_bytes_ +=
          arrays * std::pow(double(scalar.refine), 3) * double(word_bytes(scalar.precision));
      different.emplace(scalar.initial.index(), scalar.refine);
    }
    effort_per_rank_ = (own_ > 0 ? 2 : 1) * (1 + 0.5 * double(different.size()));
  }

  std::optional<int> run() {
    int count = int(std::clamp<double>(least_count(), 1, most_searched_ranks));
    for (; count < end_ && effort_ + effort_of(count) < effort_in_turn; ++count) {
      const std::optional<Box> block = block_of(count);
      if (block && bound(*block) <= limit_ && plan(count) <= limit_) return own_ + count;
    }
    const std::optional<Fit> fit = jump_from(count);
    if (!fit) return std::nullopt;
    return own_ + look_back(count, *fit);
  }

 private:
  struct Fit {
    int count = 0;
    double bytes = 0;
  };

  // The ranks together need about as much as one rank would alone, and their buffers besides.
  double least_count() const {
    SimulationSettings alone = settings_;
    alone.parallel.flow_ranks = 0;
    const double bytes = 0.98 * double(plan_simulation(alone, 1, output_).bytes);
    return std::max(cell_bytes_ * double(settings_.grid.size()) / limit_, bytes / limit_ - own_);
  }

  std::optional<Box> block_of(int count) {
    effort_ += 10;
    if (!has_layout(settings_.grid.points, count)) return std::nullopt;
    return Decomposition(settings_.grid.points, own_ + count, settings_.parallel).block(0);
  }

  // A lower bound on the memory: a rank holds its block of each scalar, and at least its share of
  // the flow's arrays, which are as large as eight fields or more.
  double bound(const Box& block) const { return cell_bytes_ * double(block.volume()); }

  // A transpose of the flow is planned as a parcel for each peer in each round.
  double effort_of(int count) const {
    const Grid& grid = settings_.grid;
    const Team team{0, own_ > 0 ? own_ : count};
    const double rounds = 3 * double(grid.size()) / team.size / Redistribution::default_round_size;
    const double parcels = rounds * double(Pencils(team, grid.points, grid.box()).columns());
    return effort_per_rank_ * (own_ + count + 50) + parcels +
           50 * double(settings_.scalars.size()) + 4 * double(settings_.couplings.reactions.size());
  }

  double plan(int count) {
    effort_ += effort_of(count);
    return double(plan_simulation(settings_, own_ + count, output_).bytes);
  }

  // Among smooth counts the memory falls no faster than in inverse proportion, so a plan that does
  // not fit tells how far to jump. The least jump grows, in case the memory hardly falls at all.
  std::optional<Fit> jump_from(int count) {
    std::vector<int> smooth;
    for (; count < end_; ++count) {
      if (is_smooth(count) && has_layout(settings_.grid.points, count)) smooth.push_back(count);
    }
    double least_jump = 0.01;
    for (auto next = smooth.begin(); next != smooth.end();) {
      if (bound(block_of(*next).value()) > limit_) {
        ++next;
        continue;
      }
      const double bytes = plan(*next);
      if (bytes <= limit_) return Fit{*next, bytes};
      const double needed = *next * bytes / limit_;
      if (needed > 1.1 * end_ || next + 1 == smooth.end()) break;
      next =
          std::lower_bound(next + 1, smooth.end() - 1, std::max(needed, *next * (1 + least_jump)));
      least_jump *= 3;
    }
    return std::nullopt;
  }

  // Tries the counts just below one that fits, if an estimate says that they may fit too. What a
  // plan needs beyond the bound is taken to go half with the block's volume and half with its
  // faces.
  int look_back(int untried, const Fit& fit) {
    const auto area = [](const Box& block) {
      const Index3& n = block.count;
      return double(n[0] * n[1] + n[1] * n[2] + n[2] * n[0]);
    };
    const Box known = block_of(fit.count).value();
    const double extra = std::max(0.0, fit.bytes - bound(known));
    // The estimate is given the benefit of the doubt only where many plans can be afforded.
    const double doubt = 10 * effort_of(fit.count) < effort_looking_back ? 0.98 : 1;
    std::vector<int> likely;
    for (int count = std::max(untried, fit.count - fit.count / 16); count < fit.count; ++count) {
      const std::optional<Box> block = block_of(count);
      if (!block) continue;
      const double scale =
          (double(block->volume()) / double(known.volume()) + area(*block) / area(known)) / 2;
      if (bound(*block) + doubt * scale * extra <= limit_) likely.push_back(count);
    }
    effort_ = 0;
    for (const int count : likely) {
      if (effort_ + effort_of(count) > effort_looking_back) continue;
      if (plan(count) <= limit_) return count;
    }
    return fit.count;
  }

  SimulationSettings settings_;
  const OutputSettings& output_;
  double limit_;
  int own_;
  int end_;
  double cell_bytes_;
  double effort_per_rank_ = 1;
  double effort_ = 0;
};

}  // namespace

std::optional<int> fewest_ranks(SimulationSettings settings, Index bytes,
                                const OutputSettings& output) {
  const std::optional<int> usual = RankSearch(settings, bytes, output).run();
  if (usual == 1 || settings.parallel.transforms != TransformChoice::automatic) return usual;
  const auto bytes_alone = [&] {
    SimulationSettings alone = settings;
    alone.parallel = {.transforms = settings.parallel.transforms};
    return plan_simulation(alone, 1, output).bytes;
  };
  const Index with_usual = bytes_alone();
  settings.parallel.transforms = TransformChoice::library;
  if (bytes_alone() >= with_usual) return usual;
  const std::optional<int> spare = RankSearch(settings, bytes, output).run();
  return usual && spare ? std::min(usual, spare) : std::max(usual, spare);
}

}  // namespace batchelor
