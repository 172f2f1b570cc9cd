#pragma once

#include <functional>
#include <utility>

#include "batchelor/core/error.hpp"

namespace batchelor {

// A fixed sequence of kernel launches on one stream. A GPU records it once as a CUDA graph and then
// replays it with a single call, which saves the host's time on small grids. The recording keeps
// the kernels' arguments, so `work` must launch the same kernels with the same arguments every
// time, and have no other effect.
class LaunchGraph {
 public:
  explicit LaunchGraph(std::function<void()> work) : work_(std::move(work)) {}
  virtual ~LaunchGraph() = default;

  virtual void launch() { run_work(); }

  // Code whose kernel arguments change from call to call starts with this check. Inside a graph
  // such code would work on the CPU, but a GPU would replay stale arguments. So the check raises an
  // Error inside a graph on every device.
  static void require_outside(const char* what) {
    if (inside_) throw Error(std::string(what) + " changes with time and cannot be in a graph");
  }

 protected:
  void run_work() const {
    struct Inside {
      Inside() { inside_ = true; }
      ~Inside() { inside_ = false; }
    } const inside;
    work_();
  }

 private:
  static inline thread_local bool inside_ = false;
  std::function<void()> work_;
};

}  // namespace batchelor
