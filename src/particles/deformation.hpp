// The kernels that follow the deformation gradient F along a path, where dF/dt = (grad u) F.
//
// F itself would overflow, and long before that its rounding would swamp all but the largest
// stretch. So it is held as its singular value decomposition, with the stretches as logarithms:
// F = sum over k of exp(log_stretch[k]) direction[k] initial_direction[k]^T. The stages of a
// substep carry the three directions as material lines, and the last makes them orthonormal again.
#pragma once

#include <cmath>
#include <utility>

#include "motion.hpp"

namespace batchelor {

struct Deformation {
  // The places of its parts among its records.
  static constexpr int first_direction = 0;
  static constexpr int first_initial_direction = 3;
  static constexpr int log_stretches = 6;
  static constexpr int records = 7;

  std::array<Real3, 3> direction;
  std::array<Real3, 3> initial_direction;
  Real3 log_stretch;  // in falling order

  // Restores the decomposition once the directions have been carried, by one-sided Jacobi rotations
  // of the columns exp(log_stretch[k]) direction[k]. They converge quadratically, and need only the
  // ratio of a smaller stretch to a larger one, which may safely underflow.
  BATCHELOR_PORTABLE void decompose() {
    constexpr int most_sweeps = 8;
    const double second = std::exp(log_stretch[1] - log_stretch[0]);
    const double third = std::exp(log_stretch[2] - log_stretch[1]);
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      bool turned = rotate<0, 1>(second);
      turned = rotate<0, 2>(second * third) || turned;
      turned = rotate<1, 2>(third) || turned;
      if (!turned) break;
    }
    BATCHELOR_UNROLL
    for (int k = 0; k < 3; ++k) {
      const double length = std::sqrt(dot(direction[k], direction[k]));
      log_stretch[k] += std::log(length);
      for (int d = 0; d < 3; ++d) direction[k][d] /= length;
    }
    order<0, 1>();
    order<1, 2>();
    order<0, 1>();
  }

 private:
  BATCHELOR_PORTABLE static double dot(const Real3& a, const Real3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }

  // Makes two columns orthogonal, and returns false if they already were.
  template <int Larger, int Smaller>
  BATCHELOR_PORTABLE bool rotate(double ratio) {
    Real3& a = direction[Larger];
    Real3& b = direction[Smaller];
    const double overlap = 2 * dot(a, b);
    if (std::fabs(overlap) < 1e-14) return false;
    const double excess = dot(a, a) - ratio * ratio * dot(b, b);
    const double tangent_per_ratio =
        overlap / (excess + std::copysign(std::hypot(excess, ratio * overlap), excess));
    const double tangent = ratio * tangent_per_ratio;
    const double cosine = 1 / std::sqrt(1 + tangent * tangent);
    turn(a, b, cosine, tangent * ratio, tangent_per_ratio);
    turn(initial_direction[Larger], initial_direction[Smaller], cosine, tangent, tangent);
    return true;
  }

  BATCHELOR_PORTABLE static void turn(Real3& a, Real3& b, double cosine, double b_into_a,
                                      double a_out_of_b) {
    for (int d = 0; d < 3; ++d) {
      const double old_a = a[d];
      a[d] = cosine * (old_a + b_into_a * b[d]);
      b[d] = cosine * (b[d] - a_out_of_b * old_a);
    }
  }

  template <int First, int Second>
  BATCHELOR_PORTABLE void order() {
    if (log_stretch[First] >= log_stretch[Second]) return;
    std::swap(log_stretch[First], log_stretch[Second]);
    std::swap(direction[First], direction[Second]);
    std::swap(initial_direction[First], initial_direction[Second]);
  }
};

// Sets F to the identity. The deformation's records are the last of a particle's `width`.
struct BeginDeformation {
  ParticleRecord* particles;
  int width;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    ParticleRecord* own = particles + (n + 1) * width - Deformation::records;
    const Index identity = particles[n * width].identity;
    for (int k = 0; k < 3; ++k) {
      own[Deformation::first_direction + k] = own[Deformation::first_initial_direction + k] = {
          {k == 0 ? 1.0 : 0, k == 1 ? 1.0 : 0, k == 2 ? 1.0 : 0}, identity};
    }
    own[Deformation::log_stretches] = {{}, identity};
  }
};

// Takes the deformation through one stage. It must run before the particles move.
struct Deform {
  ParticleRecord* particles;
  ParticleRecord* q;
  int width;
  VelocityField velocity;
  Real3 per_spacing;
  Stage stage;
  double dt;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const Index first = (n + 1) * width - Deformation::records;
    ParticleRecord* lines = particles + first + Deformation::first_direction;
    const Real3 position = particles[n * width].value;
    const std::array slope{velocity.at(position, 0), velocity.at(position, 1),
                           velocity.at(position, 2)};
    for (int k = 0; k < 3; ++k) {
      Real3 line = lines[k].value;
      Real3 change = stage.is_first() ? Real3{} : q[first + k].value;
      for (int i = 0; i < 3; ++i) {
        double rate = 0;
        for (int j = 0; j < 3; ++j) rate += slope[j][i] * per_spacing[j] * line[j];
        change[i] = stage.a * change[i] + dt * rate;
      }
      for (int i = 0; i < 3; ++i) line[i] += stage.b * change[i];
      lines[k].value = line;
      if (!stage.is_last()) q[first + k].value = change;
    }
    if (stage.is_last()) decompose(particles + first);
  }

  BATCHELOR_PORTABLE static void decompose(ParticleRecord* own) {
    ParticleRecord* now = own + Deformation::first_direction;
    ParticleRecord* initial = own + Deformation::first_initial_direction;
    Deformation deformation{{now[0].value, now[1].value, now[2].value},
                            {initial[0].value, initial[1].value, initial[2].value},
                            own[Deformation::log_stretches].value};
    deformation.decompose();
    BATCHELOR_UNROLL
    for (int k = 0; k < 3; ++k) {
      now[k].value = deformation.direction[k];
      initial[k].value = deformation.initial_direction[k];
    }
    own[Deformation::log_stretches].value = deformation.log_stretch;
  }
};

}  // namespace batchelor
