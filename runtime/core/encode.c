/* UTF-8 to character ids, by the rules of docs/format.md. The file's maps stand in for Unicode's tables. */
#include "internal.h"

enum { REPLACEMENT = 0xFFFD, CAPITAL_SIGMA = 0x3A3, FIRST_SYLLABLE = 0xAC00, SYLLABLES = 11172 };
enum { CASED = 4, CASE_IGNORABLE = 6 };     /* in the map of cases */
enum { SKIPS = 1, REPEATS = 2, RISES = 4 }; /* the flags of a map's entry */

typedef struct {
    const uint8_t *next, *end;
} Bytes;

/* As browsers do, it reads the longest start of a valid sequence as one U+FFFD. Surrogates are let through.
 */
static uint32_t next_point(Bytes *text) {
    const uint32_t first = *text->next++;
    if (first < 0x80) return first;
    if (first < 0xC2 || first > 0xF4) return REPLACEMENT;
    int more = first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
    uint32_t point = first & (0x3FU >> more);
    uint8_t lowest = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    uint8_t highest = first == 0xF4 ? 0x8F : 0xBF;
    for (; more; more--, lowest = 0x80, highest = 0xBF) {
        if (text->next == text->end || *text->next < lowest || *text->next > highest) return REPLACEMENT;
        point = point << 6 | (*text->next++ & 0x3FU);
    }
    return point;
}

/* Seven bits a byte, the lowest first. */
static uint32_t next_number(Bytes *bytes) {
    uint32_t number = 0;
    for (int shift = 0; shift < 28 && bytes->next < bytes->end; shift += 7) {
        const uint32_t byte = *bytes->next++;
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80) break;
    }
    return number;
}

/* What a map gives for a code point: `count` numbers, each to be raised by `rise`. */
typedef struct {
    Bytes numbers;
    uint32_t count, rise;
} Entry;

static Entry look_up(const File *file, const Map *map, uint32_t point) {
    static const uint8_t unknown[] = {2 * UNKNOWN_ID};
    const Page *page = at(file, map->pages_at);
    for (uint32_t pages = map->pages; pages > 1; pages -= pages / 2)
        page += page[pages / 2].first <= point ? pages / 2 : 0;
    Bytes bytes = {at(file, page->entries_at), at(file, page[map->pages ? 1 : 0].entries_at)};
    for (uint32_t first = page->first; bytes.next < bytes.end;) {
        const uint32_t head = next_number(&bytes), count = least(head >> 3, 32);
        first += head & SKIPS ? next_number(&bytes) : 0;
        const uint32_t span = head & REPEATS ? next_number(&bytes) : 1;
        if (point < first) break;
        if (point - first < span) return (Entry){bytes, count, head & RISES ? 2 * (point - first) : 0};
        for (uint32_t i = 0; i < count; i++)
            next_number(&bytes);
        first += span;
    }
    return (Entry){{unknown, unknown + 1}, 1, 0};
}

typedef struct {
    const File *file;
    uint32_t *ids;
    uint32_t count;
    uint32_t marks; /* how many of the last ids are a run of marks */
    bool cut;       /* an id found no room */
    bool finished;  /* and no later text can change those that did */
} Output;

static void add_letter(Output *out, uint32_t id) {
    const Encoder *encoder = &out->file->encoder;
    if (encoder->folded && (id == encoder->space || id == UNKNOWN_ID) && id == out->ids[out->count - 1])
        return;
    out->marks = 0;
    if (out->count < encoder->max_chars) {
        out->ids[out->count++] = id;
    } else {
        out->cut = out->finished = true;
    }
}

/* A run of marks is kept sorted, with no repeats. A text that is folded starts with a space. */
static void add_mark(Output *out, uint32_t id) {
    const Encoder *encoder = &out->file->encoder;
    const uint32_t start = out->count - out->marks, letter = out->ids[start - 1];
    if (id == encoder->dot_above && (letter == encoder->letter_i || letter == UNKNOWN_ID)) return;
    for (uint32_t i = start; i < out->count; i++) {
        const uint32_t held = out->ids[i];
        if (held == id) return;
        if (held > id) {
            out->ids[i] = id;
            id = held;
        }
    }
    if (out->count < encoder->max_chars) {
        out->ids[out->count++] = id;
        out->marks++;
    } else {
        out->cut = true;
    }
}

static void add_point(Output *out, uint32_t point) {
    const Encoder *encoder = &out->file->encoder;
    Entry entry = look_up(out->file, &encoder->characters, point);
    for (; entry.count && !out->finished; entry.count--) {
        const uint32_t number = next_number(&entry.numbers) + entry.rise;
        const uint32_t id = number / 2 < encoder->vocabulary ? number / 2 : UNKNOWN_ID;
        if (number % 2 && encoder->folded) {
            add_mark(out, id);
        } else {
            add_letter(out, id);
        }
    }
}

/* The map has the 19 + 21 + 27 jamo in the places of the first syllables. */
static void add_syllable(Output *out, uint32_t syllable) {
    add_point(out, FIRST_SYLLABLE + syllable / (21 * 28));
    add_point(out, FIRST_SYLLABLE + 19 + syllable / 28 % 21);
    if (syllable % 28) add_point(out, FIRST_SYLLABLE + 19 + 21 + syllable % 28 - 1);
}

static uint32_t case_of(const File *file, uint32_t point) {
    Entry entry = look_up(file, &file->encoder.cases, point);
    return next_number(&entry.numbers);
}

static bool starts_cased(const File *file, Bytes text) {
    uint32_t found = CASE_IGNORABLE;
    while (found == CASE_IGNORABLE && text.next < text.end)
        found = case_of(file, next_point(&text));
    return found == CASED;
}

/* For an alphabet in which a sigma at the end of a word has an id of its own. */
static void add_with_sigmas(Output *out, Bytes text) {
    bool after_cased = false;
    while (text.next < text.end && !out->finished) {
        const uint32_t point = next_point(&text), found = case_of(out->file, point);
        if (point == CAPITAL_SIGMA && after_cased && !starts_cased(out->file, text)) {
            add_letter(out, out->file->encoder.final_sigma);
        } else {
            add_point(out, point);
        }
        after_cased = found == CASE_IGNORABLE ? after_cased : found == CASED;
    }
}

/* Most text goes this way. Where spaces fall cannot be predicted, so it does not branch on them. */
static const uint8_t *add_ascii(Output *out, const uint8_t *next, const uint8_t *end) {
    const Encoder *encoder = &out->file->encoder;
    const uint16_t *ascii = at(out->file, encoder->ascii_at);
    const uint32_t folded = encoder->folded != 0, space = encoder->space, room = encoder->max_chars;
    uint32_t *ids = out->ids, count = out->count, last = count ? ids[count - 1] : 0;
    for (; next < end && count < room && *next < 0x80 && ascii[*next]; next++) {
        const uint32_t id = ascii[*next];
        ids[count] = id;
        count += 1 - (folded & (id == last) & ((id == space) | (id == UNKNOWN_ID)));
        last = id;
    }
    if (count > out->count) out->marks = 0;
    out->count = count;
    return next;
}

static void add_text(Output *out, Bytes text) {
    while (!out->finished) {
        text.next = add_ascii(out, text.next, text.end);
        if (text.next == text.end) return;
        const uint32_t point = next_point(&text);
        if (out->file->encoder.folded && point - FIRST_SYLLABLE < SYLLABLES) {
            add_syllable(out, point - FIRST_SYLLABLE);
        } else {
            add_point(out, point);
        }
    }
}

uint32_t svdcnn_encode(const svdcnn_model *model, const char *text, size_t size, uint32_t *ids) {
    if (!model || !model->file_ || !text || !ids) return 0;
    const File *file = model->file_;
    const Encoder *encoder = &file->encoder;
    const Bytes bytes = {(const uint8_t *)text, (const uint8_t *)text + size};
    Output out = {file, ids, 0, 0, false, false};
    if (encoder->folded) ids[out.count++] = encoder->space;
    if (encoder->cases.pages) {
        add_with_sigmas(&out, bytes);
    } else {
        add_text(&out, bytes);
    }
    if (!encoder->folded) return out.count;
    if (out.count == 1 && !out.cut) return 0;
    add_letter(&out, encoder->space);
    return out.count;
}
