// The scalars' sources that the deck gives as formulas. A source acts once all the scalars that it
// reads have started.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/formula_field.hpp"
#include "batchelor/numerics/formula_step.hpp"
#include "compiled_source.hpp"
#include "partners.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

// Reports a value that is not finite, unless a scalar that the formula read was not finite already.
struct SourceCheck {
  FormulaFault::Reporter fault;
  int scalar_count;
  std::array<ConstRealView, Formula::most_scalars> scalars;

  BATCHELOR_PORTABLE void operator()(const FormulaPoints& points, const Lanes& values) const {
    double sum = 0;
    for (const double value : values) sum += value;
    if (std::isfinite(sum)) return;
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      if (lane >= points.count) continue;
      double inputs = 0;
      for (int n = 0; n < scalar_count; ++n) inputs += scalars[n][points[lane]];
      fault.check(points[lane], values[lane], inputs);
    }
  }
};

// Does what add_source does, for several points at once.
struct AddFormula {
  FormulaProgram program;
  SourceCheck check;
  ConstRealView theta;
  RealView q;
  double offset;
  double keep;
  double dt;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const FormulaPoints points(theta.box, i);
    const Lanes values = points.read(theta);
    const Lanes kept = keep == 0 ? Lanes{} : points.read(q);
    const Lanes rates = program(points, values);
    check(points, rates);
    Lanes sum;
    Sums<2> sums;
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      const double increment = dt * rates[lane];
      sum[lane] = keep * kept[lane] + increment;
      if (lane < points.count) sums.merge({{increment, (values[lane] - offset) * increment}});
    }
    points.write(q, sum);
    return sums;
  }
};

// Takes one step of the midpoint rule, with the other scalars held still.
struct ApplyFormula {
  FormulaProgram program;  // at the middle of the step
  SourceCheck check;
  RealView theta;
  double offset;
  double dt;
  int evaluations;  // one is enough if the formula does not read theta

  BATCHELOR_PORTABLE Sums<3> operator()(const Index3& i) const {
    const FormulaPoints points(theta.box, i);
    const Lanes start = points.read(theta);
    Lanes values = start;
    FormulaProgram::Memory memory;
    for (int left = evaluations; left > 0; --left) {
      const Lanes rates = program(points, values, memory);
      check(points, rates);
      BATCHELOR_UNROLL
      for (int lane = 0; lane < formula_lanes; ++lane) {
        values[lane] = start[lane] + (left == 1 ? dt : dt / 2) * rates[lane];
      }
    }
    points.write(theta, values);
    Sums<3> sums;
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      if (lane >= points.count) continue;
      sums.merge(SplitChange::at_point(start[lane] - offset, values[lane] - start[lane]));
    }
    return sums;
  }
};

// The limit on the step needs only rough figures, so it looks at 32 to 64 planes of a large grid.
struct SomePlanes {
  explicit SomePlanes(const Scalar& scalar)
      : block(scalar.theta().box), stride(std::max<Index>(1, scalar.grid().points[2] / 32)) {}

  Box box() const {
    const Index first = ceil_div(block.first[2], stride);
    return FormulaPoints::groups(block).with(2, first, ceil_div(block.end(2), stride) - first);
  }
  BATCHELOR_PORTABLE FormulaPoints operator[](const Index3& i) const {
    return {block, {i[0], i[1], i[2] * stride}};
  }

  Box block;
  Index stride;
};

struct RangeInPlanes {
  SomePlanes planes;
  ConstRealView theta;

  BATCHELOR_PORTABLE Extremes operator()(const Index3& i) const {
    Extremes extremes;
    for (const double value : planes[i].read(theta)) extremes.merge(Extremes::of(value));
    return extremes;
  }
};

// The slopes of the formula with one of its scalars. A nudge that leaves its domain says nothing.
struct FormulaSlopes {
  FormulaProgram program;
  SomePlanes planes;
  ConstRealView theta;
  int nudged;
  double nudge;

  BATCHELOR_PORTABLE Extremes operator()(const Index3& i) const {
    const FormulaPoints points = planes[i];
    Lanes values = points.read(theta);
    Lanes rise{};
    FormulaProgram::Memory memory;
    for (int pass = 0; pass < 2; ++pass) {
      const Lanes rates = program(points, values, memory, nudged, pass * nudge);
      BATCHELOR_UNROLL
      for (int lane = 0; lane < formula_lanes; ++lane) {
        rise[lane] = rates[lane] - rise[lane];
        if (nudged == 0) values[lane] += nudge;
      }
    }
    Extremes slopes = Extremes::of(0);
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) {
      if (lane < points.count && std::isfinite(rise[lane])) slopes.merge(Extremes::of(rise[lane]));
    }
    return {{slopes.maxima[0] / nudge, slopes.maxima[1] / nudge}};
  }
};

class FormulaSource final : public Source {
 public:
  FormulaSource(Scalar& scalar, std::span<Scalar> all)
      : formula_(scalar.settings().source.value()), fault_(scalar.site().runtime) {
    for (const std::string& name : formula_.scalars) {
      Scalar& read =
          *std::ranges::find(all, name, [](const Scalar& s) { return s.settings().name; });
      require_partners(formula_.key, scalar.settings(), read.settings(), "feed each other");
      scalars_.push_back(&read);
    }
    std::vector<Precision> precisions(scalars_.size());
    std::ranges::transform(scalars_, precisions.begin(),
                           [](const Scalar* s) { return s->settings().precision; });
    compiled_.emplace(scalar, rate_of_formula(formula_, precisions),
                      scalar.settings().takes_long_steps() ? evaluations() : 0);
    scalar.sources().others.push_back(this);
  }

  Scalar& scalar() const { return *scalars_.front(); }
  const Formula& formula() const { return formula_; }
  const std::vector<Scalar*>& scalars() const { return scalars_; }
  bool acts() const { return std::ranges::all_of(scalars_, &Scalar::started); }
  double start_time() const {
    double latest = 0;
    for (const Scalar* read : scalars_) latest = std::max(latest, read->settings().start_time);
    return latest;
  }

  std::string name() const override { return "source"; }
  Splitting splitting() const override { return Splitting::if_needed; }

  void add_to(SourceSum& sum, double time) override {
    if (!acts()) return;
    if (compiled_->is_ready()) return compiled_->add_to(sum, inputs(time, fields()));
    const AddFormula kernel{program(time), check(time), sum.theta,
                            sum.q,         sum.offset,  std::exchange(sum.keep, 1),
                            sum.dt};
    if (sum.budget != nullptr) {
      reduce_into(sum.stream, FormulaPoints::groups(sum.q.box), kernel, sum.budget);
    } else {
      for_each(sum.stream, FormulaPoints::groups(sum.q.box), kernel);
    }
  }

  void act_alone(const SourceAlone& step) override {
    if (!acts()) return;
    const double middle = step.time + step.dt / 2;
    if (compiled_->is_ready()) return compiled_->act_alone(step, inputs(middle, fields()));
    reduce_into(step.stream, FormulaPoints::groups(step.theta.box),
                ApplyFormula{program(middle), check(middle), step.theta, step.offset, step.dt,
                             evaluations()},
                step.sums);
  }

  // By Gershgorin's theorem no eigenvalue of the Jacobian exceeds the sum of the slopes' sizes.
  void add_rates(StepSurvey& survey, double time) const {
    const std::size_t own = scalar().number();
    for (int n = 0; n < std::ssize(scalars_); ++n) {
      if (!reads(n)) continue;
      const Extremes slopes = slopes_with(n, time);
      survey.reaction_rates[own].most += std::max(-slopes.lowest(), slopes.highest());
      if (n == 0)
        survey.reaction_rates[own].least =
            std::max(survey.reaction_rates[own].least, -slopes.lowest());
    }
  }

  bool reads(int scalar) const {
    return std::ranges::any_of(formula_.nodes, [=](const Formula::Node& node) {
      return node.operation == Operation::scalar && node.a == scalar;
    });
  }

  std::string describe_fault() const {
    return fault_.describe(formula_, scalar().grid(), scalar().site().stream);
  }

 private:
  std::array<ConstRealView, Formula::most_scalars> fields() const {
    std::array<ConstRealView, Formula::most_scalars> views{};
    std::ranges::transform(scalars_, views.begin(), &Scalar::theta);
    return views;
  }
  int evaluations() const { return reads(0) ? 2 : 1; }
  CompiledSource::Inputs inputs(double time, std::span<const ConstRealView> views) const {
    return {time, views.subspan(1), fault_.reporter(scalar().grid(), time).record};
  }
  FormulaProgram program(double time) const { return {formula_, scalar().grid(), time, fields()}; }
  SourceCheck check(double time) const {
    return {fault_.reporter(scalar().grid(), time), int(scalars_.size()), fields()};
  }

  template <class Kernel>
  Extremes over_ranks(const Kernel& kernel) const {
    Extremes extremes = reduce(scalar().site().stream, kernel.planes.box(), kernel);
    scalar().site().runtime.comm().all_reduce(extremes.maxima, Combine::maximum);
    return extremes;
  }

  // The nudge is wide, so that a jump or a root in the formula does not stop the run.
  Extremes slopes_with(int n, double time) const {
    const SomePlanes planes(scalar());
    const Extremes range = over_ranks(RangeInPlanes{planes, scalars_[n]->theta()});
    const double nudge = 1e-2 * (range.highest() - range.lowest()) +
                         1e-3 * std::max(-range.lowest(), range.highest());
    return over_ranks(
        FormulaSlopes{program(time), planes, scalar().theta(), n, nudge > 0 ? nudge : 1e-3});
  }

  Formula formula_;
  FormulaFault fault_;
  std::vector<Scalar*> scalars_;  // those that it reads, with its own first
  std::optional<CompiledSource> compiled_;
};

class FormulaSources final : public Coupling {
 public:
  explicit FormulaSources(const CouplingContext& context) : clock_(context.clock) {
    for (Scalar& scalar : context.scalars) {
      if (scalar.settings().source) sources_.emplace_back(scalar, context.scalars);
    }
  }

  std::string name() const override { return "sources"; }

  void initialise(const ArchiveOpener& /*open*/) override { first_step_ = clock_.step(); }

  std::vector<std::vector<std::size_t>> scalars_sharing_a_grid() const override {
    std::vector<std::vector<std::size_t>> sets;
    for (const FormulaSource& source : sources_) {
      std::ranges::transform(source.scalars(), std::back_inserter(sets.emplace_back()),
                             &Scalar::number);
    }
    return sets;
  }

  // A source moves the mean, and the offset follows it, unless reactions are moving the offset.
  // Only the sweeps need that for their accuracy, so the other schemes do it seldom.
  void begin_step() override {
    constexpr Index seldom = 16;
    for (const FormulaSource& source : sources_) {
      Scalar& scalar = source.scalar();
      const bool is_due = scalar.settings().traits().sweeps || clock_.step() % seldom == 0;
      if (is_due && source.acts() && !scalar.sources().reactions) scalar.offset() = scalar.mean();
    }
  }

  void limit_step(StepSurvey& survey) override {
    for (const FormulaSource& source : sources_) {
      const Scalar& scalar = source.scalar();
      const auto limit = [&](double dt) {
        survey.of_step.push_back({"the source of scalar " + scalar.settings().name, dt});
      };
      if (!source.acts()) {
        limit(source.start_time() - clock_.time());
        continue;
      }
      source.add_rates(survey, clock_.time());
      // Splitting is only of second order, so it needs a shorter step than reactions do.
      if (scalar.settings().takes_long_steps())
        limit(0.25 / survey.reaction_rates[scalar.number()].most);
      const bool begins = clock_.step() == first_step_ || clock_.just_reached(source.start_time());
      limit(longest_step_for(source.formula(), scalar.grid(), clock_, begins,
                             scalar.rounded_offset() + 1));
    }
  }

  std::string explain_failure() override {
    for (const FormulaSource& source : sources_) {
      const std::string fault = source.describe_fault();
      if (!fault.empty()) return source.formula().key + ": " + fault;
    }
    return "";
  }

  // A stage reads the scalars, and reads and writes q. A long step moves theta twice.
  Cost cost() const override {
    Cost cost;
    for (const FormulaSource& source : sources_) {
      const ScalarSettings& settings = source.scalar().settings();
      const auto bytes = double(source.scalar().theta().bytes());
      const double read = 0.5 * double(source.scalars().size());
      if (settings.takes_long_steps()) {
        cost.long_step.copied_bytes += 2 * (0.7 + read) * bytes;
      } else {
        cost.copied_bytes += (1.1 + read) * bytes;
      }
      if (settings.traits().sweeps && !source.scalar().sources().reactions) {
        ++cost.collectives;
      }
      for (int n = 0; n < std::ssize(source.scalars()); ++n)
        cost.collectives += source.reads(n) ? 2 : 0;
    }
    return cost;
  }

  std::string description() const override {
    std::string text;
    for (const FormulaSource& source : sources_) {
      text += fmt::format("source     {}: {:?}\n", source.scalar().settings().name,
                          source.formula().text);
    }
    return text;
  }

 private:
  const Clock& clock_;
  std::deque<FormulaSource> sources_;  // the scalars hold their addresses
  Index first_step_ = 0;  // under this deck; later than 0 in a run that continues another
};

}  // namespace

std::unique_ptr<Coupling> make_sources(const CouplingContext& context) {
  const auto is_fed = [](const Scalar& scalar) { return scalar.settings().source.has_value(); };
  if (std::ranges::none_of(context.scalars, is_fed)) return nullptr;
  return std::make_unique<FormulaSources>(context);
}

}  // namespace batchelor
