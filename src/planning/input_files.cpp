#include "batchelor/planning/input_files.hpp"

#include <fmt/format.h>

#include "batchelor/io/fields/field_file.hpp"

namespace batchelor {

std::vector<InputFile> input_files(const SimulationSettings& settings, const Plan& plan) {
  std::vector<InputFile> files;
  if (const auto* file = std::get_if<flow_initial::File>(&settings.flow.initial)) {
    files.push_back({"flow.initial.path",
                     file->path,
                     {"/velocity/u", "/velocity/v", "/velocity/w"},
                     settings.grid.points});
  }
  for (const ScalarSettings& scalar : settings.scalars) {
    if (const auto* file = std::get_if<scalar_initial::File>(&scalar.initial)) {
      files.push_back(
          {fmt::format("scalars.{}.initial.path", scalar.name),
           file->path,
           {fmt::format("/scalars/{}/theta", file->name)},
           settings.grid.refined(scalar.refine).points,
           scalar.adaptation ? "; initial_refine gives the grid that it is read on" : ""});
    }
  }
  std::ranges::copy(plan.input_files, std::back_inserter(files));
  return files;
}

void check_input_files(const World& world, const Deck& deck, const Plan& plan) {
  const SimulationSettings& settings = deck.simulation;
  for (const InputFile& file : input_files(settings, plan)) {
    FieldFileReader reader(
        world, file.path, file.key,
        {.mpi_hints = deck.checkpoint.mpi_hints, .length = settings.grid.length});
    try {
      for (const std::string& array : file.arrays) reader.require_array(array, file.shape);
    } catch (const InputError& error) {
      throw InputError(error.key(), error.what() + file.advice);
    }
  }
}

}  // namespace batchelor
