/* The convs, on as few frames as give the full-length answer.
 *
 * Past the text, every frame of a tensor is the same. So in a window, a tensor holds the frames that the
 * text reaches and one more, which stands for all the rest. Each conv lengthens it by one, and each pool
 * halves it. The right end of the full length adds a constant, which is in the file's second bias.
 */
#include "internal.h"

typedef struct {
    uint8_t lanes[LANES];
} Frame;

typedef struct {
    uint8_t *data;
    uint32_t planes;
    uint32_t frames, most; /* those that it holds, and those that it has room for */
    uint8_t zero;
} Tensor;

bool svdcnn_in_window_(const Run *run) {
    return run->count + run->file->trunk.margin <= run->file->trunk.length;
}

static uint32_t window_of(const Run *run) {
    return least(run->count + run->file->trunk.margin, run->file->trunk.length);
}

uint8_t *svdcnn_table_planes_(const Run *run, size_t *stride) {
    *stride = stride_for(window_of(run));
    return (uint8_t *)part(run, FIRST_SLOT) + run->file->trunk.embedding_planes * *stride;
}

static Frame *plane_of(const Tensor *tensor, size_t plane) {
    return (Frame *)(tensor->data + plane * stride_for(tensor->most));
}

static Frame frame_of(uint8_t byte) {
    Frame frame;
    for (int lane = 0; lane < LANES; lane++)
        frame.lanes[lane] = byte;
    return frame;
}

/* The table's sums are in place already, as far as the text goes. */
static Tensor embed(const Run *run, bool in_window) {
    const Trunk *trunk = &run->file->trunk;
    const uint32_t own = trunk->embedding_planes, most = window_of(run), count = run->count;
    const Tensor tensor = {part(run, FIRST_SLOT), own + planes_for(run->file->table.width),
                           in_window ? count + 1 : most, most, (uint8_t)trunk->zero};
    const Frame *embedding = at(run->file, trunk->embedding_at);
    const uint32_t *ids = part(run, IDS);
    for (uint32_t plane = 0; plane < tensor.planes; plane++) {
        Frame *frames = plane_of(&tensor, plane);
        for (uint32_t place = 0; plane < own && place < count; place++)
            frames[place] = embedding[ids[place] * own + plane];
        const Frame padding = plane < own ? embedding[plane] : frame_of(tensor.zero);
        for (uint32_t place = count; place < tensor.frames; place++)
            frames[place] = padding;
    }
    return tensor;
}

/* Makes the frames from -1 up to `end` fit to read. */
static void pad(const Tensor *tensor, uint32_t end, bool in_window) {
    const Frame zero = frame_of(tensor->zero);
    const Tensor held = *tensor; /* a copy, since a store of bytes may alias anything */
    for (uint32_t plane = 0; plane < held.planes; plane++) {
        Frame *frames = plane_of(&held, plane);
        const Frame rest = in_window ? frames[held.frames - 1] : zero;
        frames[-1] = zero;
        for (uint32_t frame = held.frames; frame < end; frame++)
            frames[frame] = rest;
    }
}

static void pool_plane(const uint8_t *RESTRICT source, uint8_t *RESTRICT target, uint32_t frames) {
    for (; frames; frames--, source += (size_t)2 * LANES, target += LANES) {
        FOR_LANES(lane) {
            const uint8_t a = source[lane], b = source[LANES + lane], c = source[2 * LANES + lane];
            const uint8_t higher = a > b ? a : b;
            target[lane] = higher > c ? higher : c;
        }
    }
}

static void pool(const Tensor *source, Tensor *target, bool in_window) {
    target->most = (source->most + 1) / 2;
    target->frames = least((source->frames + 3) / 2, target->most);
    pad(source, 2 * target->frames, in_window);
    for (uint32_t plane = 0; plane < target->planes; plane++)
        pool_plane((uint8_t *)(plane_of(source, plane) - 1), (uint8_t *)plane_of(target, plane),
                   target->frames);
}

static void filter(const Run *run, const Layer *layer, Tensor *slots, bool in_window) {
    const Tensor *source = &slots[layer->source];
    Tensor *target = &slots[layer->target];
    Pass pass = {.sources = {source->data, source->data, source->data},
                 .source_planes = {source->planes, 0, 0},
                 .target = target->data,
                 .planes = target->planes,
                 .frames = source->frames,
                 .stride = stride_for(source->most),
                 .filters = at(run->file, layer->filters_at),
                 .zero = layer->zero,
                 .scratch = part(run, WIDENED)};
    if (layer->kind == STEM || layer->kind == DEPTHWISE) {
        pass.frames = least(source->frames + 1, source->most);
        pad(source, pass.frames + 1, in_window);
        pass.sources[0] -= LANES;
        pass.sources[2] += LANES;
        pass.source_planes[1] = pass.source_planes[2] = source->planes;
    } else if (layer->second != NO_SLOT) {
        const Tensor *second = &slots[layer->second];
        if (second->frames > pass.frames) pass.frames = second->frames;
        pad(second->frames < source->frames ? second : source, pass.frames, in_window);
        pass.sources[1] = second->data;
        pass.source_planes[1] = second->planes;
    }
    target->frames = pass.frames;
    target->most = source->most;
    if (layer->kind == STEM || layer->kind == POINTWISE) {
        const size_t planes = (size_t)pass.source_planes[0] + pass.source_planes[1] + pass.source_planes[2];
        pass.filter_size = sizeof(Filter) + planes * LANES * LANES;
        run->kernels->product(&pass);
    } else {
        pass.filter_size = sizeof(Filter) + (size_t)LANES * 4;
        run->kernels->mix(&pass);
    }
}

/* Less `rest` for each frame, so that the frames past the text add nothing. */
static void sum_frames(const Frame *frames, uint32_t count, Frame rest, int32_t *RESTRICT sums) {
    FOR_LANES(lane)
        sums[lane] = -(int32_t)count * rest.lanes[lane];
    while (count) {
        uint16_t some[LANES] = {0};
        for (uint32_t left = least(count, 256); left; left--, count--, frames++) {
            FOR_LANES(lane)
                some[lane] = (uint16_t)(some[lane] + frames->lanes[lane]);
        }
        FOR_LANES(lane)
            sums[lane] += some[lane];
    }
}

/* PyTorch's adaptive bins, which overlap where they do not divide the frames. */
static uint32_t sum_bins(const Run *run, const Tensor *last, uint32_t full_length, bool in_window) {
    const uint32_t bins = run->file->trunk.bins;
    int32_t *sums = part(run, SUMS);
    uint32_t written = 0;
    for (uint32_t bin = 0; bin < bins && bin * full_length / bins < last->frames; bin++) {
        const uint32_t start = bin * full_length / bins;
        const uint32_t end = least(((bin + 1) * full_length + bins - 1) / bins, last->frames);
        for (uint32_t plane = 0; plane < last->planes; plane++, written += LANES) {
            const Frame *frames = plane_of(last, plane);
            const Frame rest = in_window ? frames[last->frames - 1] : frame_of(0);
            sum_frames(frames + start, end - start, rest, sums + written);
        }
    }
    return written;
}

uint32_t svdcnn_convolve_(const Run *run) {
    const Trunk *trunk = &run->file->trunk;
    const Layer *layers = at(run->file, trunk->layers_at);
    const bool in_window = svdcnn_in_window_(run);
    Tensor slots[SLOTS] = {embed(run, in_window)};
    uint32_t full_lengths[SLOTS] = {trunk->length};
    for (const Layer *layer = layers; layer < layers + trunk->layers; layer++) {
        Tensor *target = &slots[layer->target];
        target->data = part(run, FIRST_SLOT + layer->target);
        target->planes = layer->planes;
        target->zero = (uint8_t)layer->zero;
        full_lengths[layer->target] = full_lengths[layer->source];
        if (layer->kind == POOL) {
            full_lengths[layer->target] = (full_lengths[layer->source] + 1) / 2;
            pool(&slots[layer->source], target, in_window);
        } else {
            filter(run, layer, slots, in_window);
        }
    }
    const int last = layers[trunk->layers - 1].target;
    return sum_bins(run, &slots[last], full_lengths[last], in_window);
}
