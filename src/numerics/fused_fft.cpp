#include "batchelor/numerics/fused_fft.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "slab_route.hpp"

namespace batchelor {
namespace {

// With twelve slabs, their buffers add 5% to the flow's memory. A slab must still fill a GPU, but
// ranks that trade need several in order to overlap.
Index slab_count(const Pencils& pencils, bool trades) {
  const Index least_points = Index{1} << (trades ? 19 : 22);
  return std::clamp<Index>(pencils.points(pencils.team().first).volume() / least_points, 1, 12);
}

Slabs cut_into_slabs(const RouteSite& site, std::optional<Index> wanted) {
  const Pencils& pencils = site.pencils;
  const bool trades = pencils.team().size > 1 || site.loops_column || site.loops_row;
  const Index planes = ceil_div(pencils.all_points()[2], pencils.rows());
  const Index thickness = ceil_div(planes, wanted.value_or(slab_count(pencils, trades)));
  return {ceil_div(planes, thickness), thickness, 1};
}

// The CPU divides a slab further, into about a plane for each thread, which stays in its cache.
// Ranks that share rows cannot, since they would then trade every plane by itself.
Slabs cut_for_caches(const Slabs& slabs) {
  Index thickness = std::min<Index>(slabs.thickness, omp_get_max_threads());
  while (slabs.thickness % thickness != 0) --thickness;
  const Index parts = slabs.thickness / thickness;
  return {slabs.count * parts, thickness, parts};
}

// Long rows are padded, so that each field starts on a boundary of 64 bytes, or of 32 where floats
// would waste too much. Short ones need only the even width that a ColumnBatch of floats asks for.
Index row_width(const Pencils& pencils, Precision precision) {
  const Index modes = ceil_div(pencils.all_modes().count[0], pencils.columns());
  const bool is_single = precision == Precision::fp32;
  const Index multiple = modes >= 128 && is_single ? 8 : modes >= 32 ? 4 : is_single ? 2 : 1;
  return multiple * ceil_div(modes, multiple);
}

}  // namespace

std::string FusedFft::obstacle(const Index3& points) {
  for (const Index length : points) {
    if (length > FusedKernels::longest) {
      return fmt::format("{} points along an axis are more than {}", length, FusedKernels::longest);
    }
    if (!FusedKernels::serve(length) || length % 2 != 0) {
      return fmt::format("{} is not twice a product of 2, 3, 5 and 7", length);
    }
  }
  return "";
}

FusedFft::FusedFft(Runtime& runtime, const Pencils& pencils, const Options& options, Stream& stream,
                   Precision precision)
    : DistributedFft(pencils, runtime.rank(), precision),
      site_(std::make_unique<RouteSite>(RouteSite{.runtime = runtime,
                                                  .stream = stream,
                                                  .pencils = this->pencils(),
                                                  .precision = precision,
                                                  .width = row_width(pencils, precision),
                                                  .loops_column = options.loopback[2],
                                                  .loops_row = options.loopback[1]})) {
  RouteSite& site = *site_;
  site.slabs = cut_into_slabs(site, options.slabs);
  site.room = site.slabs.thickness;
  if (!runtime.device().is_gpu() && !site.shares_rows()) site.slabs = cut_for_caches(site.slabs);
  if (pencils.team().has(runtime.rank())) {
    kernels_ = runtime.device().make_fused_kernels(
        {pencils.all_points(), pencils.all_modes().count[0], site.width, options.scalars,
         site.shares_rows(), precision},
        stream);
  }
  site.kernels = kernels_.get();
  vector_ = std::make_unique<SlabRoute>(site, 3, 3);
  if (options.scalars > 0) {
    with_gradients_ = std::make_unique<SlabRoute>(site, 3 * (1 + options.scalars), 3);
  }
  products_ = std::make_unique<SlabRoute>(site, stress_components + options.scalars, 1);
}

FusedFft::~FusedFft() = default;

ModePlanes FusedFft::planes() const { return vector_->spectrum(0); }

ModePlanes FusedFft::factor(Index number) const {
  return factors().spectrum(3 * number * site_->width);
}

Spectrum<Complex> FusedFft::product(Index number) const {
  return {products_->spectrum(number * site_->width)};
}

Index FusedFft::between_products() const { return site_->width; }

void FusedFft::read_velocity_from(const View<std::array<Complex, 3>>& modes) {
  velocity_table_ =
      factors().table_of({modes.data, modes.box, {3, 3 * modes.stride[1], 3 * modes.stride[2]}});
  if (with_gradients_) gradient_table_ = factors().table_of(factors().spectrum(3 * site_->width));
}

// Where ranks share rows, each kernel works one slab behind the last, whose rows travel meanwhile.
void FusedFft::cross_slabs(SlabRoute* in, SlabRoute* out, RowWork work, RowBatch batch) {
  const RouteSite& site = *site_;
  const Index lag = site.shares_rows() ? 1 : 0;
  const auto exists = [&](Index slab) { return slab >= 0 && slab < site.slabs.count; };
  const Box& box = local_points();
  char* const points = static_cast<char*>(batch.points);
  batch.y_count = box.count[1];
  batch.component_pitch = box.volume();
  for (Index lead = 0; lead < site.slabs.count + 2 * lag; ++lead) {
    if (in != nullptr && exists(lead)) in->inverse_along_y(lead);
    if (const Index slab = lead - lag; exists(slab)) {
      if (in != nullptr) batch.in = in->arrived_rows(slab);
      if (out != nullptr) batch.out = out->rows(slab);
      batch.z_count = site.planes_in(slab);
      if (points != nullptr)
        batch.points =
            points + site.first_plane(slab) * box.count[1] * box.count[0] * word_bytes(precision());
      kernels_->rows(work, batch);
      if (out != nullptr) out->send_rows(slab);
    }
    if (out != nullptr && exists(lead - 2 * lag)) out->forward_along_y(lead - 2 * lag);
  }
  if (out == nullptr) return;
  out->await_spectrum();
  kernels_->columns(2, Direction::forward, out->along_z());
}

void FusedFft::to_points(void* points) {
  if (!kernels_) return;
  kernels_->columns(2, Direction::inverse, vector_->along_z());
  cross_slabs(vector_.get(), nullptr, RowWork::to_points, {.points = points});
}

void FusedFft::to_modes(const void* points) {
  if (!kernels_) return;
  // NOLINTNEXTLINE(*-const-cast): this kernel only reads them
  cross_slabs(nullptr, vector_.get(), RowWork::to_modes,
              {.points = const_cast<void*>(points), .scale = 1});
}

void FusedFft::multiply(const Products& wanted) {
  if (!kernels_) return;
  const auto& [scalars, scale, reads_in_place, wind, per_spacing, speed] = wanted;
  factors().use_fields(3 * (1 + scalars));
  products_->use_fields(stress_components + scalars);
  transform_factors_along_z(reads_in_place);
  cross_slabs(&factors(), products_.get(), RowWork::products,
              {.scale = scale,
               .scalars = scalars,
               .wind = {wind[0], wind[1], wind[2]},
               .per_spacing = {per_spacing[0], per_spacing[1], per_spacing[2]},
               .speed = speed});
}

// A velocity that is read from its own array takes one batch, and the lanes after its own another.
void FusedFft::transform_factors_along_z(bool reads_in_place) {
  ColumnBatch loaded = factors().along_z();
  if (reads_in_place) {
    ColumnBatch velocity = loaded;
    velocity.modes = velocity_table_.data();
    velocity.lanes = velocity.modes_pitch = 3 * local_modes().count[0];
    kernels_->columns_from_doubles(velocity);
    loaded.modes = gradient_table_.data();
    loaded.points = further(loaded.points, 3 * site_->width, precision());
    loaded.lanes -= 3 * site_->width;
  }
  if (loaded.lanes > 0) kernels_->columns(2, Direction::inverse, loaded);
}

Load FusedFft::forward_load() const { return vector_->load(Direction::forward); }

Load FusedFft::inverse_load() const { return vector_->load(Direction::inverse); }

Load FusedFft::multiplying_load() const {
  Load load = factors().load(Direction::inverse);
  return load += products_->load(Direction::forward);
}

}  // namespace batchelor
