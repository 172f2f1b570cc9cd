add_python_test(scaling)
