#include "transport_trials.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

#include "batchelor/core/error.hpp"
#include "batchelor/core/stopwatch.hpp"
#include "batchelor/device/buffer.hpp"

namespace batchelor {
namespace {

// Each rank r sends to rank r + size / 2, which under the usual placements is on another node.
Messages to_the_far_side(const World& world, char* outgoing, char* incoming, Index bytes) {
  return {{{world.rank_after(world.size() / 2), outgoing, bytes}},
          {{world.rank_after(-world.size() / 2), incoming, bytes}}};
}

// An MPI that is wrongly given a GPU pointer usually crashes, and nothing can recover from that.
// While this object lives, such a crash at least says what to do.
class CrashAdvice {
 public:
  CrashAdvice() {
    struct sigaction action{};
    action.sa_handler = advise;
    if (sigaction(SIGSEGV, &action, &before_) != 0) throw Error("sigaction failed");
  }
  ~CrashAdvice() { sigaction(SIGSEGV, &before_, nullptr); }
  CrashAdvice(const CrashAdvice&) = delete;
  CrashAdvice& operator=(const CrashAdvice&) = delete;

 private:
  static void advise(int /*signal*/) {
    constexpr std::string_view advice =
        "batchelor: MPI claims to be GPU-aware, but crashed on a GPU pointer. Set "
        "parallel.staging = \"always\"\n";
    std::ignore = write(STDERR_FILENO, advice.data(), advice.size());
    _exit(1);
  }

  struct sigaction before_{};
};

}  // namespace

// The messages grow until they take long enough to be timed, so that a slow link does not hold up
// the start.
double measure_bandwidth(const World& world, Device& device, Transport& transport) {
  constexpr Index most_bytes = Index{32} << 20;
  constexpr double seconds_enough = 0.1;
  constexpr int repeats = 3;
  const auto stream = device.make_stream(Priority::normal);
  for (Index bytes = most_bytes / 256;; bytes *= 4) {
    const Buffer<char> buffer(device, 2 * bytes);
    const Messages messages = to_the_far_side(world, buffer.data(), buffer.data() + bytes, bytes);
    stream->zero(buffer.data(), buffer.bytes());
    transport.prepare(messages);
    transport.exchange(messages, *stream);  // untimed, because the first exchange connects
    stream->synchronise();
    world.barrier();
    const Stopwatch clock;
    for (int i = 0; i < repeats; ++i) transport.exchange(messages, *stream);
    stream->synchronise();
    const double seconds = world.combined(clock.seconds(), Combine::maximum);
    if (bytes == most_bytes || seconds > seconds_enough) {
      return 1e-9 * repeats * double(bytes) / seconds;
    }
  }
}

std::string why_gpu_pointers_fail(const World& world, Device& device, double seconds) {
  constexpr Index bytes = Index{1} << 20;
  auto transport = make_mpi_transport(world, device, {.timeout = seconds, .staged = false});
  auto buffer = std::make_unique<Buffer<char>>(device, 2 * bytes);
  const auto stream = device.make_stream(Priority::normal);
  const std::string sent(bytes, 'x');
  std::string received(bytes, ' ');
  stream->copy(buffer->data(), sent.data(), bytes);
  stream->zero(buffer->data() + bytes, bytes);
  const Messages messages = to_the_far_side(world, buffer->data(), buffer->data() + bytes, bytes);
  std::string fault;
  try {
    const CrashAdvice advice;
    transport->prepare(messages);
    transport->exchange(messages, *stream);
    stream->copy(received.data(), buffer->data() + bytes, bytes);
    stream->synchronise();
    if (received != sent) fault = "a message arrived with the wrong contents";
  } catch (const Error& error) {
    fault = error.what();
  }
  fault = world.first_text(fault);
  if (!fault.empty()) {  // MPI may still hold requests for these, so they are never freed
    std::ignore = transport.release();
    std::ignore = buffer.release();
  }
  return fault;
}

}  // namespace batchelor
