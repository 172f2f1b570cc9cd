// The centre and the size of a cloud of dye in the periodic box.
#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// Reserves what report_cloud needs. A group's constructor calls this.
void prepare_cloud(StatisticsContext& context);

// Reports `background`, `centroid` and `spread`. Collective.
void report_cloud(StatisticsContext& context, DerivedFields& fields, const Report& report);

}  // namespace batchelor
