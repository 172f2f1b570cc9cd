#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/numerics/runge_kutta.hpp"
#include "batchelor/particles/settings.hpp"

namespace batchelor {

class ParticleList;

// Fills this rank's values of a field, given the box that each rank wants. Collective.
using FetchField = std::function<void(const std::vector<Box>&, const View<double>&, Stream&)>;

// One kind of point that the flow carries, with or without inertia. The fluid's velocity at them is
// interpolated from its spline. They live on the
// scalars' ranks, and a rank holds those that were in its block at the last call of `migrate`.
// Members that do work are collective, and queue it on the given stream.
class Particles {
 public:
  // `rotation` is the frame's. `pencils` are the boxes in which each rank holds the spline's
  // coefficients, in that precision.
  Particles(Runtime& runtime, const Decomposition& decomposition, const Grid& grid,
            ParticleSettings settings, const Real3& rotation, const std::vector<Box>& pencils,
            Precision of_pencils, Stream& stream);
  ~Particles();

  const ParticleSettings& settings() const { return settings_; }

  void initialise(const ArchiveOpener& open);
  void advance(const Stage& stage, double dt, const RealVectorView& coefficients);
  // Sends the particles that have left this rank's block to their new ranks, and sorts the rest.
  // Call it between steps, and before any of the members below. It raises a SharedError if a
  // particle moved beyond the halo during `step`.
  void migrate(Index step);
  // Bounds the cells of the flow's grid that an inertial particle crosses in a unit of time, apart
  // from what the fluid may add.
  double crossing_rate() const;

  Load stage_load() const { return to_blocks_.load() * 3; }
  Index count_held() const;  // summed over all ranks

  // For output, each rank takes a contiguous range of the identities, which `rows` gives. The
  // members after it return values for that range, in order, with three numbers for each vector.
  Box rows(Index width) const;
  std::vector<double> positions() { return records_by_identity(0); }  // not wrapped into the box
  // Takes the spline of a vector field, and then returns its values.
  void take_spline(const RealVectorView& coefficients);
  std::vector<double> spline_values() { return interpolate_spline(-1); }
  // The next three need the spline of the present velocity to have been taken.
  std::vector<double> velocities();
  std::vector<double> velocity_gradients();  // nine numbers: du_i / dx_j is at 3 i + j
  // The dv/dt of inertial particles, given the fluid's acceleration where they are.
  std::vector<double> accelerations(const std::vector<double>& of_fluid);
  // These interpolate a field, or its gradient, with Lagrange polynomials. The field is on the grid
  // `refine` times finer than the flow's.
  std::vector<double> values(const FetchField& fetch, Index refine);
  std::vector<double> gradients(const FetchField& fetch, Index refine);
  // The singular value decomposition of the deformation gradient, which deformation.hpp describes.
  // The last two have nine numbers: component i of direction k is at 3 k + i.
  std::vector<double> log_stretches();
  std::vector<double> stretch_directions();
  std::vector<double> initial_directions();
  // Allocates and frees as much memory as the output members need, so that the plan counts it.
  void count_peak_memory(Index finest_refine);

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);
  // Takes the positions and velocities for a new run, and the deformation if the archive has it.
  void take_over(ArchiveReader& archive);

 private:
  // Where this rank's particles may be: in its block, a step away from it, or anywhere in the box.
  enum class Whereabouts : std::uint8_t { settled, nearby, anywhere };

  Index most_peers() const;
  const char* noun() const { return settings_.is_inertial() ? "particle" : "tracer"; }
  std::string saved_group() const { return "/restart" + settings_.group(); }
  // A particle's first record is its position, and an inertial one's second is its velocity. Those
  // of the deformation follow, if it is recorded.
  int motion_records() const { return settings_.is_inertial() ? 2 : 1; }
  std::string saved_path(int record) const;
  void make_room();
  void place(const ArchiveOpener& open);
  void begin_deformation();
  void load(ArchiveReader& archive, const std::string& path, int record);
  double largest(int record, const Real3& unit) const;
  std::vector<double> records_by_identity(int record);
  std::vector<double> three_records(int first);
  std::vector<double> interpolate_spline(int axis);
  ParticleList list_alike();
  std::vector<double> by_identity(ParticleList& list, Index width);

  Runtime& runtime_;
  const Decomposition& decomposition_;
  Grid grid_;
  ParticleSettings settings_;
  Real3 rotation_;
  bool feels_rotation_ = true;  // false in a run that began when particles had no Coriolis force
  Stream& stream_;
  Box reach_;                    // the cells in which the velocity is known
  std::vector<int> neighbours_;  // the ranks with which particles are traded after a step
  Field<Real3> coefficients_;
  Redistribution to_blocks_;
  std::unique_ptr<ParticleList> list_;
  Buffer<Index> strayed_;     // set to 1 if a particle leaves `reach_`; in pinned memory
  bool is_launched_ = false;  // whether inertial particles have a velocity of their own yet
  // The length of the substeps that made the present error of an inertial particle's velocity.
  double recent_substep_ = 0;
  Whereabouts whereabouts_ = Whereabouts::settled;
};

}  // namespace batchelor
