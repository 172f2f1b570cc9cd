#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// The mean of a field in each bin of theta. The field is the squared gradient or the Laplacian.
class ConditionalMean {
 public:
  ConditionalMean(StatisticsContext& context, DerivedFields& fields);  // collective

  template <std::size_t Count>
  void add(const DerivedPiece<Count>& piece);
  // Reports the mean of `factor` times the field, as the group NAME on the usual bins and as
  // wide_NAME on the wide ones. Collective.
  void report(const Report& report, const std::string& name, double factor);

  static Expense expense(double copies);

 private:
  StatisticsContext& context_;
  double mean_;
  double deviation_;
  std::vector<double> counts_;  // these two have a place for each of the shared bins
  std::vector<double> sums_;
};

}  // namespace batchelor
