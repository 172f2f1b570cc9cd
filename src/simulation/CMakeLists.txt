add_layer(
  simulation
  SOURCES hand_over.cpp ledger.cpp scalars.cpp simulation.cpp state.cpp step_size.cpp
  USES batchelor_couplings)
