// `batchelor verify` checks every array of a checkpoint against its checksum.
#include <fmt/format.h>

#include "batchelor/app/commands.hpp"
#include "batchelor/comm/log.hpp"
#include "batchelor/io/fields/checkpoints.hpp"

namespace batchelor {

void verify_command(const World& world, const std::string& path) {
  FieldFileReader file(world, path, "");
  stored_deck(file);
  const std::vector<std::string> arrays = file.verify_unread();
  for (const std::string& array : arrays) say(world, fmt::format("good  {}\n", array));
  say(world, fmt::format("{} is whole, at step {} and time {:.6g}\n", path,
                         file.read_integer("/", "step"), file.read_real("/", "time")));
}

}  // namespace batchelor
