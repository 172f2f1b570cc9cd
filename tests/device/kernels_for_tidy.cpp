// Lets clang-tidy read the kernels that NVRTC compiles, as C++. It declares what they use of CUDA,
// and stands in for the code that is generated for each grid or formula. Only tools/lint reads this
// file.
#include "../../src/device/gpu/stockham_layout.hpp"
#include "../../src/numerics/field_arguments.hpp"
#include "../../src/scalar/semi_lagrangian/sources/path_column.hpp"
#include "../../src/scalar/sources/source_arguments.hpp"
#include "batchelor/device/fused_batches.hpp"

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct double2 {
  double x, y;
};
struct float2 {
  float x, y;
};
extern const struct ThreadPlace {
  unsigned x, y, z;
} threadIdx, blockIdx, blockDim, gridDim;
using std::fma, std::isfinite, std::max, std::min;
double __ldg(const double*);
double2 __ldg(const double2*);
float2 __ldg(const float2*);
unsigned long long __ldcg(const unsigned long long*);
long long __double_as_longlong(double);
int __float_as_int(float);
float __int_as_float(int);
void atomicMax(unsigned long long*, unsigned long long);
double __hiloint2double(int, int);
int __double2hiint(double);
int __double2loint(double);
void sincospi(double, double*, double*);
double __shfl_down_sync(unsigned, double, int);
void __syncwarp();
void __syncthreads();

namespace batchelor {
using Real = float;
constexpr int depth = 2, values_held = 8, length = 24, team = 4, lanes = 1, rows = 32,
              resident_blocks = 2;
constexpr int row_modes = 16, width = 16, scalars = 1;
constexpr bool rows_are_shared = false, reads_doubles = true;
constexpr auto direction = Direction::forward;
constexpr auto work = RowWork::products;
using Inverse = Radices<8, 3>;
using Forward = Radices<3, 8>;
constexpr Real cosines[values_held + 1][values_held]{}, sines[values_held + 1][values_held]{};
}  // namespace batchelor

#include "../../src/device/gpu/bundle.cuh"
#include "../../src/device/gpu/stockham.cuh"
// All the kernels have the same name.
#include "../../src/device/gpu/column_kernel.cuh"
#define kernel row_kernel
#include "../../src/device/gpu/row_kernel.cuh"
#undef kernel

#include "../../src/numerics/block_sum.cuh"
#include "../../src/numerics/formula_on_grid.cuh"
#include "../../src/scalar/semi_lagrangian/sources/straight_sine.cuh"

namespace batchelor {
struct Formulas {
  using Values = Numbers<1>;
  using Markers = Numbers<1>;
  static constexpr unsigned edge_axes = 3;
  static auto at(const double* /*place*/, const double* /*times*/) {
    return [](const double* /*scalars*/) { return Values{}; };
  }
  static Markers markers_at(const double* place, const double* times);
};
using T = float;
using Velocity = ColumnVelocity;
constexpr int field_count = 2, modes = 3, rows_at_once = 4, system_size = 1;
constexpr bool is_impulse = false, system_has_reactions = true, system_has_windows = true;
constexpr unsigned single_fields = 1, single_scalars = 1, changed_scalars = 1, guarded_scalars = 1;
Slopes<system_size> sum_terms(const PathArguments& a, const Formulas::Values& terms);
}  // namespace batchelor

#define kernel field_kernel
#include "../../src/numerics/field_kernel.cuh"
#undef kernel
#define kernel path_kernel
#include "../../src/scalar/semi_lagrangian/sources/path_kernel.cuh"
#undef kernel
#include "../../src/scalar/sources/formula_rate.cuh"
#define Rate WaveRate
#include "../../src/scalar/sources/wave_rate.cuh"
#undef Rate
#define kernel source_kernel
#include "../../src/scalar/sources/source_kernel.cuh"
