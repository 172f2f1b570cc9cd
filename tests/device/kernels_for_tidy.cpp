// Lets clang-tidy read the fused kernels as C++. It declares what they use of CUDA, and stands in
// for the constants that are generated for each grid. Only tools/lint reads this file.
#include "../../src/device/gpu/stockham_layout.hpp"
#include "batchelor/device/fused_batches.hpp"

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)

struct double2 {
  double x, y;
};
extern const struct ThreadPlace {
  unsigned x, y;
} threadIdx, blockIdx;
using std::max, std::min;
double2 __ldg(const double2*);
unsigned long long __ldcg(const unsigned long long*);
long long __double_as_longlong(double);
void atomicMax(unsigned long long*, unsigned long long);
void __syncwarp();
void __syncthreads();

namespace batchelor {
constexpr int length = 24, team = 4, lanes = 1, rows = 32, resident_blocks = 2;
constexpr int row_modes = 16, width = 16, scalars = 1;
constexpr bool rows_are_shared = false;
constexpr auto direction = Direction::forward;
constexpr auto work = RowWork::products;
using Inverse = Radices<8, 3>;
using Forward = Radices<3, 8>;
constexpr double cosines[values_held + 1][values_held]{}, sines[values_held + 1][values_held]{};
}  // namespace batchelor

#include "../../src/device/gpu/stockham.cuh"
// Both kernels have the same name.
#include "../../src/device/gpu/column_kernel.cuh"
#define kernel row_kernel
#include "../../src/device/gpu/row_kernel.cuh"
