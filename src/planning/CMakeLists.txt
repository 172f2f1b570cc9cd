add_layer(
  planning
  SOURCES deck_checks.cpp fewest_ranks.cpp input_files.cpp machine_file.cpp plan.cpp report.cpp
          requirements.cpp summary.cpp time_model.cpp
  USES batchelor_deck batchelor_io batchelor_diagnostics)
target_link_libraries(batchelor_planning PRIVATE nlohmann_json::nlohmann_json)
leave_unoptimised(input_files.cpp machine_file.cpp report.cpp requirements.cpp summary.cpp)
