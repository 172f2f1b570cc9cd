// Listens to the budgets. Under Runge-Kutta a budget's residual is the error of the step, so it
// tells how long the next step may be, and whether a fixed step has made the run wrong.
#pragma once

#include <string>
#include <vector>

#include "batchelor/simulation/ledger.hpp"

namespace batchelor {

class StepAudit {
 public:
  // The numbers of its accounts.
  static constexpr std::size_t energy = 0;
  static constexpr std::size_t variance_of(std::size_t scalar) { return 1 + 2 * scalar; }
  static constexpr std::size_t mean_of(std::size_t scalar) { return 2 + 2 * scalar; }

  struct Verdict {
    double error = 0;  // the share of the quantity that the steps so far have got wrong
    // Whether the quantity is growing so fast that this error will soon count for little.
    bool is_outgrown = false;
    double longest_substep = no_limit;
  };

  explicit StepAudit(const std::vector<ScalarSettings>& scalars);

  // Takes the first reading of a quantity, and ignores any later one.
  void open(std::size_t number, const Reading& reading, const Clock& clock);
  // Judges the steps since the last reading.
  Verdict judge(std::size_t number, const Reading& reading, const Clock& clock,
                const StepControl& control);

  // After a start or a switch the readings say nothing of the next step. That one is kept short
  // enough for the fastest wave that the grids can hold.
  bool is_wary() const { return is_wary_; }
  void expect_change() { is_wary_ = true; }
  // The survey must have all its other limits.
  void limit_step(StepSurvey& survey) const;
  // Comes before the readings. The steps after a wary one grow from it by a bounded factor each.
  void finish_step(const StepSurvey& survey, const Clock& clock);

  void save(ArchiveWriter& archive);
  // Unless the ledger `keeps_books`, the accounts keep their limits but take new first readings.
  void restore(ArchiveReader& archive, bool keeps_books);

 private:
  struct Account {
    std::string group;  // these two place it in a checkpoint
    std::string name;
    std::string cause;
    bool is_open = false;

    // At the last reading.
    double substeps = 0;
    double time = 0;
    double error = 0;
    double mean = 0;
    double dissipated = 0;
    double first_substeps = 0;  // at the first
    // The content's recent size, which stays up while an oscillation takes it through zero.
    double size = 0;
    double rate = 0;  // the reciprocal of the longest substep

    // For a fixed step: the highest content so far, the lowest since then, and the relative error.
    double peak = 0;
    double trough = 0;
    double drift = 0;
  };

  template <class Visit>
  static void for_each_number(Account& account, const Visit& visit);

  std::vector<Account> accounts_;
  bool is_wary_ = true;
};

}  // namespace batchelor
