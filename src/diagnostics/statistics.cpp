#include "batchelor/diagnostics/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "batchelor/core/error.hpp"
#include "batchelor/scalar/tiles/fields.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct Group {
  const char* name;
  std::unique_ptr<Diagnostic> (*make)(StatisticsContext&);
};

#define BATCHELOR_ENTRY(name, kind) Group{#name, make_##name},
constexpr std::array known_groups{BATCHELOR_STATISTICS_GROUPS(BATCHELOR_ENTRY)};
#undef BATCHELOR_ENTRY

using Diagnostics = std::vector<Diagnostic*>;

// The groups that read one derived field, with their readers.
template <class Reader>
class Readers {
 public:
  Readers(const Diagnostics& chosen, DerivedFields& fields,
          Reader (Diagnostic::*reader_of)(DerivedFields&)) {
    for (Diagnostic* group : chosen) {
      if (Reader reader = (group->*reader_of)(fields)) {
        groups_.push_back(group);
        readers_.push_back(std::move(reader));
      }
    }
  }

  const Diagnostics& groups() const { return groups_; }

  template <class Part>
  void operator()(const Part& part) const {
    for (const Reader& read : readers_) read(part);
  }

 private:
  Diagnostics groups_;
  std::vector<Reader> readers_;
};

void report_scalar(const Diagnostics& chosen, DerivedFields& fields, const Report& report) {
  for (const auto& group : chosen) group->of_theta(fields, report);

  const Readers of_gradient(chosen, fields, &Diagnostic::gradient_reader);
  if (!of_gradient.groups().empty()) fields.read_gradient(of_gradient);
  for (const auto& group : of_gradient.groups()) group->report_gradient(fields, report);
  report.number("dissipation", fields.dissipation());
  if (fields.scalar().tiles() != nullptr)
    report.number("least_reliable_change", tiled::threshold_of(fields.scalar()));

  const Readers of_coefficients(chosen, fields, &Diagnostic::coefficient_reader);
  const Index ranges = of_coefficients.groups().empty() ? 0 : fields.fewest_ranges();
  for (Index range = 0; range < ranges; ++range)
    of_coefficients(fields.coefficients(range, ranges));
  for (const auto& group : of_coefficients.groups()) group->report_coefficients(fields, report);

  for (const int direction : {1, -1}) {
    for (const auto& group : chosen) group->of_advection(fields, direction, report);
  }
}

const std::string& name_of(const DerivedFields& fields) { return fields.scalar().settings().name; }

}  // namespace

void Report::array(const std::string& name, std::span<const double> values,
                   const std::vector<Index>& extents) const {
  Dataset dataset{path_ + "/" + name, int(extents.size())};
  std::ranges::reverse_copy(extents, dataset.shape.begin());
  if (is_root_) {
    dataset.local = {{}, dataset.shape};
    dataset.values.assign(values.begin(), values.end());
  }
  add(std::move(dataset));
}

void Report::plane(const std::string& name, const Index3& shape, const Box& local,
                   std::vector<double> values) const {
  add({path_ + "/" + name, 2, shape, local, std::move(values)});
}

// The datasets of one field lie together, so a twin is soon found or ruled out.
void Report::add(Dataset dataset) const {
  for (const Dataset& earlier : datasets_ | std::views::reverse) {
    if (earlier.path == dataset.path) return;
    if (!earlier.path.starts_with(field_path_)) break;
  }
  datasets_.push_back(std::move(dataset));
}

struct Statistics::Parts {
  Parts(Simulation& simulation, const StatisticsSettings& settings)
      : context(simulation, settings) {}

  StatisticsContext context;
  std::map<std::string, std::unique_ptr<Diagnostic>> groups;
};

Statistics::Statistics(Simulation& simulation, const std::vector<std::string>& groups,
                       StatisticsSettings settings)
    : simulation_(simulation), groups_(groups), settings_(std::move(settings)) {
  const std::vector<std::string> known = statistics_groups();
  for (const std::string& name : groups) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(fmt::format("there is no group of statistics \"{}\"; the groups are {}",
                                   name, fmt::join(known, ", ")));
    }
  }
  follow_grids();
}

void Statistics::follow_grids() {
  std::vector<Index> shapes;
  for (const Scalar& scalar : simulation_.scalars()) {
    shapes.insert(shapes.end(), {scalar.settings().refine, word_bytes(scalar.settings().precision),
                                 scalar.tiles() != nullptr ? 1 : 0});
  }
  if (parts_ && shapes == shapes_) return;
  if (parts_) simulation_.synchronise();  // no exchange may be in flight
  shapes_ = shapes;
  parts_.reset();
  parts_ = std::make_unique<Parts>(simulation_, settings_);
  for (const Group& group : known_groups) {
    if (std::ranges::count(groups_, group.name) > 0) {
      parts_->groups[group.name] = group.make(parts_->context);
    }
  }
  parts_->context.allocate_spare();
}

Statistics::~Statistics() = default;

std::vector<Dataset> Statistics::sample(const std::vector<std::string>& groups) {
  follow_grids();
  Diagnostics chosen;
  for (const Group& group : known_groups) {
    if (std::ranges::count(groups, group.name) > 0)
      chosen.push_back(parts_->groups.at(group.name).get());
  }
  std::vector<Dataset> datasets;
  const auto report_on = [&](const std::string& path) {
    return Report(datasets, simulation_.runtime().rank() == 0, path);
  };
  for (const auto& group : chosen) group->of_flow(simulation_.flow(), report_on("/velocity"));
  report_on("/velocity").number("dissipation", simulation_.flow().dissipation());

  const VectorView velocity = simulation_.velocity_on_blocks();
  std::vector<DerivedFields> started;
  for (Scalar& scalar : simulation_.scalars()) {
    if (!scalar.started()) continue;
    DerivedFields& fields = started.emplace_back(parts_->context, scalar, velocity);
    report_scalar(chosen, fields, report_on("/scalars/" + name_of(fields)));
  }
  for (DerivedFields& a : started) {
    for (DerivedFields& b : started) {
      if (name_of(a) >= name_of(b)) continue;
      const Report report = report_on(fmt::format("/pairs/{}/{}", name_of(a), name_of(b)));
      for (const auto& group : chosen) group->of_pair(a, b, report);
    }
  }
  std::vector<DerivedFields*> buoyant;
  for (DerivedFields& fields : started) {
    if (fields.scalar().settings().is_buoyant()) buoyant.push_back(&fields);
  }
  if (buoyant.empty()) return datasets;
  for (const auto& group : chosen) group->of_buoyancy(buoyant, report_on("/velocity"));
  return datasets;
}

SampleCost Statistics::cost(const std::string& group) const {
  constexpr Index bytes_to_name_a_dataset = 480;
  const Diagnostic& diagnostic = *parts_->groups.at(group);
  SampleCost cost;
  const auto add = [&](const Expense& expense, Index field_bytes, Index ranges = 1) {
    cost.copied_bytes +=
        (expense.copies + double(ranges - 1) * expense.for_further_range) * double(field_bytes);
    cost.file_bytes +=
        expense.datasets * bytes_to_name_a_dataset + expense.values * Index{sizeof(double)};
  };
  const Flow& flow = simulation_.flow();
  add(diagnostic.flow_expense(flow.site().grid),
      flow.fft().local_points().volume() * Index{sizeof(double)});
  for (const Scalar& a : simulation_.scalars()) {
    // The sums are in double precision, so a single-precision scalar saves only a quarter of the
    // time.
    const Index bytes = (a.bytes() + a.block().volume() * Index{sizeof(double)}) / 2;
    const Index ranges = simulation_.derivatives(a).workspace().parts;
    add(diagnostic.scalar_expense(a.grid()), bytes, ranges);
    add(diagnostic.own_expense(a), bytes);
    for (const double slope : a.settings().mean_gradient) {
      if (slope != 0) add(diagnostic.mean_gradient_expense(a.grid()), bytes);
    }
    for (const Scalar& b : simulation_.scalars()) {
      const auto order = [](const Scalar& s) { return std::pair(s.settings().refine, s.number()); };
      if (order(b) < order(a)) add(diagnostic.pair_expense(b.grid(), a.grid()), bytes, ranges);
    }
  }
  const std::vector<const Scalar*> buoyant = parts_->context.buoyant_scalars();
  Index points = 0;
  for (const Scalar* scalar : buoyant) points += scalar->block().volume();
  if (!buoyant.empty()) add(diagnostic.buoyancy_expense(), points * Index{sizeof(double)});
  return cost;
}

std::vector<Dataset> sample_particles(Simulation& simulation) {
  simulation.synchronise();
  return simulation.particles().sample();
}

}  // namespace batchelor
