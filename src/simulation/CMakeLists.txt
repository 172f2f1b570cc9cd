add_layer(
  simulation
  SOURCES fixed_step.cpp hand_over.cpp ledger.cpp scalars.cpp simulation.cpp stability.cpp state.cpp
          step_size.cpp
  USES batchelor_couplings)
