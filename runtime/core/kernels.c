/* The plain kernels, which define the arithmetic, and the choice among the tuned ones. */
#include "kernels.h"

static uint8_t saturate(int32_t level) {
    return (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
}

/* Sums are unsigned, so that a damaged bias wraps round, as it does in a vector. */
static uint8_t requantize(uint32_t sum, float scale, int32_t zero) {
    float value = (float)(int32_t)sum * scale;
    value = value > -256.0F ? value : -256.0F;
    value = value < 256.0F ? value : 256.0F;
    const union {
        float real;
        int32_t bits;
    } rounded = {value + ROUNDER};
    return saturate(rounded.bits - ROUNDER_BITS + zero);
}

static void multiply_frame(const Pass *pass, const Filter *filter, size_t offset, uint8_t *target) {
    const int8_t *w = filter->weights;
    uint32_t sums[LANES];
    for (int lane = 0; lane < LANES; lane++)
        sums[lane] = (uint32_t)filter->bias[lane];
    for (int source = 0; source < 3; source++) {
        for (uint32_t plane = 0; plane < pass->source_planes[source]; plane++) {
            const uint8_t *x = pass->sources[source] + plane * pass->stride + offset;
            for (int group = 0; group < 4; group++, x += 4) {
                for (int lane = 0; lane < LANES; lane++, w += 4)
                    sums[lane] += (uint32_t)(x[0] * w[0] + x[1] * w[1] + x[2] * w[2] + x[3] * w[3]);
            }
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        target[lane] = requantize(sums[lane], filter->scale[lane], pass->zero);
}

static void product(const Pass *pass) {
    for (uint32_t plane = 0; plane < pass->planes; plane++) {
        uint8_t *target = pass->target + plane * pass->stride;
        for (size_t offset = 0; offset < (size_t)pass->frames * LANES; offset += LANES)
            multiply_frame(pass, filter_of(pass, plane), offset, target + offset);
    }
}

static void mix(const Pass *pass) {
    const uint8_t *a = pass->sources[0], *b = pass->sources[1], *c = pass->sources[2];
    for (uint32_t plane = 0; plane < pass->planes; plane++) {
        const Filter *filter = filter_of(pass, plane);
        const size_t start = plane * pass->stride;
        for (size_t i = start; i < start + (size_t)pass->frames * LANES; i++) {
            const size_t lane = i % LANES;
            const int8_t *w = filter->weights + 4 * lane;
            const uint32_t sum = (uint32_t)(a[i] * w[0] + b[i] * w[1] + c[i] * w[2]);
            pass->target[i] = requantize(sum + (uint32_t)filter->bias[lane], filter->scale[lane], pass->zero);
        }
    }
}

static int32_t dot(const int16_t *features, const int8_t *weights, uint32_t count) {
    int32_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += features[i] * weights[i];
    return sum;
}

static void add_rows(const Rows *rows, int32_t *totals, uint8_t *frames) {
    for (size_t place = 0; place < LANES; place++) {
        int32_t sums[LANES] = {0};
        for (size_t run = 0; run < rows->runs; run++) {
            const int8_t *row = rows->values + rows->starts[run * LANES + place];
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += row[lane];
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            totals[lane] += sums[lane];
            if (frames) frames[place * LANES + lane] = saturate(sums[lane] / 2 + sums[lane] % 2 + rows->zero);
        }
    }
}

static const Kernels plain = {"plain", product, mix, dot, add_rows};

#if defined(SVDCNN_ARM) && defined(__ARM_FEATURE_DOTPROD)
#define HAS_DOT_PRODUCTS 1
#elif defined(SVDCNN_ARM) && defined(__linux__)
unsigned long getauxval(unsigned long type); /* as in sys/auxv.h, which a bare toolchain lacks */
#define HAS_DOT_PRODUCTS (getauxval(16 /* AT_HWCAP */) & (1UL << 20 /* HWCAP_ASIMDDP */))
#else
#define HAS_DOT_PRODUCTS 0
#endif

#ifdef SVDCNN_X86
typedef struct {
    uint32_t eax, ebx, ecx, edx;
} Registers;

static Registers cpuid(uint32_t leaf) {
    Registers found;
    __asm__("cpuid" : "=a"(found.eax), "=b"(found.ebx), "=c"(found.ecx), "=d"(found.edx) : "a"(leaf), "c"(0));
    return found;
}

/* Returns the width of the vectors that both the processor and the system support, or 0.
 * __builtin_cpu_supports would need a library that Clang does not link on Windows. */
static int vector_bits(void) {
    enum { OSXSAVE = 1 << 27, AVX2 = 1 << 5, AVX512F = 1 << 16, AVX512BW = 1 << 30, VNNI = 1 << 11 };
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    if (cpuid(0).eax < 7 || !(cpuid(1).ecx & OSXSAVE)) return 0;
    uint32_t saved;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    const Registers has = cpuid(7);
    if ((saved & SAVES_YMM) != SAVES_YMM || !(has.ebx & AVX2)) return 0;
    const int wide = (has.ebx & AVX512F) && (has.ebx & AVX512BW) && (has.ecx & VNNI);
    return wide && (saved & SAVES_ZMM) == SAVES_ZMM ? 512 : 256;
}
#endif

const Kernels *svdcnn_kernels_(uint32_t index) {
    const Kernels *found[3];
    uint32_t count = 0;
#if defined(SVDCNN_X86)
    const int bits = vector_bits();
#ifdef SVDCNN_AVX512
    if (bits >= 512) found[count++] = &svdcnn_avx512_;
#endif
    if (bits >= 256) found[count++] = &svdcnn_avx2_;
#elif defined(SVDCNN_ARM)
    if (HAS_DOT_PRODUCTS) found[count++] = &svdcnn_neon_dot_;
    found[count++] = &svdcnn_neon_;
#elif defined(SVDCNN_WASM)
    found[count++] = &svdcnn_wasm_;
#endif
    found[count++] = &plain;
    return index < count ? found[index] : NULL;
}
