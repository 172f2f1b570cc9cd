// The Coriolis force -2 Omega x u of a frame that rotates at the angular velocity Omega.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/flow/add_force.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

struct CoriolisForce {
  View<const Mode> velocity;
  Real3 omega;

  BATCHELOR_PORTABLE Mode operator()(const Index3& m) const {
    return -2.0 * cross(omega, velocity[m]);
  }
};

class Rotation final : public Coupling, private Force {
 public:
  explicit Rotation(const CouplingContext& context) : omega_(context.settings.rotation) {
    context.flow.attach(*this);
  }

  std::string name() const override { return "rotation"; }

  // An inertial wave has the frequency 2 |Omega . k| / |k|.
  void limit_step(StepSurvey& survey) override { survey.add_waves(frequency()); }
  void add_constant_rates(StepSurvey& survey, double /*time*/) const override {
    survey.frequency.least = std::max(survey.frequency.least, frequency());
  }

  std::string description() const override {
    return fmt::format("rotation   [{}]\n", fmt::join(omega_, ", "));
  }

 private:
  double frequency() const { return 2 * std::sqrt(squared_length(omega_)); }

  void add_to(ForceSum& sum, double /*time*/) override {
    add_force(sum, CoriolisForce{sum.velocity, omega_});
  }

  Real3 omega_;
};

}  // namespace

std::unique_ptr<Coupling> make_rotation(const CouplingContext& context) {
  if (context.settings.rotation == Real3{}) return nullptr;
  return std::make_unique<Rotation>(context);
}

}  // namespace batchelor
