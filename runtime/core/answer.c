/* From a text's logits to its answer, by the rules of docs/formats.md. */
#include "internal.h"

enum { BLOCK = 64 }; /* the labels that are sorted by counting, before any are merged */

double svdcnn_sigmoid_(double x) {
    const double small = svdcnn_exponential_(x < 0 ? x : -x);
    return (x < 0 ? small : 1) / (1 + small);
}

/* An integer that sorts as the logit does, and gives a NaN a place too. Both zeros have the same one. */
static int32_t key_of(float logit) {
    const uint32_t bits = (Float){logit}.bits;
    const int32_t size = (int32_t)(bits & INT32_MAX);
    return bits >> 31 ? -size : size;
}

/* A label's place is the number of labels that come before it. Counting them needs no branches. */
static void sort_block(const float *logits, const uint32_t *labels, uint32_t count, uint32_t *sorted) {
    int32_t keys[BLOCK] = {0};
    for (uint32_t i = 0; i < count; i++)
        keys[i] = key_of(logits[labels[i]]);
    uint8_t taken[BLOCK] = {0}; /* for each place, by the earlier labels that tie for it */
    for (uint32_t start = 0; start < count; start += LANES) {
        uint32_t places[LANES] = {0};
        for (uint32_t other = 0; other < count; other++) {
            UNROLLED
            for (size_t lane = 0; lane < LANES; lane++)
                places[lane] += keys[other] > keys[start + lane];
        }
        for (uint32_t lane = 0; lane < least(count - start, LANES); lane++)
            sorted[places[lane] + taken[places[lane]]++] = labels[start + lane];
    }
}

static void merge(const float *logits, const uint32_t *from, uint32_t middle, uint32_t end, uint32_t *to) {
    uint32_t left = 0, right = middle, next = 0;
    while (left < middle && right < end) {
        const uint32_t a = from[left], b = from[right], later = logits[b] > logits[a];
        to[next++] = a ^ ((a ^ b) & (0 - later)); /* a branch here would miss half the time */
        left += 1 - later;
        right += later;
    }
    for (uint32_t rest = left < middle ? left : right; next < end; rest++)
        to[next++] = from[rest];
}

/* Sorts `labels` into `sorted`, the best first, and overwrites them. Labels that tie keep their order. */
static void sort(const float *logits, uint32_t *labels, uint32_t count, uint32_t *sorted) {
    uint32_t *from = sorted, *to = labels;
    for (uint32_t start = 0; start < count; start += BLOCK)
        sort_block(logits, labels + start, least(count - start, BLOCK), sorted + start);
    for (uint32_t width = BLOCK; width < count; width *= 2) {
        for (uint32_t start = 0; start < count; start += 2 * width)
            merge(logits, from + start, least(width, count - start), least(2 * width, count - start),
                  to + start);
        uint32_t *const merged = to;
        to = from;
        from = merged;
    }
    for (uint32_t place = 0; from != sorted && place < count; place++)
        sorted[place] = from[place];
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

/* Below 0, a sigmoid is under 1 / (2 - x + x^2 / 2). That rules out most labels with no exponential. */
static bool reaches(double logit, double threshold) {
    const bool far_below = logit < 0 && threshold * (2 - logit + logit * logit / 2) > 1.001;
    return !far_below && svdcnn_sigmoid_(logit) >= threshold;
}

/* Writes GIVEN for a multi-label model, and returns how many labels it holds. */
static uint32_t give_several(const Run *run) {
    const float *logits = part(run, LOGITS);
    uint32_t *unsorted = part(run, RANKING), count = 0;
    for (uint32_t label = 0; label < run->file->labels; label++) {
        if (reaches(logits[label], threshold_of(run->model, label))) unsorted[count++] = label;
    }
    sort(logits, unsorted, count, part(run, GIVEN));
    return count;
}

void svdcnn_decide_(const Run *run, svdcnn_answer *answer, bool ranked) {
    const uint32_t labels = run->file->labels;
    float *logits = part(run, LOGITS);
    double *scores = part(run, SCORES), score;
    uint32_t *ranking = part(run, RANKING), *given = part(run, GIVEN), count = 0;
    for (uint32_t label = labels; label % GROUP; label++)
        logits[label] = (Float){.bits = 0xFF800000}.real; /* minus infinity */
    const uint32_t best = run->kernels->find_best(logits, labels);
    if (run->file->multi_label) {
        score = svdcnn_sigmoid_(logits[best]);
        for (uint32_t label = 0; ranked && label < labels; label++)
            scores[label] = svdcnn_sigmoid_(logits[label]);
    } else {
        const double total = run->kernels->exponentials(logits, labels, logits[best], scores);
        score = total > 0 ? 1 / total : 0;
        for (uint32_t label = 0; ranked && label < labels; label++)
            scores[label] *= score;
    }
    if (ranked) {
        for (uint32_t label = 0; label < labels; label++)
            given[label] = label;
        sort(logits, given, labels, ranking);
    }
    if (!run->file->multi_label) {
        given[0] = best;
        count = score >= threshold_of(run->model, best);
    } else if (ranked) {
        for (uint32_t place = 0; place < labels; place++) {
            if (scores[ranking[place]] >= threshold_of(run->model, ranking[place]))
                given[count++] = ranking[place];
        }
    } else {
        count = give_several(run);
    }
    answer->score = score;
    answer->label = best;
    answer->unsure = count == 0;
    answer->given_count = count;
    answer->given = given;
    answer->ranking = ranked ? ranking : NULL;
    answer->scores = ranked ? scores : NULL;
    answer->logits = logits;
}
