/* Runs each tuned set of kernels beside the plain one, on seeded random work of many shapes.
 * It prints each set's name and its number of differences. In WebAssembly, `differences` is the export. */
#include "kernels.h"

enum {
    TRIALS = 150,
    MOST_PLANES = 7,
    MOST_FRAMES = 37,
    STRIDE = (48 + 4) * LANES,
    TENSOR = MOST_PLANES * STRIDE
};

static uint32_t state;

static uint32_t below(uint32_t limit) {
    state = state * 1664525U + 1013904223U;
    return (uint32_t)((uint64_t)state * limit >> 32);
}

/* In some trials only the two ends, where a narrow sum would saturate. */
static int32_t between(int32_t lowest, int32_t highest, int extreme) {
    if (extreme) return below(8) ? highest : lowest;
    return lowest + (int32_t)below((uint32_t)(highest - lowest + 1));
}

static uint8_t inputs[2][TENSOR + 2 * LANES], outputs[2][TENSOR];
static uint32_t filters[MOST_PLANES * (sizeof(Filter) + 3 * MOST_PLANES * LANES * LANES) / 4];
static uint32_t scratch[3 * MOST_PLANES * SCRATCH / 4];

static void fill_filter(Filter *filter, size_t weights, int dense, int extreme) {
    for (size_t i = 0; i < weights; i++) {
        const int sign = i / 4 % 2 ? -1 : 1;
        filter->weights[i] = (int8_t)(dense || i % 4 < 3 ? sign * between(-127, 127, extreme) : 0);
    }
    /* Scales that keep most outputs in range. A power of two makes ties, which must round to even. */
    const float reach = (float)weights / LANES * (extreme ? 200.0F : 10.0F);
    for (int lane = 0; lane < LANES; lane++) {
        filter->bias[lane] = between(-20000, 20000, 0);
        filter->scale[lane] = below(4) ? (float)below(1000) / 500 / reach : 1.0F / (float)(1 << below(10));
    }
}

static uint32_t check_pass(const Kernels *const *both, int dense, int extreme) {
    Pass pass = {.planes = 1 + below(MOST_PLANES),
                 .stride = STRIDE,
                 .filters = (uint8_t *)filters,
                 .scratch = scratch};
    pass.frames = 1 + below(MOST_FRAMES);
    pass.zero = below(2) ? (int32_t)below(256) : 0;
    size_t weights = 0;
    for (size_t source = 0; source < 3; source++) {
        pass.sources[source] = inputs[below(2)] + source * LANES;
        pass.source_planes[source] = source && below(2) ? 0 : 1 + below(MOST_PLANES);
        weights += (size_t)pass.source_planes[source] * LANES * LANES;
    }
    weights = dense ? weights : (size_t)4 * LANES;
    pass.filter_size = sizeof(Filter) + weights;
    for (size_t plane = 0; plane < pass.planes; plane++)
        fill_filter((Filter *)(filters + plane * pass.filter_size / 4), weights, dense, extreme);
    for (int which = 0; which < 2; which++) {
        pass.target = outputs[which];
        (dense ? both[which]->product : both[which]->mix)(&pass);
    }
    uint32_t found = 0;
    for (size_t i = 0; i < (size_t)pass.planes * STRIDE; i++)
        found += i % STRIDE < (size_t)pass.frames * LANES && outputs[0][i] != outputs[1][i];
    return found;
}

static uint32_t check_dot(const Kernels *const *both, int extreme) {
    static int16_t features[LONGEST_DOT];
    static int8_t weights[LONGEST_DOT];
    const uint32_t count = LANES * (1 + below(LONGEST_DOT / LANES));
    for (uint32_t i = 0; i < count; i++) {
        features[i] = (int16_t)between(-INT16_MAX, INT16_MAX, extreme);
        weights[i] = (int8_t)between(-127, 127, extreme);
    }
    return both[0]->dot(features, weights, count) != both[1]->dot(features, weights, count);
}

static uint32_t check_rows(const Kernels *const *both, int extreme) {
    static int8_t values[200 + LANES];
    static uint32_t starts[LONGEST_RUN * LANES];
    int32_t totals[2][LANES];
    const int sign = below(2) ? -1 : 1, with_frames = (int)below(4);
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = (int8_t)(sign * between(-127, 127, extreme));
    for (int i = 0; i < LONGEST_RUN * LANES; i++)
        starts[i] = below(201);
    for (int lane = 0; lane < LANES; lane++)
        totals[0][lane] = totals[1][lane] = between(-100000, 100000, 0);
    Rows rows = {values, starts, 1 + below(LONGEST_RUN), 0};
    rows.zero = (int16_t)below(256);
    for (int which = 0; which < 2; which++)
        both[which]->add_rows(&rows, totals[which], with_frames ? outputs[which] : NULL);
    uint32_t found = 0;
    for (int i = 0; i < LANES * LANES; i++)
        found +=
            totals[0][i % LANES] != totals[1][i % LANES] || (with_frames && outputs[0][i] != outputs[1][i]);
    return found;
}

uint32_t differences(uint32_t index) {
    const Kernels *both[2] = {svdcnn_kernels_(index), NULL};
    while (svdcnn_kernels_(index))
        both[1] = svdcnn_kernels_(index++);
    if (both[0] == both[1]) return UINT32_MAX;
    uint32_t found = 0;
    state = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int extreme = trial % 5 == 0;
        for (size_t i = 0; i < sizeof inputs; i++)
            inputs[i % 2][i / 2] = (uint8_t)between(0, 255, extreme);
        found += check_pass(both, 1, extreme);
        found += check_pass(both, 0, extreme);
        found += check_dot(both, extreme);
        found += check_rows(both, extreme);
    }
    return found;
}

#ifndef __wasm__
#include <stdio.h>

int main(void) {
    for (uint32_t index = 0; svdcnn_kernels_(index + 1); index++)
        printf("%s %u\n", svdcnn_kernels_(index)->name, (unsigned)differences(index));
    return 0;
}
#endif
