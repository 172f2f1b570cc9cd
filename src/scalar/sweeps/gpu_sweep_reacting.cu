// Instantiates the GPU sweeps that include reactions.
#include "gpu_sweep.cuh"

namespace batchelor {

template Index sweep_on_gpu<double>(Stream&, const Sweep&, const Reacting&);
template Index sweep_on_gpu<float>(Stream&, const Sweep&, const Reacting&);

}  // namespace batchelor
