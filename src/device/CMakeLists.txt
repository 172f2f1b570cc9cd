add_layer(
  device
  SOURCES cpu_device.cpp cpu_fft.cpp cpu_passes.cpp cpu_threads.cpp device.cpp host_memory.cpp
          timers.cpp transfer.cpp box_copy.cu scan.cu
  GPU_SOURCES cuda_graph.cpp gpu_device.cpp gpu_fft.cpp gpu_passes.cpp nvrtc_kernel.cpp
              probe_kernel.cu
  USES OpenMP::OpenMP_CXX)
target_include_directories(batchelor_device SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(batchelor_device PRIVATE ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY})
if(BATCHELOR_HAS_CUDA)
  target_compile_definitions(batchelor_device PRIVATE BATCHELOR_HAS_CUDA)
  target_link_libraries(batchelor_device PUBLIC CUDA::cudart_static
                        PRIVATE CUDA::cufft ${CUDA_nvrtc_LIBRARY} ${CMAKE_DL_LIBS})
  # NVRTC opens this library by name, in a search that ignores the program's own list of folders. So
  # the program loads it at its start, although it calls nothing in it.
  cmake_path(GET CUDA_nvrtc_LIBRARY PARENT_PATH nvrtc_folder)
  find_library(NVRTC_BUILTINS_LIBRARY REQUIRED NO_DEFAULT_PATH PATHS ${nvrtc_folder} NAMES
               libnvrtc-builtins.so.${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}
               nvrtc-builtins)
  target_link_libraries(batchelor_device PRIVATE -Wl,--push-state,--no-as-needed
                                                 ${NVRTC_BUILTINS_LIBRARY} -Wl,--pop-state)
endif()
