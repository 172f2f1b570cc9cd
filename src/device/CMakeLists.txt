add_layer(
  device
  SOURCES cpu_device.cpp cpu_fft.cpp cpu_passes.cpp device.cpp timers.cpp transfer.cpp box_copy.cu
          scan.cu
  GPU_SOURCES cuda_graph.cpp gpu_device.cpp gpu_fft.cpp gpu_passes.cpp nvrtc_kernel.cpp
              probe_kernel.cu
  USES OpenMP::OpenMP_CXX)
target_include_directories(batchelor_device SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(batchelor_device PRIVATE ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY})
if(BATCHELOR_HAS_CUDA)
  target_compile_definitions(batchelor_device PRIVATE BATCHELOR_HAS_CUDA)
  target_link_libraries(batchelor_device PUBLIC CUDA::cudart_static
                        PRIVATE CUDA::cufft ${CUDA_nvrtc_LIBRARY} ${CMAKE_DL_LIBS})
endif()
