add_layer_test(simulation ON_GPU SOURCES accuracy_test.cpp USES batchelor_simulation)
add_layer_test(parallel ON_GPU OVER_NCCL RANKS 2 3 4 6 8 SOURCES parallel_test.cpp USES batchelor_planning)
add_layer_test(long_steps ON_GPU ONE_THREAD SOURCES long_step_test.cpp USES batchelor_simulation)
add_layer_test(ledger ON_GPU RANKS 3 SOURCES ledger_test.cpp USES batchelor_simulation)
