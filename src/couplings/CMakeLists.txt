registered_sources(couplings registry.hpp COUPLING)
add_layer(
  couplings
  SOURCES bounded_rates.cpp front_guard.cu registry.cpp restriction.cu
          scalar_ranges.cpp window_limits.cpp ${couplings}
  USES batchelor_flow batchelor_scalar)
