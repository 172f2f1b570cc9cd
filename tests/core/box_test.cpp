#include <gtest/gtest.h>

#include "batchelor/core/grid.hpp"
#include "batchelor/core/view.hpp"

namespace batchelor {
namespace {

TEST(Box, PartsAreContiguousAndAsEvenAsCanBe) {
  const Box box{{-3, 0, 0}, {17, 2, 2}};
  EXPECT_EQ(box.part(0, 0, 3), (Box{{-3, 0, 0}, {6, 2, 2}}));
  EXPECT_EQ(box.part(0, 1, 3), (Box{{3, 0, 0}, {6, 2, 2}}));
  EXPECT_EQ(box.part(0, 2, 3), (Box{{9, 0, 0}, {5, 2, 2}}));
  EXPECT_TRUE(box.part(1, 2, 3).empty());
}

TEST(Box, Intersects) {
  const Box box{{0, 0, 0}, {4, 5, 6}};
  EXPECT_EQ(intersect(box, {{-1, 2, 5}, {3, 2, 9}}), (Box{{0, 2, 5}, {2, 2, 1}}));
  EXPECT_TRUE(intersect(box, box.shifted({7, 7, 0})).empty());
}

TEST(Box, WrapsNegativeIndices) {
  EXPECT_EQ(wrap(-1, 4), 3);
  EXPECT_EQ(wrap(-8, 4), 0);
}

TEST(View, CountsIn64Bits) {
  const Grid grid = Grid{{4096, 4096, 4096}}.refined(8);
  EXPECT_EQ(grid.size(), Index{1} << 45);
  EXPECT_EQ(View<double>(nullptr, Grid{{1 << 20, 1 << 20, 4}}.box()).stride[2], Index{1} << 40);
}

}  // namespace
}  // namespace batchelor
