/* The labels' logits, the best of them and the softmax's weights, for every tuned set of kernels. */
#include "intrinsics.h"

#ifdef VECTOR
typedef float Floats __attribute__((vector_size(4 * GROUP), aligned(4), may_alias));
typedef int32_t Labels __attribute__((vector_size(4 * GROUP)));
typedef double Doubles __attribute__((vector_size(VECTOR), aligned(8), may_alias));
typedef uint64_t Bits __attribute__((vector_size(VECTOR)));
typedef int32_t Sums __attribute__((vector_size(VECTOR)));

enum { DOUBLES = VECTOR / 8, USUAL_WIDTH = 3 * LANES };

/* add_products adds LANES products, to any lanes. store_totals writes the total of each of GROUP vectors. */
#if defined(SVDCNN_X86)
TUNED INLINE Sums add_products(Sums sums, const int16_t *features, const int8_t *weights) {
    const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights));
    return sums + (Sums)_mm256_madd_epi16(wide, _mm256_loadu_si256((const void *)features));
}

TUNED INLINE void store_totals(int32_t *totals, const Sums *sums) {
    const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32((__m256i)sums[0], (__m256i)sums[1]),
                                             _mm256_hadd_epi32((__m256i)sums[2], (__m256i)sums[3]));
    _mm_storeu_si128((void *)totals,
                     _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

TUNED INLINE Doubles load_widened(const float *logits) {
    return (Doubles)_mm256_cvtps_pd(_mm_loadu_ps(logits));
}
#elif defined(SVDCNN_ARM)
INLINE int32x4_t add_eight(int32x4_t sums, int16x8_t x, int16x8_t w) {
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(x), vget_low_s16(w)), x, w);
}

INLINE Sums add_products(Sums sums, const int16_t *features, const int8_t *weights) {
    const int8x16_t bytes = vld1q_s8(weights);
    const int32x4_t half = add_eight((int32x4_t)sums, vld1q_s16(features), vmovl_s8(vget_low_s8(bytes)));
    return (Sums)add_eight(half, vld1q_s16(features + 8), vmovl_high_s8(bytes));
}

INLINE void store_totals(int32_t *totals, const Sums *sums) {
    vst1q_s32(totals, vpaddq_s32(vpaddq_s32((int32x4_t)sums[0], (int32x4_t)sums[1]),
                                 vpaddq_s32((int32x4_t)sums[2], (int32x4_t)sums[3])));
}

INLINE Doubles load_widened(const float *logits) {
    return (Doubles)vcvt_f64_f32(vld1_f32(logits));
}
#else
INLINE Sums add_products(Sums sums, const int16_t *features, const int8_t *weights) {
    return sums + wasm_i32x4_dot_i16x8(wasm_v128_load(features), wasm_i16x8_load8x8(weights)) +
           wasm_i32x4_dot_i16x8(wasm_v128_load(features + 8), wasm_i16x8_load8x8(weights + 8));
}

INLINE void store_totals(int32_t *totals, const Sums *sums) {
    wasm_v128_store(totals,
                    add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3])));
}

INLINE Doubles load_widened(const float *logits) {
    return (Doubles)wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(logits));
}
#endif

TUNED void svdcnn_dots_(const Dots *given, int32_t *RESTRICT totals) {
    const Dots dots = *given;
    uint32_t label = 0;
    /* The default table's features stay in registers, and its weights lie at fixed offsets. */
    if (dots.count == USUAL_WIDTH && dots.stride == USUAL_WIDTH) {
        for (const int8_t *w = dots.weights; label + GROUP <= dots.labels;
             label += GROUP, w += (size_t)GROUP * USUAL_WIDTH) {
            Sums sums[GROUP] = {{0}};
            UNROLLED
            for (size_t i = 0; i < (size_t)GROUP * USUAL_WIDTH; i += LANES)
                sums[i / USUAL_WIDTH] =
                    add_products(sums[i / USUAL_WIDTH], dots.features + i % USUAL_WIDTH, w + i);
            store_totals(totals + label, sums);
        }
    }
    for (; label < dots.labels; label += GROUP) {
        Sums sums[GROUP] = {{0}};
        for (size_t i = 0; i < dots.count; i += LANES) {
            UNROLLED
            for (uint32_t q = 0; q < GROUP; q++)
                sums[q] = add_products(sums[q], dots.features + i, weights_of(&dots, label + q) + i);
        }
        store_totals(totals + label, sums);
    }
}

/* Each lane keeps the best of its own labels. A NaN never wins, unless it is the first logit. */
TUNED uint32_t svdcnn_find_best_(const float *logits, uint32_t labels) {
    Floats highest = (Floats){0} + logits[0];
    Labels bests = {0}, next = {0, 1, 2, 3};
    for (size_t label = 0; label < labels; label += GROUP, next += GROUP) {
        const Floats some = *(const Floats *)(logits + label);
        const Labels higher = some > highest;
        bests = (next & higher) | (bests & ~higher);
        highest = (Floats)(((Labels)some & higher) | ((Labels)highest & ~higher));
    }
    uint32_t best = (uint32_t)bests[0];
    UNROLLED
    for (size_t q = 1; q < GROUP; q++) {
        const uint32_t other = (uint32_t)bests[q];
        const uint32_t wins = (highest[q] > logits[best]) | ((highest[q] >= logits[best]) & (other < best));
        best ^= (best ^ other) & (0 - wins);
    }
    return best;
}

/* The steps of svdcnn_exponential_, for an x that is not above 0. */
TUNED INLINE Doubles exponential(Doubles x) {
    const Bits in_range = (Bits)(x > LOWEST_EXPONENT);
    const Bits halvings = (Bits)(WIDE_ROUNDER - x * LOG2_E) & 1023;
    const Doubles whole = (Doubles)(halvings | WIDE_ROUNDER_BITS) - WIDE_ROUNDER;
    const Doubles rest = x + whole * LN_2, square = rest * rest, fourth = square * square;
    return (Doubles)((Bits)(SERIES(rest, square, fourth) * (Doubles)((1023 - halvings) << 52)) & in_range);
}

TUNED double svdcnn_exponentials_(const float *logits, uint32_t labels, float highest, double *weights) {
    union {
        Doubles vectors[GROUP / DOUBLES];
        double lanes[GROUP];
    } totals = {{{0}}};
    for (size_t label = 0; label < labels; label += GROUP) {
        UNROLLED
        for (size_t v = 0; v < GROUP / DOUBLES; v++) {
            const Doubles some = exponential(load_widened(logits + label + v * DOUBLES) - (double)highest);
            *(Doubles *)(weights + label + v * DOUBLES) = some;
            totals.vectors[v] += some;
        }
    }
    return (totals.lanes[0] + totals.lanes[2]) + (totals.lanes[1] + totals.lanes[3]);
}
#endif
