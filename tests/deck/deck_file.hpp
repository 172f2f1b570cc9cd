// A fixture that writes decks into a folder of its own.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "batchelor/deck/deck.hpp"

namespace batchelor::testing {

using Overrides = std::vector<std::string>;

// Seven lines. What is appended goes into [flow], from line 8.
inline const std::string least_deck = R"([time]
end = 1
[grid]
points = 16
[flow]
viscosity = 0.1
initial = { kind = "random", seed = 7 }
)";

class DeckFile : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string& text, const std::string& name = "case.toml") {
    std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

  Deck read(const std::string& text, const Overrides& overrides = {}) {
    return read_deck(write(text), overrides);
  }

  // Why the deck is refused, with its folder left out.
  std::string refusal_of(const std::filesystem::path& path, const Overrides& overrides = {}) {
    try {
      read_deck(path, overrides);
    } catch (const InputError& error) {
      return shortened(error);
    }
    return "accepted";
  }

  std::string refusal(const std::string& text, const Overrides& overrides = {}) {
    return refusal_of(write(text), overrides);
  }

  std::string shortened(const InputError& error) const {
    const std::string message = error.what();
    const std::string prefix = folder.string() + "/";
    return message.starts_with(prefix) ? message.substr(prefix.size()) : message;
  }

  std::filesystem::path folder =
      std::filesystem::canonical(::testing::TempDir()) / ("deck-" + std::to_string(getpid()));
};

}  // namespace batchelor::testing
