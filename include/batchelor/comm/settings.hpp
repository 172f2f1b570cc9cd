#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "batchelor/comm/link.hpp"
#include "batchelor/core/box.hpp"

namespace batchelor {

enum class TransportChoice : std::uint8_t { automatic, nccl, mpi };

// Whether MPI's messages pass through pinned host memory on their way to and from a GPU.
enum class StagingChoice : std::uint8_t { automatic, always, never };

// Whether the flow uses the fused transforms or those of the FFT library.
enum class TransformChoice : std::uint8_t { automatic, fused, library };

// How the flow's grid is cut among the ranks.
enum class FlowLayoutChoice : std::uint8_t { automatic, slabs, pencils };

// The deck's [parallel] table.
struct ParallelSettings {
  std::optional<Index3> layout;  // ranks along x, y, z on the scalar grids
  TransportChoice transport = TransportChoice::automatic;
  StagingChoice staging = StagingChoice::automatic;
  TransformChoice transforms = TransformChoice::automatic;
  FlowLayoutChoice flow_layout = FlowLayoutChoice::automatic;
  // The automatic choice is made for this link. It is never measured, so that a run can be repeated
  // bit for bit.
  Link link;
  int flow_ranks = 0;
  bool overlap = true;
  double timeout = 600;              // seconds that one exchange may take
  std::optional<double> memory_gib;  // the most that a rank's grids may grow to

  // Axes along which a lone rank sends its periodic faces, and the fused transforms their
  // transposes, to itself through the transport. Only the benchmark and the tests set this, and the
  // deck has no key for it.
  std::array<bool, 3> loopback{};
};

}  // namespace batchelor
