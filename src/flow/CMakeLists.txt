add_layer(
  flow
  SOURCES acceleration.cu advection.cu checkpoint.cu feedback_forcing.cu flow.cu forcing.cpp
          fused_advection.cu initial.cu library_advection.cu linear_forcing.cu load_spectrum.cu
          modes.cpp response.cu stochastic_forcing.cu transform_choice.cpp workspace.cpp
  USES batchelor_numerics)
