add_layer(
  tracers
  SOURCES fine_values.cu tag_pile.cu tracers.cu
  USES batchelor_numerics)
