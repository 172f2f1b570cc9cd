# Each group that groups.hpp registers is the file of the same name.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS groups.hpp)
file(READ groups.hpp register)
string(REGEX MATCHALL "GROUP\\([a-z0-9_]+\\)" groups "${register}")
list(TRANSFORM groups REPLACE "GROUP\\((.+)\\)" "\\1.cu")

add_layer(
  diagnostics
  SOURCES budgets.cpp diagnostic.cu scalar_transform.cu series.cu statistics.cpp tracer_sample.cpp
          whole_lines.cu ${groups}
  USES batchelor_simulation)
