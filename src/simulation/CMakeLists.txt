add_layer(
  simulation
  SOURCES clock.cpp hand_over.cpp ledger.cpp model.cpp plan.cpp regrid.cpp simulation.cpp
  USES batchelor_flow batchelor_scalar)
