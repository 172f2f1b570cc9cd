// Passes each sweep to the driver for its device and its precision.
#include "drivers.hpp"

namespace batchelor {

template <class Terms>
Index run_sweep([[maybe_unused]] Stream& stream, const Sweep& sweep, const Terms& terms) {
  return with_precision(sweep.arrays.precision, [&]<class T>(T /*zero*/) {
#ifdef BATCHELOR_HAS_CUDA
    if (stream.on_gpu()) return sweep_on_gpu<T>(stream, sweep, terms);
#endif
    return sweep_on_cpu<T>(sweep, terms);
  });
}

template <class Terms>
void sum_faces([[maybe_unused]] Stream& stream, const Sweep& sweep, const Faces& outgoing) {
  with_precision(sweep.arrays.precision, [&]<class T>(T /*zero*/) {
#ifdef BATCHELOR_HAS_CUDA
    if (stream.on_gpu()) {
      sum_faces_on_gpu<T, Terms>(stream, sweep, outgoing);
      return;
    }
#endif
    sum_faces_on_cpu<T, Terms>(sweep, outgoing);
  });
}

template Index run_sweep(Stream&, const Sweep&, const AdvectionDiffusion&);
template Index run_sweep(Stream&, const Sweep&, const Reacting&);
template Index run_sweep(Stream&, const Sweep&, const Derivative&);
template void sum_faces<AdvectionDiffusion>(Stream&, const Sweep&, const Faces&);
template void sum_faces<Derivative>(Stream&, const Sweep&, const Faces&);

}  // namespace batchelor
