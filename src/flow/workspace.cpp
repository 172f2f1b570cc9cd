#include "batchelor/flow/workspace.hpp"

#include <utility>

#include "load_spectrum.hpp"

namespace batchelor {

FlowWorkspace::FlowWorkspace(const FlowSite& site, DistributedFft& fft,
                             const View<const Mode>& velocity)
    : site_(site),
      fft_(fft),
      velocity_(velocity),
      points_(site.runtime.device(), 3 * fft.local_points().volume()) {}

FlowWorkspace::Components FlowWorkspace::components() const {
  const Box& box = fft_.local_points();
  return {View(points_.data(), box), View(points_.data() + box.volume(), box),
          View(points_.data() + 2 * box.volume(), box)};
}

Loan<FlowWorkspace::Components> FlowWorkspace::borrow(const char* purpose) {
  forget();
  return {lender_, purpose, components()};
}

// `load` writes the content's modes into the transform's spectrum.
Loan<VectorView> FlowWorkspace::hold(Content content, const char* purpose,
                                     const std::function<void()>& load) {
  const auto [u, v, w] = components();
  Loan<VectorView> loan(lender_, purpose, {u, v, w});
  std::unique_ptr<LaunchGraph>& graph = graphs_[content];
  if (!graph) {
    graph = site_.runtime.make_graph(site_.stream, [this, load] {
      load();
      fft_.inverse(points_.data());
    });
  }
  if (std::exchange(content_, content) != content) graph->launch();
  return loan;
}

Loan<VectorView> FlowWorkspace::velocity(bool shifted) {
  return hold(shifted ? Content::shifted_velocity : Content::velocity, "the velocity",
              [this, shifted] { load_velocity(site_, fft_.spectrum<Mode>(), velocity_, shifted); });
}

Loan<VectorView> FlowWorkspace::spline(const SplineFactors& factors) {
  return hold(Content::spline, "the velocity's spline",
              [this, &factors] { load_spline(site_, fft_.spectrum<Mode>(), velocity_, factors); });
}

}  // namespace batchelor
