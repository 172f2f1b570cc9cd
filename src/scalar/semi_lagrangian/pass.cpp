// Sends a pass to the driver for its device and precision.
#include "segment.hpp"

namespace batchelor {

Index run_pass([[maybe_unused]] Stream& stream, const Pass& pass) {
  return with_precision(pass.precision, [&]<class Real>(Real /*zero*/) {
#ifdef BATCHELOR_HAS_CUDA
    if (stream.on_gpu()) return pass_on_gpu<Real>(stream, pass);
#endif
    return pass_on_cpu<Real>(pass);
  });
}

}  // namespace batchelor
