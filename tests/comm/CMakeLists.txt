add_layer_test(comm ON_GPU OVER_NCCL RANKS 2 5 SOURCES decomposition_test.cpp exchange_test.cpp)
