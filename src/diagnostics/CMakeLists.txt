registered_sources(groups ${PROJECT_SOURCE_DIR}/include/batchelor/diagnostics/registry.hpp GROUP)
add_layer(
  diagnostics
  SOURCES budgets.cpp conditional_mean.cu context.cu cut_planes.cu derived_fields.cu flux_modes.cu
          increments.cu powers.cu probes.cu resolution_warnings.cpp scalar_transform.cu series.cu
          statistics.cpp stratification.cpp whole_lines.cu ${groups}
  USES batchelor_simulation)
