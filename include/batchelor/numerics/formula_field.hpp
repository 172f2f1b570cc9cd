// Fills a field with a formula, and tells where a formula was not finite.
#pragma once

#include <string>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/formula.hpp"
#include "batchelor/core/grid.hpp"
#include "batchelor/core/precision.hpp"
#include "batchelor/device/buffer.hpp"
#include "batchelor/numerics/formula_block.hpp"

namespace batchelor {

FormulaBlock formula_block(const Grid& grid, const Box& box, double time, FaultRecord* fault);

// Remembers one point at which a formula was not finite, from the first kernel that met any.
class FormulaFault {
 public:
  explicit FormulaFault(Runtime& runtime);

  FaultRecord* record() const { return record_.data(); }
  // Returns a clause that names the formula, the point and the time, or an empty string if all was
  // finite. It is collective, and waits for the stream.
  std::string describe(const Formula& formula, const Grid& grid, Stream& stream) const;

 private:
  Runtime& runtime_;
  Buffer<FaultRecord> record_;  // in pinned memory
};

// A formula that reads no scalar, on a grid. The formula must outlive it.
class FormulaField {
 public:
  FormulaField(const Formula& formula, const Grid& grid, Runtime& runtime);

  // Queues its evaluation at the field's points.
  void fill(const RealView& field, double time, Stream& stream) const;
  std::string describe_fault(Stream& stream) const {
    return fault_.describe(formula_, grid_, stream);
  }

 private:
  void launch(const RealView& field, const FormulaBlock& block, Stream& stream) const;

  const Formula& formula_;
  Grid grid_;
  FormulaFault fault_;
  std::unique_ptr<CompiledKernel> kernel_;  // null on the CPU
};

// The code that NVRTC compiles for a FormulaField.
std::string field_kernel_code(const Formula& formula, const Grid& grid);

// Fills a field once, and waits. It raises an InputError if a value is not finite. Collective.
void evaluate_or_refuse(const Formula& formula, const Grid& grid, double time,
                        const RealView& field, Runtime& runtime, Stream& stream);

}  // namespace batchelor
