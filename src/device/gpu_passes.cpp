// The fused passes on a GPU. Their kernels are compiled for the grid when the solver starts, so the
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
#include "passes.hpp"

namespace batchelor {
namespace {

constexpr Index values_held = 8;  // by a thread, which makes it the largest radix too

// The stages of a line's transform, and the threads that they need.
struct Stages {
  Index length;
  std::vector<Index> radices;
  Index team = 1;
};

// Finds the fewest stages, and among those the smallest team. No radix is larger than the last.
Stages choose_stages(Index length, Index left, Index largest = values_held) {
  if (left == 1) return {length, {}};
  Stages best{length, {}, 0};
  for (Index radix = largest; radix > 1; --radix) {
    if (left % radix != 0) continue;
    Stages stages = choose_stages(length, left / radix, radix);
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

// Returns what stockham.inc needs, followed by that file.
std::string transform_code(const Stages& stages, Index lanes) {
  std::string cosines = "{}, ";
  std::string sines = cosines;
  for (Index radix = 1; radix <= values_held; ++radix) {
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
  return fmt::format(
      "constexpr int length = {}, team = {}, lanes = {};\n"
      "template <int First, int...> struct Radices {{ static constexpr int first = First; }};\n"
      "using Inverse = Radices<{}>;\nusing Forward = Radices<{}>;\n"
      "__device__ constexpr double cosines[9][8]{{{}}}, sines[9][8]{{{}}};\n{}",
      stages.length, stages.team, lanes, fmt::join(stages.radices, ", "), fmt::join(reversed, ", "),
      cosines, sines,
#include "stockham.inc"
  );
}

// A kernel whose thread blocks take `together` lines each.
struct LineKernel {
  std::string code;
  CompiledKernel::Extents threads{};
  Index together = 0;
  Index shared_bytes = 0;
  std::unique_ptr<CompiledKernel> compiled;
};

Index shared_bytes(const Stages& stages, Index lines) {
  return lines * (stages.length + stages.length / 8) * Index{sizeof(Complex)};
}

// Eight lanes fill a cache line. Long columns have fewer, so that a block stays within 512 threads.
LineKernel column_kernel(Index length, Direction direction) {
  const Stages stages = choose_stages(length, length);
  Index lanes = 8;
  while (lanes > 1 && lanes * stages.team > 512) lanes /= 2;
  while (2 * lanes * stages.team <= 128) lanes *= 2;
  const Index threads = lanes * stages.team;
  return {fmt::format("constexpr bool is_forward = {};\nconstexpr int resident_blocks = {};\n{}{}",
                      direction == Direction::forward, std::max<Index>(1, 1024 / threads),
                      transform_code(stages, lanes),
#include "column_kernel.inc"
                      ),
          {unsigned(lanes), unsigned(stages.team), 1},
          lanes,
          shared_bytes(stages, lanes)};
}

// The products keep the whole velocity in registers, so fewer of their threads fit on a processor.
LineKernel row_kernel(const PassShape& shape, RowWork work) {
  const Stages stages = choose_stages(shape.points[0] / 2, shape.points[0] / 2);
  const Index rows = std::max<Index>(1, 128 / stages.team);
  const Index resident = work != RowWork::products ? 768 : shape.scalars > 0 ? 256 : 384;
  return {
      fmt::format("constexpr int work = {}, row_modes = {}, width = {}, scalars = {}, rows = {},"
                  " resident_blocks = {};\nconstexpr bool rows_are_shared = {};\n{}{}",
                  int(work), shape.row_modes, shape.width, shape.scalars, rows,
                  std::max<Index>(1, resident / (rows * stages.team)), shape.rows_are_shared,
                  transform_code(stages, 1),
#include "row_kernel.inc"
                  ),
      {unsigned(stages.team), unsigned(rows), 1},
      rows,
      shared_bytes(stages, rows)};
}

class GpuPasses final : public FusedPasses {
 public:
  GpuPasses(Device& device, const PassShape& shape, Stream& stream) : stream_(stream) {
    for (const int axis : {1, 2}) {
      for (const Direction direction : {Direction::inverse, Direction::forward}) {
        kernels_.push_back(column_kernel(shape.points.at(axis), direction));
      }
    }
    for (const RowWork work : {RowWork::to_points, RowWork::to_modes, RowWork::products}) {
      kernels_.push_back(row_kernel(shape, work));
    }
    compile_together(device);
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<Complex> roots(shape.points.at(axis));
      for (Index n = 0; n < std::ssize(roots); ++n) roots[n] = root_of_unity(n, std::ssize(roots));
      roots_.at(axis) = {device, std::ssize(roots)};
      stream.copy(roots_.at(axis).data(), roots.data(), roots_.at(axis).bytes());
      stream.synchronise();
    }
  }

  void columns(int axis, Direction direction, const ColumnPass& pass) override {
    launch(kernels_.at(2 * (axis - 1) + int(direction)), pass.lanes, pass.lines, pass, axis);
  }
  void rows(RowWork work, const RowPass& pass) override {
    launch(kernels_.at(4 + int(work)), pass.y_count, pass.z_count, pass, 0);
  }

 private:
  void compile_together(Device& device) {
    std::vector<std::future<void>> jobs;
    jobs.reserve(kernels_.size());
    for (LineKernel& kernel : kernels_) {
      jobs.push_back(std::async(std::launch::async, [&device, &kernel] {
        device.bind_thread();
        kernel.compiled = device.compile(kernel.code, kernel.shared_bytes);
      }));
    }
    for (std::future<void>& job : jobs) job.get();
  }

  template <class Pass>
  void launch(const LineKernel& kernel, Index across, Index up, const Pass& pass, int axis) const {
    if (across == 0 || up == 0) return;
    const struct {
      Pass pass;
      const Complex* roots;
    } arguments{pass, roots_.at(axis).data()};
    kernel.compiled->launch(stream_, {unsigned(ceil_div(across, kernel.together)), unsigned(up), 1},
                            kernel.threads, &arguments);
  }

  Stream& stream_;
  std::vector<LineKernel> kernels_;  // the columns' by axis and direction, and then the rows'
  std::array<Buffer<Complex>, 3> roots_;
};

}  // namespace

std::unique_ptr<FusedPasses> make_gpu_passes(Device& device, const PassShape& shape,
                                             Stream& stream) {
  return std::make_unique<GpuPasses>(device, shape, stream);
}

}  // namespace batchelor
