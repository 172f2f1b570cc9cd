#include "batchelor/numerics/formula_field.hpp"

#include <fmt/format.h>

#include <limits>

#include "batchelor/core/error.hpp"
#include "batchelor/numerics/formula_code.hpp"
#include "batchelor/numerics/formula_row.hpp"
#include "field_arguments.hpp"

namespace batchelor {
namespace {

// The build makes these from the headers, and from field_kernel.cuh.
constexpr const char* prelude_code =
#include "field_prelude_code.inc"
    ;
constexpr const char* kernel_code =
#include "field_kernel_code.inc"
    ;

static_assert(FieldArguments::most_times > Formula::most_operations);

// Returns the nodes that are functions of the time alone.
std::vector<int> functions_of_time(const Formula& formula) {
  const std::vector<unsigned> reads = variables_read(formula.nodes);
  std::vector<int> found;
  for (int n = 0; n < std::ssize(reads); ++n) {
    if (reads[n] == reads_time && !is_leaf(formula.nodes[n].operation)) found.push_back(n);
  }
  return found;
}

}  // namespace

FormulaBlock formula_block(const Grid& grid, const Box& box, double time, FaultRecord* fault) {
  FormulaBlock block{.time = time, .fault = fault};
  for (int d = 0; d < 3; ++d) {
    block.first[d] = box.first.at(d);
    block.count[d] = int(box.count.at(d));
    block.points[d] = grid.points.at(d);
    block.spacing[d] = grid.spacing(d);
    block.length[d] = grid.length.at(d);
  }
  return block;
}

FormulaFault::FormulaFault(Runtime& runtime)
    : runtime_(runtime), record_(runtime.device(), 1, Memory::host) {
  if (record_.data() != nullptr) *record_.data() = {};  // a plan has no memory
}

std::string FormulaFault::describe(const Formula& formula, const Grid& grid, Stream& stream) const {
  constexpr double none = std::numeric_limits<double>::infinity();
  stream.synchronise();
  const FaultRecord& own = *record_.data();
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

// The functions of the time alone are worked out once, on the host, and the kernel takes them as
// further times.
std::string field_kernel_code(const Formula& formula, const Grid& grid) {
  std::vector<Formula::Node> nodes = formula.nodes;
  for (int times = 0; const int n : functions_of_time(formula))
    nodes[n] = {Operation::time, ++times};
  return prelude_code + formula_code(nodes, {formula.nodes, grid}) + kernel_code;
}

FormulaField::FormulaField(const Formula& formula, const Grid& grid, Runtime& runtime)
    : formula_(formula),
      grid_(grid),
      fault_(runtime),
      kernel_(runtime.device().compile(field_kernel_code(formula, grid), 0)) {}

void FormulaField::fill(const RealView& field, double time, Stream& stream) const {
  if (field.box.empty()) return;
  const FormulaBlock block = formula_block(grid_, field.box, time, fault_.record());
  if (kernel_) return launch(field, block, stream);
  for_each_row(formula_, grid_, field.box, time,
               [&](FormulaRow& row, const Index3& first, int count) {
                 row.evaluate([](int /*scalar*/, int /*i*/) { return 0.0; });
                 const Index place = field.place(first);
                 for (int i = 0; i < count; ++i) {
                   field.at(place + i * field.stride[0]) = row[0][i];
                   block.check(row[0][i], first[0] + i, first[1], first[2]);
                 }
               });
}

void FormulaField::launch(const RealView& field, const FormulaBlock& block, Stream& stream) const {
  FieldArguments arguments{block,
                           field.data,
                           {field.stride[0], field.stride[1], field.stride[2]},
                           field.base,
                           field.precision == Precision::fp32,
                           {block.time}};
  FormulaWalk walk(formula_.nodes, 1);
  walk.set_place(1, block.time, [](int /*axis*/, int /*i*/) { return 0.0; });
  for (int times = 0; const int n : functions_of_time(formula_))
    arguments.times[++times] = *walk[n];
  // A thread takes many planes, so that what does not depend on z is worked out seldom.
  constexpr int planes_of_thread = 16;
  const Index3& count = field.box.count;
  kernel_->launch(stream,
                  {unsigned(ceil_div(count[0], 32)), unsigned(ceil_div(count[1], 8)),
                   unsigned(ceil_div(count[2], planes_of_thread))},
                  {32, 8, 1}, &arguments);
}

void evaluate_or_refuse(const Formula& formula, const Grid& grid, double time,
                        const RealView& field, Runtime& runtime, Stream& stream) {
  const FormulaField values(formula, grid, runtime);
  values.fill(field, time, stream);
  const std::string where = values.describe_fault(stream);
  if (!where.empty()) throw InputError(formula.key, where);
}

}  // namespace batchelor
