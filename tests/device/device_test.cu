#include "batchelor/device/buffer.hpp"
#include "batchelor/device/reduce.hpp"
#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

struct AddLabel {
  View<double> field;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    field[i] += double(i[0] + 100 * i[1] + 10000 * i[2]);
  }
};

struct CountAndSum {
  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    return {{1, double(i[0] * i[1] + i[2])}};
  }
};

struct Magnitude {
  View<const double> field;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const { return {std::fabs(field[i])}; }
};

const std::array boxes{Box{{-2, 3, 1}, {18, 50, 70}}, Box{{}, {1, 1, 70001}},
                       Box{{}, {700, 23, 19}}, Box{{}, {3, 0, 2}}};

TEST(ForEach, VisitsEveryPointOnce) {
  const auto stream = runtime().device().make_stream(Priority::normal);
  for (const Box& box : boxes) {
    const Field<double> field(runtime().device(), box);
    field.zero(*stream);
    for_each(*stream, box, AddLabel{field.view()});
    const auto host = download(field.view(), *stream);
    EXPECT_EQ(
        worst(box,
              [&](const Index3& i) { return host[i] - double(i[0] + 100 * i[1] + 10000 * i[2]); }),
        0);
  }
}

TEST(Reduce, SumsEveryPointOnce) {
  const auto stream = runtime().device().make_stream(Priority::normal);
  for (const Box& box : boxes) {
    Index expected = 0;
    for_points(box, [&](const Index3& i) { expected += i[0] * i[1] + i[2]; });
    const Sums<2> sums = reduce(*stream, box, CountAndSum{});
    EXPECT_EQ(sums.value[0], double(box.volume()));
    EXPECT_EQ(sums.value[1], double(expected));
  }
}

TEST(Reduce, NeverLosesANan) {
  const auto stream = runtime().device().make_stream(Priority::normal);
  const Field<double> field(runtime().device(), boxes[0]);
  for (const Index3& spoilt : {boxes[0].first, Index3{7, 20, 33}}) {
    upload(field.view(), *stream,
           [&](const Index3& i) { return i == spoilt ? -7.0 : scramble(i); });
    EXPECT_EQ(reduce(*stream, field.box(), Magnitude{field.view()}).value, 7);
    upload(field.view(), *stream,
           [&](const Index3& i) { return i == spoilt ? std::nan("") : 1.0; });
    EXPECT_TRUE(std::isinf(reduce(*stream, field.box(), Magnitude{field.view()}).value));
  }
}

TEST(Planner, CountsThePeakWithoutAllocating) {
  const auto planner = open_planner();
  const Buffer<double> kept(*planner, Index{1} << 45);
  {
    const Buffer<double> passing(*planner, 3);
  }
  const Buffer<double> host(*planner, 100, Memory::host);
  const Buffer<double> later(*planner, 2);
  EXPECT_EQ(planner->peak_bytes(), (Index{1} << 48) + 24);
}

}  // namespace
}  // namespace batchelor::testing
