add_layer(
  bench
  SOURCES calibration.cpp coupled_cases.cpp limited_link.cpp long_steps.cpp measurements.cpp
          report.cpp self_tests.cpp tiles.cpp
  USES batchelor_planning batchelor_deck)
target_link_libraries(batchelor_bench PRIVATE nlohmann_json::nlohmann_json)
