add_layer(
  comm
  SOURCES communication_thread.cpp decomposition.cpp mpi_transport.cpp nccl_transport.cpp
          redistribution.cpp runtime.cpp transport_choice.cpp world.cpp
  USES batchelor_device MPI::MPI_CXX Threads::Threads)

include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
check_cxx_source_compiles(
  "#include <mpi.h>
   #if __has_include(<mpi-ext.h>)
   #include <mpi-ext.h>
   #endif
   int main() { return MPIX_Query_cuda_support(); }"
  BATCHELOR_HAS_MPIX_QUERY)
if(BATCHELOR_HAS_MPIX_QUERY)
  target_compile_definitions(batchelor_comm PRIVATE BATCHELOR_HAS_MPIX_QUERY)
endif()

if(BATCHELOR_HAS_NCCL)
  target_compile_definitions(batchelor_comm PRIVATE BATCHELOR_HAS_NCCL)
  target_include_directories(batchelor_comm SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(batchelor_comm PRIVATE ${NCCL_LIBRARY})
endif()
