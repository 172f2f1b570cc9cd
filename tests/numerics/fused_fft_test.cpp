// The fused transforms, in either precision, against the FFT library's in double and products
// formed on the host.
#include "batchelor/numerics/fused_fft.hpp"

#include <gmock/gmock.h>

#include "batchelor/numerics/library_fft.hpp"
#include "batchelor/numerics/mode_set.hpp"
#include "support/spectrum.hpp"

namespace batchelor::testing {
namespace {

using Triple = std::array<Complex, 3>;

// The cases that are cut into several slabs also share their rows, if they have ranks enough.
PencilRule rule_for(const FusedFft::Options& options) {
  return {true, options.slabs ? FlowLayoutChoice::pencils : FlowLayoutChoice::automatic};
}

class FusedCase {
 public:
  FusedCase(Runtime& runtime, const Team& team, const Index3& n, const FusedFft::Options& options,
            Dealias rule, Precision precision)
      : runtime_(runtime),
        stream_(runtime.device().make_stream(Priority::normal)),
        pencils_(team, n, ModeSet({n}, rule).box(), rule_for(options)),
        fused_(runtime, pencils_, options, *stream_, precision),
        library_(runtime, pencils_, 3, *stream_),
        box_(fused_.local_points()),
        points_(runtime.device(), 3 * box_.volume() * Index{sizeof(double)}),
        scale_(1 / double(Grid{n}.size())),
        rounding_(epsilon_of(precision) / epsilon_of(Precision::fp64)) {}

  void expect_vector_transforms() {
    const HostField<Triple> wanted =
        modes_of(library_, [](const Index3& i, Index d) { return scramble(i, d); });
    const HostField<Triple> found =
        modes_of(fused_, [](const Index3& i, Index d) { return scramble(i, d); });
    for (int d = 0; d < 3; ++d) {
      expect_modes([&](const Index3& m) { return found[m].at(d); }, wanted, d);
    }
    const auto back = points_of(fused_, wanted);
    const auto wanted_back = points_of(library_, wanted);
    for (int d = 0; d < 3; ++d) {
      EXPECT_LT(worst(box_, [&](const Index3& i) { return back.at(d)[i] - wanted_back.at(d)[i]; }),
                1e-14 * rounding_);
    }
  }

  void expect_products(Index scalars, bool reads_in_place) {
    std::vector<std::vector<HostField<double>>> factors;
    const Field<Triple> velocity(runtime_.device(), fused_.local_modes());
    for (Index f = 0; f <= scalars; ++f) {
      const auto modes =
          modes_of(library_, [&](const Index3& i, Index d) { return scramble(i, 3 * f + d); });
      factors.push_back(points_of(library_, modes));
      if (f == 0 && reads_in_place) {
        upload(velocity.view(), *stream_, [&](const Index3& m) { return modes[m]; });
        fused_.read_velocity_from(velocity.view());
      } else {
        set({fused_.factor(f)}, modes);
      }
    }
    const Buffer<double> speed(runtime_.device(), 1);
    stream_->zero(speed.data(), speed.bytes());
    fused_.multiply({scalars, scale_, reads_in_place, {0.5, 0, -2}, {1, 2, 3}, speed.data()});

    const auto& u = factors[0];
    std::array largest{download(View(speed.data(), {{}, {1, 1, 1}}), *stream_).values[0]};
    world().all_reduce(largest, Combine::maximum);
    EXPECT_NEAR(largest[0],
                worst(box_,
                      [&](const Index3& i) {
                        return std::abs(u[0][i] + 0.5) + 2 * std::abs(u[1][i]) +
                               3 * std::abs(u[2][i] - 2);
                      }),
                1e-13 * rounding_);
    const auto product = [&](const Index3& i, Index number) {
      const Real3 v{u[0][i], u[1][i], u[2][i]};
      const std::array stress{v[0] * v[0] - v[2] * v[2], v[1] * v[1] - v[2] * v[2], v[0] * v[1],
                              v[0] * v[2], v[1] * v[2]};
      if (number < stress_components) return stress.at(number);
      const auto& g = factors.at(number - stress_components + 1);
      return v[0] * g[0][i] + v[1] * g[1][i] + v[2] * g[2][i];
    };
    for (Index number = 0; number < stress_components + scalars; ++number) {
      const auto found = get_modes(fused_.product(number), fused_.local_modes(), *stream_);
      expect_modes([&](const Index3& m) { return found[m]; },
                   modes_of(library_, [&](const Index3& i, Index) { return product(i, number); }),
                   0);
    }
  }

 private:
  RealView component(const DistributedFft& fft, Index d) const {
    return {points_.data() + d * box_.volume() * word_bytes(fft.precision()), box_,
            fft.precision()};
  }

  void set(const Spectrum<Triple>& spectrum, const HostField<Triple>& modes) {
    set_modes(spectrum, modes.box, *stream_, [&](const Index3& m) { return modes[m]; });
  }

  template <class Value>
  HostField<Triple> modes_of(DistributedFft& fft, const Value& value) {
    for (Index d = 0; d < 3; ++d) {
      upload(component(fft, d), *stream_, [&](const Index3& i) { return scale_ * value(i, d); });
    }
    fft.forward(component(fft, 0));
    return get_modes(fft.spectrum<Triple>(), fft.local_modes(), *stream_);
  }

  std::vector<HostField<double>> points_of(DistributedFft& fft, const HostField<Triple>& modes) {
    set(fft.spectrum<Triple>(), modes);
    fft.inverse(component(fft, 0));
    return {download(component(fft, 0), *stream_), download(component(fft, 1), *stream_),
            download(component(fft, 2), *stream_)};
  }

  template <class Found>
  void expect_modes(const Found& found, const HostField<Triple>& wanted, int d) {
    const auto error = [&](const Index3& m) {
      const Complex difference = found(m) - wanted[m].at(d);
      return std::sqrt(inner(difference, difference));
    };
    EXPECT_LT(worst(wanted.box, error), 1e-15 * rounding_);
  }

  Runtime& runtime_;
  std::unique_ptr<Stream> stream_;
  Pencils pencils_;
  FusedFft fused_;
  LibraryFft library_;
  Box box_;
  Buffer<char> points_;
  double scale_;
  double rounding_;  // as a multiple of that of doubles
};

void expect_fused(const Index3& n, const FusedFft::Options& options = {},
                  Dealias rule = Dealias::two_thirds, Team team = {0, world().size()},
                  Runtime& on = runtime()) {
  SCOPED_TRACE(::testing::PrintToString(n));
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    SCOPED_TRACE(word_bytes(precision));
    FusedCase fused(on, team, n, options, rule, precision);
    fused.expect_vector_transforms();
    fused.expect_products(options.scalars, false);
    fused.expect_products(options.scalars, true);
    if (options.scalars > 0) fused.expect_products(options.scalars - 1, true);
  }
}

TEST(FusedFft, HasEveryRadixAlongEveryAxis) {
  expect_fused({28, 30, 16});
  expect_fused({60, 16, 28}, {.scalars = 1}, Dealias::phase_shift);
  expect_fused({128, 14, 36}, {.scalars = 2, .slabs = 5});
}

TEST(FusedFft, ServesLongLines) {
  expect_fused({4096, 4, 6}, {.scalars = 1});
  expect_fused({4, 3072, 4});
  expect_fused({6, 4, 4096}, {.slabs = 3});
  expect_fused({3072, 6, 4});
}

// On four ranks or more, these boxes have their rows shared, and leave some ranks without modes.
TEST(FusedFft, WorksInThinBoxes) {
  expect_fused({24, 36, 4}, {.scalars = 1, .slabs = 2});
  expect_fused({48, 4, 14}, {.slabs = 7});
  expect_fused({4, 4, 4});
}

TEST(FusedFft, WorksOnSomeOfTheRanks) {
  const int first = world().size() / 2;
  expect_fused({28, 30, 16}, {.slabs = 3}, Dealias::two_thirds, {first, world().size() - first});
}

TEST(FusedFft, SendsItsOwnShareThroughTheTransportOnRequest) {
  for (const std::array<bool, 3> axes : {std::array{false, false, true}, {false, true, true}}) {
    Runtime looped(world(), device_choice(), {.transport = transport_choice(), .loopback = axes});
    expect_fused({28, 30, 16}, {.scalars = 1, .loopback = axes, .slabs = 6}, Dealias::two_thirds,
                 {0, world().size()}, looped);
  }
}

TEST(FusedFft, SaysWhichGridsItCannotServe) {
  EXPECT_EQ(FusedFft::obstacle({64, 3072, 4096}), "");
  EXPECT_THAT(FusedFft::obstacle({64, 44, 64}), ::testing::HasSubstr("44 is not"));
  EXPECT_THAT(FusedFft::obstacle({8192, 64, 64}), ::testing::HasSubstr("more than 4096"));
}

}  // namespace
}  // namespace batchelor::testing
