add_layer(
  flow
  SOURCES feedback_forcing.cu flow.cu forcing.cpp initial.cu modes.cpp stochastic_forcing.cu
  USES batchelor_numerics)
