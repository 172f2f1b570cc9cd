#pragma once

#include <string>
#include <vector>

namespace batchelor {

// The names of the groups of statistics, in the order in which they are computed.
std::vector<std::string> statistics_groups();

}  // namespace batchelor
