add_layer(
  app
  SOURCES analyze.cpp bench.cpp benchmark.cpp check.cpp command_line.cpp failure.cpp job.cpp
          preflight.cpp progress.cpp run.cpp sampling.cpp selftest.cpp start.cpp trials.cpp
          calibration.cpp file_output.cpp forecast.cpp stopping.cpp verify.cpp
  USES batchelor_deck batchelor_io batchelor_diagnostics batchelor_simulation)
target_link_libraries(batchelor_app PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(batchelor main.cpp)
target_link_libraries(batchelor PRIVATE batchelor_app)
set_target_properties(batchelor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS batchelor)
leave_unoptimised(analyze.cpp bench.cpp check.cpp command_line.cpp forecast.cpp preflight.cpp
                  run.cpp selftest.cpp start.cpp verify.cpp)
