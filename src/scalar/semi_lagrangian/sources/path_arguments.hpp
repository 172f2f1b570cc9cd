// What the kernel that follows the fluid's paths is given. NVRTC compiles this file and the
// solver's as they stand, so they use nothing of the standard library but its mathematical
// functions.
#pragma once

#ifndef __CUDACC_RTC__
#include "batchelor/numerics/formula_block.hpp"
#include "batchelor/numerics/window.hpp"
#include "batchelor/scalar/noise.hpp"
#endif

namespace batchelor {

// The most scalars that sources and reactions may join into one system.
constexpr int most_coupled_scalars = 32;
// A work item is this many planes of one patch.
constexpr int planes_in_item = 8;
constexpr int side_of_path_tiles = 16;

// A coefficient of the velocity's spline. A path is short, so single precision places it well.
struct alignas(16) PathVelocity {
  float of[3];
};

struct PathField {
  void* data;
  double base;  // which the array leaves out
  Noise noise;
  Windows windows;  // of all the rates that read it
  FaultRecord* fault;

  // A step must land in each window that it passes.
  BATCHELOR_PORTABLE double longest_move(double theta) const {
    return windows.longest_move(theta, theta, 2);
  }
};

struct PathArguments {
  PathField fields[most_coupled_scalars];
  unsigned started;  // a bit for each field

  // This rank's block of the scalars' grid. If they are in tiles it is the whole grid, and the
  // arrays are stacks of the tiles that have these ids.
  const int* tile_ids;
  int tiles;
  int count[3];
  int refine;
  long long first[3];
  long long points[3];  // of the whole grid
  double spacing[3];
  double length[3];
  const PathVelocity* velocity;  // on spline::support of the block's cells

  // The grid is cut into cubes, and the block meets some of them. Each has the number of nodes that
  // a path from it needs in a unit of time, or a negative number if nothing acts on such a path.
  int patch_points;
  int patch_start[3];  // of the first patch, from the block's corner, and so never positive
  int patches[3];
  const float* node_rates;  // or null, if all are the least
  float least_node_rate;
  double node_rate_in_time;  // which the formulas' change with t adds to those

  double time;       // at which the terms begin to act
  double last_time;  // at which they may be evaluated
  double duration;
  double lead;  // `time` less the time at which the fluid is at the grid's points
  double tolerance;
  // The share z by which a rate may change in an explicit step, which errs by z^3 / 24 of its
  // change.
  double most_share;

  // Four for each field from each thread block: the sums of its change c, and of c (2 phi + c), and
  // the same two with the reactions' share of the first factor. Here phi is what the array held.
  double* sums;
};

}  // namespace batchelor
