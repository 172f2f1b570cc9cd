add_layer(
  particles
  SOURCES lagrange_interpolation.cu particle_list.cu tracers.cu
  USES batchelor_numerics)
