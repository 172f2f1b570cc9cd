#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "batchelor/flow/flow.hpp"
#include "batchelor/scalar/scalar.hpp"
#include "batchelor/simulation/reactions.hpp"

namespace batchelor {

// A content when its budget was opened, and the time integral of each source since; sinks are
// negative. What the content has gained beyond these is its residual.
template <std::size_t Terms>
struct Budget {
  double opening = 0;
  std::array<double, Terms> terms{};
  std::array<bool, Terms> unused{};  // terms of parts that this run lacks, which no file mentions

  double residual(double content) const {
    double change = content - opening;
    for (const double term : terms) change -= term;
    return change;
  }
};

inline constexpr std::array energy_terms{"forcing", "viscosity", "buoyancy"};
inline constexpr std::array mean_terms{"gradient", "advection", "reaction"};
inline constexpr std::array variance_terms{"gradient", "advection", "diffusion", "reaction",
                                           "regridding"};

struct ScalarBudgets {
  bool open = false;
  Budget<mean_terms.size()> mean;
  Budget<variance_terms.size()> variance;
};

// Integrates the budgets' terms with the solver's own Runge-Kutta stages. The kernels leave their
// sums in pinned memory, and a step is entered while the next one runs. Steps are entered one at a
// time, so the books do not depend on when they are read. Members that do work are collective.
class Ledger {
 public:
  Ledger(Runtime& runtime, Flow& flow, std::span<Scalar> scalars, const Reactions& reactions,
         Stream& scalar_stream);

  // Opens the flow's budget, and those of the scalars that have started, unless they are open.
  void open_budgets();

  // Where the kernels of a stage of the present step leave their sums.
  FlowTally* flow_tally(std::size_t stage) const;
  ScalarTally* scalar_tally(std::size_t scalar, std::size_t stage);
  void finish_step(double dt);
  void book_regridding(std::size_t scalar, double variance_gained);

  // Enters every finished step. The budgets are up to date after this.
  void settle();
  const Budget<energy_terms.size()>& energy() const { return energy_; }
  const ScalarBudgets& scalar(std::size_t number) const { return scalar_budgets_.at(number); }

  void save(ArchiveWriter& archive);
  void restore(ArchiveReader& archive);

 private:
  struct Page {
    Buffer<double> sums;  // the flow's tally at each stage, then each scalar's
    std::unique_ptr<Event> flow_done;
    std::unique_ptr<Event> scalars_done;
    std::vector<double> offsets;  // each scalar's at each stage
    double dt = 0;                // zero once entered
  };

  void enter(Page& page);
  template <class Visit>
  void for_each_entry(const Visit& visit);

  Courier& courier_;
  Flow& flow_;
  std::span<Scalar> scalars_;
  Stream& scalar_stream_;
  Page present_;
  Page previous_;
  bool energy_open_ = false;
  Budget<energy_terms.size()> energy_;
  std::vector<ScalarBudgets> scalar_budgets_;
};

}  // namespace batchelor
