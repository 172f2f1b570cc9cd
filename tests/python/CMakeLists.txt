add_python_test(python MODULES h5netcdf h5py matplotlib numpy tomllib xarray
                LONGEST figures validation_long_steps report parts tools_run validation)
