add_python_test(app MODULES h5py numpy
                LONGEST checkpoints couplings default_step failure from fronts long_steps output paths random_decks
                        random_steps resume)
add_preload(stalls.cpp)
add_preload(gpu_mpi.cpp MPI::MPI_CXX)
