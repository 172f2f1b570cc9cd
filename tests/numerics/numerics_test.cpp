#include "batchelor/numerics/library_fft.hpp"
#include "batchelor/numerics/random.hpp"
#include "batchelor/numerics/resample.hpp"
#include "batchelor/numerics/runge_kutta.hpp"
#include "support/spectrum.hpp"

namespace batchelor::testing {
namespace {

// The known answers published with Random123.
TEST(Philox, GivesTheKnownAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, {0, 0}),
            (PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}),
            (PhiloxWords{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}),
            (PhiloxWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(ModeNoise, IsAHermitianUnitGaussian) {
  const ModeNoise noise{7, RandomUse::forcing, 3};
  const Box box = modes_up_to({20, 20, 20}).with(0, 1, 20);
  double second = 0;
  double fourth = 0;
  for_points(box, [&](const Index3& m) {
    const double squared = inner(noise(m, 0), noise(m, 0));
    second += squared / double(box.volume());
    fourth += squared * squared / double(box.volume());
  });
  const double deviation = 1 / std::sqrt(double(box.volume()));
  EXPECT_NEAR(second, 1, 4 * deviation);
  EXPECT_NEAR(fourth, 2, 4 * std::sqrt(20.0) * deviation);
  EXPECT_EQ(noise({0, 2, -3}, 1).real, noise({0, -2, 3}, 1).real);
  EXPECT_EQ(noise({0, 0, 3}, 1).imag, -noise({0, 0, -3}, 1).imag);
}

// y' = -2 t y^2 has the solution 1 / (1 + t^2).
TEST(RungeKutta, IsOfFourthOrder) {
  const auto error = [](int steps) {
    const double dt = 2.0 / steps;
    double y = 1;
    double q = 0;
    for (int n = 0; n < steps; ++n) {
      for (const Stage& stage : carpenter_kennedy) {
        q = stage.a * q - dt * 2 * (n + stage.from) * dt * y * y;
        y += stage.b * q;
      }
    }
    return std::abs(y - 0.2);
  };
  EXPECT_NEAR(std::log2(error(80) / error(160)), 4, 0.1);
}

// Two components, each a few plane waves whose modes are known.
void expect_transforms(const Team& team, const Index3& n, const Index3& highest) {
  using Pair = std::array<Complex, 2>;
  const std::array<Index3, 3> waves{
      {{highest[0], -highest[1], highest[2]}, {1, highest[1], -1}, {0, 1, -highest[2]}}};
  const auto amplitude = [](Index wave, Index c) {
    return Complex{scramble({wave, c, 0}), scramble({wave, c, 1})};
  };
  const auto mode = [&](const Index3& m) {
    Pair pair{};
    for_points({{}, {3, 2, 1}}, [&](const Index3& j) {
      const Index3& w = waves.at(j[0]);
      if (m == w) pair.at(j[1]) = amplitude(j[0], j[1]);
      if (m == Index3{-w[0], -w[1], -w[2]}) pair.at(j[1]) = conjugate(amplitude(j[0], j[1]));
    });
    return pair;
  };
  const auto value = [&](const Index3& i, Index c) {
    double sum = 0;
    for (Index wave = 0; wave < 3; ++wave) {
      double turns = 0;
      for (int d = 0; d < 3; ++d) turns += double(waves.at(wave)[d] * i[d] % n[d]) / double(n[d]);
      sum += 2 * (amplitude(wave, c) * unit_phase(two_pi * turns)).real;
    }
    return sum;
  };

  const auto stream = runtime().device().make_stream(Priority::normal);
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    const double rounding = epsilon_of(precision) / epsilon_of(Precision::fp64);
    LibraryFft fft(runtime(), {team, n, modes_up_to(highest)}, 2, *stream, precision);
    const Box& box = fft.local_points();
    const Index bytes = box.volume() * word_bytes(precision);
    const Buffer<char> points(runtime().device(), 2 * bytes);
    const auto component = [&](Index c) {
      return RealView(points.data() + c * bytes, box, precision);
    };

    // The part that is not kept must neither come through the forward transform nor stay behind.
    for (Index c = 0; c < 2; ++c) {
      upload(component(c), *stream, [&](const Index3& i) {
        return value(i, c) + double(i[0] % 2 + i[1] % 2 + i[2] % 2) - 1.5;
      });
    }
    fft.forward(component(0));
    const auto spectrum = get_modes(fft.spectrum<Pair>(), fft.local_modes(), *stream);
    const double scale = 1 / double(Grid{n}.size());
    for (Index c = 0; c < 2; ++c) {
      const auto error = [&](const Index3& m) {
        const Complex difference = scale * spectrum[m].at(c) - mode(m).at(c);
        return std::sqrt(inner(difference, difference));
      };
      EXPECT_LT(worst(fft.local_modes(), error), 1e-14 * rounding);
    }
    fft.inverse(component(0));
    for (Index c = 0; c < 2; ++c) {
      const auto back = download(component(c), *stream);
      EXPECT_LT(worst(box, [&](const Index3& i) { return scale * back[i] - value(i, c); }),
                1e-13 * rounding);
    }
  }
}

TEST(DistributedFft, TransformsPlaneWavesOnUnevenGrids) {
  expect_transforms({0, world().size()}, {18, 50, 70}, {5, 16, 23});
  expect_transforms({0, world().size()}, {16, 8, 12}, {7, 3, 5});
}

TEST(DistributedFft, WorksWithMoreRanksThanPlanes) {
  expect_transforms({0, world().size()}, {4, 4, 4}, {1, 1, 1});
  expect_transforms({0, world().size()}, {12, 8, 4}, {3, 2, 1});
}

TEST(DistributedFft, WorksOnSomeOfTheRanks) {
  expect_transforms({world().size() / 2, world().size() - world().size() / 2}, {10, 12, 8},
                    {3, 3, 2});
}

// The points and the modes are then cut in different ways.
TEST(DistributedFft, WorksInABoxThatIsThinAlongAnyAxis) {
  const Team all{0, world().size()};
  expect_transforms(all, {4, 24, 24}, {1, 7, 7});
  expect_transforms(all, {24, 4, 24}, {7, 1, 7});
  expect_transforms(all, {24, 24, 4}, {7, 7, 1});
}

TEST(Pencils, GiveEveryRankAFairShareOfAThinBox) {
  for (const int ranks : {32, 48, 128, 512}) {
    for (const Index3& n : {Index3{8, 2048, 2048}, {2048, 8, 2048}, {2048, 2048, 8}}) {
      const Box modes = modes_up_to({n[0] / 3, n[1] / 3, n[2] / 3});
      const Pencils pencils({0, ranks}, n, modes);
      EXPECT_LE(pencils.points(0).volume() * ranks, 1.5 * double(n[0] * n[1] * n[2]));
      EXPECT_FALSE(pencils.points(ranks - 1).empty());
    }
  }
}

TEST(Pencils, ShareOutHugeGridsExactly) {
  for (const Index n : {8192, 32768}) {
    const Box modes = modes_up_to({n / 3, n / 3, n / 3});
    const Pencils pencils({3, 50000}, {n, n, n}, modes);
    Index points = 0;
    Index kept = 0;
    for (int rank = 0; rank < 50010; ++rank) {
      points += pencils.points(rank).volume();
      kept += pencils.modes(rank).volume();
    }
    EXPECT_EQ(points, n * n * n);
    EXPECT_EQ(kept, modes.volume());
  }
}

TEST(Resample, PadsAndTruncatesAtAnyRatio) {
  const Decomposition cut({8, 4, 6}, world().size(), {});
  const auto stream = runtime().device().make_stream(Priority::normal);
  for (const auto& refines : {std::pair{1, 4}, {2, 3}, {3, 2}, {2, 2}, {1, 24}}) {
    const int from = refines.first;
    const int to = refines.second;
    const int coarser = std::min(from, to);
    const auto smooth = [&](int refine,
                            const Index3& i) {  // with a Nyquist mode of the coarser grid
      const auto [x, y, z] = position(Grid{cut.cells()}.refined(refine), i);
      return 0.7 + std::sin(3 * x - y + 2 * z + 1) + std::cos(2 * coarser * y) * std::sin(x);
    };
    const Field<double> source(runtime().device(), cut.block(world().rank(), from));
    const Field<double> target(runtime().device(), cut.block(world().rank(), to));
    const Field<double> scratch(runtime().device(), from > to ? source.box() : Box{});
    upload(source.view(), *stream, [&](const Index3& i) {
      const double lost = std::sin(7 * position(Grid{cut.cells()}.refined(from), i)[2]);
      return smooth(from, i) + (from > to ? lost : 0);
    });
    resample(runtime(), cut, {source.view(), from}, {target.view(), to},
             from > to ? scratch.view() : target.view(), *stream);
    const auto moved = download(target.view(), *stream);
    EXPECT_LE(worst(target.box(), [&](const Index3& i) { return moved[i] - smooth(to, i); }),
              from == to ? 0 : 1e-13)
        << from << " to " << to;
  }
}

}  // namespace
}  // namespace batchelor::testing
