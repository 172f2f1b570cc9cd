// What the particles record in their files, gathered in the order of their identities.
#include <algorithm>
#include <cmath>

#include "batchelor/core/error.hpp"
#include "batchelor/particles/particles.hpp"
#include "deformation.hpp"
#include "lagrange_interpolation.hpp"
#include "routes.hpp"

namespace batchelor {
namespace {

struct RecordVelocity {
  ParticleRecord* records;
  RecordsOf positions;
  VelocityField velocity;
  int axis;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    records[n] = {velocity.at(positions[n].value, axis), positions[n].identity};
  }
};

struct WriteRow {
  View<double> rows;
  const ParticleRecord* records;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    for (Index d = 0; d < rows.box.count[0]; ++d)
      rows[{d, records[n].identity, 0}] = records[n].value[d];
  }
};

}  // namespace

std::vector<double> Particles::by_identity(ParticleList& list, Index width) {
  deliver(list, ByIdentity{settings_.count, decomposition_.scalar_team().size, rows(1)},
          decomposition_, runtime_.rank());
  if (list.size() != rows(1).volume()) throw Error("a particle has been lost or doubled");
  const View<double> table(reinterpret_cast<double*>(list.spare()), rows(width));
  for_each_number(stream_, list.size(), WriteRow{table, list.records()});
  std::vector<double> values(table.box.volume());
  stream_.copy(values.data(), table.data, std::ssize(values) * Index{sizeof(double)});
  stream_.synchronise();
  return values;
}

// Returns a new list with one record for each particle. It allocates, so it first waits for the
// exchanges in flight.
ParticleList Particles::list_alike() {
  runtime_.comm().drain();
  ParticleList list(runtime_, std::max(list_->size(), rows(1).volume()), 1, most_peers(), stream_);
  list.resize(list_->size());
  return list;
}

std::vector<double> Particles::records_by_identity(int record) {
  ParticleList list = list_alike();
  for_each_number(stream_, list.size(), CopyRecord{list.records(), {*list_, record}});
  return by_identity(list, 3);
}

std::vector<double> Particles::velocities() {
  return is_launched_ ? records_by_identity(1) : spline_values();
}

std::vector<double> Particles::interpolate_spline(int axis) {
  ParticleList list = list_alike();
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  for_each_number(stream_, list.size(),
                  RecordVelocity{list.records(), {*list_, 0}, velocity, axis});
  return by_identity(list, 3);
}

std::vector<double> Particles::velocity_gradients() {
  std::vector<double> gradients(rows(9).volume());
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<double> slopes = interpolate_spline(axis);
    for (std::size_t i = 0; i < slopes.size(); ++i)
      gradients[3 * i + axis] = slopes[i] / grid_.spacing(axis);
  }
  return gradients;
}

// The particle's equation gives dv/dt from the slip u - v, but divides the slip's error by the
// response time tau. As tau falls, dv/dt tends instead to the rate at which u changes along the
// path. That is the fluid's acceleration a plus (v - u) . grad u, with v - u = tau (pull - a). The
// errors of the two have opposite signs, and a ratio of about (dt / 6.5 tau)^4, so they are
// weighted to cancel.
std::vector<double> Particles::accelerations(const std::vector<double>& of_fluid) {
  const double tau = settings_.response_time;
  const double weight = 1 / (1 + std::pow(recent_substep_ / (6.5 * tau), 4));
  const Real3 omega = feels_rotation_ ? rotation_ : Real3{};
  const std::vector<double> u = spline_values();
  const std::vector<double> v = velocities();
  const std::vector<double> gradient = velocity_gradients();
  std::vector<double> rates(u.size());
  for (std::size_t n = 0; n < u.size(); n += 3) {
    Real3 pull = settings_.gravity;  // all but the drag
    for (std::size_t i = 0; i < 3; ++i) {
      const std::size_t next = (i + 1) % 3;
      const std::size_t last = (i + 2) % 3;
      pull.at(i) -= 2 * (omega.at(next) * v[n + last] - omega.at(last) * v[n + next]);
    }
    for (std::size_t i = 0; i < 3; ++i) {
      double along_path = of_fluid[n + i];
      for (std::size_t j = 0; j < 3; ++j)
        along_path += gradient[3 * (n + i) + j] * tau * (pull.at(j) - of_fluid[n + j]);
      rates[n + i] =
          weight * ((u[n + i] - v[n + i]) / tau + pull.at(i)) + (1 - weight) * along_path;
    }
  }
  return rates;
}

std::vector<double> Particles::values(const FetchField& fetch, Index refine) {
  ParticleList list = list_alike();
  LagrangeInterpolation(runtime_, decomposition_, grid_, refine, Interpolated::value)
      .interpolate(fetch, *list_, list, stream_);
  return by_identity(list, 1);
}

std::vector<double> Particles::gradients(const FetchField& fetch, Index refine) {
  ParticleList list = list_alike();
  LagrangeInterpolation(runtime_, decomposition_, grid_, refine, Interpolated::gradient)
      .interpolate(fetch, *list_, list, stream_);
  return by_identity(list, 3);
}

std::vector<double> Particles::three_records(int first) {
  std::vector<double> all(rows(9).volume());
  for (std::size_t k = 0; k < 3; ++k) {
    const std::vector<double> vectors = records_by_identity(first + int(k));
    for (std::size_t i = 0; i < vectors.size(); i += 3)
      std::copy_n(&vectors[i], 3, &all[3 * (i + k)]);
  }
  return all;
}

std::vector<double> Particles::log_stretches() {
  return records_by_identity(motion_records() + Deformation::log_stretches);
}

std::vector<double> Particles::stretch_directions() {
  return three_records(motion_records() + Deformation::first_direction);
}

std::vector<double> Particles::initial_directions() {
  return three_records(motion_records() + Deformation::first_initial_direction);
}

// A gradient has the wider stencil, and so needs more memory than a value.
void Particles::count_peak_memory(Index finest_refine) {
  const ParticleList list = list_alike();
  if (settings_.is_inertial() && !settings_.record_scalar_gradients) return;
  const LagrangeInterpolation scalars(
      runtime_, decomposition_, grid_, finest_refine,
      settings_.record_scalar_gradients ? Interpolated::gradient : Interpolated::value);
}

}  // namespace batchelor
