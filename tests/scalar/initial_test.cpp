#include "batchelor/scalar/initial.hpp"

#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

namespace kind = scalar_initial;

const Grid flow_grid{{16, 12, 20}, {5, 4, 7}};

HostField<double> make(const ScalarInitial& initial, Index refine, const Grid& grid = flow_grid) {
  const Decomposition cut(grid.points, world().size(), {});
  const auto stream = runtime().device().make_stream(Priority::normal);
  Scalar scalar({runtime(), cut, *stream}, grid, 1, {"dye", 1, refine, {}, initial});
  check_initial(scalar);
  set_initial(scalar,
              open_arrays({{"/scalars/ink/theta", [](const Index3& i) { return scramble(i); }}}));
  return download(scalar.theta(), *stream);
}

template <class Function>
double average(const HostField<double>& field, Index refine, const Function& function) {
  std::array sum{0.0};
  for (const double value : field.values) sum[0] += function(value);
  world().all_reduce(sum, Combine::sum);
  return sum[0] / double(flow_grid.refined(refine).size());
}

const auto itself = [](double value) { return value; };

TEST(ScalarInitial, SineAndFile) {
  const auto sine = make(kind::Sine{2, {1, -2, 3}, 0.4, 5}, 2);
  const auto error = [&](const Index3& i) {
    const auto [x, y, z] = position(flow_grid.refined(2), i);
    return sine[i] - 5 - 2 * std::sin(two_pi * (x / 5 - 2 * y / 4 + 3 * z / 7) + 0.4);
  };
  EXPECT_LT(worst(sine.box, error), 1e-13);
  const auto file = make(kind::File{"any", "ink"}, 2);
  EXPECT_EQ(worst(file.box, [&](const Index3& i) { return file[i] - scramble(i); }), 0);
  EXPECT_EQ(refusal([] { make(kind::Sine{.mode = {0, 6, 0}}, 1); }),
            "scalars.dye.initial.mode: the scalar's grid holds modes up to 5 along y, not 6");
}

TEST(ScalarInitial, SlabAndBlobHoldTheirIntegralsAcrossTheBoundary) {
  const auto slab = make(kind::Slab{1, 3.9, 1.5, 0.25, 2}, 4);
  EXPECT_NEAR(average(slab, 4, itself), 2 * 1.5 / 4, 1e-10);
  EXPECT_NEAR(worst(slab.box.with(1, slab.box.first[1], slab.box.first[1] == 0 ? 1 : 0),
                    [&](const Index3& i) { return slab[i]; }),
              std::tanh(0.85 / 0.25) + std::tanh(0.65 / 0.25), 1e-9);
  const auto blob = make(kind::Blob{{0, 1, 6.825}, 0.5, 3}, 2);
  EXPECT_NEAR(average(blob, 2, itself), 3 * std::pow(two_pi * 0.25, 1.5) / (5 * 4 * 7), 1e-12);
  const Box centre = intersect(blob.box, {{0, 6, 39}, {1, 1, 1}});
  EXPECT_NEAR(worst(centre, [&](const Index3& i) { return blob[i]; }), 3, 1e-12);
}

TEST(ScalarInitial, RandomHasItsMomentsAndDoesNotDependOnTheGrid) {
  const kind::Random random{0.3, 1.5, 4, 2};
  const auto coarse = make(random, 1);
  const auto fine = make(random, 3);
  EXPECT_NEAR(average(fine, 3, itself), 2, 1e-12);
  EXPECT_NEAR(average(fine, 3, [](double v) { return (v - 2) * (v - 2); }), 0.3, 1e-12);
  const auto error = [&](const Index3& i) {
    return coarse[i] - fine[{3 * i[0], 3 * i[1], 3 * i[2]}];
  };
  EXPECT_LT(worst(coarse.box, error), 1e-13);

  if (world().size() > 1) return;  // the blocks of another flow grid lie elsewhere
  const auto other = make(random, 1, flow_grid.refined(3));
  EXPECT_LT(worst(fine.box, [&](const Index3& i) { return other[i] - fine[i]; }), 1e-12);
  EXPECT_NE(make(kind::Random{0.3, 1.5, 5, 2}, 1).values, coarse.values);
}

TEST(ScalarInitial, DoubleDeltaSharpensTheRandomField) {
  const auto g = make(kind::Random{1, 2, 9}, 2);
  const auto delta = make(kind::DoubleDelta{0.5, 0.2, 2, 9, 0.5}, 2);
  EXPECT_LT(
      worst(g.box, [&](const Index3& i) { return delta[i] - 0.5 - 0.5 * std::tanh(g[i] / 0.2); }),
      1e-14);
}

}  // namespace
}  // namespace batchelor::testing
