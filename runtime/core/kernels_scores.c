/* The best label and the softmax's weights, for every tuned set of kernels. */
#include "intrinsics.h"

#ifdef VECTOR
typedef float Floats __attribute__((vector_size(4 * GROUP), aligned(4), may_alias));
typedef int32_t Labels __attribute__((vector_size(4 * GROUP)));
typedef double Doubles __attribute__((vector_size(VECTOR), aligned(8), may_alias));
typedef uint64_t Bits __attribute__((vector_size(VECTOR)));

enum { DOUBLES = VECTOR / 8 };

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

TUNED INLINE Doubles load_widened(const float *logits) {
#if defined(SVDCNN_X86)
    return (Doubles)_mm256_cvtps_pd(_mm_loadu_ps(logits));
#elif defined(SVDCNN_ARM)
    return (Doubles)vcvt_f64_f32(vld1_f32(logits));
#else
    return (Doubles)wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(logits));
#endif
}

/* The steps of svdcnn_exponential_. */
TUNED INLINE Doubles exponential(Doubles x) {
    const Bits in_range = (Bits)(x > LOWEST_EXPONENT) & (Bits)(x <= 0);
    const Bits halvings = (Bits)(WIDE_ROUNDER - x * LOG2_E) & 1023;
    const Doubles whole = (Doubles)(halvings | WIDE_ROUNDER_BITS) - WIDE_ROUNDER;
    const Doubles rest = x + whole * LN_2, square = rest * rest;
    Doubles odd = square * series[0] + series[2], even = square * series[1] + series[3];
    UNROLLED
    for (int i = 4; i < TERMS; i += 2) {
        odd = odd * square + series[i];
        even = even * square + series[i + 1];
    }
    return (Doubles)((Bits)((even + odd * rest) * (Doubles)((1023 - halvings) << 52)) & in_range);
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
