registered_sources(couplings registry.hpp COUPLING)
add_layer(
  couplings
  SOURCES bounded_rates.cpp compiled_source.cu front_guard.cpp registry.cpp
          scalar_ranges.cpp window_limits.cpp ${couplings}
  USES batchelor_flow batchelor_scalar batchelor_particles)
embed_code(batchelor_couplings noise_code.inc ${PROJECT_SOURCE_DIR}/include/batchelor/core/portable.hpp
           ${PROJECT_SOURCE_DIR}/include/batchelor/scalar/noise.hpp)
