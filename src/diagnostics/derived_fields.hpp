#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>

#include "batchelor/scalar/slab_derivatives.hpp"
#include "context.hpp"
#include "tools/powers.hpp"

namespace batchelor {

// The quantities derived from one scalar at one time. Each is computed when it is first asked for,
// which is collective, and is then reused. The derived fields all share the scalar's workspace, so
// asking for one overwrites the last. The workspace is borrowed for the life of this object.
class DerivedFields {
 public:
  DerivedFields(StatisticsContext& context, Scalar& scalar, const VectorView& velocity);

  const Scalar& scalar() const { return scalar_; }
  const Grid& grid() const { return scalar_.grid(); }
  Box block() const { return scalar_.block(); }
  const VectorView& velocity() const { return velocity_; }

  double mean();
  const Moments& moments();  // about the mean
  // The r.m.s. of theta', and the mean square of a derivative. Other statistics are divided by
  // these, so each is zero if it is no more than round-off.
  double deviation();
  double gradient_variance(int axis);
  double round_off();
  double mean_squared_gradient() { return gradient_means().all.squared_gradient; }
  double dissipation() { return 2 * scalar_.diffusivity() * mean_squared_gradient(); }

  Pieces theta() const { return scalar_.pieces(); }
  // These two make their fields anew, so the groups share one call of the first.
  void read_gradient(const PieceReader<GradientPiece>& read);
  void read_laplacian(const PieceReader<LaplacianPiece>& read);

  // The remaining members take the scalar for one dense array. They are only for the groups that
  // need whole lines.
  ConstRealView dense_theta() const { return scalar_.theta(); }
  // The coefficients of a ScalarTransform are made for one range along x at a time. There must be
  // at least this many ranges, which is the same on all ranks.
  Index fewest_ranges() const { return derivatives_.workspace().parts; }
  ConstRealView coefficients(Index range, Index ranges);

  // The members from here on need StatisticsContext::reserve_whole_workspace.
  RealView dense_scratch();
  ConstRealView coefficients() { return coefficients(0, 1); }
  ConstRealView derivative(int axis);
  ConstRealView laplacian();

  // The transfer of variance is the product of the transforms of theta' and of its advection term
  // N, but there is room for only one of them. So this gives the coefficients of theta' + dt N,
  // where dt is `direction`, 1 or -1, times the advection step. The squares of the two sets differ
  // by 4 dt times the product. A group that uses them calls prepare_advection in its constructor.
  ConstRealView advected_coefficients(int direction);
  double advection_step();
  static void prepare_advection(StatisticsContext& context);

 private:
  enum class Held : std::uint8_t { coefficients, advected_forward, advected_back, nothing };
  using Contents = std::tuple<Held, Index, Index>;  // with the range, and the number of ranges

  // Returns whether the workspace must be filled with that field, which it is then taken to hold.
  bool lacks(Held wanted, Index range = 0, Index ranges = 1) {
    const Contents contents{wanted, range, ranges};
    return std::exchange(held_, contents) != contents;
  }
  void forget() { lacks(Held::nothing); }
  const SlabMeans& gradient_means();

  StatisticsContext& context_;
  Scalar& scalar_;
  VectorView velocity_;
  Derivatives derivatives_;
  Contents held_{Held::nothing, 0, 1};
  std::optional<double> mean_;
  std::optional<Moments> moments_;
  std::optional<SlabMeans> gradient_means_;
};

}  // namespace batchelor
