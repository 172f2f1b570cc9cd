#include "batchelor/diagnostics/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "batchelor/core/error.hpp"
#include "batchelor/diagnostics/settings.hpp"
#include "groups.hpp"

namespace batchelor {
namespace {

struct Group {
  const char* name;
  std::unique_ptr<Diagnostic> (*make)(Workshop&);
};

#define BATCHELOR_ENTRY(name) Group{#name, make_##name},
constexpr std::array known_groups{BATCHELOR_STATISTICS_GROUPS(BATCHELOR_ENTRY)};
#undef BATCHELOR_ENTRY

using Diagnostics = std::vector<std::unique_ptr<Diagnostic>>;

void report_scalar(const Diagnostics& chosen, ScalarSample& sample, const Report& report) {
  for (const auto& group : chosen) group->of_theta(sample, report);
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& group : chosen) group->of_derivative(sample, axis, report);
  }
  for (const auto& group : chosen) group->of_dissipation(sample, report);
  for (const auto& group : chosen) group->of_coefficients(sample, report);
}

const std::string& name_of(const ScalarSample& sample) { return sample.scalar().settings().name; }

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

std::vector<std::string> statistics_groups() {
  std::vector<std::string> names(known_groups.size());
  std::ranges::transform(known_groups, names.begin(), &Group::name);
  return names;
}

struct Statistics::Parts {
  explicit Parts(Simulation& simulation) : workshop(simulation) {}

  Workshop workshop;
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
      parts_->chosen.push_back(group.make(parts_->workshop));
    }
  }
}

Statistics::~Statistics() = default;

std::vector<Dataset> Statistics::sample() {
  follow_grids();
  auto& [workshop, chosen] = *parts_;
  Simulation& simulation = workshop.simulation();
  std::vector<Dataset> datasets;
  const Report root(datasets, simulation.runtime().rank() == 0);
  for (const auto& group : chosen) group->of_flow(simulation.flow(), root / "velocity");

  const HandOver& velocity = simulation.share_velocity();
  std::vector<ScalarSample> samples;
  for (Scalar& scalar : simulation.scalars()) {
    if (!scalar.started()) continue;
    ScalarSample& sample = samples.emplace_back(workshop, scalar, velocity);
    report_scalar(chosen, sample, root / "scalars" / name_of(sample));
  }
  for (ScalarSample& a : samples) {
    for (ScalarSample& b : samples) {
      if (name_of(a) >= name_of(b) || a.grid() != b.grid()) continue;
      for (const auto& group : chosen) {
        group->of_pair(a, b, root / "pairs" / name_of(a) / name_of(b));
      }
    }
  }
  return datasets;
}

}  // namespace batchelor
