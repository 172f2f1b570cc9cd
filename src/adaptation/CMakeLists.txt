add_layer(adaptation SOURCES grid_control.cpp memory.cpp precision.cpp tiles.cpp USES batchelor_planning)
