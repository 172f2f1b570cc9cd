// Evaluates a formula inside a kernel. The formula becomes a short program for a machine with one
// accumulator. The machine works on several points at once, so that they share the cost of decoding
// each instruction, and the accumulator stays in registers.
#pragma once

#include <array>
#include <span>

#include "batchelor/core/formula.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/core/precision.hpp"

namespace batchelor {

inline constexpr int formula_lanes = 4;
using Lanes = std::array<double, formula_lanes>;

// The points at which a formula is evaluated together: neighbours along y, so that the threads of a
// GPU are neighbours along x. Past the end of a box a field repeats its last value, and
// the results mean nothing.
struct FormulaPoints {
  // A kernel runs over this box. Its point i stands for `formula_lanes` points of `box`.
  static constexpr Box groups(const Box& box) {
    return box.with(1, 0, ceil_div(box.count[1], formula_lanes));
  }

  BATCHELOR_PORTABLE FormulaPoints(const Box& box, const Index3& i)
      : first{i[0], box.first[1] + formula_lanes * i[1], i[2]},
        count(int(std::min(Index{formula_lanes}, box.end(1) - first[1]))) {}

  BATCHELOR_PORTABLE int step(int lane) const { return lane < count ? lane : count - 1; }
  BATCHELOR_PORTABLE Index3 operator[](int lane) const {
    return {first[0], first[1] + step(lane), first[2]};
  }

  template <class Void>
  BATCHELOR_PORTABLE Lanes read(const BasicRealView<Void>& field) const {
    const Index place = field.place(first);
    Lanes values;
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      values[lane] = field.at(place + step(lane) * field.stride[1]);
    }
    return values;
  }

  BATCHELOR_PORTABLE void write(const RealView& field, const Lanes& values) const {
    const Index place = field.place(first);
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      if (lane < count) field.at(place + lane * field.stride[1]) = values[lane];
    }
  }

  Index3 first;
  int count;
};

// The functions that are slow anyway share one copy of their code.
BATCHELOR_OUT_OF_LINE inline double apply_out_of_line(Operation operation, double a, double b) {
  return apply(operation, a, b);
}

class FormulaProgram {
 public:
  // The formula at one time, on a grid. `scalars` are the fields of formula.scalars, if it has any.
  FormulaProgram(const Formula& formula, const Grid& grid, double time,
                 std::span<const ConstRealView> scalars = {});

  // `theta` stands for the first of the scalars. The others are read at the points.
  BATCHELOR_PORTABLE Lanes operator()(const FormulaPoints& points, const Lanes& theta = {}) const {
    Lanes a{};
    Lanes spare{};
    std::array<Lanes, most_stored>
        stored;  // NOLINT(*-member-init): each is written before it is read
    for (int n = 0; n < length_; ++n) {
      const Instruction& instruction = instructions_[n];
      const double number = instruction.number;
      const int slot = instruction.slot;
      const auto set = [&](const auto& value) {
        BATCHELOR_UNROLL
        for (int i = 0; i < formula_lanes; ++i) a[i] = value(i);
      };
      // clang-format off
      switch (instruction.code) {
        case Code::load_number: set([&](int) { return number; }); break;
        case Code::add_number: set([&](int i) { return a[i] + number; }); break;
        case Code::times_number: set([&](int i) { return a[i] * number; }); break;
        case Code::from_number: set([&](int i) { return number - a[i]; }); break;
        case Code::load_theta: a = theta; break;
        case Code::add_theta: set([&](int i) { return std::fma(number, theta[i], a[i]); }); break;
        case Code::times_theta: set([&](int i) { return a[i] * theta[i]; }); break;
        case Code::set_spare: spare = a; break;
        case Code::add_spare: set([&](int i) { return std::fma(number, a[i], spare[i]); }); break;
        case Code::times_spare: set([&](int i) { return a[i] * spare[i]; }); break;
        case Code::store: stored[slot] = a; break;
        case Code::fetch_spare: spare = stored[slot]; break;
        case Code::square: set([&](int i) { return a[i] * a[i]; }); break;
        case Code::exp: set([&](int i) { return std::exp(a[i]); }); break;
        case Code::sin: set([&](int i) { return std::sin(a[i]); }); break;
        case Code::cos: set([&](int i) { return std::cos(a[i]); }); break;
        // clang-format on
        case Code::load_coordinate:
        case Code::add_coordinate: {
          const double first = number * double(int(slot == 0   ? points.first[0]
                                                   : slot == 1 ? points.first[1]
                                                               : points.first[2]));
          const double row = double(int(points.first[1]));
          if (instruction.code == Code::load_coordinate) a = {};
          if (slot == 1) {
            set([&](int i) { return a[i] + number * (row + i); });
          } else {
            set([&](int i) { return a[i] + first; });
          }
          break;
        }
        case Code::load_scalar:
          a = points.read(scalars_[slot]);
          break;
        case Code::apply:
          set([&](int i) {
            return apply_out_of_line(instruction.operation, slot == 0 ? spare[i] : a[i],
                                     slot == 0 ? a[i] : spare[i]);
          });
          break;
      }
    }
    return a;
  }

 private:
  friend class FormulaCompiler;

  // The compiler evaluates the deeper argument first, so each result that is stored takes twice as
  // many leaves as the one before.
  static constexpr int most_stored = 8;
  static_assert(Formula::most_operations < 1 << most_stored);

  // The commonest steps have a code each, so that they cost one jump. `number` is the operand or
  // its sign, or the spacing of a coordinate. `slot` is an axis, a scalar or a place in `stored`.
  // `apply` gives operation(spare, a), or with slot 1 the reverse, for any other operation.
  // clang-format off
  enum class Code : std::uint8_t {
    load_number, add_number, times_number, from_number,
    load_theta, add_theta, times_theta,
    set_spare, add_spare, times_spare, store, fetch_spare,
    square, exp, sin, cos, load_coordinate, add_coordinate, load_scalar, apply,
  };
  // clang-format on

  struct Instruction {
    double number = 0;
    Code code = Code::load_number;
    std::uint8_t slot = 0;
    Operation operation = Operation::number;
  };

  int length_ = 0;
  std::array<Instruction, 5 * Formula::most_operations + 4> instructions_;
  std::array<ConstRealView, Formula::most_scalars> scalars_;
};

}  // namespace batchelor
