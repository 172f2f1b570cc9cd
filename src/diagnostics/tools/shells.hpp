// Sums over shells and rings of wavenumber, from which the spectra are made.
#pragma once

#include <algorithm>
#include <vector>

#include "batchelor/device/reduce.hpp"
#include "context.hpp"

namespace batchelor {

// Each thread sums one shell at one m_y, or one ring about the z axis at one m_z, and works out
// which modes of each row lie in it. So no atomic additions are needed, the order of summation is
// fixed, and a shell with little energy loses no digits to one with much.
template <int Count, class Term, bool Rings = false>
struct SumShell {
  static constexpr int kept = Rings ? 2 : 1;
  static constexpr int summed = Rings ? 1 : 2;

  View<Sums<Count>> partial;  // x: shell, y: the mode along the axis that is kept
  Box modes;
  Real3 step;  // from mode to mode, in shell widths
  Term term;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const double k = Rings ? 0 : double(i[1]) * step[kept];
    const double inner = squared_edge(i[0]) - k * k;
    const double outer = squared_edge(i[0] + 1) - k * k;
    const double per_step = 1 / step[0];
    const auto first_beyond = [&](double kx2) {
      return kx2 > 0 ? Index(std::ceil(std::sqrt(kx2) * per_step)) : 0;
    };
    // The shell meets the range of m_x only in the rows from `nearest` to `reach` from the axis.
    const auto rows_within = [&](double squared, Index m_x) {
      const double left = squared - double(m_x) * step[0] * double(m_x) * step[0];
      return left > 0 ? Index(std::sqrt(left) / step[summed]) : -2;
    };
    const Index reach = rows_within(outer, modes.first[0]) + 2;
    const Index nearest = rows_within(inner, modes.end(0)) - 1;
    const Index first_row = modes.first[summed] < 0 ? -reach : nearest;
    Sums<Count> sums;
    Index3 m{};
    m[kept] = i[1];
    for (m[summed] = std::max(modes.first[summed], first_row);
         m[summed] < std::min(modes.end(summed), reach); ++m[summed]) {
      const double across = double(m[summed]) * step[summed];
      const Index end = std::min(modes.end(0), first_beyond(outer - across * across));
      for (m[0] = std::max(modes.first[0], first_beyond(inner - across * across)); m[0] < end;
           ++m[0]) {
        sums.merge(term(m));
      }
    }
    partial[i] = sums;
  }

  // The margin puts a mode that lies exactly on an edge in the outer shell.
  BATCHELOR_PORTABLE static double squared_edge(Index shell) {
    const double edge = double(shell) - 0.5;
    return shell == 0 ? 0 : edge * edge * (1 - 1e-14);
  }
};

// The distance from mode to mode along each axis, in shell widths.
inline Real3 steps_in_shells(const Grid& grid) {
  const double longest = std::ranges::max(grid.length);
  return {longest / grid.length[0], longest / grid.length[1], longest / grid.length[2]};
}

// How many shells, or rings, reach the corners of a grid's modes.
inline Index shell_count(const Grid& grid, bool rings = false) {
  Real3 corner = wavevector(grid.points, steps_in_shells(grid));
  if (rings) corner[2] = 0;
  return std::llround(std::sqrt(squared_length(corner)) / 2 * (1 + 1e-13)) + 1;
}

inline std::vector<double> multiples_of(double step, Index count) {
  std::vector<double> values(count);
  for (Index j = 0; j < count; ++j) values[j] = double(j) * step;
  return values;
}

inline std::vector<double> shell_wavenumbers(const Grid& grid) {
  return multiples_of(grid.shell_width(), shell_count(grid));
}

template <int Count>
struct AddShellRows {
  View<const Sums<Count>> partial;
  View<double> totals;  // x: shell, y: which sum

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    double sum = 0;
    for (Index y = partial.box.first[1]; y < partial.box.end(1); ++y) {
      sum += partial[{i[0], y, 0}].value[i[1]];
    }
    totals[i] = sum;
  }
};

// Sums over the spherical shells of a grid's modes, of which this rank has a box with m_x >= 0.
template <int Count>
class Shells {
 public:
  Shells(Runtime& runtime, const Grid& grid, const Box& modes)
      : comm_(runtime.comm()),
        grid_(grid),
        modes_(modes),
        partial_(runtime.device(), modes.with(0, 0, shell_count(grid)).with(2, 0, 1)),
        totals_(runtime.device(), {{}, {shell_count(grid), Count, 1}}) {}

  // Returns the sums of term(m) over each shell and all ranks, divided by the shell's width.
  template <class Term>
  std::array<std::vector<double>, Count> spectra(Stream& stream, const Term& term) const {
    return spectra(stream, modes_, term);
  }
  // The same for the part of this rank's modes that lies in some range of m_x.
  template <class Term>
  std::array<std::vector<double>, Count> spectra(Stream& stream, const Box& modes,
                                                 const Term& term) const {
    for_each(stream, partial_.box(),
             SumShell<Count, Term>{partial_.view(), modes, steps_in_shells(grid_), term});
    for_each(stream, totals_.box(), AddShellRows<Count>{partial_.view(), totals_.view()});
    std::vector<double> all = to_host(stream, totals_.data(), totals_.box().volume());
    comm_.all_reduce(all, Combine::sum);
    for (double& sum : all) sum /= grid_.shell_width();
    const Index shells = totals_.box().count[0];
    std::array<std::vector<double>, Count> each;
    for (Index c = 0; c < Count; ++c) {
      each.at(c).assign(all.begin() + c * shells, all.begin() + (c + 1) * shells);
    }
    return each;
  }

 private:
  CommunicationThread& comm_;
  Grid grid_;
  Box modes_;
  Field<Sums<Count>> partial_;
  Field<double> totals_;
};

}  // namespace batchelor
