// Filters periodic fields, and evaluates them on other grids. A field is taken a few planes at a
// time, and shrinks to the modes of the new grid at once. So no work array is as large as a field
// that is being made smaller. The functions here are collective, but their PlaneSources are not.
#pragma once

#include "batchelor/extraction/filter.hpp"
#include "line_map.hpp"
#include "slabs.hpp"

namespace batchelor::extraction {

// The points at which a result is wanted: a region of a grid over the whole domain.
struct Target {
  Index3 points{};
  Box region{{}, points};
};

// A field in memory. It is filtered and multiplied without its mean, which would cost digits.
struct HeldField {
  HeldField(const Site& site, Slabs of_field)
      : values(std::move(of_field)), mean(values.mean(site)) {}

  Slabs values;
  double mean;
};

// A field, and the filtered values of its fluctuation at a target.
struct FilteredField {
  FilteredField(const Site& site, const HeldField& of, const Filter& filter, const Target& target);

  const HeldField& field;
  Slabs bar;
};

// Filters the field that `source` gives on a grid of `points`, and returns it at the target.
Slabs filtered(const Site& site, const Index3& points, const PlaneSource& source,
               const Filter& filter, const Target& target);

// Gives the field less its mean on a grid of `points`, by Fourier interpolation.
PlaneSource fluctuation(const Site& site, const HeldField& field, const Index3& points);

// Returns the share of the field's variance that lies in modes too short for a grid of `points`.
double aliased_share(const Site& site, const HeldField& field, const Index3& points);

// Maps the lines along z to lines of `points` points, and keeps the planes of `region`. `to` is
// this rank's slab of that region, and may be the memory of `from`.
void map_along_z(const Site& site, const Slabs& from, const LineGain& gain, Index points,
                 const Box& region, const RealView& to);

}  // namespace batchelor::extraction
