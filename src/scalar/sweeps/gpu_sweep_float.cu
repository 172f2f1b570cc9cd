// Each precision has a file of its own, so that they compile side by side.
#include "gpu_sweep.cuh"

namespace batchelor {

template Index sweep_on_gpu<float>(Stream&, const Sweep&, const AdvectionDiffusion&);
template Index sweep_on_gpu<float>(Stream&, const Sweep&, const Derivative&);

}  // namespace batchelor
