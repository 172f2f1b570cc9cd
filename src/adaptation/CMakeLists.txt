add_layer(adaptation SOURCES grid_control.cpp memory.cpp precision.cpp USES batchelor_planning)
