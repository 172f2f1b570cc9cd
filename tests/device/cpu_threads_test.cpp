#include "batchelor/device/cpu_threads.hpp"

#include <gtest/gtest.h>

namespace batchelor::testing {
namespace {

TEST(Threads, TakeEveryCoreOfAMachineThatIsNearlyIdle) {
  EXPECT_EQ(useful_threads({.cores = 2, .taken = 0.2}), 2);
  EXPECT_EQ(useful_threads({.cores = 64, .taken = -0.1}), 64);
}

// Such a process has half a core while it shares one, and a whole core once it is left alone.
TEST(Threads, LeaveACoreToEachBusyProcess) {
  for (const double taken : {0.5, 1.0, 1.1}) {
    EXPECT_EQ(useful_threads({.cores = 2, .taken = taken}), 1);
    EXPECT_EQ(useful_threads({.cores = 16, .taken = 4 + taken}), 11);
  }
  EXPECT_EQ(useful_threads({.cores = 2, .taken = 1.8}), 1);
}

TEST(Threads, ShareBusyCoresOnlyInLongLoops) {
  EXPECT_EQ(useful_threads({.cores = 16, .taken = 15, .loop_seconds = 1e-3}), 1);
  EXPECT_GE(useful_threads({.cores = 16, .taken = 15, .loop_seconds = 1}), 16);
}

}  // namespace
}  // namespace batchelor::testing
