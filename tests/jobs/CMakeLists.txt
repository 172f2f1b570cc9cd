add_python_test(jobs MODULES h5py LONGEST slurm)
