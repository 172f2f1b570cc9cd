add_layer(
  flow
  SOURCES checkpoint.cu feedback_forcing.cu flow.cu forcing.cpp fused_terms.cu initial.cu
          linear_forcing.cu modes.cpp stochastic_forcing.cu transform_choice.cpp transforms.cu
  USES batchelor_numerics)
