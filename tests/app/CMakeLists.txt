add_layer_test(trials SOURCES trials_test.cpp USES batchelor_app RANKS 3 ON_GPU)
add_python_test(app MODULES h5py numpy LONGEST checkpoints couplings failure from output resume)
