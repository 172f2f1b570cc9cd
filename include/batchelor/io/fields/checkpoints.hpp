#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/output_directory.hpp"

namespace batchelor {

// A permanent checkpoint is kept, and a rolling one is removed once there are enough newer ones.
// The file records which it is, so that later jobs know what they may remove.
enum class Retention : std::uint8_t { permanent, rolling };

// Writes a run's checkpoints and removes the rolling ones that are no longer wanted. Collective.
class Checkpoints {
 public:
  // Makes the folder and tries a write in it, so that a job that cannot save fails at its start.
  // It also finds the rolling checkpoints of earlier jobs, so that no write need look at them.
  Checkpoints(const World& world, OutputDirectory directory, std::string deck, Index keep,
              FieldFileOptions options);

  // Writes a checkpoint, and returns its size in bytes on the root. No older checkpoint is removed
  // before the new one is complete and on disk.
  Index write(const World& world, Index step, Retention retention,
              const std::function<void(ArchiveWriter&)>& save) const;

 private:
  void find_rolling();
  void remove_surplus() const;

  OutputDirectory directory_;
  std::string deck_;
  Index keep_;
  FieldFileOptions options_;
  // The rolling checkpoints in the directory, oldest first, on the root. It only saves reading
  // them.
  mutable std::deque<std::filesystem::path> rolling_;
};

// Returns the filled-in deck of the job that wrote a checkpoint. Any other file is refused.
std::string stored_deck(FieldFileReader& checkpoint);

}  // namespace batchelor
