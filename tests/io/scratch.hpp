#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "batchelor/core/error.hpp"
#include "support/environment.hpp"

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

// "key: cause" of the InputError that `action` raises.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.key() + ": " + error.what();
  }
  return "accepted";
}

}  // namespace batchelor::testing
