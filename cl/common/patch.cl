/* Stages a block's input, with its padding as zeros, so that inner loops test no bounds and know their strides.
 * A patch is a list of runs along W. With PLANAR a run is [channel][run_pitch], otherwise [pixel][SLAB]. */
#include "block.cl"
#include "fetch.cl"
#include "stage.cl"

DEFINE_STAGE(src)

typedef struct {
    idx z, y, x; /* from the block's first input */
    idx length, start;
} run;

/* The part of a run that is inside the input. */
typedef struct {
    int first, last;
    idx offset;
} clipped_run;

INLINE clipped_run clip_run(SIZES, const block *b, int n, run r) {
    idx step = sz->run_step, z = b->origin[1] * sz->step[1] + r.z, y = b->origin[2] * sz->step[2] + r.y;
    idx x = b->origin[3] * sz->step[3] + r.x, room = sz->src_size[3] - x;
    clipped_run c = {0, 0, 0};
    if (z >= 0 && z < sz->src_size[1] && y >= 0 && y < sz->src_size[2] && room > 0) {
        c.last = room >= r.length * step ? r.length : step == 1 ? room : CEIL_DIV(room, step);
        c.first = x >= 0 ? 0 : MIN(step == 1 ? -x : CEIL_DIV(-x, step), c.last);
        c.offset = (b->origin[0] + n) * sz->src_stride[0] + z * sz->src_stride[1] + y * sz->src_stride[2] +
                   (x + c.first * step) * sz->src_stride[3];
    }
    return c;
}

APART void list_patch(SIZES, fetch_list *list, const block *b, __global const src_t *from, int channels) {
    int bytes = ELEMENT_BYTES(src);
    for (int n = 0; n < b->extent[0]; n++) {
        for (int i = 0; i < sz->run_count; i++) {
            clipped_run c = clip_run(sz, b, n, TABLE(run, runs)[i]);
            if (c.first < c.last)
                list_fetches(list, (size_t)(from + c.offset), bytes, bytes * sz->run_step * sz->src_stride[3],
                             c.last - c.first, bytes * sz->src_channel_stride, channels);
        }
    }
}

/* The slab after `slab`; after the last, the first of the next work-item, which usually runs on the same core. */
INLINE void list_next_slab(SIZES, fetch_list *list, const block *b, const block *next, __global const src_t *src,
                           int slab) {
    int first = (slab + 1) * SLAB < INPUTS ? (slab + 1) * SLAB : 0;
    const block *owner = first ? b : next;
    list_patch(sz, list, owner, src + (owner->group * INPUTS + first) * sz->src_channel_stride,
               MIN(SLAB, INPUTS - first));
}

/* `from` points at the first channel to stage, in sample 0. */
APART void stage_patch(SIZES, const block *b, float *patch, __global const src_t *from, int channels,
                       __global const src_t *end) {
    idx step = sz->run_step;
    for (int n = 0; n < b->extent[0]; n++) {
        for (int i = 0; i < sz->run_count; i++) {
            run r = TABLE(run, runs)[i];
            clipped_run inside = clip_run(sz, b, n, r);
            int length = r.length, first = inside.first, last = inside.last;
            idx offset = inside.offset;
            float *to = patch + n * sz->sample_floats + r.start;
#if PLANAR
            int pitch = sz->run_pitch;
            for (int c = 0; c < channels; c++)
                fill_private(to + c * pitch, first, 0.0f);
            if (first < last)
                stage_src(to + first, pitch, from + offset, sz->src_channel_stride, step * sz->src_stride[3], channels,
                          last - first, end);
            for (int c = 0; c < channels; c++)
                fill_private(to + c * pitch + last, length - last, 0.0f);
#else
            fill_private(to, first * SLAB, 0.0f);
            if (first < last)
                stage_src(to + first * SLAB, SLAB, from + offset, step * sz->src_stride[3], sz->src_channel_stride,
                          last - first, channels, end);
            fill_private(to + last * SLAB, (length - last) * SLAB, 0.0f);
#endif
        }
    }
}
