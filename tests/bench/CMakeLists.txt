add_layer_test(bench ON_GPU RANKS 3 SOURCES self_tests_test.cpp USES batchelor_bench)
