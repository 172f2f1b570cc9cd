set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/environment.cmake)

# The end-to-end tests need a Python with these modules, which is often not the first on PATH.
if(NOT Python3_EXECUTABLE)
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST directories)
  foreach(directory IN LISTS directories ITEMS /usr/bin)
    execute_process(COMMAND ${directory}/python3 -c "import h5py, numpy, pytest"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(Python3_EXECUTABLE ${directory}/python3 CACHE FILEPATH "Python for the tests" FORCE)
      break()
    endif()
  endforeach()
endif()

# A library that the tests preload into the executable, and find beside it.
function(add_preload source)
  cmake_path(GET source STEM name)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

add_preload(support/shared_cores.cpp)
set(mpi_environment "")
if(BATCHELOR_SANITIZE)
  # The memory hooks of UCX, which MPI may load, crash under a sanitizer's own. It also
  # loads the plugins of hwloc, which leak.
  set(mpi_environment UCX_MEM_EVENTS=no HWLOC_PLUGINS_PATH=/dev/null)
elseif(MPI_CXX_LIBRARIES MATCHES mpich)
  # MPICH has hwloc list the machine's devices, which takes a tenth of the time of a short run.
  set(mpi_environment LD_PRELOAD=$<TARGET_FILE:shared_cores> HWLOC_COMPONENTS=-linuxio
                      HWLOC_PLUGINS_PATH=/dev/null)
endif()

add_library(batchelor_test_support STATIC support/main.cpp)
target_include_directories(batchelor_test_support PUBLIC .)
target_link_libraries(batchelor_test_support PUBLIC batchelor_comm GTest::gtest GTest::gmock)
target_compile_definitions(batchelor_test_support PUBLIC BATCHELOR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Assertions take long to optimise and gain nothing; the layers under test keep their own flags.
target_compile_options(batchelor_test_support
                       PUBLIC "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>")

# A GoogleTest program, run alone and under mpiexec for each of RANKS. With ON_GPU it is run once
# more with --device=gpu, which reports a skip where there is none; with OVER_NCCL, again on NCCL.
# ONE_THREAD is for grids too small to gain from a second.
function(add_layer_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "ON_GPU;OVER_NCCL;ONE_THREAD" "" "SOURCES;USES;RANKS")
  add_executable(${name}_tests ${test_SOURCES})
  target_link_libraries(${name}_tests PRIVATE batchelor_test_support ${test_USES})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  compile_kernels_for_host(${test_SOURCES})
  set(devices cpu)
  if(test_ON_GPU)
    list(APPEND devices gpu)
  endif()
  if(test_OVER_NCCL AND BATCHELOR_HAS_NCCL)
    list(APPEND devices nccl)
  endif()
  foreach(device ${devices})
    set(flags --device=${device})
    if(device STREQUAL "nccl")
      set(flags --device=gpu --transport=nccl)
    endif()
    foreach(ranks 1 ${test_RANKS})
      set(launcher "")
      set(threads 2)
      if(ranks GREATER 1)
        set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
      endif()
      # ThreadSanitizer cannot see the barriers in libgomp, and would report every parallel loop.
      if(ranks GREATER 1 OR test_ONE_THREAD OR BATCHELOR_SANITIZE STREQUAL "thread")
        set(threads 1)
      endif()
      set(test ${name}.${device}.${ranks})
      add_test(NAME ${test} COMMAND ${launcher} $<TARGET_FILE:${name}_tests> --ranks=${ranks} ${flags})
      set(environment OMP_NUM_THREADS=${threads} ${mpi_environment})
      set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 400 LABELS ${device}
                           PROCESSORS ${ranks} ENVIRONMENT "${environment}")
      if(NOT device STREQUAL "cpu")
        set_tests_properties(${test} PROPERTIES RESOURCE_LOCK gpu)
      endif()
    endforeach()
  endforeach()
endfunction()

# The pytest tests of a folder: NAME.TOPIC for each test_TOPIC.py, and NAME, which stands for them
# all. NAME alone reports a skip unless Python has pytest and MODULES. The topics of LONGEST start
# first, in that order; the others need no mention.
function(add_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "MODULES;LONGEST")
  list(PREPEND test_MODULES pytest)
  list(JOIN test_MODULES ", " modules)
  set(lacks_modules TRUE)
  if(Python3_EXECUTABLE)
    execute_process(COMMAND ${Python3_EXECUTABLE} -c "import ${modules}"
                    RESULT_VARIABLE lacks_modules OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(lacks_modules)
    set(reason "skipped: the ${name} tests need a Python with ${modules}")
    message(STATUS ${reason})
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo ${reason})
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped LABELS cpu)
    return()
  endif()
  list(JOIN MPIEXEC_PREFLAGS " " flags)
  set(environment "BATCHELOR=$<TARGET_FILE:batchelor>" "MPIEXEC=${MPIEXEC_EXECUTABLE} ${flags}"
                  "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools" OMP_NUM_THREADS=1 ${mpi_environment}
                  # Without its bytecode, Python takes seconds to import the report's libraries.
                  PYTHONDONTWRITEBYTECODE= "PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/tests/bytecode")
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE "^.*/test_(.*)\\.py$" "\\1" topic ${file})
    set(test ${name}.${topic})
    add_test(NAME ${test} COMMAND ${Python3_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${test} PROPERTIES TIMEOUT 600 COST 10 LABELS cpu FIXTURES_SETUP ${name}
                                            ENVIRONMENT "${environment}")
  endforeach()
  set(cost 100)
  foreach(topic IN LISTS test_LONGEST)
    set_tests_properties(${name}.${topic} PROPERTIES COST ${cost})
    math(EXPR cost "${cost} - 1")
  endforeach()
  # CTest adds a fixture's entries to any selection that has this one, which fails if any of them do.
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E true)
  set_tests_properties(${name} PROPERTIES LABELS cpu FIXTURES_REQUIRED ${name})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

add_test(NAME install
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES TIMEOUT 400 LABELS cpu ENVIRONMENT OMP_NUM_THREADS=1)
