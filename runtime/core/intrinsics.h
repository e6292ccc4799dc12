/* The intrinsics of the processor that the tuned kernels are built for, if there is one. */
#ifndef SVDCNN_INTRINSICS_H
#define SVDCNN_INTRINSICS_H

#include "kernels.h"

#if defined(SVDCNN_X86)
#include <immintrin.h>

#ifdef _MSC_VER /* there, Clang's immintrin.h leaves out what the whole file is not built for */
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <avx512fintrin.h>

#include <avx512bwintrin.h>
#include <avx512vnniintrin.h>
#endif

#elif defined(SVDCNN_ARM)
#include <arm_neon.h>
#elif defined(SVDCNN_WASM)
#include <wasm_simd128.h>

/* The sums of each two neighbours, from `a` and then from `b`. */
INLINE v128_t add_neighbours(v128_t a, v128_t b) {
    return wasm_i32x4_add(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
}
#endif

#endif
