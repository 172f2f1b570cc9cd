add_layer_test(io SOURCES field_file_test.cpp output_test.cpp USES batchelor_io RANKS 3)
add_layer_test(large_files SOURCES large_file_test.cpp USES batchelor_io ${CMAKE_DL_LIBS} RANKS 4)
set_target_properties(large_files_tests PROPERTIES ENABLE_EXPORTS ON)
