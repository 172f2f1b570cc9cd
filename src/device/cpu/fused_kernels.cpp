// The fused kernels on the CPU. A thread takes a few columns, or one row, into its cache and
// transforms them there, by plans that FFTW chose without timing. So a line's result is the same,
// bit for bit, whichever thread or rank transforms it.
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "batchelor/device/cpu_threads.hpp"
#include "fftw_plan.hpp"
#include "transforms.hpp"

namespace batchelor {
namespace {

constexpr Index lanes_together = 8;

// Copies `lanes` neighbours. A full room has a size that the compiler knows.
template <class From, class To>
void copy_lanes(const ComplexOf<From>* from, Index lanes, ComplexOf<To>* to) {
  if (lanes == lanes_together) {
    for (Index lane = 0; lane < lanes_together; ++lane) to[lane] = complex_cast<To>(from[lane]);
  } else {
    for (Index lane = 0; lane < lanes; ++lane) to[lane] = complex_cast<To>(from[lane]);
  }
}

template <class Real>
class ColumnTransforms {
  using Library = Fftw<Real>;
  using Pair = ComplexOf<Real>;

  // One thread's room for a few columns, stored [point][lane].
  struct ColumnRoom {
    std::vector<Pair> before;
    std::vector<Pair> after;
  };

 public:
  ColumnTransforms(Index length, Direction direction)
      : length_(length),
        direction_(direction),
        rooms_(omp_get_max_threads(), {std::vector<Pair>(length * lanes_together),
                                       std::vector<Pair>(length * lanes_together)}) {
    const fftw_iodim64 along{length, lanes_together, lanes_together};
    const fftw_iodim64 across{lanes_together, 1, 1};
    plan_with_threads(1);
    plan_ = FftwPlan<Real>(Library::plan(
        1, &along, 1, &across, Library::cast(rooms_[0].before.data()),
        Library::cast(rooms_[0].after.data()),
        direction == Direction::forward ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE));
  }

  template <class Stored = Pair>  // the type of the modes
  void run(const ColumnBatch& batch) {
    const int threads = std::min(loop_threads(), int(rooms_.size()));
#pragma omp parallel for collapse(2) num_threads(threads)
    for (Index line = 0; line < batch.lines; ++line) {
      for (Index lane = 0; lane < batch.lanes; lane += lanes_together) {
        transform<Stored>(batch, line, lane, rooms_[omp_get_thread_num()]);
      }
    }
  }

 private:
  template <class Stored>
  void transform(const ColumnBatch& batch, Index line, Index lane, ColumnRoom& room) const {
    const Index lanes = std::min(lanes_together, batch.lanes - lane);
    const Index offset = (batch.first_line + line) * batch.modes_pitch + lane;
    Pair* const points = static_cast<Pair*>(batch.points) + line * batch.points_pitch + lane;
    const bool is_forward = direction_ == Direction::forward;
    for (Index n = 0; n < length_; ++n) {
      Pair* const held = &room.before[n * lanes_together];
      if (is_forward) {
        copy_lanes(points + n * batch.point_stride, lanes, held);
      } else if (batch.modes[n] != nullptr) {
        copy_lanes(static_cast<Stored*>(batch.modes[n]) + offset, lanes, held);
      } else {
        std::fill_n(held, lanes_together, Pair{});
      }
    }
    Library::run(plan_.get(), Library::cast(room.before.data()), Library::cast(room.after.data()));
    for (Index n = 0; n < length_; ++n) {
      const Pair* const held = &room.after[n * lanes_together];
      if (!is_forward) {
        copy_lanes(held, lanes, points + n * batch.point_stride);
      } else if (batch.modes[n] != nullptr) {
        copy_lanes(held, lanes, static_cast<Stored*>(batch.modes[n]) + offset);
      }
    }
  }

  Index length_;
  Direction direction_;
  std::vector<ColumnRoom> rooms_;  // one for each thread
  FftwPlan<Real> plan_;
};

template <class Real>
class RowTransforms {
  using Library = Fftw<Real>;
  using Pair = ComplexOf<Real>;

  // One thread's room for a row.
  struct RowRoom {
    std::vector<Pair> modes;
    std::array<std::vector<Real>, 3> velocity;
    std::vector<Real> factor;
    std::vector<Real> product;
  };

 public:
  explicit RowTransforms(const FusedShape& shape) : shape_(shape) {
    const std::vector<Real> row(shape.points[0]);
    rooms_.assign(omp_get_max_threads(),
                  {std::vector<Pair>(row.size() / 2 + 1), {row, row, row}, row, row});
    RowRoom& room = rooms_[0];
    const fftw_iodim64 line{std::ssize(row), 1, 1};
    plan_with_threads(1);
    forward_ =
        FftwPlan<Real>(Library::plan_from_real(1, &line, 0, nullptr, room.product.data(),
                                               Library::cast(room.modes.data()), FFTW_ESTIMATE));
    inverse_ =
        FftwPlan<Real>(Library::plan_to_real(1, &line, 0, nullptr, Library::cast(room.modes.data()),
                                             room.product.data(), FFTW_ESTIMATE));
  }

  void run(RowWork work, const RowBatch& batch) {
    const int threads = std::min(loop_threads(), int(rooms_.size()));
    double speed = 0;
#pragma omp parallel for collapse(2) num_threads(threads) reduction(max : speed)
    for (Index z = 0; z < batch.z_count; ++z) {
      for (Index y = 0; y < batch.y_count; ++y) {
        const Row row{batch, y, z, rooms_[omp_get_thread_num()]};
        if (work == RowWork::products) {
          multiply(row);
          if (batch.speed != nullptr) speed = std::max(speed, largest_speed(row));
        } else {
          move_vector(work, row);
        }
      }
    }
    if (batch.speed != nullptr) *batch.speed = std::max(*batch.speed, speed);
  }

 private:
  struct Row {
    const RowBatch& batch;
    Index y;
    Index z;
    RowRoom& room;

    // Calls visit(k, mode) for each of a field's modes, which are `step` apart from `offset` on.
    template <class Visit>
    void visit(const RowModes& modes, Index count, Index offset, Index step, Visit visit) const {
      offset += y * modes.y_pitch + z * modes.z_pitch;
      if (modes.table != nullptr) {
        for (Index k = 0; k < count; ++k) visit(k, static_cast<Pair*>(modes.table[k])[offset]);
      } else {
        for (Index k = 0; k < count; ++k)
          visit(k, static_cast<Pair*>(modes.first)[offset + k * step]);
      }
    }
  };

  void inverse(const Row& row, Index offset, std::vector<Real>& values) const {
    Pair* const modes = row.room.modes.data();
    row.visit(row.batch.in, shape_.row_modes, offset, 3,
              [&](Index k, const Pair& mode) { modes[k] = mode; });
    std::fill(modes + shape_.row_modes, modes + row.room.modes.size(), Pair{});
    Library::run_to_real(inverse_.get(), Library::cast(modes), values.data());
  }

  // Transforms the room's product.
  void forward(const Row& row, Index offset, Index step) const {
    Pair* const modes = row.room.modes.data();
    Library::run_from_real(forward_.get(), row.room.product.data(), Library::cast(modes));
    const auto scale = Real(row.batch.scale);
    row.visit(row.batch.out, shape_.row_modes, offset, step,
              [&](Index k, Pair& mode) { mode = scale * modes[k]; });
  }

  void move_vector(RowWork work, const Row& row) const {
    std::vector<Real>& values = row.room.product;
    const Index length = shape_.points[0];
    for (Index d = 0; d < 3; ++d) {
      Real* const points = static_cast<Real*>(row.batch.points) + d * row.batch.component_pitch +
                           (row.z * row.batch.y_count + row.y) * length;
      if (work == RowWork::to_points) {
        inverse(row, d, values);
        std::ranges::copy(values, points);
      } else {
        std::copy_n(points, length, values.begin());
        forward(row, d, 3);
      }
    }
  }

  void multiply(const Row& row) const {
    RowRoom& room = row.room;
    const Index length = shape_.points[0];
    Real* const product = room.product.data();
    for (Index d = 0; d < 3; ++d) inverse(row, d, room.velocity.at(d));
    const Real* const u = room.velocity[0].data();
    const Real* const v = room.velocity[1].data();
    const Real* const w = room.velocity[2].data();
    const auto transform = [&](Index field, const auto& value_at) {
      for (Index x = 0; x < length; ++x) product[x] = value_at(x);
      forward(row, field * shape_.width, 1);
    };
    transform(0, [&](Index x) { return (u[x] - w[x]) * (u[x] + w[x]); });
    transform(1, [&](Index x) { return (v[x] - w[x]) * (v[x] + w[x]); });
    transform(2, [&](Index x) { return u[x] * v[x]; });
    transform(3, [&](Index x) { return u[x] * w[x]; });
    transform(4, [&](Index x) { return v[x] * w[x]; });
    for (Index scalar = 0; scalar < row.batch.scalars; ++scalar) {
      std::ranges::fill(room.product, 0);
      for (Index d = 0; d < 3; ++d) {
        inverse(row, 3 * (1 + scalar) * shape_.width + d, room.factor);
        const Real* const speed = room.velocity.at(d).data();
        for (Index x = 0; x < length; ++x) product[x] += speed[x] * room.factor[x];
      }
      forward(row, (stress_components + scalar) * shape_.width, 1);
    }
  }

  double largest_speed(const Row& row) const {
    const Real* const u = row.room.velocity[0].data();
    const Real* const v = row.room.velocity[1].data();
    const Real* const w = row.room.velocity[2].data();
    const auto per = std::to_array(row.batch.per_spacing);
    const auto wind = std::to_array(row.batch.wind);
    double largest = 0;
    double sum = 0;  // which keeps any NaN, as a maximum would not
#pragma omp simd reduction(max : largest) reduction(+ : sum)
    for (Index x = 0; x < shape_.points[0]; ++x) {
      const double speed =
          crossing_rate(wind[0] + u[x], wind[1] + v[x], wind[2] + w[x], per.data());
      largest = speed > largest ? speed : largest;
      sum += speed;
    }
    return std::isnan(sum) ? std::numeric_limits<double>::infinity() : largest;
  }

  FusedShape shape_;
  std::vector<RowRoom> rooms_;  // one for each thread
  FftwPlan<Real> forward_;
  FftwPlan<Real> inverse_;
};

template <class Real>
class CpuFusedKernels final : public FusedKernels {
 public:
  explicit CpuFusedKernels(const FusedShape& shape)
      : columns_{{{shape.points[1], Direction::inverse},
                  {shape.points[1], Direction::forward},
                  {shape.points[2], Direction::inverse},
                  {shape.points[2], Direction::forward}}},
        rows_(shape) {}

  void columns(int axis, Direction direction, const ColumnBatch& batch) override {
    columns_.at(2 * (axis - 1) + int(direction)).run(batch);
  }
  void columns_from_doubles(const ColumnBatch& batch) override {
    columns_[2].template run<Complex>(batch);
  }
  void rows(RowWork work, const RowBatch& batch) override { rows_.run(work, batch); }

 private:
  std::array<ColumnTransforms<Real>, 4> columns_;
  RowTransforms<Real> rows_;
};

}  // namespace

std::unique_ptr<FusedKernels> make_cpu_fused_kernels(const FusedShape& shape) {
  return with_precision(shape.precision,
                        [&]<class Real>(Real /*zero*/) -> std::unique_ptr<FusedKernels> {
                          return std::make_unique<CpuFusedKernels<Real>>(shape);
                        });
}

}  // namespace batchelor
