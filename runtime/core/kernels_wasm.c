/* Kernels for WebAssembly's 128-bit SIMD, whose one dot product is of 16-bit pairs. */
#include "intrinsics.h"

#ifdef SVDCNN_WASM
/* Four bytes as two pairs: the even bytes and the odd. */
typedef struct {
    v128_t even, odd;
} Pairs;

INLINE Pairs signed_pairs(const int8_t *weights) {
    const v128_t bytes = wasm_v128_load(weights);
    return (Pairs){wasm_i16x8_shr(wasm_i16x8_shl(bytes, 8), 8), wasm_i16x8_shr(bytes, 8)};
}

INLINE v128_t add_pairs(v128_t sums, Pairs x, Pairs w) {
    return wasm_i32x4_add(
        sums, wasm_i32x4_add(wasm_i32x4_dot_i16x8(x.even, w.even), wasm_i32x4_dot_i16x8(x.odd, w.odd)));
}

/* It rounds as kernels.c does, since the instruction that converts to integers is slow on x86. */
INLINE v128_t level_of(v128_t sums, const float *scales, int32_t zero) {
    v128_t value = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(sums), wasm_v128_load(scales));
    value = wasm_f32x4_add(wasm_f32x4_pmax(value, wasm_f32x4_splat(-256.0F)), wasm_f32x4_splat(ROUNDER));
    return wasm_i32x4_sub(value, wasm_i32x4_splat(ROUNDER_BITS - zero));
}

INLINE v128_t pack(const v128_t *levels) {
    return wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(levels[0], levels[1]),
                                   wasm_i16x8_narrow_i32x4(levels[2], levels[3]));
}

/* Four frames of every source plane at 16 bits, once for all the target's planes, as
 * [channels / 4][frames][4]. Returns their end. */
INLINE const uint8_t *widen(const Pass *pass, size_t offset) {
    v128_t *next = pass->scratch;
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride, next += 8) {
            UNROLLED
            for (size_t i = 0; i < 4; i++) {
                const uint8_t *eight = x + i % 2 * 2 * LANES + i / 2 * 8;
                const v128_t a = wasm_u16x8_load8x8(eight), b = wasm_u16x8_load8x8(eight + LANES);
                next[i / 2 * 4 + i % 2] = wasm_i64x2_shuffle(a, b, 0, 2);
                next[i / 2 * 4 + i % 2 + 2] = wasm_i64x2_shuffle(a, b, 1, 3);
            }
        }
    }
    return (const uint8_t *)next;
}

/* Four frames of four channels, each with two sums. More would not fit the registers of a browser on x86. */
INLINE void tile(const Pass *pass, const Filter *filter, size_t lane, const uint8_t *end, uint8_t *target) {
    const int8_t *w = filter->weights + 4 * lane;
    v128_t halves[8] = {{0}}, levels[4];
#pragma nounroll
    for (const uint8_t *x = pass->scratch; x < end; x += 32, w += 64) {
        const v128_t weights[2] = {wasm_i16x8_load8x8(w), wasm_i16x8_load8x8(w + 8)};
        UNROLLED
        for (size_t i = 0; i < 8; i++) {
            const v128_t four = wasm_v128_load64_splat(x + i / 2 * 8);
            halves[i] = wasm_i32x4_add(halves[i], wasm_i32x4_dot_i16x8(four, weights[i % 2]));
        }
    }
    UNROLLED
    for (size_t frame = 0; frame < 4; frame++) {
        const v128_t sums = add_neighbours(halves[2 * frame], halves[2 * frame + 1]);
        levels[frame] = level_of(wasm_i32x4_add(sums, wasm_v128_load(filter->bias + lane)),
                                 filter->scale + lane, pass->zero);
    }
    const v128_t bytes = pack(levels);
    wasm_v128_store32_lane(target + lane, bytes, 0);
    wasm_v128_store32_lane(target + lane + 16, bytes, 1);
    wasm_v128_store32_lane(target + lane + 32, bytes, 2);
    wasm_v128_store32_lane(target + lane + 48, bytes, 3);
}

static void product(const Pass *given) {
    const Pass pass = *given; /* a copy, since a store of bytes may alias anything */
    for (size_t offset = 0; offset < (size_t)pass.frames * LANES; offset += 64) {
        const uint8_t *end = widen(&pass, offset);
        for (size_t four = 0; four < 4 * (size_t)pass.planes; four++)
            tile(&pass, filter_of(&pass, four / 4), four % 4 * 4, end,
                 pass.target + four / 4 * pass.stride + offset);
    }
}

static void mix(const Pass *given) {
    const Pass pass = *given;
    for (size_t plane = 0; plane < pass.planes; plane++) {
        const Filter *filter = filter_of(&pass, plane);
        Pairs w[4];
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            w[q] = signed_pairs(filter->weights + 16 * q);
        const size_t start = plane * pass.stride;
        for (size_t i = start; i < start + (size_t)pass.frames * LANES; i += LANES) {
            v128_t sums[4];
            UNROLLED
            for (size_t half = 0; half < 2; half++) {
                const v128_t a = wasm_u16x8_load8x8(pass.sources[0] + i + 8 * half),
                             b = wasm_u16x8_load8x8(pass.sources[1] + i + 8 * half),
                             c = wasm_u16x8_load8x8(pass.sources[2] + i + 8 * half);
                const Pairs low = {wasm_i16x8_shuffle(a, c, 0, 8, 1, 9, 2, 10, 3, 11),
                                   wasm_u32x4_extend_low_u16x8(b)};
                const Pairs high = {wasm_i16x8_shuffle(a, c, 4, 12, 5, 13, 6, 14, 7, 15),
                                    wasm_u32x4_extend_high_u16x8(b)};
                sums[2 * half] = add_pairs(wasm_v128_load(filter->bias + 8 * half), low, w[2 * half]);
                sums[2 * half + 1] =
                    add_pairs(wasm_v128_load(filter->bias + 8 * half + 4), high, w[2 * half + 1]);
            }
            UNROLLED
            for (size_t q = 0; q < 4; q++)
                sums[q] = level_of(sums[q], filter->scale + 4 * q, pass.zero);
            wasm_v128_store(pass.target + i, pack(sums));
        }
    }
}

const Kernels svdcnn_wasm_ = {"wasm-simd", product, mix, SHARED_KERNELS};
#endif
