/* Kernels for 64-bit ARM: NEON, with and without dot products.
 *
 * Both multiply signed bytes by signed bytes. So a product takes 128 from each input, and starts its sums
 * with 128 x the sum of the weights.
 */
#include "intrinsics.h"

#ifdef SVDCNN_ARM
#if defined(__clang__) && !defined(__ARM_FEATURE_DOTPROD)
#define DOT __attribute__((target("dotprod")))
#else
#define DOT
#endif

#if defined(__clang__) || defined(__ARM_FEATURE_DOTPROD)
/* In assembly, since Clang before 16 has the intrinsic only where the whole file is built for it. */
#define ADD_FOURS(sums, w, x, group)                                                                         \
    __asm__("sdot %0.4s, %1.16b, %2.4b[" #group "]" : "+w"(sums) : "w"(w), "w"(x))
#else
/* The same instruction, as its 32 bits. Older assemblers take `sdot` only from Armv8.2, and GCC cannot inline
 * into a function that names an architecture of its own if the build has other extensions, such as +crypto.
 * The loop gives each register's number a symbol. */
#define ADD_FOURS(sums, w, x, group)                                                                         \
    __asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
            ".set .Lv\\n, \\n\n"                                                                             \
            ".endr\n"                                                                                        \
            ".inst %c3 | (.L%2 << 16) | (.L%1 << 5) | .L%0"                                                  \
            : "+w"(sums)                                                                                     \
            : "w"(w), "w"(x), "i"(0x4F80E000 | (group) % 2 << 21 | (group) / 2 << 11))
#endif

INLINE int8x16_t load_signed(const uint8_t *frame) {
    return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(frame), vdupq_n_u8(128)));
}

INLINE void store_frame(uint8_t *target, const int32x4_t *sums, const Filter *filter, int32_t zero) {
    int16x4_t levels[4];
    UNROLLED
    for (size_t q = 0; q < 4; q++)
        levels[q] =
            vqmovn_s32(vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(sums[q]), vld1q_f32(filter->scale + 4 * q))));
    const int16x8_t offset = vdupq_n_s16((int16_t)zero);
    vst1q_u8(target, vcombine_u8(vqmovun_s16(vqaddq_s16(vcombine_s16(levels[0], levels[1]), offset)),
                                 vqmovun_s16(vqaddq_s16(vcombine_s16(levels[2], levels[3]), offset))));
}

INLINE void start_sums(const Pass *pass, const Filter *filter, int32x4_t *start) {
    const int8_t *end = (const int8_t *)filter + pass->filter_size;
    int32x4_t totals[4] = {vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0)};
    for (const int8_t *w = filter->weights; w < end; w += 256) {
        UNROLLED
        for (size_t q = 0; q < 4; q++) {
            int16x8_t pairs = vpaddlq_s8(vld1q_s8(w + 16 * q));
            UNROLLED
            for (size_t group = 1; group < 4; group++)
                pairs = vpadalq_s8(pairs, vld1q_s8(w + 64 * group + 16 * q));
            totals[q] = vpadalq_s16(totals[q], pairs);
        }
    }
    UNROLLED
    for (size_t q = 0; q < 4; q++) {
        const uint32x4_t bias = vreinterpretq_u32_s32(vld1q_s32(filter->bias + 4 * q));
        start[q] = vreinterpretq_s32_u32(vaddq_u32(bias, vshlq_n_u32(vreinterpretq_u32_s32(totals[q]), 7)));
    }
}

/* Four frames of one plane. */
DOT INLINE void tile_dot(const Pass *pass, const Filter *filter, const int32x4_t *start, size_t offset,
                         uint8_t *target) {
    const int8_t *w = filter->weights;
    int32x4_t sums[4][4];
    UNROLLED
    for (size_t i = 0; i < 16; i++)
        sums[i / 4][i % 4] = start[i % 4];
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride, w += 256) {
            const int8x16_t frames[4] = {load_signed(x), load_signed(x + 16), load_signed(x + 32),
                                         load_signed(x + 48)};
            UNROLLED
            for (size_t i = 0; i < 16; i++) {
                const int8x16_t weights = vld1q_s8(w + 16 * i);
                UNROLLED
                for (size_t frame = 0; frame < 4; frame++) {
                    if (i / 4 == 0) ADD_FOURS(sums[frame][i % 4], weights, frames[frame], 0);
                    if (i / 4 == 1) ADD_FOURS(sums[frame][i % 4], weights, frames[frame], 1);
                    if (i / 4 == 2) ADD_FOURS(sums[frame][i % 4], weights, frames[frame], 2);
                    if (i / 4 == 3) ADD_FOURS(sums[frame][i % 4], weights, frames[frame], 3);
                }
            }
        }
    }
    UNROLLED
    for (size_t frame = 0; frame < 4; frame++)
        store_frame(target + frame * LANES, sums[frame], filter, pass->zero);
}

DOT static void product_dot(const Pass *pass) {
    for (size_t plane = 0; plane < pass->planes; plane++) {
        const Filter *filter = filter_of(pass, plane);
        int32x4_t start[4];
        start_sums(pass, filter, start);
        for (size_t offset = 0; offset < (size_t)pass->frames * LANES; offset += 64)
            tile_dot(pass, filter, start, offset, pass->target + plane * pass->stride + offset);
    }
}

/* Two frames of one plane. Two products fit 16 bits, as no weight is -128. Each channel has two sums. */
INLINE void tile(const Pass *pass, const Filter *filter, const int32x4_t *start, size_t offset,
                 uint8_t *target) {
    const int8_t *w = filter->weights;
    int32x4_t halves[2][8];
    UNROLLED
    for (size_t i = 0; i < 16; i++)
        halves[i / 8][i % 8] = vdupq_n_s32(0);
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride) {
            for (size_t eight = 0; eight < LANES; eight += 8, w += 128) {
                int8x16_t first[2], second[2];
                UNROLLED
                for (size_t frame = 0; frame < 2; frame++) {
                    const uint32x2_t fours =
                        vreinterpret_u32_u8(veor_u8(vld1_u8(x + frame * LANES + eight), vdup_n_u8(128)));
                    first[frame] = vreinterpretq_s8_u32(vdupq_lane_u32(fours, 0));
                    second[frame] = vreinterpretq_s8_u32(vdupq_lane_u32(fours, 1));
                }
                UNROLLED
                for (size_t i = 0; i < 8; i++) {
                    const int8x8_t a = vld1_s8(w + 8 * i), b = vld1_s8(w + 64 + 8 * i);
                    UNROLLED
                    for (size_t frame = 0; frame < 2; frame++) {
                        const int16x8_t two = vmull_s8(a, vget_low_s8(first[frame]));
                        halves[frame][i] =
                            vpadalq_s16(halves[frame][i], vmlal_s8(two, b, vget_low_s8(second[frame])));
                    }
                }
            }
        }
    }
    UNROLLED
    for (size_t frame = 0; frame < 2; frame++) {
        int32x4_t sums[4];
        UNROLLED
        for (size_t q = 0; q < 4; q++) {
            const int32x4_t whole = vpaddq_s32(halves[frame][2 * q], halves[frame][2 * q + 1]);
            sums[q] = vreinterpretq_s32_u32(
                vaddq_u32(vreinterpretq_u32_s32(start[q]), vreinterpretq_u32_s32(whole)));
        }
        store_frame(target + frame * LANES, sums, filter, pass->zero);
    }
}

static void product(const Pass *pass) {
    for (size_t plane = 0; plane < pass->planes; plane++) {
        const Filter *filter = filter_of(pass, plane);
        int32x4_t start[4];
        start_sums(pass, filter, start);
        for (size_t offset = 0; offset < (size_t)pass->frames * LANES; offset += 32)
            tile(pass, filter, start, offset, pass->target + plane * pass->stride + offset);
    }
}

static void mix(const Pass *given) {
    const Pass pass = *given; /* a copy, since a store of bytes may alias anything */
    for (size_t plane = 0; plane < pass.planes; plane++) {
        const Filter *filter = filter_of(&pass, plane);
        const int8x16x4_t taps = vld4q_s8(filter->weights);
        int16x8_t w[3][2];
        UNROLLED
        for (size_t tap = 0; tap < 3; tap++) {
            w[tap][0] = vmovl_s8(vget_low_s8(taps.val[tap]));
            w[tap][1] = vmovl_high_s8(taps.val[tap]);
        }
        const size_t start = plane * pass.stride;
        for (size_t i = start; i < start + (size_t)pass.frames * LANES; i += LANES) {
            int32x4_t sums[4];
            UNROLLED
            for (size_t half = 0; half < 2; half++) {
                int32x4_t low = vld1q_s32(filter->bias + 8 * half),
                          high = vld1q_s32(filter->bias + 8 * half + 4);
                UNROLLED
                for (size_t tap = 0; tap < 3; tap++) {
                    const int16x8_t x =
                        vreinterpretq_s16_u16(vmovl_u8(vld1_u8(pass.sources[tap] + i + 8 * half)));
                    low = vmlal_s16(low, vget_low_s16(x), vget_low_s16(w[tap][half]));
                    high = vmlal_high_s16(high, x, w[tap][half]);
                }
                sums[2 * half] = low;
                sums[2 * half + 1] = high;
            }
            store_frame(pass.target + i, sums, filter, pass.zero);
        }
    }
}

const Kernels svdcnn_neon_ = {"neon", product, mix, SHARED_KERNELS};
const Kernels svdcnn_neon_dot_ = {"neon-dot", product_dot, mix, SHARED_KERNELS};
#endif
