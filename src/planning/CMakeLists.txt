add_layer(
  planning
  SOURCES deck_checks.cpp expectations.cpp expected_grids.cpp fewest_ranks.cpp file_model.cpp
          formula_survey.cpp given_fields.cpp input_files.cpp machine_file.cpp new_deck.cpp
          new_fingers.cpp new_grids.cpp plan.cpp report.cpp requirements.cpp scheme_choice.cpp
          summary.cpp tile_model.cpp time_model.cpp turbulence_model.cpp
  USES batchelor_deck batchelor_io batchelor_diagnostics)
target_link_libraries(batchelor_planning PRIVATE nlohmann_json::nlohmann_json)
