add_layer(
  diagnostics
  SOURCES alignment.cu conditional.cu cuts.cpp diagnostic.cu moments.cu pairs.cu pdfs.cu
          resolution.cu scalar_transform.cu series.cu spectra.cu statistics.cpp
          structure_functions.cu whole_lines.cu
  USES batchelor_simulation)
