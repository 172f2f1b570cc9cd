add_layer(
  scalar
  SOURCES cpu_sweep.cpp face_exchange.cu initial.cu scalar.cu sweep.cpp sweeper.cu
  GPU_SOURCES gpu_faces.cu gpu_sweep.cu
  USES batchelor_numerics)
if(BATCHELOR_HAS_CUDA)
  target_compile_definitions(batchelor_scalar PRIVATE BATCHELOR_HAS_CUDA)
endif()
