add_layer_test(io SOURCES field_file_test.cpp output_test.cpp USES batchelor_io RANKS 3)
leave_unoptimised(output_test.cpp)
