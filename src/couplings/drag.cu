// The friction -rate u on the largest scales, the mean flow among them. It removes the energy that
// an inverse cascade, or the shear modes of a stratified flow, would otherwise pile up.
#include <fmt/format.h>

#include "batchelor/flow/add_force.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

struct DragForce {
  View<const Mode> velocity;
  ModeSet set;
  DragSettings drag;

  // The margin includes a mode whose wavenumber equals max_wavenumber, despite round-off.
  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const {
    const bool is_large =
        squared_length(set.k(m)) <= drag.max_wavenumber * drag.max_wavenumber * (1 + 1e-12);
    const bool is_shear = m[0] == 0 && m[1] == 0;
    return is_large && (is_shear || !drag.shear_modes_only) ? -drag.rate * velocity[m] : Mode{};
  }
};

class Drag final : public Coupling, private Force {
 public:
  explicit Drag(const CouplingContext& context) : settings_(context.settings.drag.value()) {
    context.flow.attach(*this);
  }

  std::string name() const override { return "drag"; }

  void add_constant_rates(StepSurvey& survey, double /*time*/) const override {
    survey.drag += settings_.rate;
  }

  std::string description() const override {
    return fmt::format("drag       at rate {}, on {}modes up to wavenumber {}\n", settings_.rate,
                       settings_.shear_modes_only ? "shear " : "", settings_.max_wavenumber);
  }

 private:
  void add_to(ForceSum& sum, double /*time*/) override {
    add_force(sum, DragForce{sum.velocity, sum.site.modes, settings_});
  }

  DragSettings settings_;
};

}  // namespace

std::unique_ptr<Coupling> make_drag(const CouplingContext& context) {
  if (!context.settings.drag) return nullptr;
  return std::make_unique<Drag>(context);
}

}  // namespace batchelor
