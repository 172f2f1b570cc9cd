add_layer_test(diagnostics ON_GPU RANKS 2 SOURCES series_test.cpp USES batchelor_diagnostics)
