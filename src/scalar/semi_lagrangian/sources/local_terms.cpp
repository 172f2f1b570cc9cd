#include "batchelor/scalar/semi_lagrangian/local_terms.hpp"

#include <algorithm>

#include "system_solver.hpp"

namespace batchelor {

LocalTerms::LocalTerms(std::span<Scalar* const> scalars) : site_(scalars.front()->site()) {
  for (const Scalar* scalar : scalars) {
    for (const Source* source : scalar->sources().others) {
      if (source->is_impulse() || source->is_formula()) continue;
      throw InputError("scalars." + scalar->settings().name + ".scheme",
                       "the semi-Lagrangian scheme cannot take the source " + source->name());
    }
    first_impulses_.resize(scalar->number() + 1);
    first_impulses_.back() = impulse_count_;
    impulse_count_ += std::ssize(scalar->sources().others);
  }
  for (RateSystem& system : rate_systems(scalars)) {
    needs_paths_ = needs_paths_ || system.reads_place();
    if (std::unique_ptr<SystemSolver> exact = make_exact_solver(system)) {
      solvers_.push_back(std::move(exact));
      continue;
    }
    RateSystem of_uniform_tiles = system.without_place();
    of_uniform_tiles.has_one_row = true;
    solvers_.push_back(make_path_solver(std::move(system)));
    if (of_uniform_tiles.scalars.front()->tiles() != nullptr && !of_uniform_tiles.terms.empty())
      solvers_.push_back(make_path_solver(std::move(of_uniform_tiles)));
  }
  if (solvers_.empty() && impulse_count_ == 0) return;
  sums_ = {site_.runtime.device(), 2 * std::ssize(first_impulses_) + impulse_count_, Memory::host};
}

LocalTerms::~LocalTerms() = default;

void LocalTerms::release_arrays() {
  for (const auto& solver : solvers_) solver->release_arrays();
}

void LocalTerms::allocate_arrays() {
  for (const auto& solver : solvers_) solver->allocate_arrays();
}

TermSums* LocalTerms::sums_of(Half half) const {
  return sums_.data() + Index(half) * std::ssize(first_impulses_);
}

Sums<3>* LocalTerms::sums_of_impulse(const Scalar& scalar, std::size_t source) const {
  return reinterpret_cast<Sums<3>*>(sums_.data() + 2 * first_impulses_.size() +
                                    first_impulses_.at(scalar.number()) + source);
}

void LocalTerms::plan(const LocalStep& step) {
  step_ = step;
  std::fill_n(sums_.data(), sums_.size(), TermSums{});
  for (const auto& solver : solvers_) solver->plan(step);
}

void LocalTerms::advance(Half half) {
  for (const auto& solver : solvers_) solver->advance(step_, half, sums_of(half));
}

void LocalTerms::give_impulses(const Scalar& scalar) {
  for (std::size_t n = 0; n < scalar.sources().others.size(); ++n) {
    Source& source = *scalar.sources().others[n];
    if (!source.is_impulse()) continue;
    source.give_impulse({site_.stream, scalar.theta(), scalar.rounded(scalar.offset()), step_.dt,
                         sums_of_impulse(scalar, n)});
  }
}

double LocalTerms::sum_before_second_half(const Scalar& scalar) const {
  if (sums_.size() == 0) return 0;
  double sum = sums_of(Half::first)[scalar.number()].value[0];
  for (std::size_t n = 0; n < scalar.sources().others.size(); ++n)
    sum += change_by_impulse(scalar, n).mean * double(scalar.grid().size());
  return sum;
}

void LocalTerms::gather_changes() {
  if (sums_.size() == 0) return;
  site_.runtime.comm().all_reduce({sums_.data()->value.data(), std::size_t(4 * sums_.size())},
                                  Combine::sum);
}

// With m the mean of phi, the variance is <phi^2> - m^2.
LocalTerms::Changes LocalTerms::changes(const Scalar& scalar, Half half,
                                        double mean_at_passes) const {
  if (sums_.size() == 0) return {};
  const auto points = double(scalar.grid().size());
  const auto [total, of_squares, reacted, reacted_squares] = sums_of(half)[scalar.number()].value;
  const double twice_midway = 2 * mean_at_passes + (half == Half::first ? -total : total) / points;
  const auto change = [&](double sum, double squares) {
    return SplitChange{sum / points, (squares - sum * twice_midway) / points};
  };
  // A scalar with one kind of term gives it all of the change, with no round-off left for the
  // other.
  if (!scalar.settings().source) return {change(total, of_squares), {}};
  if (!scalar.sources().reactions) return {{}, change(total, of_squares)};
  return {change(reacted, reacted_squares), change(total - reacted, of_squares - reacted_squares)};
}

SplitChange LocalTerms::change_by_impulse(const Scalar& scalar, std::size_t source) const {
  return SplitChange::of(*sums_of_impulse(scalar, source), scalar.grid().size());
}

std::string LocalTerms::describe_fault() const {
  for (const auto& solver : solvers_) {
    if (std::string fault = solver->describe_fault(); !fault.empty()) return fault;
  }
  return "";
}

}  // namespace batchelor
