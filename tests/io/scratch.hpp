#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "support/harness.hpp"

namespace batchelor::testing {

// Gives each test an empty directory, `shared` by all ranks, and in it one that is each rank's
// `own`.
class InScratch : public ::testing::Test {
 protected:
  void SetUp() override {
    shared = world().broadcast(::testing::TempDir() + "batchelor-io-" + std::to_string(getpid()));
    own = shared / std::to_string(world().rank());
    std::filesystem::create_directories(own);
    world().barrier();
  }

  void TearDown() override {
    world().barrier();
    if (world().is_root()) std::filesystem::remove_all(shared);
    world().barrier();
  }

  std::filesystem::path shared;
  std::filesystem::path own;
};

}  // namespace batchelor::testing
