// The fused kernels on a GPU. They are compiled for the grid when the solver starts, so the
// build pays nothing for the many sizes that they serve.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numbers>
#include <ranges>
#include <vector>

#include "batchelor/device/buffer.hpp"
#include "stockham_layout.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

// The build makes these from the headers that the kernels share with the host, and the .cuh files.
constexpr const char* shared_code =
#include "fused_batches_code.inc"
    ;
constexpr const char* column_code =
#include "column_kernel_code.inc"
    ;
constexpr const char* row_code =
#include "row_kernel_code.inc"
    ;

// What a thread holds, which is 128 bytes of each field in either precision.
struct Holding {
  Precision precision;
  Index depth;   // the lines that it takes side by side, as bundle.cuh explains
  Index values;  // of each line, which is also the largest radix

  Index value_bytes() const { return 2 * depth * word_bytes(precision); }
};

// The stages of a line's transform, and the threads that they need.
struct Stages {
  Index length;
  std::vector<Index> radices;
  Index team = 1;
};

// Finds the fewest stages, and among those the smallest team. No radix is larger than the last.
Stages choose_stages(Index length, Index values_held, Index left, Index largest) {
  if (left == 1) return {length, {}};
  Stages best{length, {}, 0};
  for (Index radix = largest; radix > 1; --radix) {
    if (left % radix != 0) continue;
    Stages stages = choose_stages(length, values_held, left / radix, radix);
    if (stages.team == 0) continue;
    stages.radices.insert(stages.radices.begin(), radix);
    stages.team = std::max(stages.team, ceil_div(length / radix, values_held / radix));
    const auto cost = [](const Stages& s) { return std::pair(s.radices.size(), s.team); };
    if (best.team == 0 || cost(stages) < cost(best)) best = stages;
  }
  return best;
}

Complex root_of_unity(Index n, Index count) {
  const long double angle = 2 * std::numbers::pi_v<long double> * n / count;
  return {double(std::cos(angle)), double(std::sin(angle))};
}

// Puts before a kernel's code the constants that stockham.cuh needs, and the kernel's own.
std::string specialise(const char* code, const Stages& stages, Index lanes, const Holding& holding,
                       const std::string& constants) {
  std::string cosines = "{}, ";
  std::string sines = cosines;
  for (Index radix = 1; radix <= holding.values; ++radix) {
    std::vector<double> real;
    std::vector<double> imag;
    for (Index k = 0; k < radix; ++k) {
      real.push_back(root_of_unity(k, radix).real);
      imag.push_back(root_of_unity(k, radix).imag);
    }
    cosines += fmt::format("{{{}}}, ", fmt::join(real, ", "));
    sines += fmt::format("{{{}}}, ", fmt::join(imag, ", "));
  }
  const std::vector<Index> reversed(stages.radices.rbegin(), stages.radices.rend());
  return fmt::format(R"cuda({}
namespace batchelor {{
using Real = {};
constexpr int depth = {}, values_held = {}, length = {}, team = {}, lanes = {};
using Inverse = Radices<{}>;
using Forward = Radices<{}>;
__device__ constexpr Real cosines[values_held + 1][values_held]{{{}}};
__device__ constexpr Real sines[values_held + 1][values_held]{{{}}};
{}
}}
{})cuda",
                     shared_code, holding.precision == Precision::fp32 ? "float" : "double",
                     holding.depth, holding.values, stages.length, stages.team, lanes,
                     fmt::join(stages.radices, ", "), fmt::join(reversed, ", "), cosines, sines,
                     constants, code);
}

Index shared_bytes(const Stages& stages, Index bundles, const Holding& holding) {
  return bundles * (stages.length + stages.length / least_gap_after) * holding.value_bytes();
}

// Eight lanes fill a cache line. Long columns have fewer, so that a block stays within 512 threads.
LineKernel column_kernel(Index length, Direction direction, Precision precision,
                         bool reads_doubles = false) {
  const Holding holding{precision, precision == Precision::fp32 ? 2 : 1, 8};
  const Stages stages = choose_stages(length, holding.values, length, holding.values);
  Index lanes = 8;
  while (lanes > 1 && lanes * stages.team > 512) lanes /= 2;
  while (2 * lanes * stages.team <= 128) lanes *= 2;
  const Index threads = lanes * stages.team;
  const std::string constants = fmt::format(
      "constexpr auto direction = Direction({});\nconstexpr bool reads_doubles = {};\n"
      "constexpr int resident_blocks = {};",
      int(direction), reads_doubles, std::max<Index>(1, 1024 / threads));
  return {specialise(column_code, stages, lanes, holding, constants),
          {unsigned(lanes), unsigned(stages.team), 1},
          lanes * holding.depth,
          shared_bytes(stages, lanes, holding)};
}

// The products keep the whole velocity in registers, so fewer of their threads fit on a processor.
// Shared memory limits the speed of rows, and floats need a stage fewer with their larger radices.
LineKernel row_kernel(const FusedShape& shape, RowWork work) {
  const Holding holding{shape.precision, 1, shape.precision == Precision::fp32 ? 16 : 8};
  const Index length = shape.points[0] / 2;
  const Stages stages = choose_stages(length, holding.values, length, holding.values);
  const Index rows = std::max<Index>(1, 128 / stages.team);
  const Index resident = work != RowWork::products ? 768 : shape.scalars > 0 ? 256 : 384;
  const std::string constants = fmt::format(
      "constexpr auto work = RowWork({});\nconstexpr bool rows_are_shared = {};\n"
      "constexpr int row_modes = {}, width = {}, scalars = {}, rows = {}, resident_blocks = {};",
      int(work), shape.rows_are_shared, shape.row_modes, shape.width, shape.scalars, rows,
      std::max<Index>(1, resident / (rows * stages.team)));
  return {specialise(row_code, stages, 1, holding, constants),
          {unsigned(stages.team), unsigned(rows), 1},
          rows,
          shared_bytes(stages, rows, holding)};
}

class GpuFusedKernels final : public FusedKernels {
 public:
  GpuFusedKernels(Device& device, const FusedShape& shape, Stream& stream)
      : stream_(stream), kernels_(line_kernels(shape)) {
    compile_together(device);
    for (int axis = 0; axis < 3; ++axis) {
      with_precision(shape.precision, [&]<class Real>(Real /*zero*/) {
        const Index count = shape.points.at(axis);
        std::vector<ComplexOf<Real>> roots(count);
        for (Index n = 0; n < count; ++n) roots[n] = complex_cast<Real>(root_of_unity(n, count));
        roots_.at(axis) = {device, count * Index{sizeof(roots[0])}};
        stream.copy(roots_.at(axis).data(), roots.data(), roots_.at(axis).bytes());
        stream.synchronise();
      });
    }
  }

  void columns(int axis, Direction direction, const ColumnBatch& batch) override {
    launch(2 * (axis - 1) + int(direction), batch.lanes, batch.lines, batch, axis);
  }
  void columns_from_doubles(const ColumnBatch& batch) override {
    launch(4, batch.lanes, batch.lines, batch, 2);
  }
  void rows(RowWork work, const RowBatch& batch) override {
    launch(5 + int(work), batch.y_count, batch.z_count, batch, 0);
  }

 private:
  void compile_together(Device& device) {
    std::vector<std::future<std::unique_ptr<CompiledKernel>>> jobs;
    jobs.reserve(kernels_.size());
    for (const LineKernel& kernel : kernels_) {
      jobs.push_back(std::async(std::launch::async, [&device, &kernel] {
        device.bind_thread();
        return device.compile(kernel.code, kernel.shared_bytes);
      }));
    }
    for (auto& job : jobs) compiled_.push_back(job.get());
  }

  template <class Batch>
  void launch(int number, Index across, Index up, Batch batch, int axis) const {
    if (across == 0 || up == 0) return;
    const LineKernel& kernel = kernels_.at(number);
    batch.roots = roots_.at(axis).data();
    compiled_.at(number)->launch(stream_,
                                 {unsigned(ceil_div(across, kernel.together)), unsigned(up), 1},
                                 kernel.threads, &batch);
  }

  Stream& stream_;
  std::vector<LineKernel> kernels_;
  std::vector<std::unique_ptr<CompiledKernel>> compiled_;
  std::array<Buffer<char>, 3> roots_;
};

}  // namespace

std::vector<LineKernel> line_kernels(const FusedShape& shape) {
  std::vector<LineKernel> kernels;
  for (const int axis : {1, 2}) {
    for (const Direction direction : {Direction::inverse, Direction::forward}) {
      kernels.push_back(column_kernel(shape.points.at(axis), direction, shape.precision));
    }
  }
  kernels.push_back(column_kernel(shape.points[2], Direction::inverse, shape.precision,
                                  shape.precision != Precision::fp64));
  for (const RowWork work : {RowWork::to_points, RowWork::to_modes, RowWork::products}) {
    kernels.push_back(row_kernel(shape, work));
  }
  return kernels;
}

std::unique_ptr<FusedKernels> make_gpu_fused_kernels(Device& device, const FusedShape& shape,
                                                     Stream& stream) {
  return std::make_unique<GpuFusedKernels>(device, shape, stream);
}

}  // namespace batchelor
