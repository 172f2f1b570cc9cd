add_layer(
  io
  SOURCES archive_size.cpp array_dimensions.cpp array_encoding.cpp array_layout.cpp
          array_storage.cpp attribute.cpp stored_array.cpp
          checkpoints.cpp checksum.cpp directory_lock.cpp field_file_reader.cpp
          field_file_writer.cpp files.cpp hdf5.cpp host_copy.cpp inventory.cpp
          io_thread.cpp json_file.cpp list_file.cpp mpi_file.cpp output_directory.cpp series_file.cpp
          snapshot_index.cpp snapshots.cpp statistics_file.cpp stored_fields.cpp
          striping.cpp transfers.cpp
  USES batchelor_comm HDF5::HDF5 ${HDF5_HL_LIBRARIES})
target_link_libraries(batchelor_io PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(batchelor_io PRIVATE BATCHELOR_VERSION="${PROJECT_VERSION}")
