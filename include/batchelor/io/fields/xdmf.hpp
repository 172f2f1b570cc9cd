// Describes field files in XDMF 2, which ParaView and VisIt both read. Nothing here is collective.
#pragma once

#include <filesystem>
#include <string>

namespace batchelor {

// Returns the XML of a file's fields, as a collection with one block for each group. `location` is
// the file's path as seen from the XDMF file.
std::string xdmf_of(const std::filesystem::path& file, const std::filesystem::path& location);

// Writes the whole XDMF file of one field file, which lies in the same directory.
void write_xdmf(const std::filesystem::path& xdmf, const std::filesystem::path& file);

}  // namespace batchelor
