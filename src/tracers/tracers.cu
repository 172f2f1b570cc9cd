#include "batchelor/tracers/tracers.hpp"

#include <fmt/format.h>

#include <utility>

#include "batchelor/core/error.hpp"
#include "batchelor/device/reduce.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/numerics/random.hpp"
#include "batchelor/numerics/spline.hpp"
#include "fine_values.hpp"
#include "places.hpp"

namespace batchelor {
namespace {

constexpr const char* saved_path = "/restart/tracers/position";

// Of cells round a block. A stable step of the flow moves a tracer less than 1.6.
constexpr Index halo = 3;

Box reach_of(const Decomposition& decomposition, int rank) {
  Box cells = decomposition.block(rank);
  for (int d = 0; d < 3 && !cells.empty(); ++d) {
    if (decomposition.layout().at(d) == 1) continue;
    cells = cells.with(d, cells.first.at(d) - halo, cells.count.at(d) + 2 * halo);
  }
  return cells;
}

std::vector<Box> everyones_support(const Decomposition& decomposition) {
  std::vector<Box> boxes(decomposition.ranks());
  for (int rank = 0; rank < decomposition.ranks(); ++rank) {
    boxes[rank] = spline::support(reach_of(decomposition, rank));
  }
  return boxes;
}

struct VelocityField {
  View<const Real3> coefficients;
  Window window;
  Index* strayed;

  BATCHELOR_PORTABLE Real3 at(const Real3& position) const {
    const Place place = window.find(position);
    if (!place.found) *strayed = 1;
    const spline::Weights along_x = spline::weights(place.fraction[0]);
    const spline::Weights along_y = spline::weights(place.fraction[1]);
    const spline::Weights along_z = spline::weights(place.fraction[2]);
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

struct MoveTracer {
  Tag* tracers;
  Tag* q;
  VelocityField velocity;
  Stage stage;
  double dt;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    Tag tracer = tracers[n];
    Tag change = stage.is_first() ? Tag{} : q[n];
    const Real3 u = velocity.at(tracer.value);
    for (int d = 0; d < 3; ++d) {
      change.value[d] = stage.a * change.value[d] + dt * u[d];
      tracer.value[d] += stage.b * change.value[d];
    }
    tracers[n] = tracer;
    if (!stage.is_last()) q[n] = change;
  }
};

struct TagVelocity {
  Tag* tags;
  const Tag* tracers;
  VelocityField velocity;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    tags[n] = {velocity.at(tracers[n].value), tracers[n].identity};
  }
};

struct Scatter {
  Tag* tracers;
  Index first_identity;
  Index seed;
  Real3 length;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    tracers[n].identity = first_identity + n;
    for (int d = 0; d < 3; ++d) {
      tracers[n].value[d] =
          length[d] * uniform_pair(seed, RandomUse::tracers, 0, first_identity + n, d)[0];
    }
  }
};

struct ReadRow {
  Tag* tracers;
  View<const double> rows;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    const double* row = rows.data + 3 * n;
    tracers[n] = {{row[0], row[1], row[2]}, rows.box.first[1] + n};
  }
};

struct BoxesAway {
  const Tag* tracers;
  Real3 length;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    Largest furthest;
    for (int d = 0; d < 3; ++d) furthest.merge({std::fabs(tracers[i[0]].value[d]) / length[d]});
    return furthest;
  }
};

struct WriteRow {
  View<double> rows;
  const Tag* tags;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    for (Index d = 0; d < rows.box.count[0]; ++d) rows[{d, tags[n].identity, 0}] = tags[n].value[d];
  }
};

}  // namespace

Tracers::Tracers(Runtime& runtime, const Decomposition& decomposition, const Grid& grid,
                 TracerSettings settings, const std::vector<Box>& pencils, Stream& stream)
    : runtime_(runtime),
      decomposition_(decomposition),
      grid_(grid),
      settings_(std::move(settings)),
      stream_(stream),
      reach_(reach_of(decomposition, runtime.rank())),
      coefficients_(runtime.device(), spline::support(reach_)),
      to_blocks_(runtime, pencils, everyones_support(decomposition), grid.points, Traffic::flow),
      strayed_(runtime.device(), 1, Memory::host) {
  const double share = double(decomposition.block(runtime.rank()).volume()) / double(grid.size());
  pile_ = std::make_unique<TagPile>(
      runtime, std::max(rows(1).volume(), Index(share * double(settings_.count))), stream);
}

Tracers::~Tracers() = default;

Box Tracers::rows(Index width) const {
  const Team& team = decomposition_.scalar_team();
  if (!team.has(runtime_.rank())) return {};
  return Box{{}, {width, settings_.count, 1}}.part(1, runtime_.rank(), team.size);
}

void Tracers::initialise(const ArchiveOpener& open) {
  if (const auto* file = std::get_if<tracer_initial::File>(&settings_.initial)) {
    const std::string key = "tracers.initial.path";
    load(*open(file->path, key), tracer_position_path);
    Largest away =
        reduce(stream_, {{}, {pile_->size(), 1, 1}}, BoxesAway{pile_->tags(), grid_.length});
    runtime_.courier().all_reduce({&away.value, 1}, Combine::maximum);
    if (away.value > 1e6) {
      throw InputError(key,
                       "a tracer is over a million boxes away, where rounding spoils its steps");
    }
    return;
  }
  pile_->resize(rows(1).volume());
  for_each_number(stream_, pile_->size(),
                  Scatter{pile_->tags(), rows(1).first[1],
                          std::get<tracer_initial::Random>(settings_.initial).seed, grid_.length});
  *strayed_.data() = 0;
  settled_ = false;
}

void Tracers::load(ArchiveReader& archive, const std::string& path) {
  pile_->resize(rows(1).volume());
  const View<double> positions(reinterpret_cast<double*>(pile_->spare()), rows(3));
  load_field(archive, path, {3, settings_.count, 1}, positions, stream_);
  for_each_number(stream_, pile_->size(), ReadRow{pile_->tags(), positions});
  *strayed_.data() = 0;
  settled_ = false;
}

// A point's three components lie together, since a tracer reads them all.
void Tracers::take_velocity(const Coefficients& coefficients) {
  const View<Real3> all = coefficients_.view();
  for (int d = 0; d < 3; ++d) {
    const View component(reinterpret_cast<double*>(all.data) + (all.box.empty() ? 0 : d), all.box,
                         {3, 3 * all.stride[1], 3 * all.stride[2]});
    to_blocks_.run(coefficients.at(d), component, stream_);
  }
}

void Tracers::advance(const Stage& stage, double dt, const Coefficients& coefficients) {
  const auto lap = runtime_.timers().time(Phase::tracers, stream_);
  take_velocity(coefficients);
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  for_each_number(stream_, pile_->size(),
                  MoveTracer{pile_->tags(), pile_->spare(), velocity, stage, dt});
  settled_ = false;
}

void Tracers::settle(Index step) {
  if (settled_) return;
  const auto lap = runtime_.timers().time(Phase::tracers, stream_);
  pile_->deliver(ByPosition{{grid_, grid_.box()},
                            grid_.points,
                            decomposition_.layout(),
                            decomposition_.block(runtime_.rank()),
                            runtime_.rank()});
  std::array strayed{double(*strayed_.data())};
  runtime_.courier().all_reduce(strayed, Combine::maximum);
  if (strayed[0] > 0) {
    throw SharedError(fmt::format(
        "a tracer moved more than {} cells of the flow's grid in step {}; take a smaller time step",
        halo, step));
  }
  settled_ = true;
}

Index Tracers::count_held() const {
  std::array count{double(pile_->size())};
  runtime_.courier().all_reduce(count, Combine::sum);
  return Index(count[0]);
}

std::vector<double> Tracers::by_identity(TagPile& pile, Index width) {
  pile.deliver(ByIdentity{settings_.count, decomposition_.scalar_team().size, rows(1)});
  if (pile.size() != rows(1).volume()) throw Error("a tracer has been lost or doubled");
  const View<double> table(reinterpret_cast<double*>(pile.spare()), rows(width));
  for_each_number(stream_, pile.size(), WriteRow{table, pile.tags()});
  std::vector<double> values(table.box.volume());
  stream_.copy(values.data(), table.data, std::ssize(values) * Index{sizeof(double)});
  stream_.synchronise();
  return values;
}

// Allocating waits for the exchanges in flight.
TagPile Tracers::pile_alike() {
  runtime_.courier().drain();
  TagPile pile(runtime_, std::max(pile_->size(), rows(1).volume()), stream_);
  pile.resize(pile_->size());
  return pile;
}

std::vector<double> Tracers::positions() {
  TagPile pile = pile_alike();
  stream_.copy(pile.tags(), pile_->tags(), pile.size() * Index{sizeof(Tag)});
  return by_identity(pile, 3);
}

std::vector<double> Tracers::velocities(const Coefficients& coefficients) {
  take_velocity(coefficients);
  TagPile pile = pile_alike();
  const VelocityField velocity{coefficients_.view(), {grid_, reach_}, strayed_.data()};
  for_each_number(stream_, pile.size(), TagVelocity{pile.tags(), pile_->tags(), velocity});
  return by_identity(pile, 3);
}

std::vector<double> Tracers::values(const ConstRealView& block, Index refine) {
  TagPile pile = pile_alike();
  FineValues(runtime_, decomposition_, grid_, refine).tag(block, *pile_, pile.tags(), stream_);
  return by_identity(pile, 1);
}

void Tracers::rehearse(Index finest_refine) {
  const TagPile pile = pile_alike();
  const FineValues values(runtime_, decomposition_, grid_, finest_refine);
}

void Tracers::save(ArchiveWriter& archive) {
  const std::vector<double> values = positions();
  archive.write_array(saved_path, {3, settings_.count, 1}, rows(3),
                      PieceHandler<double>([&](const View<double>& piece) {
                        std::ranges::copy(values, piece.data);
                      }));
}

void Tracers::restore(ArchiveReader& archive) { load(archive, saved_path); }

}  // namespace batchelor
