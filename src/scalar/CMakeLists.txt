add_layer(
  scalar
  SOURCES cpu_sweep.cpp face_exchange.cu initial.cu scalar.cu sweep.cpp sweeper.cu
  GPU_SOURCES gpu_faces.cu gpu_sweep_double.cu gpu_sweep_float.cu gpu_sweep_reacting.cu
  USES batchelor_numerics)
if(BATCHELOR_HAS_CUDA)
  target_compile_definitions(batchelor_scalar PRIVATE BATCHELOR_HAS_CUDA)
endif()
# See multiply_add.hpp. A file's options come after its target's, so this one wins.
set_source_files_properties(cpu_sweep.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
