#pragma once

#include <memory>
#include <vector>

#include "batchelor/flow/nonlinear_term.hpp"
#include "batchelor/flow/workspace.hpp"
#include "batchelor/numerics/cost.hpp"
#include "batchelor/numerics/fused_fft.hpp"

namespace batchelor {

// A scalar whose modes the flow carries.
struct CarriedScalar {
  View<const Complex> modes;
  Real3 mean_gradient;
  double unit = 1;  // a power of two, by which its gradient is divided before it is transformed
};

// The sum of a spectral scalar's sources at this rank's points, and a transform of one component.
// The array is scratch memory even if it holds no sum.
struct SourcesAtPoints {
  DistributedFft& fft;
  View<double> sum;
  bool are_present;
};

// The modes of a spectral scalar's sources less its advection, u . (grad theta + G). They are
// transformed / N - unit advection, where N counts the grid's points. Either part may have no data.
// They leave out what the wind of the FlowSite carries.
struct ScalarRate {
  Spectrum<const Complex> transformed;
  Spectrum<const Complex> advection;
  double unit = 1;
};

// Evaluates the products that must be taken at the grid's points: the flow's nonlinear term, and
// the advection of the spectral scalars. It owns the transform and the arrays that this needs, and
// keeps what it has found until the modes change. Members that do work are collective, and queue it
// on the flow's stream.
class Advection {
 public:
  virtual ~Advection() = default;

  virtual DistributedFft& fft() = 0;
  virtual FlowWorkspace& workspace() = 0;
  virtual Cost cost() const = 0;  // of the flow's own term

  // Must be called whenever the velocity's modes change.
  virtual void forget() = 0;
  // And this, whenever the wind or a scalar's unit does.
  virtual void forget_constants() = 0;
  // These three are Flow's velocity, local_speed and nonlinear_term.
  virtual Loan<RealVectorView> velocity() = 0;
  virtual double local_speed();
  virtual NonlinearTerm of_velocity() = 0;

  // Takes on a scalar whose modes stay in that place, and returns its number, counted from zero.
  Index carry(const CarriedScalar& scalar);
  // Keeps a scalar of any magnitude within the range of floats. A step calls this once the scalar's
  // modes are in place, and again in each stage if it has a source. In single precision it waits.
  void fit_unit(Index scalar);
  // A stage calls this for the first `count` scalars that are carried, before any of them moves. A
  // later call in that stage may name no more of them, and costs nothing.
  virtual void begin_scalars(Index count) = 0;
  // Whether a scalar's rate is the sum of two parts. The second is of the advection alone, half a
  // cell further along each axis, and the caller must shift it back.
  virtual bool has_shifted_part() const = 0;
  // Returns one part of a scalar's rate, which lasts until the next transform.
  virtual ScalarRate rate_of(Index scalar, bool shifted, const SourcesAtPoints& sources) = 0;

 protected:
  explicit Advection(const FlowSite& site) : site_(site) {}

  // The phase-shift rule averages two evaluations, on grids that are half a cell apart.
  bool shifts() const { return site_.modes.rule() == Dealias::phase_shift; }

  const FlowSite& site_;
  std::vector<CarriedScalar> scalars_;
};

// The plain way, by the FFT library's transforms of whole fields.
std::unique_ptr<Advection> make_library_advection(const FlowSite& site, const View<Mode>& velocity);
// The fast way, by the fused transforms. It must be given as many scalars as the options say.
std::unique_ptr<Advection> make_fused_advection(const FlowSite& site, const View<Mode>& velocity,
                                                const FusedFft::Options& options);

}  // namespace batchelor
