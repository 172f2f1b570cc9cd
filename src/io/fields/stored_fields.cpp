#include "batchelor/io/fields/stored_fields.hpp"

#include <fmt/format.h>

#include "batchelor/io/fields/checkpoints.hpp"

namespace batchelor {
namespace {

constexpr std::array velocity_arrays{"/velocity/u", "/velocity/v", "/velocity/w"};

std::string as_stored(const Index3& shape) {
  return fmt::format("({}, {}, {})", shape[2], shape[1], shape[0]);
}

void require(const FieldFileReader& file, bool holds, const std::string& group,
             const std::string& name, const std::string& rule) {
  if (!holds) file.refuse(fmt::format("attribute '{}' of {} must be {}", name, group, rule));
}

Grid read_grid(FieldFileReader& file) {
  Grid grid{file.shape_of(velocity_arrays[0])};
  if (std::ranges::any_of(grid.points, [](Index n) { return n < 4 || n % 2 != 0; })) {
    file.refuse(
        fmt::format("{} has shape {}, but each extent must be even and at least 4. A periodic grid "
                    "leaves out its end point",
                    velocity_arrays[0], as_stored(grid.points)));
  }
  for (const char* array : velocity_arrays) file.require_array(array, grid.points);
  grid.length = stored_length(file);
  return grid;
}

ScalarSettings read_scalar(FieldFileReader& file, const Grid& grid, const std::string& name) {
  const std::string group = "/scalars/" + name;
  const Index3 shape = file.shape_of(group + "/theta");
  ScalarSettings scalar{.name = name,
                        .schmidt = file.read_real(group, "schmidt"),
                        .refine = shape[0] / grid.points[0],
                        .initial = scalar_initial::File{file.path(), name}};
  if (scalar.refine < 1 || grid.refined(scalar.refine).points != shape) {
    file.refuse(
        fmt::format("{}/theta has shape {}, which is no whole multiple of the velocity's {}", group,
                    as_stored(shape), as_stored(grid.points)));
  }
  require(file, scalar.schmidt > 0, group, "schmidt", "positive");
  const std::vector<double> gradient = file.read_reals(group, "mean_gradient");
  require(file, gradient.size() == 3, group, "mean_gradient", "three numbers, for x, y and z");
  std::ranges::copy(gradient, scalar.mean_gradient.begin());
  return scalar;
}

}  // namespace

Real3 stored_length(FieldFileReader& file) {
  std::vector<double> length = file.read_reals("/", "length");
  if (length.size() == 1) length = {length[0], length[0], length[0]};
  require(file, length.size() == 3 && std::ranges::min(length) > 0, "/", "length",
          "one positive number, or three for x, y and z");
  return {length[0], length[1], length[2]};
}

std::string deck_of(FieldFileReader& file) {
  if (file.is_checkpoint()) return stored_deck(file);
  const bool has_deck = file.has_attribute("/", "code_version") && file.has_attribute("/", "deck");
  return has_deck ? file.read_string("/", "deck") : "";
}

SimulationSettings describe_stored_fields(FieldFileReader& file) {
  SimulationSettings settings{.grid = read_grid(file), .budgets = false};
  settings.flow.viscosity = file.read_real("/", "viscosity");
  require(file, settings.flow.viscosity >= 0, "/", "viscosity", "at least 0");
  settings.flow.initial = flow_initial::File{file.path()};
  for (const std::string& name : file.names_in("/scalars")) {
    settings.scalars.push_back(read_scalar(file, settings.grid, name));
  }
  return settings;
}

}  // namespace batchelor
