#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>

#include "batchelor/core/workspace.hpp"
#include "batchelor/flow/modes.hpp"

namespace batchelor {

// The factors that turn a mode into that of its spline's coefficients, by axis and |m|.
using SplineFactors = std::array<Buffer<double>, 3>;

// Room for one vector field at this rank's points, which is lent to one borrower at a time. It
// remembers which form of the velocity it holds, and transforms the modes only for another. It has
// the flow's precision, and the base of the velocity's views is the wind.
class FlowWorkspace {
 public:
  // The components follow each other in memory, as the transform wants them.
  using Components = std::array<RealView, 3>;

  FlowWorkspace(const FlowSite& site, DistributedFft& fft, const View<const Mode>& velocity);

  // Lends it for the borrower to write in. It still has its last values.
  Loan<Components> borrow(const char* purpose);
  // Lends the velocity at the points, or half a cell further along each axis.
  Loan<RealVectorView> velocity(bool shifted);
  Loan<RealVectorView> spline(const SplineFactors& factors);
  // Must be called whenever the velocity's modes change.
  void forget() { content_ = Content::unknown; }
  // And this, whenever the wind does.
  void forget_wind() {
    forget();
    graphs_.clear();
  }

 private:
  enum class Content : std::uint8_t { unknown, velocity, shifted_velocity, spline };

  Components components() const;
  Loan<RealVectorView> hold(Content content, const char* purpose,
                            const std::function<void()>& load);

  const FlowSite& site_;
  DistributedFft& fft_;
  View<const Mode> velocity_;
  RealField points_;
  Lender lender_;
  Content content_ = Content::unknown;
  std::map<Content, std::unique_ptr<LaunchGraph>> graphs_;  // each fills it with that content
};

}  // namespace batchelor
