/* Runs each tuned set of kernels beside the plain one, on seeded random work of many shapes.
 * It prints each set's name and its number of differences. In WebAssembly, `differences` is the export. */
#include "kernels.h"

enum {
    TRIALS = 150,
    MOST_PLANES = 7,
    MOST_FRAMES = 37,
    MOST_LABELS = 3 * GROUP,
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

static uint32_t unequal(const void *first, const void *second, size_t size) {
    uint32_t found = 0;
    for (size_t i = 0; i < size; i++)
        found += ((const uint8_t *)first)[i] != ((const uint8_t *)second)[i];
    return found;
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

static uint32_t check_dots(const Kernels *const *both, int extreme) {
    static int16_t features[LONGEST_DOT];
    static int8_t weights[MOST_LABELS * (LONGEST_DOT + LANES)];
    int32_t sums[2][MOST_LABELS];
    Dots dots = {features, weights, LANES * (1 + below(below(2) ? 4 : LONGEST_DOT / LANES)), 0, 0};
    dots.stride = dots.count + LANES * below(2);
    dots.labels = 2 + below(MOST_LABELS - 1);
    for (uint32_t i = 0; i < dots.count; i++)
        features[i] = (int16_t)between(-INT16_MAX, INT16_MAX, extreme);
    for (uint32_t i = 0; i < dots.labels * dots.stride; i++)
        weights[i] = (int8_t)between(-127, 127, extreme);
    for (int which = 0; which < 2; which++)
        both[which]->dots(&dots, sums[which]);
    return unequal(sums[0], sums[1], dots.labels * sizeof(int32_t));
}

/* With any codes, so that hashes wrap round, as they may in a file that was not exported by us. */
static uint32_t check_hashes(const Kernels *const *both, int extreme) {
    enum { PLACES = 3 * LANES, GATE_ROWS = 251, RUNS = 6 };
    static uint32_t ids[PLACES], codes[PLACES + LONGEST_RUN], starts[2][PLACES * RUNS];
    static int8_t evidences[GATE_ROWS];
    Table table = {.rows = 1 + below(below(2) ? 9 : 1 << 24)};
    Gate gate = {.rows = below(GATE_ROWS + 1)};
    Places places = {&table, &gate, evidences, ids, codes, LANES * (1 + below(3)), 0, 2};
    table.width = 1 + below(100);
    places.longest = 1 + below(LONGEST_RUN);
    for (int run = 0; run < RUNS; run++) {
        uint8_t *counts = below(2) ? table.runs : table.word_runs;
        counts[below(places.longest)]++;
        if (gate.rows) gate.runs[below(places.longest)] += run % 2;
    }
    for (int place = 0; place < PLACES + LONGEST_RUN; place++) {
        ids[place % PLACES] = below(4);
        codes[place] = below(extreme ? UINT32_MAX : 131063);
    }
    for (int row = 0; row < GATE_ROWS; row++)
        evidences[row] = (int8_t)between(-127, 127, 0);
    const uint32_t found = both[0]->find_rows(&places, starts[0]) != both[1]->find_rows(&places, starts[1]);
    return found + unequal(starts[0], starts[1], sizeof(uint32_t) * places.places * RUNS);
}

static uint32_t check_sums(const Kernels *const *both, int extreme) {
    enum { MOST_WIDTH = 7 * LANES };
    static int8_t values[200 + 2 * MOST_WIDTH];
    static uint32_t starts[2][LONGEST_SUM];
    int32_t totals[2][MOST_WIDTH];
    const uint32_t width = 1 + below(below(2) ? LANES : MOST_WIDTH);
    const uint32_t count = extreme ? LONGEST_SUM : LANES * (1 + below(LONGEST_SUM / LANES));
    const int8_t end = below(2) ? INT8_MIN : INT8_MAX;
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = (int8_t)(i < width ? 0 : extreme ? end : between(-128, 127, 0));
    for (uint32_t i = 0; i < count; i++)
        starts[0][i] = starts[1][i] = extreme || below(3) ? width + below(201) : 0;
    for (int channel = 0; channel < MOST_WIDTH; channel++)
        totals[0][channel] = totals[1][channel] = between(-100000, 100000, 0);
    for (int which = 0; which < 2; which++)
        both[which]->sum_rows(values, width, starts[which], count, totals[which]);
    return unequal(totals[0], totals[1], width * sizeof(int32_t));
}

/* Few values, so that many tie. In some trials they are too far apart for an exponential. */
static uint32_t check_scores(const Kernels *const *both, int extreme) {
    float logits[MOST_LABELS];
    double weights[2][MOST_LABELS], totals[2];
    const uint32_t labels = 2 + below(MOST_LABELS - 1);
    for (uint32_t label = 0; label < MOST_LABELS; label++)
        logits[label] =
            label < labels ? (float)between(-6, 3, 0) * (extreme ? 170.3F : 1.37F) : -__builtin_inff();
    const uint32_t best = both[1]->find_best(logits, labels);
    for (int which = 0; which < 2; which++)
        totals[which] = both[which]->exponentials(logits, labels, logits[best], weights[which]);
    return (both[0]->find_best(logits, labels) != best) + (totals[0] != totals[1]) +
           unequal(weights[0], weights[1], labels * sizeof(double));
}

static uint32_t check_rows(const Kernels *const *both, int extreme) {
    static int8_t values[200 + LANES];
    static uint32_t starts[LONGEST_RUN * LANES];
    int32_t totals[2][LANES];
    const int sign = below(2) ? -1 : 1;
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = (int8_t)(sign * between(-127, 127, extreme));
    for (int i = 0; i < LONGEST_RUN * LANES; i++)
        starts[i] = below(201);
    for (int lane = 0; lane < LANES; lane++)
        totals[0][lane] = totals[1][lane] = between(-100000, 100000, 0);
    Rows rows = {values, starts, 1 + below(LONGEST_RUN), 0};
    rows.zero = (int16_t)below(256);
    for (int which = 0; which < 2; which++)
        both[which]->add_rows(&rows, totals[which], outputs[which]);
    return unequal(totals[0], totals[1], sizeof totals[0]) +
           unequal(outputs[0], outputs[1], (size_t)LANES * LANES);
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
        found += check_dots(both, extreme);
        found += check_hashes(both, extreme);
        found += check_sums(both, extreme);
        found += check_scores(both, extreme);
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
