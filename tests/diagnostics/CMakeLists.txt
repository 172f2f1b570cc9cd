add_layer_test(
  diagnostics ON_GPU OVER_NCCL
  RANKS 3 4
  SOURCES optional_groups_test.cpp reference_test.cpp series_test.cpp statistics_test.cpp histogram_test.cu
  USES batchelor_diagnostics)
