/* Kernels for x86-64: AVX2, and AVX-512 with VNNI. */
#include "intrinsics.h"

#ifdef SVDCNN_X86
#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx2,avx512f,avx512bw,avx512vnni")))

/* Older Clang refuses wide registers in assembly unless the whole file is built for them. */
#if !defined(__clang__) || __clang_major__ >= 12
#define WIDE_ASSEMBLY
#endif

/* Not _mm_loadu_si32: GCC before 11 lacks it, and up to 11.2 it fills the wrong lane (GCC bug 99754). */
INLINE int32_t load_32(const void *bytes) {
    int32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

/* AVX2's one instruction for bytes saturates. So four bytes are multiplied as two pairs of 16 bits: the even
 * bytes and the odd. */
typedef struct {
    __m256i even, odd;
} Pairs;

AVX2 INLINE Pairs signed_pairs(__m256i bytes) {
    return (Pairs){_mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8), _mm256_srai_epi16(bytes, 8)};
}

AVX2 INLINE __m256i add_pairs(__m256i sums, Pairs x, Pairs w) {
    return _mm256_add_epi32(
        sums, _mm256_add_epi32(_mm256_madd_epi16(x.even, w.even), _mm256_madd_epi16(x.odd, w.odd)));
}

AVX2 INLINE __m256i load_256(const void *bytes) {
    return _mm256_loadu_si256(bytes);
}

AVX2 INLINE __m256i twice(const void *bytes) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

AVX2 INLINE __m256i scale_256(__m256i sums, __m256i scales) {
    return _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(sums), _mm256_castsi256_ps(scales)));
}

/* Each 128 bits of the result come from the same 128 bits of the four. */
AVX2 INLINE __m256i pack_256(const __m256i *levels, __m256i zero) {
    return _mm256_packus_epi16(_mm256_adds_epi16(_mm256_packs_epi32(levels[0], levels[1]), zero),
                               _mm256_adds_epi16(_mm256_packs_epi32(levels[2], levels[3]), zero));
}

/* Four frames of every source plane, as pairs, once for all the target's planes. Returns their end. */
AVX2 INLINE const uint8_t *widen_256(const Pass *pass, size_t offset) {
    __m256i *next = pass->scratch;
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride, next += 4) {
            UNROLLED
            for (size_t half = 0; half < 2; half++) {
                const __m256i bytes = load_256(x + 32 * half);
                _mm256_storeu_si256(next + half, _mm256_and_si256(bytes, _mm256_set1_epi16(255)));
                _mm256_storeu_si256(next + 2 + half, _mm256_srli_epi16(bytes, 8));
            }
        }
    }
    return (const uint8_t *)next;
}

/* One pair from each of four frames, by 16 channels. */
AVX2 INLINE void add_frames(__m256i *sums, const uint8_t *x, __m256i low, __m256i high) {
    UNROLLED
    for (size_t frame = 0; frame < 4; frame++) {
        const __m256i pair = _mm256_set1_epi32(load_32(x + frame * LANES));
        sums[2 * frame] = _mm256_add_epi32(sums[2 * frame], _mm256_madd_epi16(pair, low));
        sums[2 * frame + 1] = _mm256_add_epi32(sums[2 * frame + 1], _mm256_madd_epi16(pair, high));
#ifdef WIDE_ASSEMBLY /* or compilers reorder the additions, and run out of registers */
        __asm__("" : "+x"(sums[2 * frame]), "+x"(sums[2 * frame + 1]));
#endif
    }
}

/* Four frames of one plane. */
AVX2 INLINE void tile_256(const Pass *pass, const Filter *filter, const uint8_t *end, uint8_t *target) {
    const int8_t *w = filter->weights;
    __m256i sums[8];
    UNROLLED
    for (size_t i = 0; i < 8; i++)
        sums[i] = load_256(filter->bias + i % 2 * 8);
    for (const uint8_t *x = pass->scratch; x < end; x += SCRATCH) {
        UNROLLED
        for (size_t group = 0; group < 4; group++, w += 64) {
            const Pairs low = signed_pairs(load_256(w)), high = signed_pairs(load_256(w + 32));
            add_frames(sums, x + 4 * group, low.even, high.even);
            add_frames(sums, x + 4 * group + 64, low.odd, high.odd);
        }
    }
    UNROLLED
    for (size_t i = 0; i < 8; i++)
        sums[i] = scale_256(sums[i], load_256(filter->scale + i % 2 * 8));
    const __m256i zero = _mm256_set1_epi16((short)pass->zero);
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((void *)target, _mm256_permutevar8x32_epi32(pack_256(sums, zero), order));
    _mm256_storeu_si256((void *)(target + 32), _mm256_permutevar8x32_epi32(pack_256(sums + 4, zero), order));
}

AVX2 static void product_256(const Pass *given) {
    const Pass pass = *given; /* a copy, since a store of bytes may alias anything */
    for (size_t offset = 0; offset < (size_t)pass.frames * LANES; offset += 64) {
        const uint8_t *end = widen_256(&pass, offset);
        for (size_t plane = 0; plane < pass.planes; plane++)
            tile_256(&pass, filter_of(&pass, plane), end, pass.target + plane * pass.stride + offset);
    }
}

AVX2 static void mix_256(const Pass *given) {
    const Pass pass = *given;
    const __m256i zero = _mm256_set1_epi16((short)pass.zero), none = _mm256_setzero_si256();
    for (size_t plane = 0; plane < pass.planes; plane++) {
        const Filter *filter = filter_of(&pass, plane);
        Pairs w[4];
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            w[q] = signed_pairs(twice(filter->weights + 16 * q));
        const size_t start = plane * pass.stride;
        for (size_t i = start; i < start + (size_t)pass.frames * LANES; i += 32) {
            const __m256i a = load_256(pass.sources[0] + i), b = load_256(pass.sources[1] + i),
                          c = load_256(pass.sources[2] + i);
            const __m256i outer[2] = {_mm256_unpacklo_epi8(a, c), _mm256_unpackhi_epi8(a, c)};
            const __m256i inner[2] = {_mm256_unpacklo_epi8(b, none), _mm256_unpackhi_epi8(b, none)};
            __m256i levels[4];
            UNROLLED
            for (size_t q = 0; q < 4; q++) {
                const __m256i ac = outer[q / 2], wide = inner[q / 2];
                const Pairs x =
                    q % 2 ? (Pairs){_mm256_unpackhi_epi8(ac, none), _mm256_unpackhi_epi8(wide, none)}
                          : (Pairs){_mm256_unpacklo_epi8(ac, none), _mm256_unpacklo_epi8(wide, none)};
                levels[q] =
                    scale_256(add_pairs(twice(filter->bias + 4 * q), x, w[q]), twice(filter->scale + 4 * q));
            }
            _mm256_storeu_si256((void *)(pass.target + i), pack_256(levels, zero));
        }
    }
}

const Kernels svdcnn_avx2_ = {"avx2", product_256, mix_256, SHARED_KERNELS};

#ifdef SVDCNN_AVX512
/* In assembly, since GCC's intrinsic copies the sums to another register and back at every step. */
AVX512 INLINE __m512i add_fours(__m512i sums, __m512i x, __m512i w) {
#ifdef WIDE_ASSEMBLY
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(w));
    return sums;
#else
    return _mm512_dpbusd_epi32(sums, x, w);
#endif
}

AVX512 INLINE __m512i four_times(const void *bytes) {
    return _mm512_broadcast_i32x4(_mm_loadu_si128(bytes));
}

AVX512 INLINE __m512i scale_512(__m512i sums, __m512i scales) {
    return _mm512_cvtps_epi32(_mm512_mul_ps(_mm512_cvtepi32_ps(sums), _mm512_castsi512_ps(scales)));
}

AVX512 INLINE __m512i pack_512(const __m512i *levels, __m512i zero) {
    return _mm512_packus_epi16(_mm512_adds_epi16(_mm512_packs_epi32(levels[0], levels[1]), zero),
                               _mm512_adds_epi16(_mm512_packs_epi32(levels[2], levels[3]), zero));
}

/* `planes` x `frames` sums, at most 16, where the frames are a multiple of 4. */
AVX512 INLINE void tile_512(const Pass *pass, size_t first, size_t offset, size_t planes, size_t frames) {
    const int8_t *w = filter_of(pass, first)->weights;
    __m512i sums[16];
    UNROLLED
    for (size_t i = 0; i < planes * frames; i++)
        sums[i] = _mm512_loadu_si512(filter_of(pass, first + i / frames)->bias);
    for (int source = 0; source < 3; source++) {
        const uint8_t *x = pass->sources[source] + offset;
        for (uint32_t left = pass->source_planes[source]; left; left--, x += pass->stride, w += 256) {
            UNROLLED
            for (size_t group = 0; group < 4; group++) {
                __m512i weights[4];
                UNROLLED
                for (size_t plane = 0; plane < planes; plane++)
                    weights[plane] = _mm512_loadu_si512(w + plane * pass->filter_size + 64 * group);
                UNROLLED
                for (size_t frame = 0; frame < frames; frame++) {
                    const __m512i four = _mm512_set1_epi32(load_32(x + frame * LANES + 4 * group));
                    UNROLLED
                    for (size_t plane = 0; plane < planes; plane++)
                        sums[plane * frames + frame] =
                            add_fours(sums[plane * frames + frame], four, weights[plane]);
                }
            }
        }
    }
    const __m512i zero = _mm512_set1_epi16((short)pass->zero);
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    UNROLLED
    for (size_t i = 0; i < planes * frames; i += 4) {
        const size_t plane = first + i / frames;
        const __m512i scales = _mm512_loadu_si512(filter_of(pass, plane)->scale);
        const __m512i levels[4] = {scale_512(sums[i], scales), scale_512(sums[i + 1], scales),
                                   scale_512(sums[i + 2], scales), scale_512(sums[i + 3], scales)};
        _mm512_storeu_si512(pass->target + plane * pass->stride + offset + i % frames * LANES,
                            _mm512_permutexvar_epi32(order, pack_512(levels, zero)));
    }
}

AVX512 static void product_512(const Pass *given) {
    const Pass pass = *given;
    const size_t end = (size_t)pass.frames * LANES;
    size_t plane = 0;
    for (; plane + 4 <= pass.planes; plane += 4) {
        for (size_t offset = 0; offset < end; offset += 64)
            tile_512(&pass, plane, offset, 4, 4);
    }
    for (; plane + 2 <= pass.planes; plane += 2) {
        for (size_t offset = 0; offset < end; offset += 128)
            tile_512(&pass, plane, offset, 2, 8);
    }
    for (size_t offset = 0; plane < pass.planes && offset < end; offset += 128)
        tile_512(&pass, plane, offset, 1, 8);
}

/* Interleaving the sources puts each channel's three bytes in 32 bits, and packing undoes that order. */
AVX512 static void mix_512(const Pass *given) {
    const Pass pass = *given;
    const __m512i zero = _mm512_set1_epi16((short)pass.zero);
    for (size_t plane = 0; plane < pass.planes; plane++) {
        const Filter *filter = filter_of(&pass, plane);
        __m512i w[4], bias[4], scales[4];
        UNROLLED
        for (size_t q = 0; q < 4; q++) {
            w[q] = four_times(filter->weights + 16 * q);
            bias[q] = four_times(filter->bias + 4 * q);
            scales[q] = four_times(filter->scale + 4 * q);
        }
        const size_t start = plane * pass.stride;
        for (size_t i = start; i < start + (size_t)pass.frames * LANES; i += 64) {
            const __m512i a = _mm512_loadu_si512(pass.sources[0] + i),
                          b = _mm512_loadu_si512(pass.sources[1] + i),
                          c = _mm512_loadu_si512(pass.sources[2] + i);
            const __m512i ab[2] = {_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)};
            const __m512i cc[2] = {_mm512_unpacklo_epi8(c, c), _mm512_unpackhi_epi8(c, c)};
            __m512i levels[4];
            UNROLLED
            for (size_t q = 0; q < 4; q++) {
                const __m512i x = q % 2 ? _mm512_unpackhi_epi16(ab[q / 2], cc[q / 2])
                                        : _mm512_unpacklo_epi16(ab[q / 2], cc[q / 2]);
                levels[q] = scale_512(add_fours(bias[q], x, w[q]), scales[q]);
            }
            _mm512_storeu_si512(pass.target + i, pack_512(levels, zero));
        }
    }
}

const Kernels svdcnn_avx512_ = {"avx512-vnni", product_512, mix_512, SHARED_KERNELS};
#endif
#endif
