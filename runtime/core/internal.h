/* What the core's files share. Nothing here is public. */
#ifndef SVDCNN_INTERNAL_H
#define SVDCNN_INTERNAL_H

#include <stdbool.h>

#include "format.h"
#include "kernels.h"
#include "svdcnn.h"

/* The parts of a workspace. `layout_` has the offset of each. */
enum { SCORES, LOGITS, RANKING, GIVEN, IDS, CODES, ROWS, TOTALS, SUMS, FEATURES, WIDENED, FIRST_SLOT };

enum {
    PIECE = 128, /* the places that are hashed at a time, so that a table's scratch memory is small */
    MOST_IDS_A_POINT = 32,
    MOST_MARKS = 2048, /* different ones in a row. Unicode has about half as many. */
    /* The ids that it takes to hash a piece, whose last n-grams reach into the next. */
    IDS_FOR_A_PIECE = PIECE + LONGEST_RUN
};

typedef struct {
    const uint8_t *next, *end;
} Bytes;

typedef union {
    float real;
    uint32_t bits;
} Float;

/* A text on its way from UTF-8 to ids. */
typedef struct {
    const File *file;
    Bytes text; /* what is left of it */
    uint32_t *ids;
    uint32_t count, room; /* of `ids`: how many it holds, and how many it may */
    uint32_t marks;       /* how many of the last ids are a run of marks, which later marks can reorder */
    bool after_cased;     /* the last letter has a case, which matters to a sigma */
    bool space_left_out;  /* a space found no room, which is no loss if the text ends there */
    bool truncated;       /* another id found no room */
    bool finished;        /* and no later text can change those that did */
} Reader;

/* One text on its way through a model. */
typedef struct {
    const svdcnn_model *model;
    const File *file;
    const Kernels *kernels;
    uint8_t *workspace;
    uint32_t count;   /* of its ids */
    int32_t evidence; /* the sum of the gate's rows */
} Run;

static inline const void *at(const File *file, uint32_t offset) {
    return (const uint8_t *)file + offset;
}

static inline void *part(const Run *run, int which) {
    return run->workspace + run->model->layout_[which];
}

static inline uint32_t planes_for(uint32_t channels) {
    return (channels + LANES - 1) / LANES;
}

/* How many ids the workspace holds. The convs need them all. A table alone needs a piece, a run of marks, and
 * the three jamo of one more syllable. */
static inline uint32_t room_for_ids(const File *file) {
    const uint32_t marks = least(file->encoder.vocabulary, MOST_MARKS), all = file->encoder.max_chars;
    return file->trunk.layers ? all : least(all, IDS_FOR_A_PIECE + marks + 3 * MOST_IDS_A_POINT);
}

/* The bytes from one plane to the next. There is room for a kernel's overrun, and for padding at each end. */
static inline uint32_t stride_for(uint32_t frames) {
    return ((frames + OVERRUN - 1) / OVERRUN * OVERRUN + 4) * LANES;
}

Reader svdcnn_reader_(const File *file, const char *text, size_t size, uint32_t *ids, uint32_t room);

/* Reads on until `wanted` ids are final, and returns true; or to the last id, and returns false. */
bool svdcnn_read_(Reader *reader, uint32_t wanted);

/* Adds the table's rows for the first `places` of IDS to TOTALS, and returns the sum of the gate's rows.
 * If the model has a trunk, it also writes each place's sum into the trunk's input. */
int32_t svdcnn_look_up_(const Run *run, uint32_t places);

/* Whether the text is short enough for the trunk to leave out most of the padding. */
bool svdcnn_in_window_(const Run *run);

/* Where the table's share of the trunk's input goes. */
uint8_t *svdcnn_table_planes_(const Run *run, size_t *stride);

/* Writes each bin's sum of frames into SUMS, and returns how many sums it wrote. The rest would be 0. */
uint32_t svdcnn_convolve_(const Run *run);

double svdcnn_sigmoid_(double x);

/* From LOGITS, fills in all of the answer but `truncated`. `ranking` and `scores` are NULL unless `ranked`.
 */
void svdcnn_decide_(const Run *run, svdcnn_answer *answer, bool ranked);

#endif
