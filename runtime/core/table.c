/* The table of hashed n-grams, and the gate's.
 *
 * A large table is seldom in the cache. So one pass hashes a piece of the text and asks for every row, and a
 * second adds them up. Both take 16 places at a time. Padding hashes to row 0, which is zeros, so the last
 * places may lie past the text.
 */
#include "internal.h"

#ifdef GNU_EXTENSIONS
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

static const uint32_t multipliers[LONGEST_RUN] = {1,    673, 229, 947, 401, 859, 103, 557,
                                                  1013, 317, 739, 37,  613, 911, 181, 467};

typedef struct {
    uint32_t rows, reciprocal, width;
} Shape;

/* Where row `hash mod rows` starts, with no division. The quotient from the reciprocal is at most 1 too low.
 */
INLINE void locate(uint32_t *RESTRICT starts, const uint32_t *RESTRICT hashes, Shape shape) {
    FOR_LANES(place) {
        const uint32_t quotient = (uint32_t)((uint64_t)hashes[place] * shape.reciprocal >> 32);
        const uint32_t rest = hashes[place] - quotient * shape.rows;
        starts[place] = least(rest, rest - shape.rows) * shape.width;
    }
}

/* Writes ROWS, as [places / 16][runs][16], and returns the sum of the gate's rows. */
INLINE int32_t find_rows(const Run *run, const uint32_t *ids, uint32_t places) {
    const File *file = run->file;
    const Table *table = &file->table;
    const Gate *gate = &file->gate;
    const uint32_t *codes = part(run, CODES), space = file->encoder.space;
    const int8_t *values = at(file, table->values_at), *evidences = at(file, gate->values_at);
    const Shape of_table = {table->rows, UINT32_MAX / table->rows, table->width};
    const Shape of_gate = {gate->rows, gate->rows ? UINT32_MAX / gate->rows : 0, 1};
    uint32_t *rows = part(run, ROWS), longest = LONGEST_RUN;
    const uint32_t last_read = table->head.inputs - 1;
    int32_t evidence = 0;
    while (!(table->runs[longest - 1] | table->word_runs[longest - 1] | gate->runs[longest - 1]))
        longest--;
    for (size_t start = 0; start < places; start += LANES) {
        const uint32_t *fresh = rows, *here = ids + start;
        uint32_t hashes[LANES] = {0}, found[LANES];
        for (uint32_t length = 0; length < longest; length++) {
            const uint32_t *ahead = codes + start + length, multiplier = multipliers[length];
            FOR_LANES(place)
                hashes[place] += multiplier * ahead[place];
            for (int i = 0; i < table->runs[length]; i++, rows += LANES)
                locate(rows, hashes, of_table);
            for (int i = 0; i < table->word_runs[length]; i++, rows += LANES) {
                FOR_LANES(place)
                    found[place] = hashes[place] & (0U - (here[place] == space));
                locate(rows, found, of_table);
            }
            for (int i = 0; i < gate->runs[length]; i++) {
                locate(found, hashes, of_gate);
                for (int place = 0; place < LANES; place += 2)
                    evidence += evidences[found[place]] + evidences[found[place + 1]];
            }
        }
        for (; fresh < rows; fresh++) { /* both ends, since a row often lies across two cache lines */
            PREFETCH(values + *fresh);
            PREFETCH(values + *fresh + last_read);
        }
    }
    return evidence;
}

#ifdef SVDCNN_X86
/* The same again, since the x86-64 that a compiler assumes cannot multiply vectors of int32. */
__attribute__((target("avx2"))) static int32_t find_rows_avx2(const Run *run, const uint32_t *ids,
                                                              uint32_t places) {
    return find_rows(run, ids, places);
}
#endif

static int32_t hash(const Run *run, const uint32_t *ids, uint32_t places) {
    const uint32_t *code_of = at(run->file, run->file->table.codes_at);
    uint32_t *codes = part(run, CODES);
    for (size_t place = 0, end = planes_for(places) * LANES + LONGEST_RUN; place < end; place++)
        codes[place] = code_of[ids[place]];
#ifdef SVDCNN_X86
    /* Every tuned set of kernels needs AVX2. */
    if (run->kernels->add_rows == svdcnn_add_rows_) return find_rows_avx2(run, ids, places);
#endif
    return find_rows(run, ids, places);
}

/* A row's last plane reads on into the next row, and the weights for those lanes are 0. */
int32_t svdcnn_look_up_(const Run *run, uint32_t places) {
    const Table *table = &run->file->table;
    const int8_t *values = at(run->file, table->values_at);
    const uint32_t *ids = part(run, IDS);
    size_t stride = 0;
    uint8_t *planes = run->file->trunk.layers ? svdcnn_table_planes_(run, &stride) : NULL;
    int32_t *totals = part(run, TOTALS), evidence = 0;
    Rows rows = {values, NULL, runs_of(table), (int16_t)(planes ? run->file->trunk.zero : 0)};
    for (uint32_t start = 0; start < places; start += LANES, rows.starts += (size_t)rows.runs * LANES) {
        if (start % PIECE == 0) {
            evidence += hash(run, ids + start, least(places - start, PIECE));
            rows.starts = part(run, ROWS);
        }
        for (size_t channel = 0; channel < table->width; channel += LANES) {
            uint8_t *frames = planes ? planes + channel / LANES * stride + (size_t)start * LANES : NULL;
            rows.values = values + channel;
            run->kernels->add_rows(&rows, totals + channel, frames);
        }
    }
    return evidence;
}
