#include "batchelor/comm/world.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>

#include "backoff.hpp"
#include "batchelor/core/error.hpp"

namespace batchelor {
namespace {

// Starts a non-blocking call, and returns whether it finished in time.
template <class Start>
bool complete(const char* call, double seconds, const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(&request), call);
  const Backoff backoff(seconds);
  int done = 0;
  do {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), call);
  } while (done == 0 && backoff.pause());
  return done != 0;
}

template <class Start>
void complete_in_time(const char* call, double seconds, const Start& start) {
  if (complete(call, seconds, start)) return;
  throw Error(
      fmt::format("some rank did not join a reduction within {} s (parallel.timeout)", seconds));
}

}  // namespace

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(fmt::format("{}: {}", call, text.data()));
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

World::World(MPI_Comm parent) {
  complete("MPI_Comm_idup", forever,
           [&](MPI_Request* request) { return MPI_Comm_idup(parent, &communicator_, request); });
  check_mpi(MPI_Comm_rank(communicator_, &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(communicator_, &size_), "MPI_Comm_size");

  std::array<char, MPI_MAX_PROCESSOR_NAME> node{};
  int length = 0;
  check_mpi(MPI_Get_processor_name(node.data(), &length), "MPI_Get_processor_name");
  const std::vector<std::string> nodes = all_gather(node.data());
  node_rank_ = int(std::count(nodes.begin(), nodes.begin() + rank_, nodes[rank_]));
  node_size_ = int(std::ranges::count(nodes, nodes[rank_]));
}

World::~World() {
  if (MPI_Comm_free(&communicator_) != MPI_SUCCESS) {
    std::fputs("warning: MPI_Comm_free failed\n", stderr);
  }
}

bool World::barrier(double seconds) const {
  return complete("MPI_Ibarrier", seconds,
                  [&](MPI_Request* request) { return MPI_Ibarrier(communicator_, request); });
}

void World::all_reduce(std::span<double> values, Combine how, double seconds) const {
  const std::array operations{MPI_SUM, MPI_MIN, MPI_MAX};
  complete_in_time("MPI_Iallreduce", seconds, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_DOUBLE,
                          operations.at(std::size_t(how)), communicator_, request);
  });
}

void World::all_to_all(std::span<double> counts, double seconds) const {
  const std::vector sent(counts.begin(), counts.end());
  complete_in_time("MPI_Ialltoall", seconds, [&](MPI_Request* request) {
    return MPI_Ialltoall(sent.data(), 1, MPI_DOUBLE, counts.data(), 1, MPI_DOUBLE, communicator_,
                         request);
  });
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

std::vector<std::string> World::all_gather(const std::string& text) const {
  const int length = int(text.size());
  std::vector<int> lengths(size_);
  complete("MPI_Iallgather", forever, [&](MPI_Request* request) {
    return MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, communicator_, request);
  });
  std::vector<int> offsets(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string joined(offsets.back() + lengths.back(), ' ');
  complete("MPI_Iallgatherv", forever, [&](MPI_Request* request) {
    return MPI_Iallgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                           offsets.data(), MPI_CHAR, communicator_, request);
  });
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank)
    texts[rank] = joined.substr(offsets[rank], lengths[rank]);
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
