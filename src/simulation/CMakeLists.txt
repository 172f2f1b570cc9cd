add_layer(
  simulation
  SOURCES audit.cpp hand_over.cpp ledger.cpp scalars.cpp simulation.cpp stability.cpp state.cpp
          step_size.cpp watch_step.cpp
  USES batchelor_couplings)
