#pragma once

#include <functional>

namespace batchelor {

// Work that queues the same launches on one stream, with the same arguments, every time, and has no
// other effect. A GPU records it as a graph, and from then on queues it with one call.
class Routine {
 public:
  virtual ~Routine() = default;

  virtual void run(const std::function<void()>& work) { work(); }
};

}  // namespace batchelor
