#include "slabs.hpp"

#include <fmt/format.h>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"

namespace batchelor::extraction {
namespace {

struct Deviations {
  ConstRealView values;
  double level;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const double deviation = values[i] - level;
    return {{deviation, deviation * deviation}};
  }
};

struct CopyShifted {
  ConstRealView from;
  double addend;
  RealView to;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const { to[i] = from[i] + addend; }
};

struct AddProduct {
  double factor;
  ConstRealView a;
  ConstRealView b;
  RealView to;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    to[i] = to[i] + factor * a[i] * b[i];
  }
};

RealField allocate_slab(const Site& site, const Box& whole, Precision precision) {
  // The buffers and the transforms of the chunks take up to this share of the memory.
  constexpr double headroom = 0.1;
  const Box slab = site.slab_of(whole);
  const auto needed = double(site.device().bytes_in_use() + slab.volume() * word_bytes(precision));
  const double room = (1 - headroom) * double(site.runtime.available_bytes());
  const double shortfall = site.world.combined(needed - room, Combine::maximum);
  if (shortfall > 0) {
    throw InputError(
        fmt::format("a rank needs at least {:.3g} GiB more memory for this. Use more ranks, fewer "
                    "--points or a smaller --box",
                    shortfall / 0x1p30));
  }
  return {site.device(), slab, precision};
}

// The means of the deviation from a level, and of its square.
std::array<double, 2> moments_about(const Site& site, const Slabs& field, double level) {
  Sums<2> sums = reduce(site.stream, field.view().box, Deviations{field.view(), level});
  site.world.all_reduce(sums.value, Combine::sum);
  const auto count = double(field.whole().volume());
  return {sums.value[0] / count, sums.value[1] / count};
}

}  // namespace

void for_each_chunk(const Box& box, Index planes, const std::function<void(const Box&)>& work) {
  for (Index z = box.first[2]; z < box.end(2); z += planes) {
    work(box.with(2, z, std::min(planes, box.end(2) - z)));
  }
}

Slabs::Slabs(const Site& site, const Box& whole, Precision precision, double base)
    : whole_(whole),
      field_(allocate_slab(site, whole, precision)),
      view_(field_.view().with_base(base)) {}

// The second sum corrects the rounding of the first, so that a uniform field has its exact mean.
double Slabs::mean(const Site& site) const {
  const double rough = moments_about(site, *this, 0)[0];
  return rough + moments_about(site, *this, rough)[0];
}

double Slabs::mean_square_about(const Site& site, double level) const {
  return moments_about(site, *this, level)[1];
}

void copy_shifted(Stream& stream, const ConstRealView& from, double addend, const RealView& to) {
  for_each(stream, to.box, CopyShifted{from, addend, to});
}

void add_product(Stream& stream, double factor, const ConstRealView& a, const ConstRealView& b,
                 const RealView& to) {
  for_each(stream, to.box, AddProduct{factor, a, b, to});
}

}  // namespace batchelor::extraction
