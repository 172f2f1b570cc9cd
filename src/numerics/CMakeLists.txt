add_layer(
  numerics
  SOURCES distributed_fft.cpp resample.cu spline_velocity.cu
  USES batchelor_comm)
