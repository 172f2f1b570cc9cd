registered_sources(couplings registry.hpp COUPLING)
add_layer(
  couplings
  SOURCES bounded_rates.cpp compiled_source.cu front_guard.cpp registry.cpp ${couplings}
  USES batchelor_flow batchelor_scalar batchelor_particles)
