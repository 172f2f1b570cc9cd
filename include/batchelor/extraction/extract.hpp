// `batchelor extract` makes a smaller field file out of a large one.
#pragma once

#include <string>
#include <vector>

#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"
#include "batchelor/extraction/filter.hpp"

namespace batchelor {

struct ExtractOptions {
  std::string file;
  std::string output;
  std::vector<std::string> fields;  // all of them if there are none
  std::vector<double> box;          // the lower corner and then the upper, if they are given
  std::vector<Index> points;        // for all three axes or for each, if they are given
  std::string filter_name;
  Filter filter;
  bool subgrid = false;
  bool allow_aliasing = false;
  Index cubes = 0;
  Index cube_points = 32;
  Index seed = 1;
  DeviceChoice device = DeviceChoice::automatic;
  bool overwrite = false;
  std::string command;  // the command line, which the output records
};

// Collective.
void extract_file(const World& world, const ExtractOptions& options);

}  // namespace batchelor
