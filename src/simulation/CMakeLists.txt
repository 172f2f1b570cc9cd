add_layer(
  simulation
  SOURCES buoyancy.cu clock.cpp grid_control.cpp hand_over.cpp ledger.cpp model.cpp plan.cpp
          reactions.cpp regrid.cpp simulation.cpp step_size.cpp
  USES batchelor_flow batchelor_scalar batchelor_tracers)
