// The checks of `selftest` pass on a sound machine, and fail on one that damages its messages.
#include "batchelor/bench/self_tests.hpp"

#include <utility>

#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

// On the last rank, the first number of every message that arrives becomes damage(number).
class Damaging final : public Transport {
 public:
  using Damage = double (*)(double);

  Damaging(std::unique_ptr<Transport> inner, Damage damage)
      : inner_(std::move(inner)), damage_(damage) {}

  void prepare(const Messages& messages) override { inner_->prepare(messages); }

  void exchange(const Messages& messages, Stream& stream) override {
    inner_->exchange(messages, stream);
    for (const Message& message : messages.receives) {
      if (!is_last_rank_ || message.bytes == 0) continue;
      double value = 0;
      stream.copy(&value, message.data, sizeof(value));
      stream.synchronise();
      value = damage_(value);
      stream.copy(message.data, &value, sizeof(value));
      stream.synchronise();
    }
  }

 private:
  std::unique_ptr<Transport> inner_;
  Damage damage_;
  bool is_last_rank_ = world().rank() == world().size() - 1;
};

// With loopback even a lone rank's faces go through the transport.
ParallelSettings parallel() {
  return {.transport = transport_choice(), .loopback = {true, true, true}};
}

Runtime faulty(Damaging::Damage damage) {
  return {world(), device_choice(), parallel(), [damage](std::unique_ptr<Transport> inner) {
            return std::make_unique<Damaging>(std::move(inner), damage);
          }};
}

Finding solver_on(Runtime& tested) {
  Runtime cpu(world(), DeviceChoice::cpu, {});
  return try_solver(world(), tested, cpu, {.steps = 2, .refine = 2, .parallel = parallel()});
}

TEST(Trials, ASoundMachinePasses) {
  EXPECT_EQ(try_transport(world(), runtime(), 1000).error, 0);
  const Finding solver = solver_on(runtime());
  EXPECT_EQ(solver.verdict, Verdict::passed) << solver.detail;
  ParallelSettings split;
  split.flow_ranks = world().size() / 2;
  EXPECT_TRUE(try_at_start(world(), runtime(), split).starts_with("selftest "));
}

TEST(Trials, OneWrongBitFailsTheTransport) {
  Runtime tested = faulty([](double value) { return std::nextafter(value, 2); });
  const Finding finding = try_transport(world(), tested, 1000);
  EXPECT_EQ(finding.verdict, Verdict::failed);
  EXPECT_GT(finding.error, 0);
  EXPECT_THROW(try_at_start(world(), tested, {}), SharedError);
}

TEST(Trials, ASmallErrorFailsTheSolver) {
  Runtime tested = faulty([](double value) { return value + 1e-8; });
  const Finding finding = solver_on(tested);
  EXPECT_EQ(finding.verdict, Verdict::failed);
  EXPECT_GT(finding.error, 1e-12);
  EXPECT_LT(finding.error, 1e-4);
}

TEST(Trials, NotANumberFailsBoth) {
  Runtime tested = faulty([](double) { return double(NAN); });
  EXPECT_EQ(try_transport(world(), tested, 1000).verdict, Verdict::failed);
  EXPECT_EQ(solver_on(tested).verdict, Verdict::failed);
}

}  // namespace
}  // namespace batchelor::testing
