registered_sources(couplings registry.hpp COUPLING)
add_layer(
  couplings
  SOURCES bounded_rates.cpp compiled_source.cu front_guard.cu registry.cpp
          scalar_ranges.cpp window_limits.cpp ${couplings}
  USES batchelor_flow batchelor_scalar batchelor_particles)
embed_code(batchelor_couplings source_prelude_code.inc ${formula_prelude}
           ${PROJECT_SOURCE_DIR}/include/batchelor/scalar/noise.hpp source_arguments.hpp)
foreach(part formula_rate wave_rate source_kernel)
  embed_code(batchelor_couplings ${part}_code.inc ${part}.cuh)
endforeach()
