// The force on the flow that the deck gives as three formulas. It is evaluated at the flow's points
// and transformed: once if it is steady, and at every stage if it depends on t.
#include <fmt/format.h>

#include <algorithm>

#include "batchelor/flow/add_force.hpp"
#include "batchelor/numerics/formula_field.hpp"
#include "batchelor/numerics/formula_step.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

struct TransformedForce {
  Spectrum<Mode> spectrum;
  double scale;

  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const { return scale * spectrum[m]; }
};

// Keeps a mode, and returns its share of the mean square of the solenoidal force.
struct KeepForce {
  View<Mode> kept;
  TransformedForce force;
  ModeSet set;

  BATCHELOR_PORTABLE Sums<1> operator()(const Index3& m) const {
    const Mode mode = set.keeps(m) ? project(set.k(m), force(m)) : Mode{};
    kept[m] = mode;
    return {{multiplicity(m) * inner(mode, mode)}};
  }
};

struct KeptForce {
  View<const Mode> kept;

  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const { return kept[m]; }
};

class BodyForce final : public Coupling, private Force {
 public:
  explicit BodyForce(const CouplingContext& context)
      : flow_(context.flow),
        site_(flow_.site()),
        clock_(context.clock),
        scalars_(context.scalars),
        formulas_(context.settings.body_force.value()),
        bounds_(formulas_.begin(), formulas_.end()),
        is_steady_(std::ranges::none_of(formulas_,
                                        [](const Formula& f) { return f.reads(Operation::time); })),
        steady_(site_.runtime.device(), is_steady_ ? site_.local_modes() : Box{}) {
    for (const Formula& formula : formulas_)
      fields_.emplace_back(formula, site_.grid, site_.runtime);
    flow_.attach(*this);
  }

  std::string name() const override { return "body_force"; }

  void initialise() override { prepare(); }
  void restore(ArchiveReader& /*archive*/) override { prepare(); }

  void find_events(StepSurvey& survey) override {
    for (const FormulaBounds& component : bounds_) end_on_switch(component, title, survey);
  }

  void limit_step(StepSurvey& survey) override {
    const Grid& grid = site_.grid;
    const Region run = Region::of_box(grid, {0, survey.end});
    for (FormulaBounds& component : bounds_) {
      component.judge_against(run);
      follow_in_time(component, title, run, grid, 0, Quadrature::at_stages, survey);
    }
    const auto largest = [&](double dt) {
      Real3 sizes{};
      for (int d = 0; d < 3; ++d)
        sizes.at(d) = bounds_.at(d).value(run.during(inside(survey.time, dt))).size();
      // A formula that is finite at the grid's points may still have no bound between them.
      const double size = std::sqrt(squared_length(sizes));
      return std::isfinite(size) ? size : 0;
    };
    survey.largest_force += largest(0);

    // A force may move a fluid at rest by only a part of the spacing of any grid that is swept.
    double finest = 1;
    for (const Scalar& scalar : scalars_) {
      if (scalar.started() && scalar.settings().traits().sweeps)
        finest = std::max(finest, double(scalar.settings().refine));
    }
    const double points =
        finest * (1 / grid.spacing(0) + 1 / grid.spacing(1) + 1 / grid.spacing(2));
    const auto is_gentle = [&](double dt) { return dt * std::sqrt(largest(dt) * points) <= 0.5; };
    survey.of_step.push_back({title, is_steady_ ? 0.5 / std::sqrt(rms_force_ * points)
                                                : longest_passing(survey, is_gentle)});
  }

  std::string explain_failure() override {
    const std::string fault = describe_fault();
    return fault.empty() ? "" : formulas_[0].key + ": " + fault;
  }

  Cost cost() const override {
    if (is_steady_) return {};
    return {.flow_transforms = 3, .flow = flow_.fft().forward_load()};
  }

  std::string description() const override {
    return fmt::format("force      [{:?}, {:?}, {:?}]\n", formulas_[0].text, formulas_[1].text,
                       formulas_[2].text);
  }

 private:
  static constexpr const char* title = "the body force";

  TransformedForce transform(double time) {
    const auto points = flow_.borrow_workspace("the body force");
    for (int d = 0; d < 3; ++d) fields_.at(d).fill(points->at(d), time, site_.stream);
    flow_.fft().forward(points->front());
    return {flow_.fft().spectrum<Mode>(), 1 / double(site_.grid.size())};
  }

  std::string describe_fault() const {
    for (const FormulaField& field : fields_) {
      std::string fault = field.describe_fault(site_.stream);
      if (!fault.empty()) return fault;
    }
    return "";
  }

  void prepare() {
    const TransformedForce force = transform(just_after(clock_.time()));
    if (const std::string fault = describe_fault(); !fault.empty()) {
      throw InputError(formulas_[0].key, fault);
    }
    if (!is_steady_) return;
    Sums<1> square =
        reduce(site_.stream, steady_.box(), KeepForce{steady_.view(), force, site_.modes});
    site_.runtime.comm().all_reduce(square.value, Combine::sum);
    rms_force_ = std::sqrt(square.value[0]);
  }

  void add_to(ForceSum& sum, double time) override {
    const auto lap = site_.runtime.timers().time(Phase::flow, site_.stream);
    if (is_steady_) return add_force(sum, KeptForce{steady_.view()});
    add_force(sum, transform(just_after(time)));
  }

  Flow& flow_;
  const FlowSite& site_;
  const Clock& clock_;
  std::span<const Scalar> scalars_;
  std::array<Formula, 3> formulas_;
  std::vector<FormulaBounds> bounds_;
  std::vector<FormulaField> fields_;
  bool is_steady_;
  Field<Mode> steady_;
  double rms_force_ = 0;  // if it is steady
};

}  // namespace

std::unique_ptr<Coupling> make_body_force(const CouplingContext& context) {
  if (!context.settings.body_force) return nullptr;
  return std::make_unique<BodyForce>(context);
}

}  // namespace batchelor
