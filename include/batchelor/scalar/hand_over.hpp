#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "batchelor/flow/flow.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor {

// How the velocity on the flow's grid is given to the blocks. A spline serves for values too.
enum class VelocityForm : std::uint8_t { values, spline };

// Carries the velocity from the flow's pencils and stream to the scalars' blocks and stream. There
// is room for one velocity. So the flow can make and send that of the next stage while the scalars
// are still being swept, but it can get no further ahead.
class HandOver {
 public:
  HandOver(const ScalarSite& site, Flow& flow);

  // Returns the present velocity on spline::support of this rank's block. Work that is queued on
  // the scalars' stream from now on may read it. Collective.
  VectorView send(VelocityForm form);
  // Lets the next `send` overwrite it, once the work now on the scalars' stream is done.
  void release() { site_.stream.record(*released_); }

  Load load() const { return to_blocks_.load() * 3; }

 private:
  void redistribute(const RealVectorView& pencils, VelocityForm form);

  ScalarSite site_;
  Flow& flow_;
  std::array<Field<double>, 3> on_blocks_;
  Redistribution to_blocks_;
  std::array<std::unique_ptr<LaunchGraph>, 2> graphs_;  // for the values, and for the spline
  Real3 wind_{};                                        // that the graphs were made for
  std::unique_ptr<Event> arrived_;
  std::unique_ptr<Event> released_;
};

}  // namespace batchelor
