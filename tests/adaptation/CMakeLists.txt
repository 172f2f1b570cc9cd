add_layer_test(adaptation ON_GPU SOURCES adaptation_test.cpp USES batchelor_adaptation)
