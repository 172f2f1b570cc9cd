// The two tuned drivers behind run_sweep and sum_faces. T is float or double.
#pragma once

#include "batchelor/scalar/sweeps/sweep.hpp"

namespace batchelor {

template <class T, class Terms>
Index sweep_on_cpu(const Sweep& sweep, const Terms& terms);
template <class T, class Terms>
void sum_faces_on_cpu(const Sweep& sweep, const Faces& outgoing);

template <class T, class Terms>
Index sweep_on_gpu(Stream& stream, const Sweep& sweep, const Terms& terms);
template <class T, class Terms>
void sum_faces_on_gpu(Stream& stream, const Sweep& sweep, const Faces& outgoing);

}  // namespace batchelor
