# The target batchelor_options: what every source file is compiled with.

include(CheckCXXCompilerFlag)
if(NOT DEFINED BATCHELOR_CPU_FLAGS)
  check_cxx_compiler_flag(-march=native BATCHELOR_HAS_MARCH_NATIVE)
  if(BATCHELOR_HAS_MARCH_NATIVE)
    set(native -march=native)
  else()
    check_cxx_compiler_flag(-mcpu=native BATCHELOR_HAS_MCPU_NATIVE)
    if(BATCHELOR_HAS_MCPU_NATIVE)
      set(native -mcpu=native)
    endif()
  endif()
endif()
set(BATCHELOR_CPU_FLAGS "${native}" CACHE STRING "Compiler flags that choose the instruction set")
separate_arguments(cpu_flags UNIX_COMMAND "${BATCHELOR_CPU_FLAGS}")
message(STATUS "CPU flags: ${BATCHELOR_CPU_FLAGS}")

execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${cpu_flags} -dM -E -x c++ /dev/null
                OUTPUT_VARIABLE predefined_macros)
if(NOT predefined_macros MATCHES "__FP_FAST_FMA|__FMA__|__ARM_FEATURE_FMA")
  message(WARNING "BATCHELOR_CPU_FLAGS=\"${BATCHELOR_CPU_FLAGS}\" gives no fused multiply-add "
                  "instruction, so runs on the CPU will be several times slower.")
endif()

# Contraction is off so that variants of a kernel give the same bits; hot code calls fma itself.
set(host_flags ${cpu_flags} -ffp-contract=off -fno-math-errno -Wall -Wextra -Werror=switch
               -Wno-missing-field-initializers -Wno-unknown-pragmas)
set(nvcc_flags --expt-relaxed-constexpr --fmad=false)
if(BATCHELOR_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()

add_library(batchelor_options INTERFACE)
if(BATCHELOR_SANITIZE MATCHES "^(thread|address)$")
  list(APPEND host_flags -fsanitize=${BATCHELOR_SANITIZE} -g1 -fno-omit-frame-pointer)
  target_link_options(batchelor_options INTERFACE -fsanitize=${BATCHELOR_SANITIZE})
elseif(BATCHELOR_SANITIZE)
  message(FATAL_ERROR "BATCHELOR_SANITIZE is \"${BATCHELOR_SANITIZE}\"; it may be thread or address.")
endif()

list(JOIN host_flags "," joined_host_flags)
target_include_directories(batchelor_options INTERFACE include)
target_link_libraries(batchelor_options INTERFACE fmt::fmt)
target_compile_options(
  batchelor_options
  INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
            "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>"
            "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${joined_host_flags},${OpenMP_CXX_FLAGS}>")
if(fmt_VERSION VERSION_LESS 10)
  # fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
  target_compile_definitions(batchelor_options
                             INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>")
endif()
