/* The table of hashed n-grams, and the gate's. It works on 16 places at a time, in loops of a fixed length,
 * which compilers turn into vector code. */
#include "internal.h"

enum { PLACES = OVERRUN };

static const uint32_t multipliers[LONGEST_RUN] = {1,    673, 229, 947, 401, 859, 103, 557,
                                                  1013, 317, 739, 37,  613, 911, 181, 467};

/* hash mod rows, with no division. The quotient from the reciprocal is at most 1 too low. */
static void to_rows(uint32_t *restrict found, const uint32_t *restrict hashes, uint32_t rows,
                    uint32_t reciprocal) {
    for (int place = 0; place < PLACES; place++) {
        const uint32_t rest = hashes[place] - (uint32_t)((uint64_t)hashes[place] * reciprocal >> 32) * rows;
        found[place] = least(rest, rest - rows);
    }
}

/* A row's last plane reads on into the next row. The weights for those lanes are 0. */
static void add_rows(const int8_t *values, uint32_t width, uint32_t (*rows)[PLACES], uint32_t runs,
                     int32_t *restrict totals, uint8_t *restrict frames, int16_t zero) {
    int16_t all[LANES] = {0};
    for (int place = 0; place < PLACES; place++) {
        int16_t sums[LANES] = {0};
        for (uint32_t run = 0; run < runs; run++) {
            const int8_t *row = values + (size_t)rows[run][place] * width;
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] = (int16_t)(sums[lane] + row[lane]);
        }
        for (int lane = 0; lane < LANES; lane++)
            all[lane] = (int16_t)(all[lane] + sums[lane]);
        if (!frames) continue;
        /* The trunk's steps are twice the table's. Halves round away from 0. */
        for (int lane = 0; lane < LANES; lane++) {
            int16_t twice = (int16_t)(sums[lane] + (sums[lane] > 0) + 2 * zero);
            twice = (int16_t)(twice < 0 ? 0 : twice);
            twice = (int16_t)(twice > 511 ? 511 : twice);
            frames[place * LANES + lane] = (uint8_t)(twice >> 1);
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        totals[lane] += all[lane];
}

int32_t svdcnn_look_up_(const Run *run, uint8_t *planes, size_t stride) {
    const File *file = run->file;
    const Table *table = &file->table;
    const Gate *gate = &file->gate;
    const uint32_t *ids = part(run, IDS), *code_of = at(file, table->codes_at);
    const int8_t *values = at(file, table->values_at), *evidences = at(file, gate->values_at);
    uint32_t *codes = part(run, CODES);
    int32_t *totals = part(run, TOTALS), evidence = 0;

    for (uint32_t place = 0; place < run->count + PLACES + LONGEST_RUN; place++)
        codes[place] = code_of[ids[place]];
    for (uint32_t channel = 0; channel < table->head.inputs; channel++)
        totals[channel] = 0;
    uint32_t longest = LONGEST_RUN;
    while (!(table->runs[longest - 1] | table->word_runs[longest - 1] | gate->runs[longest - 1]))
        longest--;
    const uint32_t reciprocal = UINT32_MAX / table->rows;
    const uint32_t gate_reciprocal = gate->rows ? UINT32_MAX / gate->rows : 0;

    /* Padding hashes to row 0, which is zeros, so the last places may lie past the text. */
    for (uint32_t start = 0; start < run->count; start += PLACES) {
        uint32_t hashes[PLACES] = {0}, rows[LONGEST_RUN][PLACES], found[PLACES], runs = 0;
        for (uint32_t length = 0; length < longest; length++) {
            const uint32_t *ahead = codes + start + length;
            for (int place = 0; place < PLACES; place++)
                hashes[place] += multipliers[length] * ahead[place];
            for (int i = 0; i < table->runs[length]; i++)
                to_rows(rows[runs++], hashes, table->rows, reciprocal);
            for (int i = 0; i < table->word_runs[length]; i++) {
                const uint32_t *here = ids + start, space = file->encoder.space;
                for (int place = 0; place < PLACES; place++)
                    found[place] = hashes[place] & (0U - (here[place] == space));
                to_rows(rows[runs++], found, table->rows, reciprocal);
            }
            for (int i = 0; i < gate->runs[length]; i++) {
                to_rows(found, hashes, gate->rows, gate_reciprocal);
                for (int place = 0; place < PLACES; place++)
                    evidence += evidences[found[place]];
            }
        }
        for (size_t channel = 0; channel < table->width; channel += LANES) {
            uint8_t *frames = planes ? planes + channel / LANES * stride + (size_t)start * LANES : NULL;
            add_rows(values + channel, table->width, rows, runs, totals + channel, frames,
                     (int16_t)file->trunk.zero);
        }
    }
    return evidence;
}
