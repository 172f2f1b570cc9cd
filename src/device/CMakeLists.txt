add_layer(
  device
  SOURCES box_copy.cu delay.cu device.cpp host_memory.cpp scan.cu timers.cpp transfer.cpp
          cpu/device.cpp cpu/fft.cpp cpu/fused_kernels.cpp cpu/threads.cpp
  GPU_SOURCES gpu/cuda_graph.cpp gpu/device.cpp gpu/fft.cpp gpu/fused_kernels.cpp
              gpu/nvrtc_kernel.cpp gpu/probe_kernel.cu
  USES OpenMP::OpenMP_CXX)
target_include_directories(batchelor_device SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(batchelor_device PRIVATE ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY}
                      ${FFTW_SINGLE_LIBRARY})
if(BATCHELOR_HAS_CUDA)
  target_compile_definitions(batchelor_device PRIVATE BATCHELOR_HAS_CUDA)
  set(headers ${PROJECT_SOURCE_DIR}/include/batchelor)
  embed_code(batchelor_device fused_batches_code.inc ${headers}/core/portable.hpp
             ${headers}/core/complex.hpp ${headers}/device/fused_batches.hpp gpu/stockham_layout.hpp)
  embed_code(batchelor_device column_kernel_code.inc gpu/bundle.cuh gpu/stockham.cuh
             gpu/column_kernel.cuh)
  embed_code(batchelor_device row_kernel_code.inc gpu/bundle.cuh gpu/stockham.cuh gpu/row_kernel.cuh)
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
