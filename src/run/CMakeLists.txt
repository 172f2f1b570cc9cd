add_layer(
  run
  SOURCES analysis.cpp directory_checks.cpp file_output.cpp job.cpp job_records.cpp launch.cpp
          lost_energy.cpp progress.cpp side_files.cpp stopping.cpp
  USES batchelor_adaptation batchelor_bench)
target_link_libraries(batchelor_run PRIVATE nlohmann_json::nlohmann_json)
