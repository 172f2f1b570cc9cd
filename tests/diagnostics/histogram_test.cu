#include "batchelor/device/histogram.hpp"

#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

// Its bits fill the low word, so that nearly every addition carries.
constexpr double fraction = 1 - 0x1p-53;

struct CountRows {
  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    histogram.count(int(i[1] + 2));
    histogram.add(5, fraction);
    histogram.add(8, i[0] == 7 ? 0x1p-62 : 0);
  }
};

TEST(Histogram, CountsEveryPointOnceAndCarriesBetweenWords) {
  const auto stream = runtime().device().make_stream(Priority::normal);
  const Box box{{3, -2, 10}, {1001, 5, 301}};
  const std::vector<double> totals = count_in_bins(*stream, box, 11, CountRows{});
  for (int row = 0; row < 5; ++row) EXPECT_EQ(totals[row], 1001 * 301);
  EXPECT_DOUBLE_EQ(Histogram::sum(totals, 5), fraction * double(box.volume()));
  EXPECT_EQ(Histogram::sum(totals, 8), 5 * 301 * 0x1p-62);
  EXPECT_EQ(count_in_bins(*stream, {}, 11, CountRows{}), std::vector<double>(11));
}

}  // namespace
}  // namespace batchelor::testing
