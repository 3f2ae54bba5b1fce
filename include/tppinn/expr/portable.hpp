// Marks for functions that the host and a GPU share.
#pragma once

#ifdef __CUDACC__
#define TPPINN_INLINE __host__ __device__ __forceinline__
#define TPPINN_OUT_OF_LINE __host__ __device__ __noinline__ inline
#else
#define TPPINN_INLINE [[gnu::always_inline]] inline
#define TPPINN_OUT_OF_LINE inline
#endif
