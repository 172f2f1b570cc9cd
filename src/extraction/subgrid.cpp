#include "subgrid.hpp"

#include "batchelor/device/box_copy.hpp"

namespace batchelor::extraction {
namespace {

// The most planes of this grid that `filtered` asks of a source at a time.
Box largest_chunk(const Site& site, const Index3& points) {
  return {{}, {points[0], points[1], site.planes_in_chunk(points)}};
}

}  // namespace

Slabs subgrid_covariance(const Site& site, const FilteredField& a, const FilteredField& b,
                         const Index3& points, const Filter& filter, const Target& target) {
  const std::array factors{fluctuation(site, a.field, points), fluctuation(site, b.field, points)};
  const Box room = largest_chunk(site, points);
  const Field<double> first(site.device(), room);
  const Field<double> second(site.device(), room);
  const PlaneSource product = [&](const RealView& planes) {
    const RealView of_a(first.data(), planes.box);
    const RealView of_b(second.data(), planes.box);
    factors[0](of_a);
    factors[1](of_b);
    site.stream.zero(planes.data, planes.bytes());
    add_product(site.stream, 1, of_a, of_b, planes);
  };
  Slabs covariance = filtered(site, points, product, filter, target);
  add_product(site.stream, -1, a.bar.view(), b.bar.view(), covariance.view());
  site.stream.synchronise();
  return covariance;
}

Slabs filtered_dissipation(const Site& site, HeldField theta, double diffusivity,
                           const Index3& points, const Filter& filter, const Target& target) {
  const Slabs values = points == theta.values.points()
                           ? std::move(theta.values)
                           : FilteredField(site, theta, {}, {points}).bar;
  const LineGain derivative{[](double k) { return Complex{0, k}; }};
  const Box room = largest_chunk(site, points);
  LineMap along_x(site, 0, {points[0]}, {points[0]}, derivative, room.volume() / points[0]);
  LineMap along_y(site, 1, {points[1]}, {points[1]}, derivative, room.volume() / points[1]);
  const auto add_square = [&](const ConstRealView& slope, const RealView& planes) {
    add_product(site.stream, 2 * diffusivity, slope, slope, planes);
  };
  const PlaneSource horizontal = [&](const RealView& planes) {
    site.stream.zero(planes.data, planes.bytes());
    add_square(along_x.apply(values.view().part(planes.box)), planes);
    add_square(along_y.apply(values.view().part(planes.box)), planes);
  };
  Slabs dissipation = filtered(site, points, horizontal, filter, target);

  const RealView slope = values.view().with_base(0);
  map_along_z(site, values, derivative, points[2], values.whole(), slope);
  const PlaneSource vertical = [&](const RealView& planes) {
    site.stream.zero(planes.data, planes.bytes());
    add_square(slope, planes);
  };
  const Slabs rest = filtered(site, points, vertical, filter, target);
  BoxCopies sum(site.stream, CopyMode::accumulate);
  sum.add(rest.view(), dissipation.view(), rest.view().box);
  sum.launch();
  site.stream.synchronise();
  return dissipation;
}

}  // namespace batchelor::extraction
