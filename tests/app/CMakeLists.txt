add_python_test(app MODULES h5py numpy LONGEST checkpoints couplings failure from output resume)
