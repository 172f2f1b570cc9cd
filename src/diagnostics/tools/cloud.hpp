// The centre and the size of a cloud of dye in the periodic box.
#pragma once

#include "diagnostic.hpp"

namespace batchelor {

// Reserves what the next two need. A group's constructor calls this.
void prepare_cloud(StatisticsContext& context);

// Along each axis, the index of the plane that holds the most of the cloud. Collective.
Index3 fullest_planes(StatisticsContext& context, DerivedFields& fields);

// Reports `background`, `centroid` and `spread`. Collective.
void report_cloud(StatisticsContext& context, DerivedFields& fields, const Report& report);

}  // namespace batchelor
