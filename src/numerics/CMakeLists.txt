add_layer(
  numerics
  SOURCES distributed_fft.cpp resample.cu spline_adjoint.cu spline_velocity.cu
  USES batchelor_comm)
