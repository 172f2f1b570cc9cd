#include "batchelor/flow/workspace.hpp"

#include <utility>

#include "load_spectrum.hpp"

namespace batchelor {

FlowWorkspace::FlowWorkspace(const FlowSite& site, DistributedFft& fft,
                             const View<const Mode>& velocity)
    : site_(site),
      fft_(fft),
      velocity_(velocity),
      points_(site.runtime.device(), {{}, {fft.local_points().volume(), 3, 1}}, site.precision) {}

FlowWorkspace::Components FlowWorkspace::components() const {
  const Box& box = fft_.local_points();
  const auto component = [&](int d) {
    return RealView(points_.view().address(d * box.volume()), box, site_.precision);
  };
  return {component(0), component(1), component(2)};
}

Loan<FlowWorkspace::Components> FlowWorkspace::borrow(const char* purpose) {
  forget();
  return {lender_, purpose, components()};
}

// `load` writes the content's modes into the transform's spectrum.
Loan<RealVectorView> FlowWorkspace::hold(Content content, const char* purpose,
                                         const std::function<void()>& load) {
  const auto [u, v, w] = components();
  const auto [x, y, z] = site_.wind;
  Loan<RealVectorView> loan(lender_, purpose, {u.with_base(x), v.with_base(y), w.with_base(z)});
  std::unique_ptr<LaunchGraph>& graph = graphs_[content];
  if (!graph) {
    graph = site_.runtime.make_graph(site_.stream, [this, load] {
      load();
      fft_.inverse(components().front());
    });
  }
  if (std::exchange(content_, content) != content) graph->launch();
  return loan;
}

Loan<RealVectorView> FlowWorkspace::velocity(bool shifted) {
  return hold(shifted ? Content::shifted_velocity : Content::velocity, "the velocity",
              [this, shifted] { load_velocity(site_, fft_.spectrum<Mode>(), velocity_, shifted); });
}

Loan<RealVectorView> FlowWorkspace::spline(const SplineFactors& factors) {
  return hold(Content::spline, "the velocity's spline",
              [this, &factors] { load_spline(site_, fft_.spectrum<Mode>(), velocity_, factors); });
}

}  // namespace batchelor
