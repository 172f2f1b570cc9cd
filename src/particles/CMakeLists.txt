add_layer(
  particles
  SOURCES lagrange_interpolation.cu particle_list.cu particles.cu samples.cu
  USES batchelor_numerics)
