// The deck's settings of the flow. Wavenumbers are physical, k = 2 pi m / L. Members with no
// default are required in a deck.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "batchelor/core/box.hpp"

namespace batchelor {

enum class Dealias : std::uint8_t { two_thirds, phase_shift };

namespace flow_initial {

struct Rest {};

// amplitude (sin x cos y cos z, -cos x sin y cos z, 0), with x scaled by 2 pi / Lx and so on.
struct TaylorGreen {
  double amplitude = 1;
};

// (a sin z + c cos y, b sin x + a cos z, c sin y + b cos x), with x scaled by 2 pi mode / Lx.
struct Abc {
  double a = 1;
  double b = 1;
  double c = 1;
  Index mode = 1;
};

// A field with random phases and the spectrum E(k) ~ k^4 exp(-2 (k / peak_wavenumber)^2).
struct Random {
  double energy = 0.5;
  double peak_wavenumber = 2;
  Index seed = 1;
};

// Reads /velocity/u, v and w from a field file on the flow's grid.
struct File {
  std::string path;
};

}  // namespace flow_initial

// Each forcing acts on the modes with 0 < |k| <= max_wavenumber.
namespace forcing {

struct None {};

struct ConstantPower {
  double power{};
  double max_wavenumber = 2.5;
};

struct FrozenShells {
  double max_wavenumber = 2.5;
};

// Ornstein-Uhlenbeck amplitudes with <f.f> = power / correlation_time, so that `power` is the mean
// injection when the correlation time is short beside the large eddies' time.
struct Stochastic {
  double power{};
  double correlation_time{};
  double max_wavenumber = 2.5;
  Index seed = 1;
};

}  // namespace forcing

using FlowInitial = std::variant<flow_initial::Rest, flow_initial::TaylorGreen, flow_initial::Abc,
                                 flow_initial::Random, flow_initial::File>;
using ForcingSettings =
    std::variant<forcing::None, forcing::ConstantPower, forcing::FrozenShells, forcing::Stochastic>;

struct FlowSettings {
  double viscosity{};
  Dealias dealias = Dealias::two_thirds;
  FlowInitial initial;
  ForcingSettings forcing;
};

}  // namespace batchelor
