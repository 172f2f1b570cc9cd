add_layer(adaptation SOURCES grid_control.cpp USES batchelor_planning)
