// A thin layer over MPI, for starting it and for collective operations on host memory.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace batchelor {

// Throws an Error that names `call` unless `status` is MPI_SUCCESS.
void check_mpi(int status, const char* call);

// Keeps MPI initialised, with every thread free to call it.
class MpiLifetime {
 public:
  MpiLifetime();
  ~MpiLifetime();
  MpiLifetime(const MpiLifetime&) = delete;
  MpiLifetime& operator=(const MpiLifetime&) = delete;
};

enum class Combine : std::uint8_t { sum, minimum, maximum };

// A group of ranks with its own MPI communicator, and their collective operations on host memory.
// Blocking MPI calls keep a core busy while they wait, so these poll and sleep instead. Only one
// thread may use a World at a time.
class World {
 public:
  static constexpr double forever = std::numeric_limits<double>::infinity();

  explicit World(MPI_Comm parent = MPI_COMM_WORLD);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  MPI_Comm communicator() const { return communicator_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  int node_rank() const { return node_rank_; }
  int node_size() const { return node_size_; }

  // Returns whether every rank arrived in time. If not, the World is of no further use.
  bool barrier(double seconds = forever) const;
  void all_reduce(std::span<double> values, Combine how, double seconds = forever) const;
  // Sends counts[r] to rank r, and puts what that rank sent in its place.
  void all_to_all(std::span<double> counts, double seconds = forever) const;
  std::string broadcast(std::string text, int root = 0) const;
  std::vector<std::string> all_gather(const std::string& text) const;

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int node_rank_ = 0;
  int node_size_ = 1;
};

// Runs `action` on the root alone. All ranks get its result, or raise its InputError.
std::string on_root(const World& world, const std::function<std::string()>& action);

// The first line of the MPI library's description of itself.
std::string mpi_version();

}  // namespace batchelor
