// Macros for code that is written once and compiled for both the host and the GPU.
#pragma once

#ifdef __CUDACC__
#define BATCHELOR_PORTABLE __host__ __device__ __forceinline__
#define BATCHELOR_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define BATCHELOR_PORTABLE [[gnu::always_inline]] inline
#define BATCHELOR_OUT_OF_LINE [[gnu::noinline]]
#endif

// Unrolls a short loop whole, so that the arrays that it indexes stay in registers.
#if defined(__CUDA_ARCH__)
#define BATCHELOR_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define BATCHELOR_UNROLL
#else
#define BATCHELOR_UNROLL _Pragma("GCC unroll 16")
#endif

// Keeps a loop with a long body from being copied.
#if defined(__CUDA_ARCH__)
#define BATCHELOR_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define BATCHELOR_DO_NOT_UNROLL
#endif

// Unrolls a loop of any length enough for a GPU thread to have several reads under way.
#if defined(__CUDA_ARCH__)
#define BATCHELOR_UNROLL_BY_FOUR _Pragma("unroll 4")
#else
#define BATCHELOR_UNROLL_BY_FOUR
#endif
