#include <array>
#include <vector>

#include "batchelor/device/cpu_threads.hpp"
#include "batchelor/numerics/formula_row.hpp"
#include "path_column.hpp"
#include "path_drivers.hpp"

namespace batchelor {
namespace {

// The nodes that depend on no scalar are evaluated once at each place, however often the rest are.
template <int Capacity>
class TreeRates {
 public:
  static constexpr int capacity = Capacity;

  explicit TreeRates(const RateSystem& system)
      : count_(std::min(Capacity, int(system.scalars.size()))),
        has_reactions_(system.has_reactions()),
        has_windows_(system.has_windows()),
        row_(system.nodes, system.term_nodes(), system.scalars.front()->grid(), 1) {
    for (int n = 0; n < count(); ++n) {
      is_single_.at(n) = system.scalars[n]->settings().precision == Precision::fp32;
      is_changed_.at(n) = system.changes(n);
    }
    for (int n = 0; n < std::ssize(system.terms); ++n) {
      if (system.acts(system.terms[n])) terms_.emplace_back(n, system.terms[n]);
    }
  }

  int count() const { return Capacity == 1 ? 1 : count_; }
  bool has_reactions() const { return has_reactions_; }
  bool has_windows() const { return has_windows_; }
  bool has_edges() const { return row_.has_edges(); }
  bool is_single(int n) const { return is_single_[n]; }
  bool is_changed(int n) const { return is_changed_[n]; }

  auto at(const double* place, double time, const PathArguments& arguments) const {
    row_.move_to({place, 1}, place[1], place[2], time);
    return [this, &arguments](const double* theta) {
      row_.evaluate(
          [&](int n, int /*i*/) { return arguments.fields[n].noise.hidden_from(theta[n]); });
      Slopes<Capacity> slopes{};
      for (const auto& [n, term] : terms_) {
        slopes.total[term.scalar] += *row_[n];
        if (term.is_reaction) slopes.of_reactions[term.scalar] += *row_[n];
      }
      return slopes;
    };
  }

 private:
  int count_;
  bool has_reactions_;
  bool has_windows_;
  std::array<bool, Capacity> is_single_{};
  std::array<bool, Capacity> is_changed_{};
  std::vector<std::pair<int, RateSystem::Term>> terms_;  // those that act, with their numbers
  mutable FormulaRow row_;
};

template <class Velocity, class Rates>
void advance_column(const PathArguments& a, const Rates& rates, const PathItem& item, int x, int z,
                    ColumnSums<Rates::capacity>& sums) {
  const unsigned stiff = advance_mild_points<1, Velocity>(a, rates, item, x, z, sums);
  if (stiff != 0) sums = advance_stiff_points<Velocity>(a, rates, item, x, z, sums, stiff);
}

template <int Capacity>
void follow_paths(const RateSystem& system, const PathArguments& a, Index blocks) {
  const Index items = PathItem::count(a);
#pragma omp parallel num_threads(items > 1 ? loop_threads() : 1)
  {
    const TreeRates<Capacity> rates(system);
#pragma omp for schedule(dynamic)
    for (Index block = 0; block < blocks; ++block) {
      ColumnSums<Capacity> sums{};
      for (Index number = block; number < items; number += blocks) {
        const PathItem item(a, number);
        for (int z = item.first[2]; z < item.end[2]; ++z) {
          for (int x = item.first[0]; x < item.end[0]; ++x) {
            if (a.velocity != nullptr) {
              advance_column<ColumnVelocity>(a, rates, item, x, z, sums);
            } else {
              advance_column<NoVelocity>(a, rates, item, x, z, sums);
            }
          }
        }
      }
      for (int n = 0; n < 4 * rates.count(); ++n)
        a.sums[4 * block * rates.count() + n] = sums.of[n / 4][n % 4];
    }
  }
}

}  // namespace

void follow_paths_on_cpu(const RateSystem& system, const PathArguments& arguments, Index blocks) {
  if (system.scalars.size() == 1) {
    follow_paths<1>(system, arguments, blocks);
  } else if (system.scalars.size() <= 4) {
    follow_paths<4>(system, arguments, blocks);
  } else {
    follow_paths<most_coupled_scalars>(system, arguments, blocks);
  }
}

}  // namespace batchelor
