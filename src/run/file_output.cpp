#include "batchelor/run/file_output.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "batchelor/device/host_memory.hpp"
#include "batchelor/diagnostics/statistics.hpp"
#include "batchelor/io/fields/archive_size.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/scalar/tiles/tiles.hpp"

namespace batchelor {
namespace {

// Host copies may take this share of the available memory. The rest is left to the page cache,
// MPI-IO's buffers and the statistics.
constexpr double share_for_host_copies = 0.75;

double gigabytes(Index bytes) { return 1e-9 * double(bytes); }

// A series that the user has removed is no reason to lose a checkpoint.
void sync_unless_removed(const std::filesystem::path& path) {
  try {
    sync_to_disk(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
}

}  // namespace

Sample make_sample(Simulation& simulation, std::vector<Dataset> datasets) {
  Sample sample{.step = simulation.clock().step(),
                .time = simulation.clock().time(),
                .length = simulation.flow().site().grid.length,
                .viscosity = simulation.flow().settings().viscosity,
                .datasets = std::move(datasets)};
  for (const Scalar& scalar : simulation.scalars()) {
    if (scalar.started()) sample.scalars.push_back(scalar.settings());
  }
  return sample;
}

FileOutput::FileOutput(const World& world, const Deck& deck, Simulation& simulation,
                       Progress& progress)
    : world_(world),
      deck_(deck),
      simulation_(simulation),
      progress_(progress),
      directory_(deck.output.directory),
      last_write_bytes_(stored_bytes()),
      io_(world) {
  if (deck.checkpoint.enabled || deck.output.snapshot_interval) make_host_copy();
}

Index FileOutput::stored_bytes() const { return measure_archive(checkpoint_content()).whole; }

double FileOutput::seconds_to_save() const {
  if (last_write_seconds_ == 0) return 0;
  const int writes = 1 + (writing_.valid() ? 1 : 0) + (deck_.output.snapshot_interval ? 1 : 0);
  const double growth = std::max(1.0, double(stored_bytes()) / double(last_write_bytes_));
  return writes * growth * last_write_seconds_;
}

FileOutput::ArrayShapes FileOutput::array_shapes() const {
  ArrayShapes shapes;
  for (const Scalar& scalar : simulation_.scalars()) {
    shapes.emplace_back(scalar.settings().refine, scalar.settings().precision, scalar.base() != 0,
                        scalar.tiles() != nullptr ? scalar.tiles()->fine().size() : -1);
  }
  return shapes;
}

void FileOutput::make_host_copy() {
  simulation_.synchronise();  // no exchange may be in flight while memory is pinned
  copy_shapes_ = array_shapes();
  copy_.reset();
  // No array of a snapshot is larger than the checkpoint's.
  const Save largest = deck_.checkpoint.enabled ? checkpoint_content() : snapshot_content({});
  if (!choose_host_copy(largest)) return;
  copy_.emplace(simulation_.runtime().device(), largest);
  wait_for_ranks();  // pinning is slow
}

bool FileOutput::choose_host_copy(const Save& content) {
  // On a CPU the fields are in host memory, which the system reports as available until it is first
  // written. So their size is subtracted.
  const Device& device = simulation_.runtime().device();
  const Index fields = device.is_gpu() ? 0 : device.bytes_in_use();
  const Index spare = std::max<Index>(0, available_host_bytes() / world_.node_size() - fields);
  const double room = world_.combined(share_for_host_copies * double(spare), Combine::minimum);
  const auto needed =
      Index(world_.combined(double(measure_archive(content).on_rank), Combine::maximum));
  const HostCopyChoice choice = deck_.checkpoint.host_copy;
  const bool copies = choice == HostCopyChoice::automatic ? double(needed) <= room
                                                          : choice == HostCopyChoice::always;
  if (std::exchange(announced_copy_, copies) == copies) return copies;
  progress_.note(fmt::format(
      "writing    {}; a host copy takes {:.3g} GB of the {:.3g} GB that a rank can spare",
      copies ? "in the background" : "in line", gigabytes(needed), gigabytes(Index(room))));
  return copies;
}

void FileOutput::open() {
  if (world_.is_root()) {
    index_.emplace(directory_);
    last_write_seconds_ =
        read_timing(directory_.timing()).value_or(EarlierJob{}).last_write_seconds;
  }
  if (deck_.checkpoint.enabled) {
    checkpoints_.emplace(world_, directory_, deck_.text, deck_.checkpoint.keep,
                         FieldFileOptions{.mpi_hints = deck_.checkpoint.mpi_hints});
  }
  note_default_hints();
  wait_for_ranks();
  since_checkpoint_.restart();
}

void FileOutput::note_default_hints() {
  const MpiHints hints = default_hints(world_, deck_.checkpoint.mpi_hints,
                                       directory_.checkpoint(0).parent_path(), stored_bytes());
  if (hints.empty()) return;
  std::string line = "hints     ";
  for (const auto& [name, value] : hints) line += fmt::format(" {}={}", name, value);
  progress_.note(line + " for a checkpoint; other files get theirs by their size");
}

Save FileOutput::checkpoint_content() const {
  return [this](ArchiveWriter& archive) { simulation_.save(archive); };
}

Save FileOutput::snapshot_content(const std::set<std::string>& left_out) {
  return as_snapshot(checkpoint_content(),
                     {deck_.output.snapshot_stride, deck_.output.single_precision_snapshots},
                     left_out);
}

void FileOutput::write_sample(Sample sample) {
  const std::filesystem::path path = directory_.statistics(sample.step);
  sample.deck = deck_.text;
  io_.submit([this, path, sample = std::move(sample)](const World& world) {
    write_statistics(world, path, sample, {deck_.checkpoint.mpi_hints});
  });
  wait_for_ranks();
}

// A sample of the particles can be as large as a field, so at most one is held in memory while it
// waits for the disk.
void FileOutput::write_particles() {
  if (writing_particles_.valid()) writing_particles_.get();
  wait_for_ranks();
  const auto tracers = std::make_shared<Sample>(make_sample(simulation_, {}));
  tracers->deck = deck_.text;
  const auto inertial = std::make_shared<Sample>(*tracers);
  for (Dataset& dataset : sample_particles(simulation_)) {
    (dataset.path.starts_with("/tracers/") ? tracers : inertial)
        ->datasets.push_back(std::move(dataset));
  }
  const auto written = std::make_shared<std::promise<void>>();
  writing_particles_ = written->get_future();
  io_.submit([this, tracers, inertial, written](const World& world) {
    const auto write = [&](const std::filesystem::path& path, const Sample& sample) {
      if (!sample.datasets.empty())
        write_statistics(world, path, sample, {deck_.checkpoint.mpi_hints});
    };
    write(directory_.tracers(tracers->step), *tracers);
    write(directory_.particles(inertial->step), *inertial);
    written->set_value();
  });
  wait_for_ranks();
}

void FileOutput::write_snapshot() {
  std::set<std::string> waiting;
  for (const Scalar& scalar : simulation_.scalars()) {
    if (!scalar.started()) waiting.insert("/scalars/" + scalar.settings().name);
  }
  const Index step = simulation_.clock().step();
  const Save content = snapshot_content(waiting);
  const Index bytes = measure_archive(content).whole;
  write_fields(content, [this, step, bytes](const World& world, const Save& save) {
    FieldFileWriter file(world, directory_.snapshot(step),
                         {.mpi_hints = deck_.checkpoint.mpi_hints,
                          .expected_bytes = bytes,
                          .stride = deck_.output.snapshot_stride});
    file.write_string("/", "deck", deck_.text);
    save(file);
    file.commit();
    if (index_) index_->add(step);
    world.barrier();
  });
}

void FileOutput::write_checkpoint(Retention retention) {
  const Stopwatch stalled;
  const Index step = simulation_.clock().step();
  const auto written = std::make_shared<std::promise<CheckpointTiming>>();
  write_fields(checkpoint_content(), [=, this](const World& world, const Save& save) {
    const Stopwatch writing;
    // The series must be on disk first, because a resumed run cannot recompute the rows before its
    // checkpoint.
    if (world.is_root()) sync_unless_removed(directory_.series());
    if (world.is_root() && !deck_.output.probes.empty()) sync_unless_removed(directory_.probes());
    const Index bytes = checkpoints_.value().write(world, step, retention, save);
    written->set_value({.step = step, .bytes = bytes, .write_seconds = writing.seconds()});
  });
  writing_ = written->get_future();
  writing_bytes_ = stored_bytes();
  stall_seconds_ = stalled.seconds();
  look_at_progress();
}

void FileOutput::write_fields(const Save& content, const MakeFile& make_file) {
  wait();
  wait_for_ranks();
  if (copy_shapes_ != array_shapes()) make_host_copy();
  if (!copy_) return make_file(world_, content);
  copy_->take(content);
  io_.submit([this, make_file](const World& world) {
    make_file(world, [this](ArchiveWriter& archive) { copy_->replay(archive); });
  });
}

void FileOutput::look_at_progress() {
  if (!writing_.valid() ||
      writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return;
  }
  CheckpointTiming& timing = timings_.emplace_back(writing_.get());
  timing.stall_seconds = stall_seconds_;
  timing.in_background = copy_.has_value();
  last_write_seconds_ = timing.write_seconds + (copy_ ? stall_seconds_ : 0);
  last_write_bytes_ = writing_bytes_;
  since_checkpoint_.restart();
  progress_.note(fmt::format(
      "wrote {} in {:.2f} s: {:.3g} GB at {:.3g} GB/s; the solver stalled for {:.3f} s",
      directory_.checkpoint(timing.step).string(), timing.write_seconds, gigabytes(timing.bytes),
      gigabytes(timing.bytes) / timing.write_seconds, timing.stall_seconds));
}

void FileOutput::wait() {
  io_.drain();
  look_at_progress();
}

}  // namespace batchelor
