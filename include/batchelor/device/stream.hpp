// Streams and events, which order the work on a device as they do in CUDA.
#pragma once

#include "batchelor/core/box.hpp"

namespace batchelor {

// Marks a point in a stream's work. An event that was never recorded counts as passed.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool passed() const = 0;
  virtual void synchronise() const = 0;
  virtual double seconds_since(const Event& earlier) const = 0;  // both have passed
};

// An ordered queue of work. On a GPU calls return at once; on the CPU they do the work.
class Stream {
 public:
  // Room for the partial results of a reduction.
  static constexpr Index scratch_bytes = Index{1} << 20;

  virtual ~Stream() = default;

  virtual void copy(void* to, const void* from, Index bytes) = 0;  // host or device, either way
  virtual void zero(void* data, Index bytes) = 0;
  virtual void record(Event& event) = 0;
  virtual void wait(const Event& event) = 0;
  virtual void synchronise() = 0;

  virtual void* native() const = 0;  // the cudaStream_t; null on the CPU
  virtual void* scratch() const = 0;
  bool on_gpu() const { return native() != nullptr; }
};

}  // namespace batchelor
