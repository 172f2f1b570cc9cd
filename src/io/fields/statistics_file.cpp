#include "batchelor/io/fields/statistics_file.hpp"

namespace batchelor {

void write_statistics(const World& world, const std::filesystem::path& path, const Sample& sample,
                      FieldFileOptions options) {
  for (const Dataset& dataset : sample.datasets) {
    options.expected_bytes += Box{{}, dataset.shape}.volume() * Index{sizeof(double)};
  }
  FieldFileWriter file(world, path, options);
  file.write_real("/", "time", sample.time);
  file.write_integer("/", "step", sample.step);
  file.write_reals("/", "length", sample.length);
  file.write_real("/", "viscosity", sample.viscosity);
  if (!sample.deck.empty()) file.write_string("/", "deck", sample.deck);
  for (const ScalarSettings& scalar : sample.scalars) {
    file.write_real("/scalars/" + scalar.name, "schmidt", scalar.schmidt);
    file.write_reals("/scalars/" + scalar.name, "mean_gradient", scalar.mean_gradient);
  }
  for (const Dataset& dataset : sample.datasets) {
    file.write_values(dataset.path, dataset.dimensions, dataset.shape, dataset.local,
                      dataset.values);
  }
  file.commit();
}

}  // namespace batchelor
