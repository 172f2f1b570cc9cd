#include "batchelor/io/fields/checkpoints.hpp"

#include "batchelor/io/fields/archive_size.hpp"
#include "batchelor/io/files.hpp"

namespace batchelor {
namespace {

// A file that cannot be read is not known to be rolling, so it stays.
bool is_rolling(const World& alone, const std::filesystem::path& path) {
  try {
    return FieldFileReader(alone, path, "").read_integer("/restart", "permanent") == 0;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Checkpoints::Checkpoints(const World& world, OutputDirectory directory, std::string deck,
                         Index keep, FieldFileOptions options)
    : directory_(std::move(directory)),
      deck_(std::move(deck)),
      keep_(keep),
      options_(std::move(options)) {
  const std::filesystem::path trial = directory_.checkpoint(0);
  if (world.is_root()) {
    std::filesystem::create_directories(trial.parent_path());
    find_rolling();
  }
  world.barrier();
  {
    const FieldFileWriter never_committed(world, trial, options_);
  }
  world.barrier();
}

Index Checkpoints::write(const World& world, Index step, Retention retention,
                         const std::function<void(ArchiveWriter&)>& save) const {
  FieldFileOptions options = options_;
  options.expected_bytes = measure_archive(save).whole;
  FieldFileWriter file(world, directory_.checkpoint(step), options);
  file.write_string("/restart", "deck", deck_);
  file.write_integer("/restart", "permanent", retention == Retention::permanent ? 1 : 0);
  save(file);
  file.commit();
  Index bytes = 0;
  if (world.is_root()) {
    bytes = Index(std::filesystem::file_size(directory_.checkpoint(step)));
    write_text(directory_.checkpointed(), "");
    if (retention == Retention::rolling) rolling_.push_back(directory_.checkpoint(step));
    remove_surplus();
  }
  // Removing a large file is slow. The other ranks wait here, or their next exchange could time
  // out.
  world.barrier();
  return bytes;
}

void Checkpoints::find_rolling() {
  const World alone(MPI_COMM_SELF);
  for (const std::filesystem::path& path : directory_.checkpoints()) {
    if (is_rolling(alone, path)) rolling_.push_back(path);
  }
}

// Each file is read again before it is removed, in case the user has since made it permanent.
void Checkpoints::remove_surplus() const {
  const World alone(MPI_COMM_SELF);
  for (; std::ssize(rolling_) > keep_; rolling_.pop_front()) {
    if (is_rolling(alone, rolling_.front())) std::filesystem::remove(rolling_.front());
  }
}

std::string stored_deck(FieldFileReader& checkpoint) {
  if (!checkpoint.is_checkpoint()) checkpoint.refuse("not a checkpoint: it has no /restart group");
  return checkpoint.read_string("/restart", "deck");
}

}  // namespace batchelor
