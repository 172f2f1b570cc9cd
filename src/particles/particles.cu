#include "batchelor/particles/particles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/random.hpp"
#include "deformation.hpp"
#include "routes.hpp"

namespace batchelor {
namespace {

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

// Puts the second particle of a pair at a distance from the first, in a direction that is uniform
// on the sphere. It does so for every `period`th pair, from pair `turn` on.
struct PlacePartner {
  RecordsOf positions;
  Index seed;
  Real3 length;
  double separation;
  Index turn;
  Index period;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const Index identity = positions[n].identity;
    if (identity % 2 == 0 || identity / 2 % period != turn) return;
    const std::array<double, 2> draw = uniform_pair(seed, RandomUse::tracers, 0, identity, 3);
    const double z = 2 * draw[0] - 1;
    const Complex across = std::sqrt(1 - z * z) * unit_phase(two_pi * draw[1]);
    const Real3 direction{across.real, across.imag, z};
    for (int d = 0; d < 3; ++d) {
      positions[n].value[d] =
          length[d] * uniform_pair(seed, RandomUse::tracers, 0, identity - 1, d)[0] +
          separation * direction[d];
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
      motion_records() + (settings_.record_deformation ? Deformation::records : 0), most_peers(),
      stream);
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
  place(open);
  if (settings_.record_deformation) begin_deformation();
}

void Particles::place(const ArchiveOpener& open) {
  if (const auto* file = std::get_if<tracer_initial::File>(&settings_.initial)) {
    const std::string key = settings_.key() + ".initial.path";
    load(*open(file->path, key), particle_group(file->name.value_or("")) + "/position", 0);
    if (largest(0, grid_.length) <= 1e6) return;
    throw InputError(
        key,
        fmt::format("a {} is over a million boxes away, where rounding spoils its steps", noun()));
  }
  const auto* pairs = std::get_if<tracer_initial::Pairs>(&settings_.initial);
  const Index seed =
      pairs != nullptr ? pairs->seed : std::get<tracer_initial::Random>(settings_.initial).seed;
  for_each_number(stream_, list_->size(),
                  PlaceAtRandom{{*list_, 0}, rows(1).first[1], seed, grid_.length});
  if (pairs == nullptr) return;
  const Index period = std::ssize(pairs->separations);
  for (Index turn = 0; turn < period; ++turn) {
    for_each_number(
        stream_, list_->size(),
        PlacePartner{{*list_, 0}, seed, grid_.length, pairs->separations[turn], turn, period});
  }
}

void Particles::begin_deformation() {
  for_each_number(stream_, list_->size(), BeginDeformation{list_->records(), list_->width()});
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
void Particles::take_spline(const RealVectorView& coefficients) {
  const View<Real3> all = coefficients_.view();
  for (int d = 0; d < 3; ++d) {
    const View component(reinterpret_cast<double*>(all.data) + (all.box.empty() ? 0 : d), all.box,
                         {3, 3 * all.stride[1], 3 * all.stride[2]});
    to_blocks_.run(coefficients.at(d), component, stream_);
  }
}

void Particles::advance(const Stage& stage, double dt, const RealVectorView& coefficients) {
  const auto lap = runtime_.timers().time(Phase::tracers, stream_);
  take_spline(coefficients);
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  const auto move = [&]<int More>(std::integral_constant<int, More> /*records*/) {
    if (settings_.is_inertial()) {
      for_each_number(stream_, list_->size(),
                      MoveInertialParticle<2 + More>(*list_, velocity, settings_,
                                                     feels_rotation_ ? rotation_ : Real3{}, stage,
                                                     dt, !std::exchange(is_launched_, true)));
    } else {
      for_each_number(stream_, list_->size(),
                      MoveTracer<1 + More>{list_->records(), list_->spare(), velocity, stage, dt});
    }
  };
  if (settings_.record_deformation) {
    for_each_number(stream_, list_->size(),
                    Deform{list_->records(), list_->spare(), list_->width(), velocity,
                           grid_.per_spacing(), stage, dt});
    move(std::integral_constant<int, Deformation::records>{});
  } else {
    move(std::integral_constant<int, 0>{});
  }
  // An error of the velocity goes as the square of its substep, and fades in a response time.
  if (settings_.is_inertial() && stage.is_last())
    recent_substep_ = std::max(dt, recent_substep_ * std::exp(-dt / (2 * settings_.response_time)));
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

std::string Particles::saved_path(int record) const {
  if (record < motion_records()) return saved_group() + (record == 0 ? "/position" : "/velocity");
  return fmt::format("{}/deformation_{}", saved_group(), record - motion_records());
}

void Particles::save(ArchiveWriter& archive) {
  if (settings_.record_deformation) archive.write_integer(saved_group(), "deformation", 1);
  if (settings_.is_inertial()) {
    archive.write_integer(saved_group(), "launched", is_launched_ ? 1 : 0);
    if (feels_rotation_) archive.write_integer(saved_group(), "coriolis", 1);
    archive.write_real(saved_group(), "recent_substep", recent_substep_);
  }
  for (int record = 0; record < list_->width(); ++record) {
    std::vector<double> values;
    if (archive.wants_values()) {
      const bool is_unset = settings_.is_inertial() && record == 1 && !is_launched_;
      values = is_unset ? std::vector<double>(rows(3).volume()) : records_by_identity(record);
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
  if (archive.has_attribute(saved_group(), "recent_substep"))
    recent_substep_ = archive.read_real(saved_group(), "recent_substep");
  const int saved =
      archive.has_attribute(saved_group(), "deformation") ? list_->width() : motion_records();
  for (int record = 0; record < saved; ++record) load(archive, saved_path(record), record);
  if (saved < list_->width()) begin_deformation();
}

}  // namespace batchelor
