// Checks that this machine computes, communicates and stores correctly. All are collective, and
// give every rank the same finding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "batchelor/comm/runtime.hpp"

namespace batchelor {

enum class Verdict : std::uint8_t { passed, failed, skipped };

struct Finding {
  Verdict verdict = Verdict::failed;
  std::string detail;
  std::optional<double> error;  // the largest difference over the largest value
};

// Each rank sends `values` numbers to the next, and a lone rank to itself. All must arrive exactly.
Finding try_transport(const World& world, Runtime& runtime, Index values);

// Forced turbulence with a scalar, on a few cells for each rank.
struct SmallCase {
  Index steps = 0;
  Index refine = 1;
  ParallelSettings parallel;
};

// The case must give the same fields on both runtimes, to 1e-12.
Finding try_solver(const World& world, Runtime& tested, Runtime& reference, SmallCase small);

// Writes a field file in `directory` from all ranks, reads it back exactly, and removes it.
Finding try_hdf5(const World& world, const std::filesystem::path& directory);

// The quick part, which a run makes on its own runtime and layout. Returns a line for the log, or
// raises a SharedError.
std::string try_at_start(const World& world, Runtime& runtime, const ParallelSettings& parallel);

}  // namespace batchelor
