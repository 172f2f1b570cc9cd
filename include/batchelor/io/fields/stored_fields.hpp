#pragma once

#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// Returns the settings of a simulation that loads all the fields of a plain field file as its
// initial conditions. They are deduced from the file's shapes and attributes. It is collective, and
// raises an InputError that names what is missing or impossible.
SimulationSettings describe_stored_fields(FieldFileReader& file);

}  // namespace batchelor
