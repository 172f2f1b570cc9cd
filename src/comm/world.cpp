#include "batchelor/comm/world.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "backoff.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

bool finishes(const char* call, MPI_Request& request, double seconds) {
  Backoff backoff(seconds);
  int done = 0;
  do {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), call);
  } while (done == 0 && backoff.pause());
  return done != 0;
}

// Starts a non-blocking call, and returns whether it finished in time.
template <class Start>
bool complete(const char* call, double seconds, const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(&request), call);
  return finishes(call, request, seconds);
}

MPI_Comm duplicate_of(MPI_Comm parent) {
  MPI_Comm communicator = MPI_COMM_NULL;
  complete("MPI_Comm_idup", World::forever,
           [&](MPI_Request* request) { return MPI_Comm_idup(parent, &communicator, request); });
  return communicator;
}

}  // namespace

std::string mpi_error_text(int status) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  return text.data();
}

void check_mpi(int status, const char* call) {
  if (status != MPI_SUCCESS) throw Error(fmt::format("{}: {}", call, mpi_error_text(status)));
}

MpiLifetime::MpiLifetime() {
  int granted = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted), "MPI_Init_thread");
  if (granted != MPI_THREAD_MULTIPLE) throw Error("this MPI does not grant MPI_THREAD_MULTIPLE");
  check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

MpiLifetime::~MpiLifetime() {
  if (MPI_Finalize() != MPI_SUCCESS) std::fputs("warning: MPI_Finalize failed\n", stderr);
}

World::World(MPI_Comm parent) : World(duplicate_of(parent), nullptr) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  node_ = std::make_shared<World>(World(node, nullptr));
}

World::World(MPI_Comm communicator, std::shared_ptr<const World> node)
    : communicator_(communicator), node_(std::move(node)) {
  check_mpi(MPI_Comm_rank(communicator_, &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(communicator_, &size_), "MPI_Comm_size");
}

World::World(World&& other) noexcept
    : communicator_(std::exchange(other.communicator_, MPI_COMM_NULL)),
      rank_(other.rank_),
      size_(other.size_),
      node_(std::move(other.node_)) {}

World::~World() {
  if (communicator_ != MPI_COMM_NULL && MPI_Comm_free(&communicator_) != MPI_SUCCESS) {
    std::fputs("warning: MPI_Comm_free failed\n", stderr);
  }
}

World World::duplicate() const { return {duplicate_of(communicator_), node_}; }

bool World::barrier(double seconds) const {
  return complete("MPI_Ibarrier", seconds,
                  [&](MPI_Request* request) { return MPI_Ibarrier(communicator_, request); });
}

void World::all_reduce(std::span<double> values, Combine how, double seconds) const {
  const std::array operations{MPI_SUM, MPI_MIN, MPI_MAX};
  const bool in_time = complete("MPI_Iallreduce", seconds, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_DOUBLE,
                          operations.at(std::size_t(how)), communicator_, request);
  });
  if (in_time) return;
  throw Error(
      fmt::format("some rank did not join a reduction within {} s (parallel.timeout)", seconds));
}

void World::swap_with(std::span<const int> peers, std::span<double> values, double seconds) const {
  const std::vector sent(values.begin(), values.end());
  std::vector<MPI_Request> requests(2 * peers.size());
  for (std::size_t i = 0; i < peers.size(); ++i) {
    check_mpi(MPI_Irecv(&values[i], 1, MPI_DOUBLE, peers[i], 0, communicator_, &requests[2 * i]),
              "MPI_Irecv");
    check_mpi(MPI_Isend(&sent[i], 1, MPI_DOUBLE, peers[i], 0, communicator_, &requests[2 * i + 1]),
              "MPI_Isend");
  }
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (finishes("MPI_Test", requests[i], seconds)) continue;
    throw Error(fmt::format("an MPI exchange with rank {} timed out after {} s (parallel.timeout)",
                            peers[i / 2], seconds));
  }
}

std::string World::broadcast(std::string text, int root) const {
  int length = int(text.size());
  complete("MPI_Ibcast", forever, [&](MPI_Request* request) {
    return MPI_Ibcast(&length, 1, MPI_INT, root, communicator_, request);
  });
  text.resize(length);
  complete("MPI_Ibcast", forever, [&](MPI_Request* request) {
    return MPI_Ibcast(text.data(), length, MPI_CHAR, root, communicator_, request);
  });
  return text;
}

std::string World::first_text(const std::string& text) const {
  const int lowest = int(combined(text.empty() ? size_ : rank_, Combine::minimum));
  return lowest == size_ ? "" : broadcast(text, lowest);
}

std::vector<std::string> World::all_gather(const std::string& text) const {
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = broadcast(text, rank);
  return texts;
}

std::string on_root(const World& world, const std::function<std::string()>& action) {
  std::string result;
  std::string key;
  std::string cause;
  try {
    if (world.is_root()) result = action();
  } catch (const InputError& error) {
    key = error.key();
    cause = error.what();
  }
  cause = world.broadcast(cause);
  if (!cause.empty()) throw InputError(world.broadcast(key), cause);
  return world.broadcast(result);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  std::string version = text.data();
  std::ranges::replace(version, '\t', ' ');
  return version.substr(0, version.find('\n'));
}

}  // namespace batchelor
