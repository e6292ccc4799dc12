/* What the core's files share. Nothing here is public. */
#ifndef SVDCNN_INTERNAL_H
#define SVDCNN_INTERNAL_H

#include <stdbool.h>

#include "format.h"
#include "kernels.h"
#include "svdcnn.h"

/* The parts of a workspace. `layout_` has the offset of each. */
enum { SCORES, LOGITS, RANKING, GIVEN, IDS, CODES, ROWS, TOTALS, SUMS, FEATURES, WIDENED, FIRST_SLOT };

/* One text on its way through a model. */
typedef struct {
    const File *file;
    const Kernels *kernels;
    uint8_t *workspace;
    const uint32_t *layout;
    uint32_t count; /* of its ids */
} Run;

static inline const void *at(const File *file, uint32_t offset) {
    return (const uint8_t *)file + offset;
}

static inline void *part(const Run *run, int which) {
    return run->workspace + run->layout[which];
}

static inline uint32_t least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline uint32_t planes_for(uint32_t channels) {
    return (channels + LANES - 1) / LANES;
}

static inline uint32_t runs_of(const Table *table) {
    uint32_t runs = 0;
    for (int length = 0; length < LONGEST_RUN; length++)
        runs += (uint32_t)table->runs[length] + table->word_runs[length];
    return runs;
}

/* The bytes from one plane to the next. There is room for a kernel's overrun, and for padding at each end. */
static inline uint32_t stride_for(uint32_t frames) {
    return ((frames + OVERRUN - 1) / OVERRUN * OVERRUN + 4) * LANES;
}

/* Sums the table's rows into TOTALS, and returns the sum of the gate's rows.
 * With `planes`, it also writes each place's sum there, for the trunk. */
int32_t svdcnn_look_up_(const Run *run, uint8_t *planes, size_t stride);

/* Whether the text is short enough for the trunk to leave out most of the padding. */
bool svdcnn_in_window_(const Run *run);

/* Where the table's share of the trunk's input goes. */
uint8_t *svdcnn_table_planes_(const Run *run, size_t *stride);

/* Writes each bin's sum of frames into SUMS, and returns how many sums it wrote. The rest would be 0. */
uint32_t svdcnn_convolve_(const Run *run);

#endif
