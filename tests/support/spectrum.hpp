// Moves the modes in a transform's own buffer to and from the host.
#pragma once

#include "batchelor/numerics/distributed_fft.hpp"
#include "support/harness.hpp"

namespace batchelor::testing {

// The memory from a spectrum's first mode to its last, which may also hold other fields.
template <class T>
std::vector<char> span_of(const Spectrum<T>& spectrum, Stream& stream) {
  const ModePlanes& all = spectrum.planes;
  if (all.box.empty()) return {};
  const Index last = all.place({all.box.end(0) - 1, all.box.end(1) - 1, all.box.end(2) - 1});
  std::vector<char> span((last + Spectrum<T>::components) * 2 * word_bytes(all.precision));
  stream.copy(span.data(), all.data, std::ssize(span));
  stream.synchronise();
  return span;
}

template <class T>
HostField<T> get_modes(Spectrum<T> spectrum, const Box& modes, Stream& stream) {
  std::vector<char> span = span_of(spectrum, stream);
  spectrum.planes.data = span.data();
  return {modes, [&](const Index3& m) { return spectrum[m]; }};
}

template <class T, class Function>
void set_modes(Spectrum<T> spectrum, const Box& modes, Stream& stream, const Function& function) {
  std::vector<char> span = span_of(spectrum, stream);
  if (span.empty()) return;
  void* const on_device = std::exchange(spectrum.planes.data, span.data());
  for_points(modes, [&](const Index3& m) { spectrum.set(m, function(m)); });
  stream.copy(on_device, span.data(), std::ssize(span));
  stream.synchronise();
}

}  // namespace batchelor::testing
