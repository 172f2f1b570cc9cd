registered_sources(couplings registry.hpp COUPLING)
add_layer(
  couplings
  SOURCES registry.cpp ${couplings}
  USES batchelor_flow batchelor_scalar batchelor_particles)
