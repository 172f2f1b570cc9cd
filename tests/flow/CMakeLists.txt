add_layer_test(flow ON_GPU RANKS 3 SOURCES flow_test.cpp USES batchelor_flow)
