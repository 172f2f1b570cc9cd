// The one watch for instability, which serves the flow and the scalars under every scheme.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "batchelor/simulation/ledger.hpp"

namespace batchelor {

// Advection and diffusion cannot raise a field's energy or variance. So a field has gone unstable
// once that grows by more than its sources supply.
class StabilityWatch {
 public:
  // Takes a reading that later ones are compared with, and forgets any earlier.
  void reset(const Reading& reading);
  // Compares a reading with the last one of the same quantity. If the field has gone wrong, this
  // returns a clause that says how.
  std::string fault(const Reading& reading);

 private:
  struct Account {
    double first_content = 0;  // in this job
    double content = 0;
    std::vector<double> terms;
    double unexplained = 0;  // the recent gain in content that had no source
  };

  std::map<std::string, Account> accounts_;
};

}  // namespace batchelor
