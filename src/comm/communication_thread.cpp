#include "batchelor/comm/communication_thread.hpp"

#include <optional>
#include <utility>

namespace batchelor {
namespace {

constexpr std::size_t queue_length = 256;

// Starts a lap of the phase `faces` or `flow`, according to the kind of traffic. Other
// traffic is not timed.
std::optional<Timers::Lap> time_traffic(Timers& timers, Traffic traffic, Phase faces, Phase flow,
                                        Stream& stream) {
  if (traffic == Traffic::other) return std::nullopt;
  return std::make_optional<Timers::Lap>(timers, traffic == Traffic::faces ? faces : flow, stream);
}

}  // namespace

CommunicationThread::CommunicationThread(const World& world, std::unique_ptr<Transport> transport,
                                         Device& device, Timers& timers,
                                         const ParallelSettings& settings)
    : world_(world.duplicate()),
      transport_(std::move(transport)),
      device_(device),
      timers_(timers),
      timeout_(settings.timeout),
      overlap_(settings.overlap),
      stream_(device.make_stream(Priority::urgent)),
      queue_(queue_length) {
  if (overlap_) thread_ = std::thread(&CommunicationThread::serve, this);
}

CommunicationThread::~CommunicationThread() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

Exchange CommunicationThread::prepare(Traffic traffic, Messages messages) {
  if (transport_ && !messages.empty()) {
    drain();
    transport_->prepare(messages);
  }
  for (const Message& message : messages.sends) peers_.insert(message.peer);
  for (const Message& message : messages.receives) peers_.insert(message.peer);
  Exchange exchange;
  exchange.traffic_ = traffic;
  exchange.messages_ = std::move(messages);
  exchange.ready_ = device_.make_event();
  exchange.done_ = device_.make_event();
  return exchange;
}

void CommunicationThread::post(Exchange& exchange, Stream& stream) {
  if (exchange.messages_.empty()) return;
  if (overlap_) {
    stream.record(*exchange.ready_);
    exchange.ticket_ = submit({&exchange});
    return;
  }
  const auto lap =
      time_traffic(timers_, exchange.traffic_, Phase::face_exposed, Phase::flow_exposed, stream);
  stream.record(*exchange.ready_);
  perform({&exchange});
  stream.wait(*exchange.done_);
}

void CommunicationThread::wait(Exchange& exchange, Stream& stream) {
  if (exchange.messages_.empty() || !overlap_) return;
  const auto lap =
      time_traffic(timers_, exchange.traffic_, Phase::face_exposed, Phase::flow_exposed, stream);
  await(exchange.ticket_);
  stream.wait(*exchange.done_);
}

void CommunicationThread::all_reduce(std::span<double> values, Combine how) {
  collect({nullptr, values, how});
}

void CommunicationThread::swap_with(std::span<const int> peers, std::span<double> values) {
  collect({nullptr, values, std::nullopt, peers});
}

void CommunicationThread::drain() {
  if (!transport_) return;
  await(submitted_);
  stream_->synchronise();
}

void CommunicationThread::collect(const Job& job) {
  ++collectives_;
  if (world_.value().size() == 1) return;
  if (overlap_) {
    await(submit(job));
  } else {
    perform(job);
  }
}

Index CommunicationThread::submit(const Job& job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return submitted_ - performed_ < std::ssize(queue_); });
  queue_[submitted_ % queue_.size()] = job;
  const Index ticket = ++submitted_;
  lock.unlock();
  changed_.notify_all();
  return ticket;
}

void CommunicationThread::await(Index ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return performed_ >= ticket; });
}

void CommunicationThread::perform(const Job& job) {
  if (job.exchange == nullptr) {
    if (job.how) {
      world_.value().all_reduce(job.values, *job.how, timeout_);
    } else {
      world_.value().swap_with(job.peers, job.values, timeout_);
    }
    return;
  }
  const Exchange& exchange = *job.exchange;
  stream_->wait(*exchange.ready_);
  {
    const auto lap = time_traffic(timers_, exchange.traffic_, Phase::face_exchange,
                                  Phase::flow_exchange, *stream_);
    transport_->exchange(exchange.messages_, *stream_);
  }
  stream_->record(*exchange.done_);
}

// An exception here is left uncaught, and ends the job.
void CommunicationThread::serve() {
  bind_thread_to_open_gpu();  // even if this thread serves the CPU
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return performed_ < submitted_ || closing_; });
    if (performed_ == submitted_) return;
    const Job job = queue_[performed_ % queue_.size()];
    lock.unlock();
    perform(job);
    lock.lock();
    ++performed_;
    changed_.notify_all();
  }
}

}  // namespace batchelor
