// Instantiates the GPU sweeps in double precision. Each precision has its own file, so that they
// compile in parallel.
#include "gpu_sweep.cuh"

namespace batchelor {

template Index sweep_on_gpu<double>(Stream&, const Sweep&, const AdvectionDiffusion&);
template Index sweep_on_gpu<double>(Stream&, const Sweep&, const Derivative&);

}  // namespace batchelor
