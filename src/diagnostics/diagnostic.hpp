// What a group of statistics is made from. A new group is a file with a class derived from
// Diagnostic, and a line in batchelor/diagnostics/registry.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "batchelor/diagnostics/statistics.hpp"

namespace batchelor {

class WholeLines;
class ScalarTransform;

// Collects the datasets under one group of the statistics file. `report / name` gives a subgroup.
class Report {
 public:
  Report(std::vector<Dataset>& datasets, bool is_root, std::string path = "")
      : datasets_(datasets), is_root_(is_root), path_(std::move(path)) {}

  Report operator/(const std::string& name) const {
    return {datasets_, is_root_, path_ + "/" + name};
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
  std::vector<Dataset>& datasets_;
  bool is_root_;
  std::string path_;
};

// Gives the groups the simulation, and the tools that they share. A tool is allocated when it is
// first asked for, so a group must ask in its constructor for those that it will use.
class StatisticsContext {
 public:
  explicit StatisticsContext(Simulation& simulation);
  ~StatisticsContext();

  Simulation& simulation() const { return simulation_; }
  Device& device() const { return simulation_.runtime().device(); }
  CommunicationThread& comm() const { return simulation_.runtime().comm(); }
  Stream& stream() const { return simulation_.stream(); }  // the scalars' stream

  WholeLines& lines(const Scalar& scalar);
  ScalarTransform& transform(const Scalar& scalar);

  // Returns the largest size(scalar) over all the scalars.
  template <class Size>
  Index most(const Size& size) const {
    Index largest = 0;
    for (const Scalar& scalar : simulation_.scalars()) largest = std::max(largest, size(scalar));
    return largest;
  }

 private:
  Simulation& simulation_;
  std::map<Index, std::unique_ptr<WholeLines>> lines_;  // both maps are keyed by refine
  std::map<Index, std::unique_ptr<ScalarTransform>> transforms_;
};

// The quantities derived from one scalar at one time. Each is computed when it is first asked for,
// which is collective, and is then reused. The derived fields all share the scalar's workspace, so
// asking for one overwrites the last. The workspace is borrowed for the life of this object.
class DerivedFields {
 public:
  using Moments = std::array<double, 9>;
  struct SquaredGradient {
    ConstRealView values;
    double mean = 0;
    double largest = 0;
  };

  DerivedFields(StatisticsContext& context, Scalar& scalar, const VectorView& velocity);

  const Scalar& scalar() const { return scalar_; }
  const Grid& grid() const { return scalar_.grid(); }
  Box block() const { return scalar_.theta().box; }
  ConstRealView theta() const { return scalar_.theta(); }
  const VectorView& velocity() const { return velocity_; }

  double mean() const { return mean_; }
  const Moments& moments();  // about the mean
  // The r.m.s. of theta', and the mean square of a derivative. Other statistics are divided by
  // these, so each is zero if it is no more than round-off.
  double deviation();
  double gradient_variance(int axis);
  double round_off();
  const Moments& gradient_moments(int axis);

  ConstRealView derivative(int axis);
  const SquaredGradient& squared_gradient();
  ConstRealView coefficients();  // see ScalarTransform
  RealView scratch();

 private:
  enum class Held : std::uint8_t { along_x, along_y, along_z, squared, coefficients, nothing };

  StatisticsContext& context_;
  Scalar& scalar_;
  VectorView velocity_;
  Derivatives derivatives_;
  double mean_;
  Held held_ = Held::nothing;
  std::optional<Moments> moments_;
  std::array<std::optional<Moments>, 3> gradient_moments_;
  SquaredGradient squared_gradient_;
};

// The base class of a group of statistics. Each member is called for every chosen group before the
// next member is called for any, so that each derived field is computed only once. A constructor
// takes a StatisticsContext and allocates, but launches no kernel. The members are collective, and
// wait for the work that they queue.
class Diagnostic {
 public:
  virtual ~Diagnostic() = default;

  virtual void of_flow(Flow& /*flow*/, const Report& /*report*/) {}

  virtual void of_theta(DerivedFields& /*fields*/, const Report& /*report*/) {}
  virtual void of_derivative(DerivedFields& /*fields*/, int /*axis*/, const Report& /*report*/) {}
  virtual void of_dissipation(DerivedFields& /*fields*/, const Report& /*report*/) {}
  virtual void of_coefficients(DerivedFields& /*fields*/, const Report& /*report*/) {}

  // Called for each pair of scalars that have the same grid.
  virtual void of_pair(DerivedFields& /*a*/, DerivedFields& /*b*/, const Report& /*report*/) {}
};

inline std::string axis_name(int axis) { return {char('x' + axis)}; }

// Copies values from the device to the host, and waits for the stream.
inline std::vector<double> to_host(Stream& stream, const double* values, Index count) {
  std::vector<double> host(count);
  stream.copy(host.data(), values, count * Index{sizeof(double)});
  stream.synchronise();
  return host;
}

inline double least_spacing(const Grid& grid) {
  return std::min({grid.spacing(0), grid.spacing(1), grid.spacing(2)});
}

// A squared rate of strain below this is no more than the round-off of the velocity. Collective.
inline double round_off_in_squared_strain(const Flow& flow) {
  return 1e-28 * flow.energy() / std::pow(least_spacing(flow.site().grid), 2);
}

}  // namespace batchelor
