# Finds CUDA and NCCL, both optional, and sets BATCHELOR_HAS_CUDA and BATCHELOR_HAS_NCCL.

# An nvcc that is present but unusable must stop the build, not leave a program without GPU code.
if(BATCHELOR_CUDA AND NOT CMAKE_CUDA_COMPILER)
  if(DEFINED ENV{CUDACXX})
    set(nvcc $ENV{CUDACXX})
  else()
    find_program(nvcc nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
                 PATHS /usr/local/cuda NO_CACHE)
  endif()
  if(nvcc)
    set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler" FORCE)
  endif()
endif()
if(NOT BATCHELOR_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "GPU code: none (no nvcc, or BATCHELOR_CUDA is off)")
  return()
endif()

message(STATUS "Using ${CMAKE_CUDA_COMPILER}; -DBATCHELOR_CUDA=OFF builds for the CPU alone")
if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "GPU architectures; OFF for those below")
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX}
   AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The objects are linked together and share one OpenMP runtime.
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.4.131)  # the nvcc of CUDA 12.4.1
  message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} is nvcc ${CMAKE_CUDA_COMPILER_VERSION}, and Batchelor "
                      "needs that of CUDA 12.4.1 or later. Name a newer nvcc in CUDACXX, or build "
                      "for the CPU alone with -DBATCHELOR_CUDA=OFF.")
endif()

# One PTX serves for every GPU, which CMake's own list cannot say. Code for sm_80 also runs on sm_86
# and sm_89, and the driver compiles the PTX for any GPU that has none.
set(gpu_code sm_80,sm_90)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  string(APPEND gpu_code ,sm_100,sm_120)
endif()
set(BATCHELOR_GPU_CODE "${gpu_code},compute_80" CACHE STRING "What is made from compute_80 PTX")
# CMake before 3.25.2 does not know this flag, and would fall back to C++17.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
find_package(CUDAToolkit REQUIRED)
if(NOT CUDA_nvrtc_LIBRARY)
  message(FATAL_ERROR "This CUDA Toolkit lacks NVRTC. With conda, install cuda-nvrtc-dev.")
endif()
set(BATCHELOR_HAS_CUDA ON)

set(architectures ${CMAKE_CUDA_ARCHITECTURES})
if(NOT architectures)
  set(architectures ${BATCHELOR_GPU_CODE})
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_80,code=[${architectures}]>")
endif()

set(nccl_note "without NCCL")
if(BATCHELOR_NCCL)
  set(nccl_hints $ENV{NCCL_ROOT} $ENV{NCCL_HOME} $ENV{NCCL_DIR})
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_hints} ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl HINTS ${nccl_hints} ${CUDAToolkit_LIBRARY_DIR}
               PATH_SUFFIXES lib lib64)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    file(STRINGS ${NCCL_INCLUDE_DIR}/nccl.h nccl_macros REGEX "^#define +NCCL_M(AJ|IN)OR ")
    string(REGEX REPLACE ".*MAJOR +([0-9]+).*MINOR +([0-9]+).*" "\\1.\\2" nccl_version "${nccl_macros}")
    require_version(NCCL ${nccl_version} 2.18 ". Or build without it, with -DBATCHELOR_NCCL=OFF")
    set(BATCHELOR_HAS_NCCL ON)
    set(nccl_note "with NCCL")
  endif()
endif()
message(STATUS "GPU code: CUDA ${CUDAToolkit_VERSION} for ${architectures}, ${nccl_note}")
