#include "batchelor/comm/decomposition.hpp"

#include "batchelor/comm/redistribution.hpp"
#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

TEST(Decomposition, ChoosesTheLayoutWithLeastFaceTraffic) {
  const auto layout = [](const Index3& cells, int ranks) {
    return Decomposition(cells, ranks, {}).layout();
  };
  EXPECT_EQ(layout({64, 64, 64}, 2), (Index3{1, 1, 2}));
  EXPECT_EQ(layout({64, 64, 64}, 8), (Index3{1, 2, 4}));  // as little as 2 x 2 x 2, in longer rows
  EXPECT_EQ(layout({64, 64, 64}, 512), (Index3{8, 8, 8}));
  EXPECT_EQ(layout({256, 16, 16}, 4), (Index3{4, 1, 1}));
}

TEST(Decomposition, UnevenBlocksCoverTheGridOnce) {
  const Decomposition cut({10, 14, 6}, 26, {.layout = Index3{3, 4, 2}, .flow_ranks = 2});
  HostField<int> owners(Grid{cut.cells()}.refined(3).box());
  for (const Box& block : cut.blocks(3)) for_points(block, [&](const Index3& i) { ++owners[i]; });
  EXPECT_EQ(owners.values, std::vector<int>(owners.values.size(), 1));
  EXPECT_EQ(cut.flow_team().first, 24);
  EXPECT_EQ(cut.block(cut.neighbour(0, 1, -1)).end(1), 14);
  EXPECT_EQ(cut.neighbour(5, 0, 7), 3);
}

TEST(Decomposition, RefusesImpossibleLayoutsAndOffersOthers) {
  EXPECT_EQ(refusal([] { Decomposition({4, 8, 8}, 6, {.layout = Index3{6, 1, 1}}); }),
            "parallel.layout: [6, 1, 1] does not cut the 4 x 8 x 8 flow grid among 6 scalar ranks; "
            "valid layouts nearby: [3, 1, 2], [3, 2, 1], [2, 1, 3], [2, 3, 1]");
  EXPECT_EQ(refusal([] { Decomposition({4, 4, 4}, 7, {}); }),
            "parallel.layout: no layout of 7 scalar ranks gives each a cell of the 4 x 4 x 4 flow "
            "grid; 6 ranks would do, as [1, 2, 3]");
  EXPECT_EQ(refusal([] { Decomposition({4, 4, 4}, 2, {.flow_ranks = 2}); }),
            "parallel.flow_ranks: 2 leaves none of the job's 2 ranks for the scalars");
}

TEST(Decomposition, CountsHugeGridsExactly) {
  for (const Index cells : {1024, 4096}) {
    for (const int ranks : {1, 3, 500, 32768}) {
      Index points = 0;
      for (const Box& block : Decomposition({cells, cells, cells}, ranks, {}).blocks(8)) {
        points += block.volume();
      }
      EXPECT_EQ(points, cells == 1024 ? Index{1} << 39 : Index{1} << 45);
    }
  }
}

TEST(Overlaps, FillAHaloRoundAHugeGrid) {
  const Index n = 32768;
  Index points = 0;
  const auto pieces = overlaps({{}, {n, n, n}}, {{-1, -1, -1}, {n + 3, n + 3, n + 3}}, {n, n, n});
  for (const Overlap& piece : pieces) points += piece.box.volume();
  EXPECT_EQ(pieces.size(), 27);
  EXPECT_EQ(points, (n + 3) * (n + 3) * (n + 3));
}

}  // namespace
}  // namespace batchelor::testing
