/* The sums of the table's rows, for every tuned set of kernels, in the vectors that GCC and Clang have for
 * any processor. A frame is held as its even bytes and its odd bytes, at 16 bits each. */
#include "kernels.h"

#if defined(SVDCNN_X86) || defined(SVDCNN_ARM) || defined(SVDCNN_WASM)

typedef int16_t Shorts __attribute__((vector_size(16)));
typedef uint16_t Bits __attribute__((vector_size(16), aligned(1), may_alias));

INLINE Bits halve(Shorts sums, int16_t zero) {
    Shorts level = ((sums - (sums > 0)) >> 1) + zero; /* a true comparison is -1 */
    level &= level > 0;
    return (Bits)((level | (level > 255)) & 255);
}

void svdcnn_add_rows_(const Rows *given, int32_t *totals, uint8_t *frames) {
    const Rows rows = *given;
    Shorts all_even = {0}, all_odd = {0};
    for (size_t place = 0; place < LANES; place++) {
        Shorts even = {0}, odd = {0};
        for (size_t run = 0; run < rows.runs; run++) {
            const Bits row = *(const Bits *)(rows.values + rows.starts[run * LANES + place]);
            even += (Shorts)(row << 8) >> 8;
            odd += (Shorts)row >> 8;
        }
        all_even += even;
        all_odd += odd;
        if (frames) *(Bits *)(frames + place * LANES) = halve(even, rows.zero) | halve(odd, rows.zero) << 8;
    }
    UNROLLED
    for (size_t pair = 0; pair < LANES / 2; pair++) {
        totals[2 * pair] += all_even[pair];
        totals[2 * pair + 1] += all_odd[pair];
    }
}
#endif
