#include "batchelor/particles/particles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/random.hpp"
#include "lagrange_interpolation.hpp"
#include "motion.hpp"
#include "routes.hpp"

namespace batchelor {
namespace {

// Record number `which` of each particle.
struct RecordsOf {
  ParticleRecord* first;
  int width;

  RecordsOf(const ParticleList& list, int which)
      : first(list.records() + which), width(list.width()) {}
  BATCHELOR_PORTABLE ParticleRecord& operator[](Index n) const { return first[n * width]; }
};

struct CopyRecord {
  ParticleRecord* to;
  RecordsOf from;

  BATCHELOR_PORTABLE void operator()(Index n) const { to[n] = from[n]; }
};

struct RecordVelocity {
  ParticleRecord* records;
  RecordsOf positions;
  VelocityField velocity;
  int axis;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    records[n] = {velocity.at(positions[n].value, axis), positions[n].identity};
  }
};

struct PlaceAtRandom {
  RecordsOf positions;
  Index first_identity;
  Index seed;
  Real3 length;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    positions[n].identity = first_identity + n;
    for (int d = 0; d < 3; ++d) {
      positions[n].value[d] =
          length[d] * uniform_pair(seed, RandomUse::tracers, 0, first_identity + n, d)[0];
    }
  }
};

struct ReadRow {
  RecordsOf records;
  View<const double> rows;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const double* row = rows.data + 3 * n;
    records[n] = {{row[0], row[1], row[2]}, rows.box.first[1] + n};
  }
};

// The largest sum over the axes of |value| / unit.
struct LargestRecord {
  RecordsOf records;
  Real3 unit;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    const Real3& value = records[i[0]].value;
    return {std::fabs(value[0]) / unit[0] + std::fabs(value[1]) / unit[1] +
            std::fabs(value[2]) / unit[2]};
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

Particles::Particles(Runtime& runtime, const Decomposition& decomposition, const Grid& grid,
                     ParticleSettings settings, const Real3& rotation,
                     const std::vector<Box>& pencils, Precision of_pencils, Stream& stream)
    : runtime_(runtime),
      decomposition_(decomposition),
      grid_(grid),
      settings_(std::move(settings)),
      rotation_(rotation),
      stream_(stream),
      reach_(reach_of(decomposition, runtime.rank())),
      neighbours_(neighbours_of(decomposition, runtime.rank())),
      coefficients_(runtime.device(), spline::support(reach_)),
      to_blocks_(runtime, pencils,
                 spline::supports(boxes_of_ranks(
                     runtime.ranks(), [&](int rank) { return reach_of(decomposition, rank); })),
                 grid.points, Traffic::flow, of_pencils),
      strayed_(runtime.device(), 1, Memory::host) {
  const double share = double(decomposition.block(runtime.rank()).volume()) / double(grid.size());
  list_ = std::make_unique<ParticleList>(
      runtime, std::max(rows(1).volume(), Index(share * double(settings_.count))),
      settings_.is_inertial() ? 2 : 1, most_peers(), stream);
}

Particles::~Particles() = default;

Index Particles::most_peers() const {
  return std::max(std::ssize(neighbours_), std::ranges::max(decomposition_.layout()) - 1);
}

Box Particles::rows(Index width) const {
  const Team& team = decomposition_.scalar_team();
  if (!team.has(runtime_.rank())) return {};
  return Box{{}, {width, settings_.count, 1}}.part(1, runtime_.rank(), team.size);
}

void Particles::make_room() {
  list_->resize(rows(1).volume());
  stream_.zero(list_->records(), list_->size() * list_->width() * Index{sizeof(ParticleRecord)});
  *strayed_.data() = 0;
  whereabouts_ = Whereabouts::anywhere;
}

void Particles::initialise(const ArchiveOpener& open) {
  make_room();
  if (const auto* file = std::get_if<tracer_initial::File>(&settings_.initial)) {
    const std::string key = settings_.key() + ".initial.path";
    load(*open(file->path, key), particle_group(file->name.value_or("")) + "/position", 0);
    if (largest(0, grid_.length) <= 1e6) return;
    throw InputError(
        key,
        fmt::format("a {} is over a million boxes away, where rounding spoils its steps", noun()));
  }
  for_each_number(stream_, list_->size(),
                  PlaceAtRandom{{*list_, 0},
                                rows(1).first[1],
                                std::get<tracer_initial::Random>(settings_.initial).seed,
                                grid_.length});
}

void Particles::load(ArchiveReader& archive, const std::string& path, int record) {
  const View<double> table(reinterpret_cast<double*>(list_->spare()), rows(3));
  load_field(archive, path, {3, settings_.count, 1}, table, stream_);
  for_each_number(stream_, list_->size(), ReadRow{{*list_, record}, table});
}

double Particles::largest(int record, const Real3& unit) const {
  Largest all = reduce(stream_, {{}, {list_->size(), 1, 1}}, LargestRecord{{*list_, record}, unit});
  runtime_.comm().all_reduce({&all.value, 1}, Combine::maximum);
  return all.value;
}

// Within a step gravity adds no more than the settling velocity, nor than a free fall over a cell.
double Particles::crossing_rate() const {
  if (!settings_.is_inertial()) return 0;
  const Real3 spacing{grid_.spacing(0), grid_.spacing(1), grid_.spacing(2)};
  double pull = 0;
  for (int d = 0; d < 3; ++d) pull += std::abs(settings_.gravity.at(d)) / spacing.at(d);
  return (is_launched_ ? largest(1, spacing) : 0) +
         std::min(pull * settings_.response_time, std::sqrt(pull));
}

// Fetches the spline's coefficients from the flow's pencils. The three components of a point are
// stored together, because a particle reads them all.
void Particles::take_velocity(const RealVectorView& coefficients) {
  const View<Real3> all = coefficients_.view();
  for (int d = 0; d < 3; ++d) {
    const View component(reinterpret_cast<double*>(all.data) + (all.box.empty() ? 0 : d), all.box,
                         {3, 3 * all.stride[1], 3 * all.stride[2]});
    to_blocks_.run(coefficients.at(d), component, stream_);
  }
}

void Particles::advance(const Stage& stage, double dt, const RealVectorView& coefficients) {
  const auto lap = runtime_.timers().time(Phase::tracers, stream_);
  take_velocity(coefficients);
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  if (settings_.is_inertial()) {
    for_each_number(
        stream_, list_->size(),
        MoveInertialParticle(*list_, velocity, settings_, feels_rotation_ ? rotation_ : Real3{},
                             stage, dt, !std::exchange(is_launched_, true)));
  } else {
    for_each_number(stream_, list_->size(),
                    MoveTracer{list_->records(), list_->spare(), velocity, stage, dt});
  }
  whereabouts_ = Whereabouts::nearby;
}

void Particles::migrate(Index step) {
  if (whereabouts_ == Whereabouts::settled) return;
  const auto lap = runtime_.timers().time(Phase::tracers, stream_);
  const int me = runtime_.rank();
  const ByPosition by_position{
      {grid_, grid_.box()}, grid_.points, decomposition_.layout(), decomposition_.block(me), me};
  if (whereabouts_ == Whereabouts::anywhere) {
    deliver(*list_, by_position, decomposition_, me);
  } else {
    const Window nearby(grid_, surroundings(decomposition_, me, most_cells_moved));
    list_->migrate(ToNeighbour{by_position, nearby, strayed_.data()}, neighbours_);
  }
  std::array strayed{double(*strayed_.data())};
  runtime_.comm().all_reduce(strayed, Combine::maximum);
  if (strayed[0] > 0) {
    throw SharedError(fmt::format(
        "a {} moved more than {} cells of the flow's grid in step {}; take a smaller time step",
        noun(), halo, step));
  }
  whereabouts_ = Whereabouts::settled;
}

Index Particles::count_held() const {
  std::array count{double(list_->size())};
  runtime_.comm().all_reduce(count, Combine::sum);
  return Index(count[0]);
}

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
  return is_launched_ ? records_by_identity(1) : fluid_velocities();
}

std::vector<double> Particles::interpolate_velocity(int axis) {
  ParticleList list = list_alike();
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  for_each_number(stream_, list.size(),
                  RecordVelocity{list.records(), {*list_, 0}, velocity, axis});
  return by_identity(list, 3);
}

std::vector<double> Particles::velocity_gradients() {
  std::vector<double> gradients(rows(9).volume());
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<double> slopes = interpolate_velocity(axis);
    for (std::size_t i = 0; i < slopes.size(); ++i)
      gradients[3 * i + axis] = slopes[i] / grid_.spacing(axis);
  }
  return gradients;
}

std::vector<double> Particles::values(const FetchField& fetch, Index refine) {
  ParticleList list = list_alike();
  LagrangeInterpolation(runtime_, decomposition_, grid_, refine)
      .interpolate(fetch, *list_, list.records(), stream_);
  return by_identity(list, 1);
}

void Particles::count_peak_memory(Index finest_refine) {
  const ParticleList list = list_alike();
  if (settings_.is_inertial()) return;
  const LagrangeInterpolation values(runtime_, decomposition_, grid_, finest_refine);
}

void Particles::save(ArchiveWriter& archive) {
  if (settings_.is_inertial()) {
    archive.write_integer(saved_group(), "launched", is_launched_ ? 1 : 0);
    if (feels_rotation_) archive.write_integer(saved_group(), "coriolis", 1);
  }
  for (int record = 0; record < list_->width(); ++record) {
    std::vector<double> values;
    if (archive.wants_values()) {
      values = record == 0 || is_launched_ ? records_by_identity(record)
                                           : std::vector<double>(rows(3).volume());
    }
    archive.write_array(saved_path(record), {3, settings_.count, 1}, rows(3),
                        PieceHandler<double>([&](const View<double>& piece) {
                          std::ranges::copy(values, piece.data);
                        }));
  }
}

void Particles::restore(ArchiveReader& archive) {
  take_over(archive);
  feels_rotation_ = !settings_.is_inertial() || archive.has_attribute(saved_group(), "coriolis");
}

void Particles::take_over(ArchiveReader& archive) {
  make_room();
  is_launched_ = settings_.is_inertial() && archive.read_integer(saved_group(), "launched") != 0;
  for (int record = 0; record < list_->width(); ++record) load(archive, saved_path(record), record);
}

}  // namespace batchelor
