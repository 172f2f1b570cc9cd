#include "batchelor/numerics/formula_field.hpp"

#include <fmt/format.h>

#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/device/for_each.hpp"

namespace batchelor {
namespace {

struct WriteFormula {
  FormulaProgram program;
  RealView field;
  FormulaFault::Reporter fault;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    const FormulaPoints points(field.box, i);
    const Lanes values = program(points);
    points.write(field, values);
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      if (lane < points.count) fault.check(points[lane], values[lane]);
    }
  }
};

}  // namespace

FormulaFault::FormulaFault(Runtime& runtime)
    : runtime_(runtime), record_(runtime.device(), 1, Memory::host) {
  if (record_.data() != nullptr) *record_.data() = {};  // a plan has no memory
}

std::string FormulaFault::describe(const Formula& formula, const Grid& grid, Stream& stream) const {
  constexpr double none = std::numeric_limits<double>::infinity();
  stream.synchronise();
  const Record& own = *record_.data();
  double time = own.point < 0 ? none : own.time;
  runtime_.comm().all_reduce({&time, 1}, Combine::minimum);
  if (time == none) return "";
  double first = own.point < 0 || own.time != time ? none : double(own.point);
  runtime_.comm().all_reduce({&first, 1}, Combine::minimum);
  const auto point = Index(first);
  const auto [nx, ny, nz] = grid.points;
  const Index3 i{point % nx, point / nx % ny, point / nx / ny};
  return fmt::format("{:?} is not finite at x = {:.6g}, y = {:.6g}, z = {:.6g} and t = {:.6g}",
                     formula.text, double(i[0]) * grid.spacing(0), double(i[1]) * grid.spacing(1),
                     double(i[2]) * grid.spacing(2), time < 1e-300 ? 0 : time);
}

void evaluate(const Formula& formula, const Grid& grid, double time, const RealView& field,
              const FormulaFault& fault, Stream& stream) {
  for_each(stream, FormulaPoints::groups(field.box),
           WriteFormula{{formula, grid, time}, field, fault.reporter(grid, time)});
}

void evaluate_or_refuse(const Formula& formula, const Grid& grid, double time,
                        const RealView& field, Runtime& runtime, Stream& stream) {
  const FormulaFault fault(runtime);
  evaluate(formula, grid, time, field, fault, stream);
  const std::string where = fault.describe(formula, grid, stream);
  if (!where.empty()) throw InputError(formula.key, where);
}

}  // namespace batchelor
