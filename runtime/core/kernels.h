/* The hot loops. Each instruction set has its own, and all give the same integers as kernels.c's.
 *
 * A tensor is a row of planes, each [frames][LANES] bytes. So a vector of any width holds whole frames of
 * the same 16 channels, however wide the network is.
 */
#ifndef SVDCNN_KERNELS_H
#define SVDCNN_KERNELS_H

#include <stddef.h>

#include "format.h"

enum {
    OVERRUN = 16, /* a kernel may read and write on to the next multiple of this many frames */
    SCRATCH = 128,
    LONGEST_DOT = 512 /* products of an int16 and an int8 whose sum must fit an int32 */
};

/* Floats of this size are 1 apart, so adding it rounds half to even, and leaves the integer in the low bits.
 */
#define ROUNDER 12582912.0F
#define ROUNDER_BITS 0x4B400000

/* One layer's work. A conv's three taps are three sources: one tensor, a frame apart. */
typedef struct {
    const uint8_t *sources[3];
    uint32_t source_planes[3]; /* 0 for a source that is not used */
    uint8_t *target;
    uint32_t planes, frames;
    size_t stride; /* of the sources and the target */
    const uint8_t *filters;
    size_t filter_size;
    int32_t zero;
    void *scratch; /* for a product: SCRATCH bytes for each plane of the sources */
} Pass;

/* One plane of the table, for LANES places of a text. */
typedef struct {
    const int8_t *values;
    const uint32_t *starts; /* [runs][LANES]: where in `values` each place's rows are */
    uint32_t runs;          /* at most LONGEST_RUN, so every sum fits an int16 */
    int16_t zero;
} Rows;

typedef struct {
    const char *name;
    /* Each channel from every channel of the sources. Weights are from -127 to 127. */
    void (*product)(const Pass *pass);
    /* Each channel from the same channel of the three sources. Its fourth weight is 0. */
    void (*mix)(const Pass *pass);
    /* `count` is a multiple of LANES, up to LONGEST_DOT. */
    int32_t (*dot)(const int16_t *features, const int8_t *weights, uint32_t count);
    /* Adds every row to `totals`. With `frames`, it writes each place's sum there: halved, since the trunk's
     * steps are twice the table's, and with halves rounded away from 0. */
    void (*add_rows)(const Rows *rows, int32_t *totals, uint8_t *frames);
} Kernels;

/* Those that this processor can run, fastest first, and NULL past the last. */
const Kernels *svdcnn_kernels_(uint32_t index);

static inline const Filter *filter_of(const Pass *pass, size_t plane) {
    return (const Filter *)(const void *)(pass->filters + plane * pass->filter_size);
}

/* Clang has GCC's extensions on every target, but does not say so where it stands in for MSVC. */
#if defined(__GNUC__) || defined(__clang__)
#define GNU_EXTENSIONS
#endif

#if defined(GNU_EXTENSIONS) && !defined(SVDCNN_PLAIN)
void svdcnn_add_rows_(const Rows *rows, int32_t *totals, uint8_t *frames);
#if defined(__x86_64__)
#define SVDCNN_X86
#if defined(__clang__) || __GNUC__ >= 8 /* the first that knows VNNI */
#define SVDCNN_AVX512
#endif
extern const Kernels svdcnn_avx2_, svdcnn_avx512_;
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define SVDCNN_ARM
extern const Kernels svdcnn_neon_, svdcnn_neon_dot_;
#elif defined(__wasm_simd128__)
#define SVDCNN_WASM
extern const Kernels svdcnn_wasm_;
#endif
#endif

#ifdef GNU_EXTENSIONS
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

#ifdef _MSC_VER /* it knows `restrict` only with /std:c11 */
#define RESTRICT __restrict
#else
#define RESTRICT restrict
#endif

/* UNROLLED: a tile's sums stay in registers only if its loops are unrolled, which -O2 alone does not do.
 * FOR_LANES: compilers make vector code of such a loop, but Clang only if it has not unrolled it first. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#define FOR_LANES(lane) _Pragma("clang loop unroll(disable)") for (size_t lane = 0; (lane) < LANES; (lane)++)
#else
#if defined(__GNUC__) && __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif
#define FOR_LANES(lane) for (size_t lane = 0; (lane) < LANES; (lane)++)
#endif

#endif
