#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// Reports the mean of `factor` times a field in each bin of theta. Collective.
void report_conditional_mean(StatisticsContext& context, DerivedFields& fields,
                             const ConstRealView& field, double factor, const Report& report);

Expense expense_of_conditional_mean();

}  // namespace batchelor
