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
  Noise noise;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const FormulaPoints points(theta.box, i);
    const Lanes values = points.read(theta);
    const Lanes kept = keep == 0 ? Lanes{} : points.read(q);
    Lanes seen;
    BATCHELOR_UNROLL
    for (int lane = 0; lane < formula_lanes; ++lane) seen[lane] = noise.hidden_from(values[lane]);
    const Lanes rates = program(points, seen);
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
    compile();
    scalar.sources().others.push_back(this);
  }

  // The kernel's code depends on the scalars' precisions, which may change between steps.
  void compile() {
    std::vector<Precision> precisions(scalars_.size());
    std::ranges::transform(scalars_, precisions.begin(),
                           [](const Scalar* s) { return s->settings().precision; });
    if (scalar().settings().takes_long_steps() || precisions == compiled_for_) return;
    compiled_.emplace(scalar(), rate_of_formula(formula_, precisions), false);
    compiled_for_ = precisions;
  }

  Scalar& scalar() const { return *scalars_.front(); }
  const Formula& formula() const { return formula_; }
  const std::vector<Scalar*>& scalars() const { return scalars_; }
  bool acts() const { return std::ranges::all_of(scalars_, &Scalar::started); }

  std::string name() const override { return "source"; }
  bool is_formula() const override { return true; }

  void add_to(SourceSum& sum, double stage_time) override {
    if (!acts()) return;
    const double time = just_after(stage_time);
    if (compiled_->is_ready()) return compiled_->add_to(sum, inputs(time, fields()));
    const AddFormula kernel{program(time), check(time),
                            sum.theta,     sum.q,
                            sum.offset,    std::exchange(sum.keep, 1),
                            sum.dt,        scalar().sources().noise};
    if (sum.budget != nullptr) {
      reduce_into(sum.stream, FormulaPoints::groups(sum.q.box), kernel, sum.budget);
    } else {
      for_each(sum.stream, FormulaPoints::groups(sum.q.box), kernel);
    }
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
  CompiledSource::Inputs inputs(double time, std::span<const ConstRealView> views) const {
    return {time, views.subspan(1), fault_.reporter(scalar().grid(), time).record};
  }
  FormulaProgram program(double time) const { return {formula_, scalar().grid(), time, fields()}; }
  SourceCheck check(double time) const {
    return {fault_.reporter(scalar().grid(), time), int(scalars_.size()), fields()};
  }

  Formula formula_;
  FormulaFault fault_;
  std::vector<Scalar*> scalars_;            // those that it reads, with its own first
  std::optional<CompiledSource> compiled_;  // unless it takes long steps
  std::vector<Precision> compiled_for_;
};

class FormulaSources final : public Coupling {
 public:
  explicit FormulaSources(const CouplingContext& context) {
    for (Scalar& scalar : context.scalars) {
      if (scalar.settings().source) sources_.emplace_back(scalar, context.scalars);
    }
  }

  std::string name() const override { return "sources"; }

  void allocate_arrays() override { std::ranges::for_each(sources_, &FormulaSource::compile); }

  std::vector<std::vector<std::size_t>> scalars_sharing_a_grid() const override {
    std::vector<std::vector<std::size_t>> sets;
    for (const FormulaSource& source : sources_) {
      std::ranges::transform(source.scalars(), std::back_inserter(sets.emplace_back()),
                             &Scalar::number);
    }
    return sets;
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
  std::deque<FormulaSource> sources_;  // the scalars hold their addresses
};

}  // namespace

std::unique_ptr<Coupling> make_sources(const CouplingContext& context) {
  const auto is_fed = [](const Scalar& scalar) { return scalar.settings().source.has_value(); };
  if (std::ranges::none_of(context.scalars, is_fed)) return nullptr;
  return std::make_unique<FormulaSources>(context);
}

}  // namespace batchelor
