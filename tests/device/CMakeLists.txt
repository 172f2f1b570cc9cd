add_layer_test(device ON_GPU SOURCES cpu_threads_test.cpp device_test.cu)
if(BATCHELOR_HAS_CUDA)
  target_sources(device_tests PRIVATE nvrtc_test.cpp)
endif()
