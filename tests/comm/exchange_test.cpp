#include <cstdlib>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/comm/library_defaults.hpp"
#include "batchelor/comm/redistribution.hpp"
#include "batchelor/comm/transport_choice.hpp"
#include "support/harness.hpp"

namespace batchelor::testing {
namespace {

// Targets of any size and place, which wrap round the period, some of them more than once.
TEST(Redistribution, FillsRandomPeriodicBoxes) {
  const Index3 period{8, 6, 10};
  const std::vector<Box> sources = Decomposition(period, world().size(), {}).blocks();
  const auto stream = runtime().device().make_stream(Priority::normal);
  for (Index seed = 0; seed < 8; ++seed) {
    std::vector<Box> targets(world().size());
    for (int rank = 0; rank < world().size(); ++rank) {
      for (int d = 0; d < 3; ++d) {
        targets[rank].first[d] = Index(15 * scramble({rank, d, 0}, seed));
        targets[rank].count[d] = Index(9 + 9 * scramble({rank, d, 1}, seed));
      }
    }
    const Index round_size = seed % 2 == 0 ? 300 : Redistribution::default_round_size;
    Redistribution move(runtime(), sources, targets, period, Traffic::other, round_size);
    const Field<double> from(runtime().device(), sources[world().rank()]);
    const Field<double> to(runtime().device(), targets[world().rank()]);
    upload(from.view(), *stream, [&](const Index3& i) { return scramble(i, seed); });
    to.zero(*stream);
    move.run(from.view(), to.view(), *stream);
    const auto moved = download(to.view(), *stream);
    const auto error = [&](const Index3& i) {
      return moved[i] - scramble({wrap(i[0], 8), wrap(i[1], 6), wrap(i[2], 10)}, seed);
    };
    EXPECT_EQ(worst(to.box(), error), 0) << "seed " << seed;
  }
}

// Each rank's block goes to the next rank, so that on one rank nothing travels and on more all
// does.
TEST(Redistribution, SendsFloatsIfEitherArrayHoldsThem) {
  const std::vector<Box> sources = Decomposition({8, 6, 10}, world().size(), {}).blocks();
  std::vector<Box> targets = sources;
  std::ranges::rotate(targets, targets.begin() + 1);
  const auto stream = runtime().device().make_stream(Priority::normal);
  Redistribution wide(runtime(), sources, targets, {}, Traffic::other);
  Redistribution narrow(runtime(), sources, targets, {}, Traffic::other, Precision::fp32);
  EXPECT_EQ(2 * narrow.load().bytes, wide.load().bytes);
  for (const Precision before : {Precision::fp64, Precision::fp32}) {
    for (const Precision after : {Precision::fp64, Precision::fp32}) {
      const RealField from(runtime().device(), sources[world().rank()], before);
      const RealField to(runtime().device(), targets[world().rank()], after);
      upload(from.view(), *stream, [](const Index3& i) { return scramble(i); });
      if (narrower(before, after) == Precision::fp64) {
        EXPECT_THROW(narrow.run(from.view(), to.view(), *stream), Error);
        continue;
      }
      narrow.run(from.view(), to.view(), *stream);
      const auto moved = download(to.view(), *stream);
      EXPECT_EQ(worst(to.box(), [&](const Index3& i) { return moved[i] - float(scramble(i)); }), 0);
    }
  }
}

// Each rank sends two messages to the next, which must arrive whole and in order.
void expect_delivery(Transport& transport) {
  const int next = (world().rank() + 1) % world().size();
  const int previous = (world().rank() + world().size() - 1) % world().size();
  const auto stream = runtime().device().make_stream(Priority::normal);
  const Box box{{}, {1001, 2, 1}};
  const Field<double> out(runtime().device(), box);
  const Field<double> in(runtime().device(), box);
  const Index bytes = 1001 * sizeof(double);
  const Messages messages{{{next, out.data(), bytes}, {next, out.data() + 1001, bytes}},
                          {{previous, in.data(), bytes}, {previous, in.data() + 1001, bytes}}};
  transport.prepare(messages);
  upload(out.view(), *stream, [](const Index3& i) { return scramble(i, world().rank()); });
  transport.exchange(messages, *stream);
  const auto received = download(in.view(), *stream);
  EXPECT_EQ(worst(box, [&](const Index3& i) { return received[i] - scramble(i, previous); }), 0);
}

TEST(MpiTransport, SplitsMessagesIntoChunks) {
  for (const bool staged : {false, true}) {
    if (!staged && runtime().device().is_gpu() && !why_mpi_may_not_be_gpu_aware().empty()) continue;
    expect_delivery(
        *make_mpi_transport(world(), runtime().device(), {.chunk_bytes = 1000, .staged = staged}));
  }
}

TEST(MpiTransport, TimesOutAndNamesThePeer) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  Device& device = runtime().device();
  const auto stream = device.make_stream(Priority::normal);
  const auto transport = make_mpi_transport(world(), device, {.timeout = 0.05});
  const Buffer<double> value(device, 1);
  stream->zero(value.data(), value.bytes());
  if (world().rank() == 0) {
    const Messages awaited{{}, {{1, value.data(), value.bytes()}}};
    transport->prepare(awaited);
    try {
      transport->exchange(awaited, *stream);
      ADD_FAILURE() << "the exchange finished";
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(),
                   "an MPI exchange with rank 1 timed out after 0.05 s (parallel.timeout)");
    }
  }
  world().barrier();
  if (world().rank() == 1) {  // leaves no receive open
    const Messages late{{{0, value.data(), value.bytes()}}, {}};
    transport->prepare(late);
    transport->exchange(late, *stream);
  }
  world().barrier();
}

TEST(TransportChoice, SaysWhyItTookMpi) {
  const ParallelSettings looped{.loopback = {true, true, true}};
  const auto reason = [&](const Placement& placement) {
    return choose_transport(world(), runtime().device(), placement, looped).reason;
  };
  EXPECT_EQ(reason({}), "the run is on the CPU");
  if (transport_choice() != TransportChoice::nccl) {  // or else the ranks seem to share nothing
    EXPECT_TRUE(
        reason({.on_gpus = true, .gpus_shared = true})
            .starts_with(nccl_version().empty() ? "this build has no NCCL" : "ranks share a GPU"));
  }
  EXPECT_EQ(refusal([] {
              choose_transport(world(), runtime().device(), {},
                               {.transport = TransportChoice::nccl});
            }),
            "parallel.transport: cannot use NCCL: the run is on the CPU");
}

TEST(TransportChoice, TakesNcclOnOneNodeAndTheFasterAcrossNodes) {
  if (transport_choice() != TransportChoice::nccl) GTEST_SKIP() << "needs a GPU and NCCL";
  const ParallelSettings looped{.loopback = {true, true, true}};
  EXPECT_EQ(choose_transport(world(), runtime().device(), {.on_gpus = true}, looped).name, "nccl");

  const ChosenTransport chosen = choose_transport(world(), runtime().device(),
                                                  {.on_gpus = true, .several_nodes = true}, looped);
  const auto rate = [&](const std::string& name) {
    return std::stod(chosen.reason.substr(chosen.reason.find(name) + name.size()));
  };
  EXPECT_GT(std::min(rate("NCCL "), rate("MPI ")), 0) << chosen.reason;
  EXPECT_EQ(rate(chosen.name == "nccl" ? "NCCL " : "MPI "), std::max(rate("NCCL "), rate("MPI ")));
  expect_delivery(*chosen.transport);
}

TEST(World, Gathers) {
  const std::vector<std::string> texts = world().all_gather(std::string(world().rank(), 'x'));
  for (int rank = 0; rank < world().size(); ++rank) EXPECT_EQ(texts[rank], std::string(rank, 'x'));
  EXPECT_EQ(world().broadcast(world().is_root() ? "root" : ""), "root");
  EXPECT_EQ(world().first_text(texts[world().rank()]), world().size() > 1 ? "x" : "");
}

TEST(World, SwapsWithSomeRanksOnly) {
  std::vector<int> peers;
  std::vector<double> values;
  for (const int peer : {world().rank() - 1, world().rank() + 1}) {
    if (peer < 0 || peer == world().size()) continue;
    peers.push_back(peer);
    values.push_back(100 * world().rank() + peer);
  }
  world().swap_with(peers, values);
  for (std::size_t i = 0; i < peers.size(); ++i)
    EXPECT_EQ(values[i], 100 * peers[i] + world().rank());
}

// Only the first rank names any peer, so the others must learn that they are wanted.
TEST(Runtime, ConnectsThePeersThatEitherSideNames) {
  const int last = world().size() - 1;
  Runtime fresh(world(), device_choice(), {.transport = transport_choice()});
  fresh.connect(world(), world().is_root() ? std::set{0, last} : std::set<int>{});
  std::set<int> expected;
  if (last > 0 && world().rank() == 0) expected = {last};
  if (last > 0 && world().rank() == last) expected = {0};
  EXPECT_EQ(fresh.comm().peers(), expected);
  EXPECT_GT(fresh.available_bytes(), 0);
}

TEST(LibraryDefaults, GiveWayToTheUsersOwn) {
  setenv("NCCL_NCHANNELS_PER_NET_PEER", "2", 1);
  setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  setenv("OMPI_MCA_fcoll", "individual", 1);
  set_library_defaults();
  EXPECT_TRUE(library_defaults("").empty());
  EXPECT_STREQ(std::getenv("CUDA_MODULE_LOADING"), "LAZY");
  unsetenv("CUDA_MODULE_LOADING");
  set_library_defaults();
  EXPECT_EQ(library_defaults(""), std::vector<std::string>{"CUDA_MODULE_LOADING=EAGER"});
  EXPECT_STREQ(std::getenv("CUDA_MODULE_LOADING"), "EAGER");
  unsetenv("OMPI_MCA_fcoll");
  set_library_defaults();
  EXPECT_STREQ(std::getenv("OMPI_MCA_fcoll"), "^vulcan");
}

}  // namespace
}  // namespace batchelor::testing
