add_layer(
  diagnostics
  SOURCES series.cu
  USES batchelor_simulation)
