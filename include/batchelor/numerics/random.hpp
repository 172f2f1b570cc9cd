// Random numbers that depend only on the seed, the wavevector, the step and their use. So a random
// field does not depend on the number of ranks, and its large scales do not depend on the grid.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "batchelor/core/complex.hpp"
#include "batchelor/core/grid.hpp"

namespace batchelor {

using PhiloxWords = std::array<std::uint32_t, 4>;

// Philox4x32-10 of Salmon, Moraes, Dror and Shaw (2011).
BATCHELOR_PORTABLE PhiloxWords philox(PhiloxWords counter, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t even = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t odd = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {std::uint32_t(odd >> 32) ^ counter[1] ^ key[0], std::uint32_t(odd),
               std::uint32_t(even >> 32) ^ counter[3] ^ key[1], std::uint32_t(even)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

enum class RandomUse : std::uint8_t {
  initial_flow,
  forcing,
  initial_scalar,
  tracers,
  scalar_forcing,
  cubes
};

// Returns two uniform random numbers in (0, 1), which depend on the arguments alone.
BATCHELOR_PORTABLE std::array<double, 2> uniform_pair(Index seed, RandomUse use, Index step,
                                                      std::uint64_t where, int component) {
  const auto low = [](std::uint64_t x) { return std::uint32_t(x); };
  const auto high = [](std::uint64_t x) { return std::uint32_t(x >> 32); };
  const auto uniform = [](std::uint64_t a, std::uint64_t b) {
    return (double((a << 32 | b) >> 12) + 0.5) * 0x1p-52;
  };
  const auto when = std::uint64_t(step << 16 | Index(use) << 8 | component);
  const PhiloxWords bits = philox({low(where), high(where), low(when), high(when)},
                                  {low(std::uint64_t(seed)), high(std::uint64_t(seed))});
  return {uniform(bits[0], bits[1]), uniform(bits[2], bits[3])};
}

struct ModeNoise {
  Index seed = 0;
  RandomUse use{};
  Index step = 0;

  // Returns a complex Gaussian number of mean square one. Those at m and -m are conjugates, as the
  // modes of a real field must be.
  BATCHELOR_PORTABLE Complex operator()(const Index3& m, int component) const {
    const bool mirrored = m[0] == 0 && (m[1] < 0 || (m[1] == 0 && m[2] < 0));
    std::uint64_t where = 0;
    for (const Index number : m) {
      where = where << 21 | (std::uint64_t(mirrored ? -number : number) & 0x1FFFFF);
    }
    const std::array<double, 2> draw = uniform_pair(seed, use, step, where, component);
    const Complex value = std::sqrt(-std::log(draw[0])) * unit_phase(two_pi * draw[1]);
    return mirrored ? conjugate(value) : value;
  }
};

// Returns, up to a constant factor, the amplitude of a mode in a field whose shell spectrum is k^4
// exp(-2 (k / peak)^2).
BATCHELOR_PORTABLE double peaked_amplitude(double wavenumber, double peak) {
  const double ratio = wavenumber / peak;
  return ratio * std::exp(-ratio * ratio);
}

}  // namespace batchelor
