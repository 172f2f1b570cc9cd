// Marks for code that is written once and compiled for both the host and the GPU.
#pragma once

#ifdef __CUDACC__
#define BATCHELOR_PORTABLE __host__ __device__ __forceinline__
#else
#define BATCHELOR_PORTABLE [[gnu::always_inline]] inline
#endif
