add_layer(
  io
  SOURCES directory_lock.cpp files.cpp io_thread.cpp output_directory.cpp
          arrays/array_dimensions.cpp arrays/array_encoding.cpp arrays/array_layout.cpp
          arrays/array_storage.cpp arrays/list_file.cpp arrays/stored_array.cpp
          fields/archive_size.cpp fields/checkpoints.cpp fields/checksum.cpp
          fields/field_file_reader.cpp fields/field_file_writer.cpp fields/host_copy.cpp
          fields/snapshot_index.cpp fields/snapshots.cpp fields/statistics_file.cpp
          fields/stored_fields.cpp fields/tiled_arrays.cpp fields/xdmf.cpp
          hdf5/attribute.cpp hdf5/hdf5.cpp hdf5/inventory.cpp hdf5/mpi_file.cpp hdf5/striping.cpp
          hdf5/transfers.cpp
          text/json_file.cpp text/series_file.cpp
  USES batchelor_comm HDF5::HDF5 ${HDF5_HL_LIBRARIES})
target_include_directories(batchelor_io PRIVATE .)
target_link_libraries(batchelor_io PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(batchelor_io PRIVATE BATCHELOR_VERSION="${PROJECT_VERSION}")
