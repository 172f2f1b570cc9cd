#include "batchelor/diagnostics/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct Group {
  const char* name;
  std::unique_ptr<Diagnostic> (*make)(StatisticsContext&);
};

#define BATCHELOR_ENTRY(name) Group{#name, make_##name},
constexpr std::array known_groups{BATCHELOR_STATISTICS_GROUPS(BATCHELOR_ENTRY)};
#undef BATCHELOR_ENTRY

using Diagnostics = std::vector<std::unique_ptr<Diagnostic>>;

void report_scalar(const Diagnostics& chosen, DerivedFields& fields, const Report& report) {
  for (const auto& group : chosen) group->of_theta(fields, report);
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& group : chosen) group->of_derivative(fields, axis, report);
  }
  for (const auto& group : chosen) group->of_dissipation(fields, report);
  for (const auto& group : chosen) group->of_coefficients(fields, report);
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
  datasets_.push_back(std::move(dataset));
}

void Report::plane(const std::string& name, const Index3& shape, const Box& local,
                   std::vector<double> values) const {
  datasets_.push_back({path_ + "/" + name, 2, shape, local, std::move(values)});
}

struct Statistics::Parts {
  explicit Parts(Simulation& simulation) : context(simulation) {}

  StatisticsContext context;
  Diagnostics chosen;
};

Statistics::Statistics(Simulation& simulation, const std::vector<std::string>& groups)
    : simulation_(simulation), groups_(groups) {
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
  std::vector<Index> refines;
  for (const Scalar& scalar : simulation_.scalars()) refines.push_back(scalar.settings().refine);
  if (parts_ && refines == refines_) return;
  if (parts_) simulation_.synchronise();  // no exchange may be in flight
  refines_ = refines;
  parts_.reset();
  parts_ = std::make_unique<Parts>(simulation_);
  for (const Group& group : known_groups) {
    if (std::ranges::count(groups_, group.name) > 0) {
      parts_->chosen.push_back(group.make(parts_->context));
    }
  }
}

Statistics::~Statistics() = default;

std::vector<Dataset> Statistics::sample() {
  follow_grids();
  auto& [context, chosen] = *parts_;
  Simulation& simulation = context.simulation();
  std::vector<Dataset> datasets;
  const Report root(datasets, simulation.runtime().rank() == 0);
  for (const auto& group : chosen) group->of_flow(simulation.flow(), root / "velocity");

  const VectorView velocity = simulation.velocity_on_blocks();
  std::vector<DerivedFields> started;
  for (Scalar& scalar : simulation.scalars()) {
    if (!scalar.started()) continue;
    DerivedFields& fields = started.emplace_back(context, scalar, velocity);
    report_scalar(chosen, fields, root / "scalars" / name_of(fields));
  }
  for (DerivedFields& a : started) {
    for (DerivedFields& b : started) {
      if (name_of(a) >= name_of(b) || a.grid() != b.grid()) continue;
      for (const auto& group : chosen) {
        group->of_pair(a, b, root / "pairs" / name_of(a) / name_of(b));
      }
    }
  }
  return datasets;
}

std::vector<Dataset> sample_particles(Simulation& simulation) {
  simulation.synchronise();
  std::vector<Dataset> datasets;
  for (const auto& coupling : simulation.couplings()) {
    std::ranges::move(coupling->sample_particles(), std::back_inserter(datasets));
  }
  return datasets;
}

}  // namespace batchelor
