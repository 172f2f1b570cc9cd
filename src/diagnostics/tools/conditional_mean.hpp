#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// Reports the mean of `factor` times a field in each bin of theta, as the group NAME on the usual
// bins and as wide_NAME on the wide ones. Collective.
void report_conditional_mean(StatisticsContext& context, DerivedFields& fields, const Pieces& field,
                             double factor, const Report& report, const std::string& name);

Expense expense_of_conditional_mean();

}  // namespace batchelor
