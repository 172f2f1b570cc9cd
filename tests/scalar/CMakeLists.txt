add_layer_test(scalar ON_GPU RANKS 2 3 SOURCES initial_test.cpp pass_test.cpp sweep_test.cpp USES batchelor_scalar)
add_layer_test(tile_set ON_GPU RANKS 4 8 SOURCES tile_set_test.cpp USES batchelor_scalar)
