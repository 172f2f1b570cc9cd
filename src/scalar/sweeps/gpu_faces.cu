// Computes the face sums on the GPU. Each thread sums one end of one line.
#include "batchelor/device/cuda_check.hpp"
#include "drivers.hpp"
#include "gpu_segment.cuh"

namespace batchelor {
namespace gpu {

constexpr int face_threads = 128;

template <class T, class Terms, int Spacing, bool AlongX>
__global__ void __launch_bounds__(face_threads)
    sum_line_ends(const __grid_constant__ Sweep sweep, const Faces outgoing) {
  const Index number = Index{blockIdx.x} * face_threads + threadIdx.x;
  if (number >= sweep.count.lane * sweep.count.plane) return;
  const Index lane = number % sweep.count.lane;
  const Index plane = sweep.first_plane + number / sweep.count.lane;
  const Line<T, Spacing, AlongX> line(sweep, lane, plane);
  const int length = int(sweep.count.along);
  const int beyond_reach = max(length - ccd::slow_reach, 0);
  const bool far_end = blockIdx.y == 1;

  LineSums<T> sums;
  const auto pass = [&]<Side From>(std::integral_constant<Side, From>, int segment) {
    const int start = segment * segment_points;
    const int points = min(length - start, int{segment_points});
    const Segment<T> held{line.phi(line.read(sweep.arrays.theta, {start, 1, points})),
                          line.velocity(start, points)};
    sums = held.template pass<From>(sums, points);
  };
  if (far_end) {
    for (int s = beyond_reach / segment_points; s * segment_points < length; ++s) {
      pass(std::integral_constant<Side, Side::before>{}, s);
    }
  } else {
    for (int s = (length - beyond_reach - 1) / segment_points; s >= 0; --s) {
      pass(std::integral_constant<Side, Side::after>{}, s);
    }
  }
  T* face = static_cast<T*>(far_end ? outgoing.before : outgoing.after);
#pragma unroll
  for (int k = 0; k < sums_used<Terms>; ++k) {
    face[Faces::place(plane, k, lane, sweep.count.lane)] = sums[k];
  }
}

}  // namespace gpu

template <class T, class Terms>
void sum_faces_on_gpu(Stream& stream, const Sweep& sweep, const Faces& outgoing) {
  const dim3 blocks(unsigned(ceil_div(sweep.count.lane * sweep.count.plane, gpu::face_threads)), 2);
  gpu::with_line_kind<Terms>(sweep, [&](auto spacing, auto along_x) {
    gpu::sum_line_ends<T, Terms, decltype(spacing)::value, decltype(along_x)::value>
        <<<blocks, gpu::face_threads, 0, cuda_stream(stream)>>>(sweep, outgoing);
  });
  check_cuda(cudaGetLastError(), "launching the face sums");
}

template void sum_faces_on_gpu<double, AdvectionDiffusion>(Stream&, const Sweep&, const Faces&);
template void sum_faces_on_gpu<double, Derivative>(Stream&, const Sweep&, const Faces&);
template void sum_faces_on_gpu<float, AdvectionDiffusion>(Stream&, const Sweep&, const Faces&);
template void sum_faces_on_gpu<float, Derivative>(Stream&, const Sweep&, const Faces&);

}  // namespace batchelor
