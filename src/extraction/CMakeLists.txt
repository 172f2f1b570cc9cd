add_layer(
  extraction
  SOURCES extract.cpp extract_writer.cpp filtering.cpp line_map.cu selection.cpp slabs.cu subgrid.cpp
  USES batchelor_io batchelor_scalar)
