// A thin layer over MPI, for starting it and for collective operations on host memory.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace batchelor {

std::string mpi_error_text(int status);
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
  World(World&& other) noexcept;
  World& operator=(World&&) = delete;
  ~World();

  // Returns the same ranks with a new communicator, for another thread or purpose. Collective.
  World duplicate() const;
  // Returns the ranks on this rank's node. Duplicates share it, so it is for the main thread only.
  const World& node() const { return node_ ? *node_ : *this; }

  MPI_Comm communicator() const { return communicator_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  int rank_after(int steps) const { return (rank_ + steps % size_ + size_) % size_; }  // in a ring
  int node_rank() const { return node().rank_; }
  int node_size() const { return node().size_; }

  // Returns whether every rank arrived in time. If not, the World is of no further use.
  bool barrier(double seconds = forever) const;
  void all_reduce(std::span<double> values, Combine how, double seconds = forever) const;
  // The same for one number, whose result it returns.
  double combined(double value, Combine how) const {
    all_reduce({&value, 1}, how);
    return value;
  }
  // Sends values[i] to rank peers[i], and puts what that rank sent in its place. Only those ranks
  // take part, and each of them must list this one.
  void swap_with(std::span<const int> peers, std::span<double> values,
                 double seconds = forever) const;
  std::string broadcast(std::string text, int root = 0) const;
  // Returns the text of the lowest rank whose text is not empty, if there is one.
  std::string first_text(const std::string& text) const;
  // This takes a broadcast from each rank, so use it within a node.
  std::vector<std::string> all_gather(const std::string& text) const;

 private:
  // Takes over a new communicator.
  World(MPI_Comm communicator, std::shared_ptr<const World> node);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<const World> node_;  // null in the World of a node
};

// Runs `action` on the root alone. All ranks get its result, or raise its InputError.
std::string on_root(const World& world, const std::function<std::string()>& action);

// The first line of the MPI library's description of itself.
std::string mpi_version();

}  // namespace batchelor
