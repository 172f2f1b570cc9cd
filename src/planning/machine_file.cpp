#include "batchelor/planning/machine_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "batchelor/core/error.hpp"
#include "batchelor/io/text/json_file.hpp"

namespace batchelor {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_machine_bytes = 1 << 16;

double positive(const std::string& key, const Json& value) {
  if (!value.is_number() || value.get<double>() <= 0) throw Error(key + " is no positive number");
  if (value.get<double>() > 0x1p62) throw Error(key + " is too large");
  return value.get<double>();
}

// The acceptance job adds a record under its own name, which is only for people to read.
void set(Machine& machine, const std::string& key, const Json& value) {
  const auto* figure = std::ranges::find(machine_figures, std::string_view(key),
                                         [](const auto& f) { return std::string_view(f.first); });
  if (figure != machine_figures.end()) {
    machine.*figure->second = positive(key, value);
  } else if (key == "write_bandwidth") {
    machine.write_bandwidth = positive(key, value);
  } else if (key == "name") {
    value.get_to(machine.name);
  } else if (key == "is_gpu") {
    value.get_to(machine.is_gpu);
  } else if (key == "link_measured") {
    value.get_to(machine.link_measured);
  } else if (key != "acceptance") {
    throw Error(key + " is not a key that bench --calibrate prints");
  }
}

}  // namespace

std::string machine_as_json(const Machine& machine) {
  Json file{
      {"name", machine.name}, {"is_gpu", machine.is_gpu}, {"link_measured", machine.link_measured}};
  for (const auto& [key, member] : machine_figures) file[key] = machine.*member;
  if (machine.write_bandwidth) file["write_bandwidth"] = *machine.write_bandwidth;
  return file.dump(2);
}

Machine read_machine(const std::filesystem::path& path) {
  Machine machine;
  try {
    const Json file = read_json(path, most_machine_bytes);
    if (!file.is_object()) throw Error("it holds no JSON object");
    for (const auto& item : file.items()) set(machine, item.key(), item.value());
  } catch (const std::exception& error) {
    throw InputError(fmt::format("--machine {}: {}", path.string(), error.what()));
  }
  return machine;
}

}  // namespace batchelor
