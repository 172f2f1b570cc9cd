add_python_test(scaling LONGEST scaling)
