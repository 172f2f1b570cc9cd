add_layer_test(numerics ON_GPU OVER_NCCL RANKS 3 6 8 SOURCES numerics_test.cpp fused_fft_test.cpp
               USES batchelor_numerics)
