add_layer_test(device ON_GPU SOURCES cpu_threads_test.cpp device_test.cu)
if(BATCHELOR_HAS_CUDA)
  target_sources(device_tests PRIVATE nvrtc_test.cpp)
endif()
# This is never built. It gives tools/lint a compile command for the file.
add_library(kernels_for_tidy OBJECT EXCLUDE_FROM_ALL kernels_for_tidy.cpp)
target_link_libraries(kernels_for_tidy PRIVATE batchelor_options)
