add_layer_test(trials SOURCES trials_test.cpp USES batchelor_app RANKS 3 ON_GPU)

set(lacks_modules TRUE)
if(Python3_EXECUTABLE)
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import h5py, numpy, pytest"
                  RESULT_VARIABLE lacks_modules OUTPUT_QUIET ERROR_QUIET)
endif()

if(lacks_modules)
  set(reason "skipped: the end-to-end tests need a Python with pytest, h5py and NumPy")
  message(STATUS ${reason})
  add_test(NAME app COMMAND ${CMAKE_COMMAND} -E echo ${reason})
  set_tests_properties(app PROPERTIES SKIP_REGULAR_EXPRESSION skipped LABELS cpu)
else()
  add_test(NAME app COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR})
  list(JOIN MPIEXEC_PREFLAGS " " flags)
  set_tests_properties(
    app PROPERTIES TIMEOUT 600 LABELS cpu PROCESSORS 2 ENVIRONMENT
                   "BATCHELOR=$<TARGET_FILE:batchelor>;MPIEXEC=${MPIEXEC_EXECUTABLE} ${flags}")
endif()
