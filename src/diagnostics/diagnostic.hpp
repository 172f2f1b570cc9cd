// What a group of statistics is made from. A new group is a file with a class derived from
// Diagnostic, and a line in batchelor/diagnostics/registry.hpp.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "derived_fields.hpp"

namespace batchelor {

// Collects the datasets under one group of the statistics file. `report / name` gives a subgroup.
// Several groups of statistics may report the same dataset, such as the wavenumbers.
class Report {
 public:
  // `path` is the group of a field, or of a pair.
  Report(std::vector<Dataset>& datasets, bool is_root, const std::string& path)
      : datasets_(datasets), is_root_(is_root), field_path_(path + "/"), path_(path) {}

  Report operator/(const std::string& name) const {
    Report inner = *this;
    inner.path_ += "/" + name;
    return inner;
  }

  // Adds an array whose values every rank knows. `extents` are in the file's order, slowest first.
  void array(const std::string& name, std::span<const double> values,
             const std::vector<Index>& extents) const;
  void list(const std::string& name, std::span<const double> values) const {
    array(name, values, {std::ssize(values)});
  }
  void number(const std::string& name, double value) const { array(name, {&value, 1}, {}); }
  // Adds a two-dimensional array, of which this rank supplies the `local` part.
  void plane(const std::string& name, const Index3& shape, const Box& local,
             std::vector<double> values) const;

 private:
  void add(Dataset dataset) const;

  std::vector<Dataset>& datasets_;
  bool is_root_;
  std::string field_path_;
  std::string path_;
};

// What a group spends on one field or pair in each sample, for the plan. The copies are those of
// that field, as `bench --diagnostics` measures them, less some of the work that the groups share.
struct Expense {
  double copies = 0;
  Index datasets = 0;
  Index values = 0;
  double for_further_range = 0;  // copies, for each range of the coefficients after the first
};

// It is given the coefficients of a ScalarTransform, in one range along x after another. All ranks
// have as many ranges, so it may be collective.
using RangeReader = std::function<void(const ConstRealView&)>;

// The base class of a group of statistics. Each member is called for every chosen group before the
// next member is called for any, so that each derived field is computed only once. A constructor
// takes a StatisticsContext and allocates, but launches no kernel. The members are collective, and
// wait for the work that they queue.
class Diagnostic {
 public:
  explicit Diagnostic(StatisticsContext& context) : context_(context) {}
  virtual ~Diagnostic() = default;

  virtual void of_flow(Flow& /*flow*/, const Report& /*report*/) {}

  virtual void of_theta(DerivedFields& /*fields*/, const Report& /*report*/) {}
  // A derived field may not fit in memory, so it is made a part at a time, and each part is given
  // to the readers of all the groups. A group that returns a reader is then asked for its report.
  // If none does, the field is not made.
  virtual PieceReader<GradientPiece> gradient_reader(DerivedFields& /*fields*/) { return {}; }
  virtual void report_gradient(DerivedFields& /*fields*/, const Report& /*report*/) {}
  virtual RangeReader coefficient_reader(DerivedFields& /*fields*/) { return {}; }
  virtual void report_coefficients(DerivedFields& /*fields*/, const Report& /*report*/) {}
  // Called with a direction of 1, and then of -1; see DerivedFields::advected_coefficients.
  virtual void of_advection(DerivedFields& /*fields*/, int /*direction*/,
                            const Report& /*report*/) {}

  virtual void of_pair(DerivedFields& /*a*/, DerivedFields& /*b*/, const Report& /*report*/) {}
  // Called last, with the buoyant scalars that have started if there are any, and the flow's
  // report.
  virtual void of_buoyancy(const std::vector<DerivedFields*>& /*scalars*/,
                           const Report& /*report*/) {}

  virtual Expense flow_expense(const Grid& /*grid*/) const { return {}; }
  virtual Expense scalar_expense(const Grid& /*grid*/) const { return {}; }
  // The extra for each component that a scalar's mean gradient has.
  virtual Expense mean_gradient_expense(const Grid& /*grid*/) const { return {}; }
  virtual Expense pair_expense(const Grid& /*coarser*/, const Grid& /*finer*/) const { return {}; }
  virtual Expense buoyancy_expense() const { return {}; }  // in copies of all the buoyant scalars

 protected:
  StatisticsContext& context_;
};

inline std::string axis_name(int axis) { return {char('x' + axis)}; }

inline Index points_of_axes(const Grid& grid) {
  return grid.points[0] + grid.points[1] + grid.points[2];
}

inline double least_spacing(const Grid& grid) {
  return std::min({grid.spacing(0), grid.spacing(1), grid.spacing(2)});
}

// A squared rate of strain below this is no more than the round-off of the velocity. Collective.
inline double round_off_in_squared_strain(const Flow& flow) {
  const FlowSummary summary = flow.summarise();
  // Floats leave out a mean flow that holds most of the energy, and cannot hold the faintest flows.
  const double of_floats =
      flow.site().precision == Precision::fp32 ? 1e-12 * summary.fluctuation_energy + 1e-70 : 0;
  return (1e-28 * summary.energy + of_floats) / std::pow(least_spacing(flow.site().grid), 2);
}

}  // namespace batchelor
