/* Kernels for WebAssembly's 128-bit SIMD. Its one dot product is of 16-bit pairs, so four bytes are
 * multiplied as two pairs: the even bytes and the odd. */
#include "kernels.h"

#ifdef SVDCNN_WASM
#include <wasm_simd128.h>

typedef struct {
    v128_t even, odd;
} Pairs;

TILE Pairs signed_pairs(const int8_t *weights) {
    const v128_t bytes = wasm_v128_load(weights);
    return (Pairs){wasm_i16x8_shr(wasm_i16x8_shl(bytes, 8), 8), wasm_i16x8_shr(bytes, 8)};
}

TILE v128_t add_pairs(v128_t sums, Pairs x, Pairs w) {
    return wasm_i32x4_add(
        sums, wasm_i32x4_add(wasm_i32x4_dot_i16x8(x.even, w.even), wasm_i32x4_dot_i16x8(x.odd, w.odd)));
}

/* It rounds as kernels.c does, since the instruction that converts to integers is slow on x86.
 * `offset` is the bits of the rounding constant, less the zero point. */
TILE v128_t level_of(v128_t sums, const float *scales, v128_t offset) {
    v128_t value = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(sums), wasm_v128_load(scales));
    value = wasm_f32x4_add(value, wasm_f32x4_splat(12582912.0F));
    return wasm_i32x4_sub(wasm_i32x4_max(value, offset), offset);
}

TILE void store_frame(uint8_t *target, const v128_t *sums, const Filter *filter, int32_t zero) {
    const v128_t offset = wasm_i32x4_splat(0x4B400000 - zero);
    v128_t levels[4];
    UNROLLED
    for (size_t q = 0; q < 4; q++)
        levels[q] = level_of(sums[q], filter->scale + 4 * q, offset);
    wasm_v128_store(target, wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(levels[0], levels[1]),
                                                    wasm_i16x8_narrow_i32x4(levels[2], levels[3])));
}

TILE void tile(const Pass *pass, const Filter *filter, size_t offset, uint8_t *target) {
    const int8_t *w = filter->weights;
    v128_t sums[2][4];
    UNROLLED
    for (size_t i = 0; i < 8; i++)
        sums[i / 4][i % 4] = wasm_v128_load(filter->bias + i % 4 * 4);
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride) {
            _Pragma("nounroll") for (size_t group = 0; group < 4; group++, w += 64) {
                Pairs pairs[2];
                UNROLLED
                for (size_t frame = 0; frame < 2; frame++) {
                    const v128_t four = wasm_v128_load32_splat(x + frame * LANES + 4 * group);
                    pairs[frame] =
                        (Pairs){wasm_v128_and(four, wasm_i16x8_splat(255)), wasm_u16x8_shr(four, 8)};
                }
                UNROLLED
                for (size_t q = 0; q < 4; q++) {
                    const Pairs weights = signed_pairs(w + 16 * q);
                    sums[0][q] = add_pairs(sums[0][q], pairs[0], weights);
                    sums[1][q] = add_pairs(sums[1][q], pairs[1], weights);
                }
            }
        }
    }
    store_frame(target, sums[0], filter, pass->zero);
    store_frame(target + LANES, sums[1], filter, pass->zero);
}

static void product(const Pass *pass) {
    for (size_t plane = 0; plane < pass->planes; plane++) {
        for (size_t offset = 0; offset < (size_t)pass->frames * LANES; offset += 32)
            tile(pass, filter_of(pass, plane), offset, pass->target + plane * pass->stride + offset);
    }
}

static void mix(const Pass *given) {
    const Pass pass = *given; /* a copy, since a store of bytes may alias anything */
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
            store_frame(pass.target + i, sums, filter, pass.zero);
        }
    }
}

static int32_t dot(const int16_t *features, const int8_t *weights, uint32_t count) {
    v128_t sums = wasm_i32x4_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        const Pairs x = {wasm_v128_load(features + i), wasm_v128_load(features + i + 8)};
        sums =
            add_pairs(sums, x, (Pairs){wasm_i16x8_load8x8(weights + i), wasm_i16x8_load8x8(weights + i + 8)});
    }
    sums = wasm_i32x4_add(sums, wasm_i32x4_shuffle(sums, sums, 2, 3, 0, 1));
    return wasm_i32x4_extract_lane(sums, 0) + wasm_i32x4_extract_lane(sums, 1);
}

const Kernels svdcnn_wasm_ = {"wasm-simd", product, mix, dot};
#endif
