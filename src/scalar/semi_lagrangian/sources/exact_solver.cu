// The reactions that have a closed form at each point, and so cost the same at any rate: the decay
// and growth of one scalar, and one binary reaction.
#include <algorithm>

#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/exponential.hpp"
#include "system_solver.hpp"

namespace batchelor {
namespace {

// Changes a field at one point, and returns the first two of the sums that TermSums describes.
BATCHELOR_PORTABLE Sums<2> change_by(const RealView& field, Index place, double theta,
                                     double change) {
  field.at(place) = theta + change;
  return {{change, change * (2 * (theta - field.base) + change)}};
}

// d theta / dt = (growth - decay) theta - growth theta^2, where theta is above the noise.
struct DecayAndGrow {
  RealView theta;
  double noise;
  double fading;  // the factor of decay alone
  // With r = growth - decay, these are exp(-r dt) and growth (1 - exp(-r dt)) / r. If r is negative
  // they and `numerator` are multiplied by exp(r dt), so that none can overflow.
  double linear;
  double saturation;
  double numerator;

  BATCHELOR_PORTABLE Sums<2> operator()(const Index3& i) const {
    const Index place = theta.place(i);
    const double value = theta.at(place);
    const double seed = saturation > 0 ? above_noise(value, noise) : 0;
    double after = fading * (value - seed);
    if (seed > 0) after += numerator * seed / (linear + saturation * seed);
    theta.at(place) = after;
    return {{after - value, (after - value) * (after + value - 2 * theta.base)}};
  }
};

// A - B is constant, which makes the equation of the lesser reactant a logistic one.
struct React {
  std::array<RealView, 3> fields;  // the two reactants, and any product
  double dose;                     // the rate times the time

  BATCHELOR_PORTABLE Sums<6> operator()(const Index3& i) const {
    const Index place = fields[0].place(i);
    const double a = fields[0].at(place);
    const double b = fields[1].at(place);
    const double lesser = std::fmin(a, b);
    const double greater = std::fmax(a, b);
    const double time = dose * phi1(dose * (greater - lesser));
    const double used = greater > 0 ? lesser * greater * time / (1 + lesser * time) : 0 * (a + b);
    Sums<6> sums;
    BATCHELOR_UNROLL
    for (std::size_t n = 0; n < 3; ++n) {
      if (fields[n].data == nullptr) continue;
      const double theta = n == 0 ? a : n == 1 ? b : double(fields[2].at(place));
      const Sums<2> own = change_by(fields[n], place, theta, n < 2 ? -used : used);
      sums.value[2 * n] = own.value[0];
      sums.value[2 * n + 1] = own.value[1];
    }
    return sums;
  }
};

// All of the change is the reactions'.
struct ShareSums {
  const Sums<6>* found;
  std::array<TermSums*, 3> sums;
  double weight;

  BATCHELOR_PORTABLE void operator()(Index n) const {
    for (int i = 0; i < 4; ++i) sums[n]->value[i] += weight * found->value[2 * n + i % 2];
  }
};

class ExactSolver final : public SystemSolver {
 public:
  explicit ExactSolver(const RateSystem& system)
      : scalars_(system.scalars), found_(scalars_.front()->site().runtime.device(), 1) {}

  void advance(const LocalStep& step, Half /*half*/, TermSums* sums) override {
    if (!std::ranges::all_of(scalars_, &Scalar::started)) return;
    const auto is_reactant = [](const Scalar* s) {
      return s->sources().reactions->binary_terms[0].rate < 0;
    };
    std::ranges::stable_partition(scalars_, is_reactant);
    for (std::size_t n = 0; n < scalars_.front()->arrays().size(); ++n)
      advance_array(n, step, sums);
  }

 private:
  void advance_array(std::size_t array, const LocalStep& step, TermSums* sums) const {
    const Scalar& first = *scalars_.front();
    Stream& stream = first.site().stream;
    const Kinetics kinetics = first.sources().reactions->times(step.dt / 2);
    std::array<RealView, 3> fields{};
    ShareSums share{found_.data(), {}, first.arrays().at(array).weight};
    for (std::size_t n = 0; n < scalars_.size(); ++n) {
      fields.at(n) = scalars_[n]->arrays().at(array).values;
      share.sums.at(n) = sums + scalars_[n]->number();
    }
    if (kinetics.binary_count > 0) {
      reduce_into(stream, fields[0].box, React{fields, -kinetics.binary_terms[0].rate},
                  found_.data());
    } else {
      const double net = kinetics.growth - kinetics.decay;
      reduce_into(stream, fields[0].box,
                  DecayAndGrow{fields[0], kinetics.noise, std::exp(-kinetics.decay),
                               std::exp(-std::max(net, 0.0)), kinetics.growth * phi1(std::abs(net)),
                               std::exp(std::min(net, 0.0))},
                  reinterpret_cast<Sums<2>*>(found_.data()));
    }
    for_each_number(stream, std::ssize(scalars_), share);
  }

  std::vector<const Scalar*> scalars_;
  Buffer<Sums<6>> found_;
};

}  // namespace

// A binary reaction has one term for each of its scalars, and every term needs them all.
std::unique_ptr<SystemSolver> make_exact_solver(const RateSystem& system) {
  const std::size_t count = system.scalars.size();
  const auto is_of_all = [&](const RateSystem::Term& term) {
    return term.is_reaction && term.formula->scalars.size() == count;
  };
  if (!std::ranges::all_of(system.terms, is_of_all) || (count > 1 && system.terms.size() > count))
    return nullptr;
  return std::make_unique<ExactSolver>(system);
}

}  // namespace batchelor
