#include "batchelor/bench/self_tests.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cmath>
#include <vector>

#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/output_directory.hpp"
#include "batchelor/simulation/simulation.hpp"

namespace batchelor {
namespace {

namespace fs = std::filesystem;
using Values = std::vector<double>;

constexpr double solver_tolerance = 1e-12;

// Over all ranks. It is infinite if a value that was found is not a number.
double relative_error(const World& world, const Values& found, const Values& expected) {
  std::array<double, 2> largest{};
  auto& [difference, size] = largest;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double gap = std::abs(found.at(i) - expected[i]);
    difference = std::isnan(gap) ? INFINITY : std::max(difference, gap);
    size = std::max(size, std::abs(expected[i]));
  }
  world.all_reduce(largest, Combine::maximum);
  return difference / size;
}

Finding judge(double error, double tolerance, std::string detail) {
  return {error <= tolerance ? Verdict::passed : Verdict::failed, std::move(detail), error};
}

// Numbers that use every bit and differ from place to place and from rank to rank.
Values pattern(int rank, Index count) {
  Values values(count);
  for (Index i = 0; i < count; ++i) values[i] = std::sin(double(1 + i + rank * count));
  return values;
}

Values download(const double* data, Index count, Stream& stream) {
  Values values(count);
  stream.copy(values.data(), data, count * Index{sizeof(double)});
  stream.synchronise();
  return values;
}

// The grid grows with the layout, so that every rank has work, whatever their number.
SimulationSettings settings_of(SmallCase small, int ranks) {
  constexpr Index roomy = Index{1} << 20;
  const Index3 layout = Decomposition({roomy, roomy, roomy}, ranks, small.parallel).layout();
  small.parallel.layout = layout;
  return {.grid = {{10 * layout[0], 8 * layout[1], 12 * layout[2]}, {6, 7, 8}},
          .flow = {.viscosity = 0.03,
                   .initial = flow_initial::Random{},
                   .forcing = forcing::ConstantPower{.power = 0.1}},
          .scalars = {{.name = "dye",
                       .schmidt = 4,
                       .refine = small.refine,
                       .mean_gradient = {1, 0.5, -2},
                       .initial = scalar_initial::Blob{.centre = {1, 2, 3}, .radius = 1}}},
          .parallel = small.parallel};
}

// This rank's part of u, v, w and the scalar.
std::vector<Values> fields_after(Index steps, const SimulationSettings& settings,
                                 Runtime& runtime) {
  Simulation simulation(runtime, settings);
  simulation.initialise({});
  for (Index step = 0; step < steps; ++step) simulation.step(INFINITY);
  simulation.synchronise();
  std::vector<Values> fields;
  const auto velocity = simulation.flow().velocity();
  for (const ConstRealView& u : *velocity) {
    fields.push_back(download(static_cast<const double*>(u.data), u.box.volume(),
                              simulation.flow().site().stream));
  }
  const RealView theta = simulation.scalars().front().theta();
  fields.push_back(
      download(static_cast<double*>(theta.data), theta.box.volume(), simulation.stream()));
  return fields;
}

// A parallel open that fails may do so on some ranks only, so one rank tries first.
std::string make_room_for_trial(const fs::path& directory) {
  if (const std::string why = why_unusable_directory(directory, true); !why.empty()) {
    throw InputError(why);
  }
  const fs::path path = directory / fmt::format("batchelor-selftest-{}.h5", getpid());
  try {
    fs::create_directories(directory);
    write_text(path, "");
    fs::remove(path);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  return path;
}

}  // namespace

Finding try_transport(const World& world, Runtime& runtime, Index values) {
  const int next = world.rank_after(1);
  const int previous = world.rank_after(-1);
  const Buffer<double> outgoing(runtime.device(), values);
  const Buffer<double> incoming(runtime.device(), values);
  const auto stream = runtime.device().make_stream(Priority::normal);
  const Values sent = pattern(world.rank(), values);
  stream->copy(outgoing.data(), sent.data(), outgoing.bytes());
  stream->zero(incoming.data(), incoming.bytes());

  CommunicationThread& comm = runtime.comm();
  Exchange ring =
      comm.prepare(Traffic::other, {.sends = {{next, outgoing.data(), outgoing.bytes()}},
                                    .receives = {{previous, incoming.data(), incoming.bytes()}}});
  comm.post(ring, *stream);
  comm.wait(ring, *stream);
  const Values received = download(incoming.data(), values, *stream);
  return judge(relative_error(world, received, pattern(previous, values)), 0,
               fmt::format("{} bytes from each rank to {}", outgoing.bytes(),
                           world.size() == 1 ? "itself" : "the next"));
}

Finding try_solver(const World& world, Runtime& tested, Runtime& reference, SmallCase small) {
  const SimulationSettings settings = settings_of(small, world.size());
  const std::vector<Values> expected = fields_after(small.steps, settings, reference);
  std::vector<Values> found;
  try {
    found = fields_after(small.steps, settings, tested);
  } catch (const SharedError& error) {
    return {Verdict::failed, error.what()};
  }
  double error = 0;
  for (std::size_t field = 0; field < expected.size(); ++field) {
    error = std::max(error, relative_error(world, found[field], expected[field]));
  }
  return judge(error, solver_tolerance,
               fmt::format("{} steps on {} points, against the CPU", small.steps,
                           fmt::join(settings.grid.refined(small.refine).points, " x ")));
}

Finding try_hdf5(const World& world, const fs::path& directory) {
  const Box whole{{}, {64, 48, 2 * Index{world.size()}}};
  const auto slab = [&](int rank) { return whole.part(2, rank, world.size()); };
  const int next = world.rank_after(1);
  const Index count = slab(0).volume();
  fs::path path;
  Finding finding;
  try {
    path = on_root(world, [&] { return make_room_for_trial(directory); });
    FieldFileWriter writer(world, path);
    writer.write_array("/trial", whole.count, slab(world.rank()), [&](const View<double>& piece) {
      std::ranges::copy(pattern(world.rank(), count), piece.data);  // it is one small piece
    });
    writer.commit();
    // Another rank's part, so that it has to come through the file system.
    Values found;
    FieldFileReader(world, path, "")
        .read_array("/trial", whole.count, slab(next), [&](const View<const double>& piece) {
          found.insert(found.end(), piece.data, piece.data + piece.box.volume());
        });
    finding = judge(relative_error(world, found, pattern(next, count)), 0,
                    fmt::format("HDF5 {} wrote and read a file in {}", hdf5::library_version(),
                                directory.string()));
  } catch (const SharedError& error) {
    finding = {Verdict::failed, error.what()};
  }
  if (world.is_root() && !path.empty()) fs::remove(path);
  return finding;
}

std::string try_at_start(const World& world, Runtime& runtime, const ParallelSettings& parallel) {
  const auto require = [&](const std::string& name, const Finding& finding) {
    if (finding.verdict == Verdict::passed) return finding.error.value_or(0);
    throw SharedError(
        fmt::format("the start-up check of {} failed: {}{}. `batchelor selftest` checks more", name,
                    finding.detail,
                    finding.error ? fmt::format(": relative error {:.1e}", *finding.error) : ""));
  };
  require("the transport " + runtime.transport_name(), try_transport(world, runtime, 1 << 12));
  Runtime cpu(world, DeviceChoice::cpu, {.timeout = parallel.timeout});
  const SmallCase small{.steps = 2, .refine = 2, .parallel = parallel};
  const double error = require("the solver", try_solver(world, runtime, cpu, small));
  return fmt::format("selftest   {} delivers, and a small case agrees with the CPU to {:.1e}\n",
                     runtime.transport_name(), error);
}

}  // namespace batchelor
