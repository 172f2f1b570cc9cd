add_python_test(app MODULES h5py numpy LONGEST checkpoints couplings failure from long_steps output random_decks resume)
