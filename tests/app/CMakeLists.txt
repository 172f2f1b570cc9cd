add_python_test(app MODULES h5py numpy LONGEST checkpoints couplings failure from long_steps output random_decks resume)
add_preload(stalls.cpp)
add_preload(gpu_mpi.cpp MPI::MPI_CXX)
