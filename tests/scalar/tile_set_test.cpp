#include "batchelor/scalar/tiles/tile_set.hpp"

#include <cmath>

#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

constexpr int side = 20;

// The tiles within three of a point on the box's diagonal, in rising order.
std::vector<std::int32_t> ball_at(int centre) {
  const auto from_centre = [&](int i) { return std::remainder(i % side - centre, side); };
  std::vector<std::int32_t> ids;
  for (int id = 0; id < side * side * side; ++id) {
    if (std::hypot(from_centre(id), from_centre(id / side), from_centre(id / side / side)) < 3)
      ids.push_back(id);
  }
  return ids;
}

TEST(TileSet, RanksShareABlobEvenlyWhileItCrossesTheBox) {
  const auto stream = runtime().device().make_stream(Priority::normal);
  TileSet set(runtime(), *stream, {side, side, side});
  for (int centre = 0; centre < side; ++centre) {
    const std::vector<std::int32_t> ball = ball_at(centre);
    set.clear();
    set.add(ball);
    set.number();
    const double mean = double(ball.size()) / world().size();
    std::vector<std::int32_t> held;
    for (int rank = 0; rank < world().size(); ++rank) {
      const std::vector<std::int32_t> own = set.ids(set.share(rank));
      EXPECT_LT(std::abs(double(own.size()) - mean), 1);
      held.insert(held.end(), own.begin(), own.end());
    }
    EXPECT_EQ(held, ball);
  }
}

}  // namespace
}  // namespace batchelor::testing
