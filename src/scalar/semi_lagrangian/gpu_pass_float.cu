// Each precision has its own file, so that they compile side by side.
#include "gpu_pass.cuh"

namespace batchelor {

template Index pass_on_gpu<float>(Stream&, const Pass&);

}  // namespace batchelor
