#include "batchelor/comm/transport_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "batchelor/core/error.hpp"
#include "transport_trials.hpp"

namespace batchelor {
namespace {

// A transport that works starts well within this time, even on thousands of ranks.
constexpr double most_seconds_of_a_trial = 120;

// A node that sends fewer GB/s than this is probably using TCP sockets, not the cluster's fabric.
constexpr double slow_for_gpus = 5;
constexpr double slow_for_cpus = 1;

class Chooser {
 public:
  Chooser(const World& world, Device& device, const Placement& placement,
          const ParallelSettings& settings)
      : world_(world), device_(device), placement_(placement), settings_(settings) {}

  ChosenTransport choose() {
    ChosenTransport chosen = start();
    if (placement_.several_nodes) judge_link(chosen);
    chosen.warnings = warnings_;
    return chosen;
  }

 private:
  ChosenTransport start() {
    if (settings_.transport == TransportChoice::mpi) return mpi("as asked");
    if (settings_.transport == TransportChoice::nccl) {
      if (const std::string obstacle = why_no_nccl(); !obstacle.empty()) {
        throw InputError("parallel.transport", "cannot use NCCL: " + obstacle);
      }
      return nccl("as asked");
    }
    if (world_.size() == 1 && std::ranges::count(settings_.loopback, true) == 0) {
      return {make_mpi_transport(world_, device_, {}), "mpi", "one rank sends nothing"};
    }
    if (const std::string obstacle = why_no_nccl(); !obstacle.empty()) return mpi(obstacle);
    if (const std::string fault = why_nccl_fails(world_, device_, trial_seconds());
        !fault.empty()) {
      warnings_.push_back(fmt::format(
          "NCCL cannot start, so the job uses MPI: {}. NCCL_DEBUG=WARN tells more", fault));
      return mpi("NCCL cannot start");
    }
    return placement_.several_nodes ? faster() : nccl("every rank has a GPU of its own");
  }

  std::string why_no_nccl() const {
    if (!placement_.on_gpus) return "the run is on the CPU";
    if (nccl_version().empty()) return "this build has no NCCL";
    // Ranks that NCCL_HOSTID puts on different hosts may share a GPU, which is how it is tested.
    return placement_.gpus_shared && std::getenv("NCCL_HOSTID") == nullptr ? "ranks share a GPU"
                                                                           : "";
  }

  // Without the cluster's network plugin, NCCL silently falls back to slow sockets. So both
  // transports are timed. MPI is timed with staging, which always works, unless the deck forbids
  // it: a job that NCCL serves well must not crash in an MPI that wrongly claims to be GPU-aware.
  ChosenTransport faster() {
    ChosenTransport over_nccl = nccl("");
    const double nccl_rate = measure_bandwidth(world_, device_, *over_nccl.transport);
    const double mpi_rate = measure_bandwidth(
        world_, device_, *mpi_transport(settings_.staging != StagingChoice::never));
    const std::string reason = fmt::format(
        "the faster across nodes: NCCL {:.2f} GB/s, MPI {:.2f} GB/s", nccl_rate, mpi_rate);
    if (nccl_rate >= mpi_rate) return {std::move(over_nccl.transport), "nccl", reason};
    over_nccl = {};
    return mpi(reason);
  }

  ChosenTransport nccl(const std::string& reason) {
    return {make_nccl_transport(world_, device_, settings_.timeout), "nccl", reason};
  }

  ChosenTransport mpi(const std::string& reason) {
    if (!placement_.on_gpus) {
      return {mpi_transport(settings_.staging == StagingChoice::always), "mpi", reason};
    }
    const std::string why = why_stage();
    return {mpi_transport(!why.empty()), "mpi",
            reason + (why.empty() ? "; GPU-aware" : "; staged through pinned memory, " + why)};
  }

  std::string why_stage() {
    if (settings_.staging == StagingChoice::always) return "as asked";
    if (settings_.staging == StagingChoice::never) return "";
    const std::string doubt = world_.first_text(why_mpi_may_not_be_gpu_aware());
    if (!doubt.empty()) return "because " + doubt;
    const std::string fault = why_gpu_pointers_fail(world_, device_, trial_seconds());
    if (fault.empty()) return "";
    warnings_.push_back("MPI claims to be GPU-aware but is not, so its messages are staged: " +
                        fault);
    return "because GPU pointers failed";
  }

  std::unique_ptr<Transport> mpi_transport(bool staged) {
    return make_mpi_transport(world_, device_, {.timeout = settings_.timeout, .staged = staged});
  }

  double trial_seconds() const { return std::min(settings_.timeout, most_seconds_of_a_trial); }

  // The ranks of a node share its network, so it is their sum that tells.
  void judge_link(const ChosenTransport& chosen) {
    const double most_on_a_node = world_.combined(world_.node_size(), Combine::maximum);
    const double rate = most_on_a_node * measure_bandwidth(world_, device_, *chosen.transport);
    if (rate >= (placement_.on_gpus ? slow_for_gpus : slow_for_cpus)) return;
    warnings_.push_back(fmt::format(
        "the link between nodes carries only {:.2g} GB/s from a node. Check that {} uses the "
        "cluster's fast network, and not TCP sockets",
        rate, chosen.name == "nccl" ? "NCCL" : "MPI"));
  }

  const World& world_;
  Device& device_;
  const Placement& placement_;
  const ParallelSettings& settings_;
  std::vector<std::string> warnings_;
};

}  // namespace

ChosenTransport choose_transport(const World& world, Device& device, const Placement& placement,
                                 const ParallelSettings& settings) {
  return Chooser(world, device, placement, settings).choose();
}

}  // namespace batchelor
