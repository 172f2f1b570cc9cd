add_layer_test(planning ON_GPU SOURCES plan_test.cpp USES batchelor_planning)
