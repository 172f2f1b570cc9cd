#pragma once

#include <memory>
#include <optional>
#include <string>

#include "batchelor/numerics/distributed_fft.hpp"

namespace batchelor {

class SlabRoute;
struct RouteSite;

// The transform of a vector field by the fused kernels. It also makes the products of the nonlinear
// terms a row at a time, so that neither they nor their factors are ever stored on the grid.
// Between the transforms along z it works on one slab of planes after another, and the transposes
// of the slabs on either side travel meanwhile.
class FusedFft final : public DistributedFft {
 public:
  struct Options {
    Index scalars = 0;               // whose advection is among the products
    std::array<bool, 3> loopback{};  // as in ParallelSettings: z and y choose the two transposes
    std::optional<Index> slabs;      // by default it follows from the size
  };

  struct Products {
    Index scalars = 0;  // the first so many
    double scale = 1;
    bool reads_in_place = false;  // from the array of `read_velocity_from`, and not from factor 0
    // The speed is in device memory, and is raised as RowBatch describes.
    Real3 wind{};
    Real3 per_spacing{};
    double* speed = nullptr;
  };

  // Returns why a grid cannot be transformed in this way, or an empty string.
  static std::string obstacle(const Index3& points);

  // The pencils must have one grid.
  FusedFft(Runtime& runtime, const Pencils& pencils, const Options& options, Stream& stream,
           Precision precision = Precision::fp64);
  ~FusedFft() override;
  FusedFft(const FusedFft&) = delete;
  FusedFft& operator=(const FusedFft&) = delete;

  Load forward_load() const override;
  Load inverse_load() const override;

  // The input of `multiply`: factor 0 is the velocity, and factor 1 + s the gradient of scalar s.
  // Any transform may overwrite it.
  ModePlanes factor(Index number) const;
  // Names a dense array of this rank's modes, from which `multiply` can read the velocity.
  void read_velocity_from(const View<std::array<Complex, 3>>& modes);
  // Makes the modes of the products that RowWork lists.
  void multiply(const Products& wanted);
  // One of those products. It lasts until the next call of `multiply`.
  Spectrum<Complex> product(Index number) const;
  Index between_products() const;  // the distance in memory
  Load multiplying_load() const;

 private:
  ModePlanes planes() const override;
  void to_modes(const void* points) override;
  void to_points(void* points) override;
  SlabRoute& factors() const { return with_gradients_ ? *with_gradients_ : *vector_; }
  void transform_factors_along_z(bool reads_in_place);
  void cross_slabs(SlabRoute* in, SlabRoute* out, RowWork work, RowBatch batch);

  std::unique_ptr<FusedKernels> kernels_;
  std::unique_ptr<RouteSite> site_;
  std::unique_ptr<SlabRoute> vector_;
  std::unique_ptr<SlabRoute> with_gradients_;  // absent if there are no scalars
  std::unique_ptr<SlabRoute> products_;
  Buffer<void*> velocity_table_;
  Buffer<void*> gradient_table_;
};

}  // namespace batchelor
