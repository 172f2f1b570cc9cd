add_layer_test(
  couplings ON_GPU
  SOURCES buoyancy_test.cpp interface_test.cu reaction_test.cpp rotation_test.cpp tracer_test.cpp
  USES batchelor_simulation)
add_layer_test(coupled_ranks ON_GPU OVER_NCCL RANKS 2 4 SOURCES coupled_ranks_test.cpp USES batchelor_adaptation)
if(BATCHELOR_HAS_CUDA)
  add_layer_test(kernel_code SOURCES kernel_code_test.cpp USES batchelor_deck batchelor_simulation)
endif()
