// Moves the offsets of the scalars that have sources or reactions. Where theta differs from its
// offset, the slight divergence of the interpolated velocity acts as a false source. So an offset
// changes as a uniform field would. A uniform field then stays uniform in any flow, and the errors
// of a field that fades away fade with it.
#include <algorithm>

#include "bounded_rates.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

class Offsets final : public Coupling {
 public:
  Offsets(const CouplingContext& context, std::vector<BoundedLaw> laws)
      : clock_(context.clock),
        scalars_(context.scalars),
        laws_(std::move(laws)),
        changes_(scalars_.size()) {
    const auto is_left_out = [](const BoundedLaw& law) {
      return law.scalar().settings().takes_long_steps() || law.bounds.reads(0) ||
             law.bounds.reads(1) || law.bounds.reads(2);
    };
    std::erase_if(laws_, is_left_out);
  }

  // A source need not act on the mean as it would on a uniform field, so the offset is put back on
  // the mean: at every step for the sweeps, which need that for their accuracy, and otherwise
  // seldom. Long steps need no offset, except to choose the base of a single-precision array.
  void begin_step() override {
    constexpr Index seldom = 16;
    for (Scalar& scalar : scalars_) {
      if (!scalar.started() || !follows_mean(scalar)) continue;
      const ScalarSettings& settings = scalar.settings();
      if (settings.takes_long_steps() && settings.precision == Precision::fp64) {
        scalar.offset() = 0;
      } else if (settings.traits().sweeps || scalar.base() != 0 || clock_.step() % seldom == 0) {
        scalar.offset() = scalar.mean();
      }
    }
  }

  void advance(const Stage& stage, const Substep& substep) override {
    Ranges offsets(scalars_.size());
    std::ranges::transform(scalars_, offsets.begin(),
                           [](Scalar& scalar) { return scalar.offset(); });
    for (double& change : changes_) change = stage.is_first() ? 0 : stage.a * change;
    for (const BoundedLaw& law : laws_) {
      if (!law.acts()) continue;
      const double rate =
          law.bounds.value(law.region(just_after(substep.time_at(stage)), offsets)).low;
      // A formula need not be finite at a value that no point has.
      if (std::isfinite(rate)) changes_[law.scalar().number()] += substep.dt * rate;
    }
    for (Scalar& scalar : scalars_) scalar.offset() += stage.b * changes_[scalar.number()];
  }

  Cost cost() const override {
    Cost cost;
    for (const Scalar& scalar : scalars_) {
      if (follows_mean(scalar) && scalar.settings().traits().sweeps)
        cost += scalar.cost_of_extremes();
    }
    return cost;
  }

 private:
  // A reactant's offset starts below its mean, and FrontGuard sets that of a scalar that grows.
  static bool follows_mean(const Scalar& scalar) {
    if (scalar.sources().has_unstable_state) return false;
    if (scalar.settings().takes_long_steps()) return !scalar.rate_laws().empty();
    return scalar.settings().source && !scalar.sources().reactions;
  }

  const Clock& clock_;
  std::span<Scalar> scalars_;
  std::vector<BoundedLaw>
      laws_;  // those that act alike everywhere, on scalars that the stages advance
  std::vector<double> changes_;  // the Runge-Kutta register
};

}  // namespace

std::unique_ptr<Coupling> make_offsets(const CouplingContext& context) {
  std::vector<BoundedLaw> laws = bounded_laws(context.scalars);
  if (laws.empty()) return nullptr;
  return std::make_unique<Offsets>(context, std::move(laws));
}

}  // namespace batchelor
