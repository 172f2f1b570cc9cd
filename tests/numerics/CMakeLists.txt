add_layer_test(numerics ON_GPU RANKS 3 6 8 SOURCES numerics_test.cpp USES batchelor_numerics)
