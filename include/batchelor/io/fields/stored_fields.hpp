#pragma once

#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/simulation/settings.hpp"

namespace batchelor {

// Returns the size of the periodic domain that a field file covers. Collective.
Real3 stored_length(FieldFileReader& file);

// Returns the deck of the run that wrote a field file. It is empty for another tool's file, and for
// an early snapshot. Collective.
std::string deck_of(FieldFileReader& file);

// Returns the settings of a simulation that loads all the fields of a plain field file as its
// initial conditions. They are deduced from the file's shapes and attributes. It is collective, and
// raises an InputError that names what is missing or impossible.
SimulationSettings describe_stored_fields(FieldFileReader& file);

}  // namespace batchelor
