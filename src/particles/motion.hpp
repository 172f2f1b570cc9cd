// The kernels that move tracers and inertial particles through one Runge-Kutta stage.
#pragma once

#include <complex>

#include "batchelor/numerics/runge_kutta.hpp"
#include "batchelor/numerics/spline.hpp"
#include "batchelor/particles/settings.hpp"
#include "locate.hpp"

namespace batchelor {

struct VelocityField {
  View<const Real3> coefficients;
  Window window;
  Index* strayed;

  // Given an axis, this returns the derivative along it, times the spacing.
  BATCHELOR_PORTABLE Real3 at(const Real3& position, int axis = -1) const {
    const Place place = window.find(position);
    if (!place.found) *strayed = 1;
    const auto weights = [&](int d) {
      return d == axis ? spline::slope_weights(place.fraction[d])
                       : spline::weights(place.fraction[d]);
    };
    const spline::Weights along_x = weights(0);
    const spline::Weights along_y = weights(1);
    const spline::Weights along_z = weights(2);
    const Real3* corner = &coefficients[{place.cell[0] - 1, place.cell[1] - 1, place.cell[2] - 1}];
    Real3 u{};
    BATCHELOR_UNROLL
    for (int row = 0; row < 16; ++row) {
      const Real3* c = corner + row % 4 * coefficients.stride[1] + row / 4 * coefficients.stride[2];
      const double weight = along_y[row % 4] * along_z[row / 4];
      BATCHELOR_UNROLL
      for (int d = 0; d < 3; ++d) {
        u[d] =
            multiply_add(weight, spline::weigh(along_x, c[0][d], c[1][d], c[2][d], c[3][d]), u[d]);
      }
    }
    return u;
  }
};

// A particle has `Width` records, of which this kernel and the inertial one use the first ones.
template <int Width>
struct MoveTracer {
  ParticleRecord* tracers;
  ParticleRecord* q;
  VelocityField velocity;
  Stage stage;
  double dt;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    ParticleRecord tracer = tracers[Width * n];
    ParticleRecord change = stage.is_first() ? ParticleRecord{} : q[Width * n];
    const Real3 u = velocity.at(tracer.value);
    for (int d = 0; d < 3; ++d) {
      change.value[d] = stage.a * change.value[d] + dt * u[d];
      tracer.value[d] += stage.b * change.value[d];
    }
    tracers[Width * n] = tracer;
    if (!stage.is_last()) q[Width * n] = change;
  }
};

// The coefficients of a particle's equation, dv/dt = (u - v) / tau + gravity - 2 Omega x v, are
// functions of its rate of relaxation. Along Omega that rate is 1 / tau. Across Omega, where i
// stands for a quarter of a turn about it, the rate is 1 / tau + 2 i |Omega|.
class Relaxation {
 public:
  using Number = std::complex<double>;
  using Matrix = std::array<Real3, 3>;

  Relaxation(double response_time, const Real3& rotation)
      : rate_(1 / response_time, 2 * std::hypot(rotation[0], rotation[1], rotation[2])) {
    for (int d = 0; d < 3 && rate_.imag() > 0; ++d) axis_.at(d) = 2 * rotation.at(d) / rate_.imag();
  }

  // Returns the matrix that applies a function of the rate to a vector.
  template <class Function>
  Matrix of(const Function& function) const {
    const double along = function(Number(rate_.real())).real();
    const Number across = function(rate_);
    Matrix matrix{};
    for (int i = 0; i < 3; ++i) {
      const int next = (i + 1) % 3;
      const int last = (i + 2) % 3;
      for (int j = 0; j < 3; ++j) {
        const double parallel = axis_[i] * axis_[j];
        matrix[i][j] = along * parallel + across.real() * ((i == j ? 1 : 0) - parallel);
      }
      matrix[i][next] -= across.imag() * axis_[last];
      matrix[i][last] += across.imag() * axis_[next];
    }
    return matrix;
  }

  // The functions of numerics/exponential.hpp, for a complex argument.
  static Number phi1(Number z) {
    return std::abs(z) > 0.1 ? (1.0 - std::exp(-z)) / z : 1.0 - z * phi2(z);
  }
  static Number phi2(Number z) {
    if (std::abs(z) > 0.1) return (1.0 - phi1(z)) / z;
    Number sum = 1;
    for (int n = 11; n > 2; --n) sum = 1.0 - z * sum / double(n);
    return sum / 2.0;
  }

 private:
  Number rate_;
  Real3 axis_{};
};

// A stage takes a tracer over b q, as if the fluid moved at the steady velocity b q / h for the
// stage's time h. A particle's equation is solved exactly for that velocity, so no response time is
// too short for the step, and without inertia the particle is a tracer.
template <int Width>
class MoveInertialParticle {
 public:
  MoveInertialParticle(const ParticleList& list, const VelocityField& fluid,
                       const ParticleSettings& settings, const Real3& rotation, const Stage& stage,
                       double dt, bool is_launch)
      : particles_(list.records()),
        q_(list.spare()),
        fluid_(fluid),
        stage_(stage),
        dt_(dt),
        is_launch_(is_launch) {
    const double h = dt * (stage.to - stage.from);
    const double tau = settings.response_time;
    speed_per_q_ = stage.b / h;
    for (int d = 0; d < 3; ++d) settling_.at(d) = settings.gravity.at(d) * tau;
    const auto lag = [&](Number rate) {
      return stage.is_last() ? lag_of_step(dt * rate) / (stage.from * rate * tau) : Number();
    };
    const Relaxation relaxation(tau, rotation);
    velocity_ = {relaxation.of([&](Number rate) { return -h * rate * Relaxation::phi1(h * rate); }),
                 relaxation.of([&](Number rate) { return h / tau * Relaxation::phi1(h * rate); }),
                 relaxation.of(lag)};
    position_ = {
        relaxation.of([&](Number rate) { return h * Relaxation::phi1(h * rate); }),
        relaxation.of([&](Number rate) { return h * h / tau * Relaxation::phi2(h * rate); }),
        relaxation.of([&](Number rate) { return -lag(rate) / rate; })};
  }

  // A particle is its position and then its velocity. Its q is followed by the fluid's velocity at
  // the first stage.
  BATCHELOR_PORTABLE void operator()(Index n) const {
    ParticleRecord position = particles_[Width * n];
    const Real3 u = fluid_.at(position.value);
    ParticleRecord velocity =
        is_launch_ ? ParticleRecord{u, position.identity} : particles_[Width * n + 1];
    ParticleRecord change = stage_.is_first() ? ParticleRecord{} : q_[Width * n];
    const Real3 first_u = stage_.is_last() ? q_[Width * n + 1].value : u;
    const Real3 v = velocity.value;
    Real3 target{};
    Real3 gain{};
    for (int d = 0; d < 3; ++d) {
      change.value[d] = stage_.a * change.value[d] + dt_ * u[d];
      target[d] = speed_per_q_ * change.value[d] + settling_[d];
      gain[d] = u[d] - first_u[d];
    }
    position_.add_to(position.value, v, target, gain);
    velocity_.add_to(velocity.value, v, target, gain);
    particles_[Width * n] = position;
    particles_[Width * n + 1] = velocity;
    if (!stage_.is_last()) q_[Width * n] = change;
    if (stage_.is_first()) q_[Width * n + 1] = {u, position.identity};
  }

 private:
  using Number = Relaxation::Number;

  // What a stage adds to a vector. It is linear in the particle's velocity, in the velocity that
  // the drag pulls it to, and in what the fluid's velocity has gained since the first stage.
  struct Increment {
    Relaxation::Matrix by_velocity{};
    Relaxation::Matrix by_target{};
    Relaxation::Matrix by_gain{};

    BATCHELOR_PORTABLE void add_to(Real3& vector, const Real3& velocity, const Real3& target,
                                   const Real3& gain) const {
      BATCHELOR_UNROLL
      for (int i = 0; i < 3; ++i) {
        double sum = 0;
        BATCHELOR_UNROLL
        for (int j = 0; j < 3; ++j) {
          sum += by_velocity[i][j] * velocity[j] + by_target[i][j] * target[j] +
                 by_gain[i][j] * gain[j];
        }
        vector[i] += sum;
      }
    }
  };

  // When the response time is short, the stages leave the velocity behind the fluid's by up to 0.9
  // of a step, which would swamp the true slip. This returns what they miss in a step of unit
  // length with u = t, and the last stage makes it up.
  static Number lag_of_step(Number stiffness) {
    Number velocity = 0;
    double q = 0;
    for (const Stage& stage : carpenter_kennedy) {
      const double h = stage.to - stage.from;
      q = stage.a * q + stage.from;
      velocity += h * stiffness * Relaxation::phi1(h * stiffness) * (stage.b * q / h - velocity);
    }
    return stiffness * Relaxation::phi2(stiffness) - velocity;
  }

  ParticleRecord* particles_;
  ParticleRecord* q_;
  VelocityField fluid_;
  Stage stage_;
  double dt_;
  bool is_launch_;  // the particles take the fluid's velocity
  double speed_per_q_ = 0;
  Real3 settling_{};
  Increment position_;
  Increment velocity_;
};

}  // namespace batchelor
