/* Finding and summing the table's rows, for every tuned set of kernels. */
#include "intrinsics.h"

#ifdef VECTOR
typedef uint32_t Words __attribute__((vector_size(VECTOR), aligned(4), may_alias));
typedef int16_t Shorts __attribute__((vector_size(VECTOR)));

enum { WORDS = VECTOR / 4, SHORTS = VECTOR / 2, VECTORS = LANES / WORDS, MOST_PLANES = 3 };

/* What the compilers' own vectors lack: the high half of a product, a minimum, and widening.
 * add_plane adds LANES bytes to as many shorts. */
#if defined(SVDCNN_X86)
TUNED INLINE Words high_product(Words a, Words b) {
    const __m256i even = _mm256_mul_epu32((__m256i)a, (__m256i)b);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)a, 32), (__m256i)b);
    return (Words)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xAA);
}

TUNED INLINE Words lower(Words a, Words b) {
    return (Words)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

TUNED INLINE void add_plane(Shorts *sums, const int8_t *bytes) {
    sums[0] += (Shorts)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)bytes));
}

TUNED INLINE void add_widened(Words *totals, Shorts sums) {
    totals[0] += (Words)_mm256_cvtepi16_epi32(_mm256_castsi256_si128((__m256i)sums));
    totals[1] += (Words)_mm256_cvtepi16_epi32(_mm256_extracti128_si256((__m256i)sums, 1));
}
#elif defined(SVDCNN_ARM)
INLINE Words high_product(Words a, Words b) {
    const uint64x2_t low = vmull_u32(vget_low_u32((uint32x4_t)a), vget_low_u32((uint32x4_t)b));
    const uint64x2_t high = vmull_high_u32((uint32x4_t)a, (uint32x4_t)b);
    return (Words)vuzp2q_u32(vreinterpretq_u32_u64(low), vreinterpretq_u32_u64(high));
}

INLINE Words lower(Words a, Words b) {
    return (Words)vminq_u32((uint32x4_t)a, (uint32x4_t)b);
}

INLINE void add_plane(Shorts *sums, const int8_t *bytes) {
    const int8x16_t plane = vld1q_s8(bytes);
    sums[0] = (Shorts)vaddw_s8((int16x8_t)sums[0], vget_low_s8(plane));
    sums[1] = (Shorts)vaddw_high_s8((int16x8_t)sums[1], plane);
}

INLINE void add_widened(Words *totals, Shorts sums) {
    totals[0] += (Words)vmovl_s16(vget_low_s16((int16x8_t)sums));
    totals[1] += (Words)vmovl_high_s16((int16x8_t)sums);
}
#else
INLINE Words high_product(Words a, Words b) {
    const v128_t low = wasm_u64x2_extmul_low_u32x4((v128_t)a, (v128_t)b);
    const v128_t high = wasm_u64x2_extmul_high_u32x4((v128_t)a, (v128_t)b);
    return (Words)wasm_i32x4_shuffle(low, high, 1, 3, 5, 7);
}

INLINE Words lower(Words a, Words b) {
    return (Words)wasm_u32x4_min((v128_t)a, (v128_t)b);
}

INLINE void add_plane(Shorts *sums, const int8_t *bytes) {
    sums[0] += (Shorts)wasm_i16x8_load8x8(bytes);
    sums[1] += (Shorts)wasm_i16x8_load8x8(bytes + 8);
}

INLINE void add_widened(Words *totals, Shorts sums) {
    totals[0] += (Words)wasm_i32x4_extend_low_i16x8((v128_t)sums);
    totals[1] += (Words)wasm_i32x4_extend_high_i16x8((v128_t)sums);
}
#endif

typedef struct {
    Words rows, reciprocal;
} Divisor;

TUNED INLINE Divisor divisor_of(uint32_t rows) {
    const Words none = {0}, divisor = none + rows, reciprocal = none + (rows ? UINT32_MAX / rows : 0);
    return (Divisor){divisor, reciprocal};
}

/* As kernels.c finds it. */
TUNED INLINE Words row_of(Words hashes, const Divisor *divisor) {
    const Words rest = hashes - high_product(hashes, divisor->reciprocal) * divisor->rows;
    return lower(rest, rest - divisor->rows);
}

TUNED int32_t svdcnn_find_rows_(const Places *given, uint32_t *starts) {
    const Places places = *given;
    const Divisor of_table = divisor_of(places.table->rows), of_gate = divisor_of(places.gate->rows);
    const Words width = (Words){0} + places.table->width;
    Words *next = (Words *)starts;
    int32_t evidence = 0;
    for (size_t start = 0; start < places.places; start += LANES) {
        const Words *ids = (const Words *)(places.ids + start);
        Words hashes[VECTORS] = {{0}};
        for (size_t length = 0; length < places.longest; length++) {
            const Words *codes = (const Words *)(places.codes + start + length);
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++)
                hashes[v] += codes[v] * svdcnn_multipliers_[length];
            for (int left = places.table->runs[length]; left; left--, next += VECTORS) {
                UNROLLED
                for (size_t v = 0; v < VECTORS; v++)
                    next[v] = row_of(hashes[v], &of_table) * width;
            }
            for (int left = places.table->word_runs[length]; left; left--, next += VECTORS) {
                UNROLLED
                for (size_t v = 0; v < VECTORS; v++)
                    next[v] = row_of(hashes[v], &of_table) * width & (Words)(ids[v] == places.space);
            }
            if (!places.gate->runs[length]) continue;
            volatile uint32_t found[LANES]; /* or compilers take each lane from its vector, which is slower */
            int32_t sum = 0;
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++)
                ((volatile Words *)found)[v] = row_of(hashes[v], &of_gate);
            UNROLLED
            for (size_t place = 0; place < LANES; place++)
                sum += places.evidences[found[place]];
            evidence += sum * places.gate->runs[length];
        }
    }
    return evidence;
}

/* The first `vectors` x SHORTS channels of every row. The compiler drops any sums past those. */
TUNED INLINE void sum_channels(const int8_t *values, const uint32_t *starts, uint32_t count, int32_t *totals,
                               size_t vectors) {
    Shorts sums[MOST_PLANES * LANES / SHORTS] = {{0}};
    for (const uint32_t *end = starts + count; starts < end; starts += 4) {
        UNROLLED
        for (size_t row = 0; row < 4; row++) {
            const int8_t *bytes = values + starts[row];
            UNROLLED
            for (size_t v = 0; v < vectors; v += LANES / SHORTS)
                add_plane(sums + v, bytes + v * SHORTS);
        }
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        add_widened((Words *)(totals + v * SHORTS), sums[v]);
}

TUNED void svdcnn_sum_rows_(const int8_t *values, uint32_t width, uint32_t *starts, uint32_t count,
                            int32_t *totals) {
    for (size_t channel = 0; channel < width; channel += (size_t)MOST_PLANES * LANES) {
        const size_t left = width - channel;
        if (left > (size_t)2 * LANES) {
            sum_channels(values + channel, starts, count, totals + channel, 3 * LANES / SHORTS);
        } else if (left > LANES) {
            sum_channels(values + channel, starts, count, totals + channel, 2 * LANES / SHORTS);
        } else if (left > SHORTS) {
            sum_channels(values + channel, starts, count, totals + channel, LANES / SHORTS);
        } else {
            sum_channels(values + channel, starts, count, totals + channel, 1);
        }
    }
}

/* A frame is held as its even bytes and its odd bytes, at 16 bits each. */
typedef int16_t Halves __attribute__((vector_size(16)));
typedef uint16_t Bits __attribute__((vector_size(16), aligned(1), may_alias));

INLINE Bits halve(Halves sums, int16_t zero) {
    Halves level = ((sums - (sums > 0)) >> 1) + zero; /* a true comparison is -1 */
    level &= level > 0;
    return (Bits)((level | (level > 255)) & 255);
}

void svdcnn_add_rows_(const Rows *given, int32_t *totals, uint8_t *frames) {
    const Rows rows = *given;
    Halves all_even = {0}, all_odd = {0};
    for (size_t place = 0; place < LANES; place++) {
        Halves even = {0}, odd = {0};
        for (size_t run = 0; run < rows.runs; run++) {
            const Bits row = *(const Bits *)(rows.values + rows.starts[run * LANES + place]);
            even += (Halves)(row << 8) >> 8;
            odd += (Halves)row >> 8;
        }
        all_even += even;
        all_odd += odd;
        *(Bits *)(frames + place * LANES) = halve(even, rows.zero) | halve(odd, rows.zero) << 8;
    }
    UNROLLED
    for (size_t pair = 0; pair < LANES / 2; pair++) {
        totals[2 * pair] += all_even[pair];
        totals[2 * pair + 1] += all_odd[pair];
    }
}
#endif
