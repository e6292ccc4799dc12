/* A text's way through the model, and from its logits to an answer. It needs no maths library. */
#include "internal.h"

/* For x up to 0, to about 14 digits. */
static double exponential(double x) {
    static const double terms[] = {1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                                   1.0 / 5040,     1.0 / 720,     1.0 / 120,    1.0 / 24,
                                   1.0 / 6,        1.0 / 2,       1.0,          1.0};
    if (!(x > -708 && x <= 0)) return 0;
    const int32_t halvings = (int32_t)(0.5 - x * 1.4426950408889634);
    const double rest = x + halvings * 0.6931471805599453, square = rest * rest;
    double odd = 0, even = 0;
    for (int i = 0; i < 12; i += 2) {
        odd = odd * square + terms[i];
        even = even * square + terms[i + 1];
    }
    const union {
        uint64_t bits;
        double real;
    } power = {(uint64_t)(1023 - halvings) << 52};
    return (even + odd * rest) * power.real;
}

static double sigmoid(double x) {
    const double small = exponential(x < 0 ? x : -x);
    return (x < 0 ? small : 1) / (1 + small);
}

/* By Newton's method, for x from 1 to a little over the longest text. */
static float inverse_root(float x) {
    float root = 16;
    for (int step = 0; step < 8; step++)
        root = (root + x / root) / 2;
    return 1 / root;
}

/* Shifts the sums down, if they need it, until they fit an int16. Returns the factor that undoes that. */
static float narrow(const int32_t *RESTRICT sums, int16_t *RESTRICT features, uint32_t count) {
    uint32_t bits = 0, shift = 0;
    for (const int32_t *some = sums; some < sums + count; some += LANES) {
        FOR_LANES(lane)
            bits |= (uint32_t)(some[lane] < 0 ? -some[lane] : some[lane]);
    }
    while (bits >> shift >= INT16_MAX)
        shift++;
    const int32_t half = 1 << shift >> 1;
    for (; count; count -= LANES, sums += LANES, features += LANES) {
        FOR_LANES(lane)
            features[lane] = (int16_t)((sums[lane] + half) >> shift);
    }
    return (float)(1 << shift);
}

/* logits += factor x head(sums), where all but the first `count` sums are 0. */
static void add_head(const Run *run, const Head *head, const int32_t *sums, uint32_t count, float factor) {
    const File *file = run->file;
    float *logits = part(run, LOGITS);
    if (!head->scales_at) {
        const float *weights = at(file, head->weights_at);
        for (uint32_t label = 0; label < file->labels; label++, weights += head->inputs) {
            float total = 0;
            for (uint32_t i = 0; i < count; i++)
                total += weights[i] * (float)sums[i];
            logits[label] += total * factor;
        }
        return;
    }
    int16_t *features = part(run, FEATURES);
    factor *= narrow(sums, features, count);
    const int8_t *weights = at(file, head->weights_at);
    const float *scales = at(file, head->scales_at);
    for (uint32_t label = 0; label < file->labels; label++, weights += head->inputs) {
        float total = 0;
        for (uint32_t i = 0; i < count; i += LONGEST_DOT)
            total += (float)run->kernels->dot(features + i, weights + i, least(count - i, LONGEST_DOT));
        logits[label] += total * scales[label] * factor;
    }
}

/* Encodes the text and sums its rows of the table. Returns whether the text was truncated. */
static bool read_text(Run *run, const char *text, size_t size) {
    const File *file = run->file;
    const uint32_t room = room_for_ids(file);
    const bool in_pieces = file->table.rows && !file->trunk.layers;
    uint32_t *ids = part(run, IDS);
    int32_t *totals = part(run, TOTALS);
    for (size_t channel = 0; channel < file->table.width; channel += LANES) {
        FOR_LANES(lane)
            totals[channel + lane] = 0;
    }
    Reader reader = svdcnn_reader_(file, text, size, ids, room);
    while (svdcnn_read_(&reader, in_pieces ? IDS_FOR_A_PIECE : UINT32_MAX)) {
        run->evidence += svdcnn_look_up_(run, PIECE);
        run->count += PIECE;
        reader.count -= PIECE;
        reader.room = least(room, file->encoder.max_chars - run->count);
        for (uint32_t place = 0; place < reader.count; place++)
            ids[place] = ids[PIECE + place];
    }
    run->count += reader.count;
    for (uint32_t place = 0; place < OVERRUN + LONGEST_RUN; place++)
        ids[reader.count + place] = 0;
    if (file->table.rows) run->evidence += svdcnn_look_up_(run, reader.count);
    return reader.truncated;
}

static void find_logits(const Run *run) {
    const File *file = run->file;
    const Gate *gate = &file->gate;
    const bool has_trunk = file->trunk.layers > 0;
    const float *bias = at(file, file->bias_at);
    float *logits = part(run, LOGITS), evidence = 0;
    bias += has_trunk && svdcnn_in_window_(run) ? file->labels : 0;
    for (uint32_t label = 0; label < file->labels; label++)
        logits[label] = bias[label];
    if (file->table.rows) {
        const float factor = inverse_root((float)run->count + 1);
        evidence = (float)run->evidence * gate->scale * factor + gate->bias;
        add_head(run, &file->table.head, part(run, TOTALS), file->table.head.inputs, factor);
    }
    if (has_trunk) add_head(run, &file->trunk.head, part(run, SUMS), svdcnn_convolve_(run), 1);
    if (gate->rows) {
        const float opening = (float)sigmoid(evidence > gate->shut ? evidence : gate->shut);
        for (uint32_t label = 0; label < file->labels; label++)
            logits[label] = gate->rest + (logits[label] - gate->rest) * opening;
    }
}

/* A merge sort, which leaves labels that tie in their order. */
static void rank(const float *logits, uint32_t count, uint32_t *ranking, uint32_t *spare) {
    uint32_t *from = ranking, *to = spare;
    for (uint32_t label = 0; label < count; label++)
        from[label] = label;
    for (uint32_t width = 1; width < count; width *= 2) {
        for (uint32_t start = 0; start < count; start += 2 * width) {
            const uint32_t middle = least(start + width, count), end = least(middle + width, count);
            uint32_t left = start, right = middle, next = start;
            while (left < middle && right < end) {
                const uint32_t a = from[left], b = from[right], later = logits[b] > logits[a];
                to[next++] = a ^ ((a ^ b) & (0 - later)); /* a branch here would miss half the time */
                left += 1 - later;
                right += later;
            }
            for (uint32_t rest = left < middle ? left : right; next < end; rest++)
                to[next++] = from[rest];
        }
        uint32_t *const merged = to;
        to = from;
        from = merged;
    }
    for (uint32_t place = 0; from != ranking && place < count; place++)
        ranking[place] = from[place];
}

static double stated_threshold(const svdcnn_model *model, uint32_t label) {
    if (model->threshold_ >= 0) return model->threshold_;
    const File *file = model->file_;
    const uint32_t *halves = at(file, file->thresholds_at + (file->thresholds > 1 ? 8 * label : 0));
    const union {
        uint64_t bits;
        double real;
    } threshold = {halves[0] | (uint64_t)halves[1] << 32};
    return threshold.real;
}

/* A model with a table needs more than the scores that a shut gate leaves. See docs/formats.md. */
static double threshold_of(const svdcnn_model *model, uint32_t label) {
    const File *file = model->file_;
    const double stated = stated_threshold(model, label);
    const double minimum = file->multi_label ? 0.001 : 3.0 / (2 * file->labels + 1);
    return file->table.rows && stated > 0 && stated < minimum ? minimum : stated;
}

static svdcnn_answer decide(const svdcnn_model *model, const Run *run, bool truncated) {
    const uint32_t labels = model->labels;
    const float *logits = part(run, LOGITS);
    double *scores = part(run, SCORES);
    uint32_t *ranking = part(run, RANKING), *given = part(run, GIVEN), count = 0;
    rank(logits, labels, ranking, given);
    const uint32_t best = ranking[0];
    if (model->multi_label) {
        for (uint32_t label = 0; label < labels; label++)
            scores[label] = sigmoid(logits[label]);
    } else {
        double total = 0;
        for (uint32_t label = 0; label < labels; label++) {
            scores[label] = exponential((double)logits[label] - logits[best]);
            total += scores[label];
        }
        const double share = total > 0 ? 1 / total : 0;
        for (uint32_t label = 0; label < labels; label++)
            scores[label] *= share;
    }
    for (uint32_t place = 0; place < (model->multi_label ? labels : 1); place++) {
        if (scores[ranking[place]] >= threshold_of(model, ranking[place])) given[count++] = ranking[place];
    }
    return (svdcnn_answer){scores[best], best, count == 0, count, given, ranking, scores, logits, truncated};
}

svdcnn_status svdcnn_predict(const svdcnn_model *model, const char *text, size_t size, void *workspace,
                             size_t workspace_size, svdcnn_answer *answer) {
    if (!model || !model->file_ || (!text && size) || !answer) return SVDCNN_BAD_ARGUMENT;
    if (!workspace || workspace_size < model->workspace_size) return SVDCNN_SMALL_WORKSPACE;
    Run run = {model->file_,
               model->kernels_,
               (uint8_t *)workspace + (0 - (uintptr_t)workspace) % 64,
               model->layout_,
               0,
               0};
    const bool truncated = read_text(&run, text, size);
    find_logits(&run);
    *answer = decide(model, &run, truncated);
    return SVDCNN_OK;
}
