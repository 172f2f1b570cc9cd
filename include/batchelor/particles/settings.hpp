// The deck's settings of the tracers and the inertial particles.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "batchelor/core/box.hpp"

namespace batchelor {

namespace tracer_initial {

// Places the tracers uniformly in the box. A position depends only on the seed and the tracer's
// identity.
struct Random {
  Index seed = 1;
};

// Identities 2 p and 2 p + 1 are pair p. The first is placed as by Random, and the second lies in a
// random direction from it. The pairs take the separations in turn.
struct Pairs {
  Index seed = 1;
  std::vector<double> separations;
};

// Reads the positions from the rows of a file's /tracers/position, or from those of the named kind
// of particle.
struct File {
  std::string path;
  std::optional<std::string> name;
};

}  // namespace tracer_initial

using TracerInitial =
    std::variant<tracer_initial::Random, tracer_initial::Pairs, tracer_initial::File>;

// Where files keep a kind of particle. The tracers are the kind with no name.
inline std::string particle_group(const std::string& name) {
  return name.empty() ? "/tracers" : "/particles/" + name;
}

// An inertial particle obeys dv/dt = (u - v) / response_time + gravity.
struct ParticleSettings {
  Index count = 0;
  TracerInitial initial;
  double start_time = 0;
  bool record_gradient = false;  // of the velocity, in each sample
  std::string name;
  double response_time = 0;
  Real3 gravity{};
  bool record_acceleration = false;
  bool record_scalar_gradients = false;
  bool record_deformation = false;  // of the fluid along the path, which every stage must follow

  bool is_inertial() const { return response_time > 0; }
  std::string group() const { return particle_group(name); }
  std::string key() const { return name.empty() ? "tracers" : "particles." + name; }  // in the deck
  std::string title() const { return name.empty() ? "tracers" : "particles " + name; }
};

}  // namespace batchelor
