add_layer(
  simulation
  SOURCES audit.cpp ledger.cpp particle_kinds.cpp runaway.cu scalars.cpp simulation.cpp
          stability.cpp state.cpp step_size.cpp substeps.cpp watch_step.cpp
  USES batchelor_couplings batchelor_particles)
