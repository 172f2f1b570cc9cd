// Sums over spherical shells of wavenumber, from which the spectra are made.
#pragma once

#include <algorithm>
#include <vector>

#include "batchelor/device/reduce.hpp"
#include "diagnostic.hpp"

namespace batchelor {

// Each thread sums one shell at one m_y, and works out which modes of each row lie in that shell.
// So no atomic additions are needed, the order of summation is fixed, and a shell with little
// energy loses no digits to one with much.
template <int Count, class Term>
struct SumShell {
  View<Sums<Count>> partial;  // x: shell, y: m_y
  Box modes;
  Real3 step;  // from mode to mode, in shell widths
  Term term;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const double ky = double(i[1]) * step[1];
    const double inner = squared_edge(i[0]) - ky * ky;
    const double outer = squared_edge(i[0] + 1) - ky * ky;
    const double per_step = 1 / step[0];
    const auto first_beyond = [&](double kx2) {
      return kx2 > 0 ? Index(std::ceil(std::sqrt(kx2) * per_step)) : 0;
    };
    Sums<Count> sums;
    for (Index z = modes.first[2]; outer > 0 && z < modes.end(2); ++z) {
      const double kz = double(z) * step[2];
      const Index end = std::min(modes.end(0), first_beyond(outer - kz * kz));
      for (Index x = std::max(modes.first[0], first_beyond(inner - kz * kz)); x < end; ++x) {
        sums.merge(term(Index3{x, i[1], z}));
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
      : comm_(runtime.comm()), width_(grid.shell_width()), modes_(modes) {
    Real3 corner{};
    for (int d = 0; d < 3; ++d) {
      step_.at(d) = std::ranges::max(grid.length) / grid.length.at(d);
      corner.at(d) = step_.at(d) * double(grid.points.at(d)) / 2;
    }
    const Index shells = std::llround(std::sqrt(squared_length(corner)) * (1 + 1e-13)) + 1;
    partial_ = {runtime.device(), modes.with(0, 0, shells).with(2, 0, 1)};
    totals_ = {runtime.device(), {{}, {shells, Count, 1}}};
  }

  std::vector<double> wavenumbers() const {
    std::vector<double> k(totals_.box().count[0]);
    for (Index j = 0; j < std::ssize(k); ++j) k[j] = double(j) * width_;
    return k;
  }

  // Returns the sums of term(m) over each shell and all ranks, divided by the shell's width.
  template <class Term>
  std::array<std::vector<double>, Count> spectra(Stream& stream, const Term& term) const {
    for_each(stream, partial_.box(), SumShell<Count, Term>{partial_.view(), modes_, step_, term});
    for_each(stream, totals_.box(), AddShellRows<Count>{partial_.view(), totals_.view()});
    std::vector<double> all = to_host(stream, totals_.data(), totals_.box().volume());
    comm_.all_reduce(all, Combine::sum);
    for (double& sum : all) sum /= width_;
    const Index shells = totals_.box().count[0];
    std::array<std::vector<double>, Count> each;
    for (Index c = 0; c < Count; ++c) {
      each.at(c).assign(all.begin() + c * shells, all.begin() + (c + 1) * shells);
    }
    return each;
  }

 private:
  CommunicationThread& comm_;
  double width_;
  Box modes_;
  Real3 step_{};
  Field<Sums<Count>> partial_;
  Field<double> totals_;
};

}  // namespace batchelor
