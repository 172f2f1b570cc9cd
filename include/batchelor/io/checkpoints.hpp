#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "batchelor/io/field_file.hpp"
#include "batchelor/io/output_directory.hpp"

namespace batchelor {

// Recorded in the file, so that later jobs know which checkpoints they may remove.
enum class Retention : std::uint8_t { permanent, rolling };

// Writes a run's checkpoints and removes the rolling ones that are no longer wanted. Collective.
class Checkpoints {
 public:
  // Makes the folder and tries a write in it, so that a job that cannot save fails at its start.
  Checkpoints(const World& world, OutputDirectory directory, std::string deck, Index keep,
              FieldFileOptions options);

  // Nothing is removed before the new file is complete and on disk. Returns its size on the root.
  Index write(const World& world, Index step, Retention retention,
              const std::function<void(ArchiveWriter&)>& save) const;

 private:
  void remove_surplus() const;

  OutputDirectory directory_;
  std::string deck_;
  Index keep_;
  FieldFileOptions options_;
};

// The filled-in deck of the job that wrote a checkpoint. Any other file is refused.
std::string stored_deck(FieldFileReader& checkpoint);

}  // namespace batchelor
