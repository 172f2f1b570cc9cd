// The deck's settings of the flow. Wavenumbers are physical, k = 2 pi m / L. Members with no
// default are required in a deck.
#pragma once

#include <array>
#include <limits>
#include <string>
#include <variant>

#include "batchelor/core/box.hpp"
#include "batchelor/core/formula.hpp"
#include "batchelor/core/precision.hpp"
#include "batchelor/numerics/band.hpp"
#include "batchelor/numerics/dealias.hpp"

namespace batchelor {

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

struct Formulas {
  std::array<Formula, 3> components;
};

}  // namespace flow_initial

namespace forcing {

struct None {};

struct ConstantPower {
  double power{};
  Band band;
};

struct FrozenShells {
  Band band;
};

// Ornstein-Uhlenbeck amplitudes with <f.f> = power / correlation_time, so that `power` is the mean
// injection when the correlation time is short beside the large eddies' time.
struct Stochastic {
  double power{};
  double correlation_time{};
  Band band;
  Index seed = 1;
};

// f = rate u.
struct Linear {
  double rate{};
  Band band{.max_wavenumber = std::numeric_limits<double>::infinity()};
};

}  // namespace forcing

using FlowInitial = std::variant<flow_initial::Rest, flow_initial::TaylorGreen, flow_initial::Abc,
                                 flow_initial::Random, flow_initial::File, flow_initial::Formulas>;
using ForcingSettings = std::variant<forcing::None, forcing::ConstantPower, forcing::FrozenShells,
                                     forcing::Stochastic, forcing::Linear>;

struct FlowSettings {
  double viscosity{};
  Dealias dealias = Dealias::two_thirds;
  FlowInitial initial;
  ForcingSettings forcing;
  // Of the transforms, the products and the messages. The modes and all sums are doubles.
  Precision precision = Precision::fp64;
};

}  // namespace batchelor
