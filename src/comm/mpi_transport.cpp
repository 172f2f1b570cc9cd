#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <set>
#include <string_view>

#include "backoff.hpp"
#include "batchelor/comm/transport.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/device/buffer.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace batchelor {
namespace {

// Messages travel in chunks. If MPI cannot read the device's memory, each chunk passes through a
// pinned buffer, and copying out, sending and copying in go on together for different chunks.
// Every receive is posted at once, so that no order of sends can deadlock.
class MpiTransport final : public Transport {
 public:
  MpiTransport(const World& world, Device& device, const MpiTransportOptions& options)
      : world_(world.duplicate()),
        device_(device),
        options_(options),
        outbound_(device.make_stream(Priority::urgent)) {
    options_.chunk_bytes = std::min<Index>(options.chunk_bytes, INT_MAX);
  }

  void prepare(const Messages& messages) override {
    split(messages);
    requests_.resize(std::max(requests_.size(), chunks_.size()), MPI_REQUEST_NULL);
    finished_.resize(requests_.size());
    if (!options_.staged || chunks_.empty()) return;
    const Index bytes = chunks_.back().offset + chunks_.back().bytes;
    if (bytes > staging_.size()) {
      staging_ = {};
      staging_ = {device_, bytes, Memory::host};
    }
    while (copied_.size() < chunks_.size()) copied_.push_back(device_.make_event());
  }

  void exchange(const Messages& messages, Stream& stream) override {
    stream.synchronise();
    split(messages);
    for (std::size_t i = 0; i < receives_; ++i) {
      check_mpi(MPI_Irecv(address(chunks_[i]), int(chunks_[i].bytes), MPI_BYTE, chunks_[i].peer, 0,
                          world_.communicator(), &requests_[i]),
                "MPI_Irecv");
    }
    for (std::size_t i = receives_; options_.staged && i < chunks_.size(); ++i) {
      outbound_->copy(address(chunks_[i]), chunks_[i].data, chunks_[i].bytes);
      outbound_->record(*copied_[i]);
    }
    Backoff backoff(options_.timeout);
    std::size_t next_send = receives_;
    for (std::size_t open = chunks_.size(); open > 0;) {
      const bool sent = next_send < chunks_.size() && try_send(next_send);
      const std::size_t closed = close_finished(stream);
      next_send += sent ? 1 : 0;
      open -= closed;
      if (sent || closed > 0) {
        backoff = Backoff(options_.timeout);
      } else if (!backoff.pause()) {
        time_out();
      }
    }
  }

 private:
  struct Chunk {
    int peer = 0;
    char* data = nullptr;
    Index bytes = 0;
    Index offset = 0;  // in the staging buffer
  };

  // Lists the chunks to receive, then those to send.
  void split(const Messages& messages) {
    chunks_.clear();
    Index offset = 0;
    const auto add = [&](const Message& message) {
      for (Index first = 0; first < message.bytes; first += options_.chunk_bytes) {
        const Index bytes = std::min(options_.chunk_bytes, message.bytes - first);
        chunks_.push_back({message.peer, static_cast<char*>(message.data) + first, bytes, offset});
        offset += bytes;
      }
    };
    std::ranges::for_each(messages.receives, add);
    receives_ = chunks_.size();
    std::ranges::for_each(messages.sends, add);
  }

  char* address(const Chunk& chunk) const {
    return options_.staged ? staging_.data() + chunk.offset : chunk.data;
  }

  bool try_send(std::size_t i) {
    if (options_.staged && !copied_[i]->passed()) return false;
    check_mpi(MPI_Isend(address(chunks_[i]), int(chunks_[i].bytes), MPI_BYTE, chunks_[i].peer, 0,
                        world_.communicator(), &requests_[i]),
              "MPI_Isend");
    return true;
  }

  std::size_t close_finished(Stream& stream) {
    int count = 0;
    check_mpi(MPI_Testsome(int(chunks_.size()), requests_.data(), &count, finished_.data(),
                           MPI_STATUSES_IGNORE),
              "MPI_Testsome");
    if (count == MPI_UNDEFINED) return 0;
    for (const int i : std::span(finished_).first(count)) {
      if (options_.staged && std::size_t(i) < receives_) {
        stream.copy(chunks_[i].data, address(chunks_[i]), chunks_[i].bytes);
      }
    }
    return count;
  }

  [[noreturn]] void time_out() const {
    std::set<int> peers;
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
      if (requests_[i] != MPI_REQUEST_NULL) peers.insert(chunks_[i].peer);
    }
    throw Error(fmt::format("an MPI exchange with rank {} timed out after {} s (parallel.timeout)",
                            fmt::join(peers, ", "), options_.timeout));
  }

  World world_;
  Device& device_;
  MpiTransportOptions options_;
  std::unique_ptr<Stream> outbound_;
  Buffer<char> staging_;
  std::vector<Chunk> chunks_;
  std::size_t receives_ = 0;
  std::vector<MPI_Request> requests_;
  std::vector<int> finished_;
  std::vector<std::unique_ptr<Event>> copied_;
};

}  // namespace

// Open MPI 4 answers from how it was built, whatever the machine, and MPICH 3.4 aborts when asked.
std::string why_mpi_may_not_be_gpu_aware() {
#if defined(CRAY_MPICH_VERSION)
  const char* enabled = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
  if (enabled != nullptr && std::string_view(enabled) == "1") return "";
  return "MPICH_GPU_SUPPORT_ENABLED is not 1";
#elif defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  return "Open MPI before 5.0 cannot tell whether it is GPU-aware";
#elif defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40000000
  return "MPICH before 4.0 cannot tell whether it is GPU-aware";
#elif defined(BATCHELOR_HAS_MPIX_QUERY)
  return MPIX_Query_cuda_support() != 0 ? "" : "MPI is not GPU-aware";
#else
  return "this MPI cannot tell whether it is GPU-aware";
#endif
}

std::unique_ptr<Transport> make_mpi_transport(const World& world, Device& device,
                                              const MpiTransportOptions& options) {
  return std::make_unique<MpiTransport>(world, device, options);
}

}  // namespace batchelor
