// What the rest of the program needs to know of each scheme. Code outside this folder asks for a
// trait, and never for the kind of scheme.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "batchelor/core/box.hpp"

namespace batchelor {

enum class SchemeKind : std::uint8_t { runge_kutta, semi_lagrangian, spectral };

struct SchemeTraits {
  const char* word;   // that chooses it in a deck
  const char* title;  // in the log, which leaves out the usual scheme

  // It moves the scalar once a step, after the flow's substeps, and not at every stage.
  bool takes_long_steps;
  // It holds the scalar as the flow's Fourier modes, and so on that grid and in double precision.
  bool holds_modes;
  // It sweeps the scalar's own grid at every stage, with the velocity handed over to that grid.
  bool sweeps;
  Index most_refine;
  // The passes over the field that a random forcing takes in a step.
  int impulses;

  // In stationary mixing the grid error reaches this when kmax eta_B falls to about 1.25. Long
  // steps damp the waves that it measures, and a spectral scalar lacks the shortest of them.
  double most_grid_error;
  // The grid error at which a grid that adapts is refined, unless the deck gives one. Long
  // steps show a third of the grid error that Runge-Kutta does when chi is equally wrong.
  double refine_tolerance;
};

// In the order of SchemeKind.
inline constexpr auto scheme_traits = std::to_array<SchemeTraits>({
    {.word = "runge-kutta",
     .title = "",
     .takes_long_steps = false,
     .holds_modes = false,
     .sweeps = true,
     .most_refine = std::numeric_limits<Index>::max(),
     .impulses = 2,
     .most_grid_error = 0.02,
     .refine_tolerance = 0.01},
    {.word = "semi-lagrangian",
     .title = "semi-Lagrangian",
     .takes_long_steps = true,
     .holds_modes = false,
     .sweeps = false,
     .most_refine = 64,
     .impulses = 1,
     .most_grid_error = 0.012,
     .refine_tolerance = 0.003},
    {.word = "spectral",
     .title = "spectral",
     .takes_long_steps = false,
     .holds_modes = true,
     .sweeps = false,
     .most_refine = 1,
     .impulses = 5,
     .most_grid_error = 0.001,
     .refine_tolerance = 0},
});

constexpr const SchemeTraits& traits_of(SchemeKind kind) {
  return scheme_traits.at(std::size_t(kind));
}

inline constexpr Index most_long_step_refine = traits_of(SchemeKind::semi_lagrangian).most_refine;

}  // namespace batchelor
