/* Stages a block's input, with its padding as zeros, so that inner loops test no bounds and know their strides.
 * A patch is a list of runs along W. With PLANAR a run is [channel][run_pitch], otherwise [pixel][SLAB]. */
#include "block.cl"
#include "stage.cl"

DEFINE_STAGE(src)

typedef struct {
    idx z, y, x; /* from the block's first input */
    idx length, start;
} run;

/* `from` points at the first channel to stage, in sample 0. */
APART void stage_patch(SIZES, const block *b, float *patch, __global const src_t *from, int channels,
                       __global const src_t *end) {
    idx step = sz->run_step;
    for (int n = 0; n < b->extent[0]; n++) {
        for (int i = 0; i < sz->run_count; i++) {
            run r = TABLE(run, runs)[i];
            idx z = b->origin[1] * sz->step[1] + r.z, y = b->origin[2] * sz->step[2] + r.y;
            idx x = b->origin[3] * sz->step[3] + r.x, room = sz->src_size[3] - x;
            int length = r.length, first = 0, last = 0;
            if (z >= 0 && z < sz->src_size[1] && y >= 0 && y < sz->src_size[2] && room > 0) {
                last = room >= length * step ? length : (int)(step == 1 ? room : CEIL_DIV(room, step));
                first = x >= 0 ? 0 : (int)MIN(step == 1 ? -x : CEIL_DIV(-x, step), last);
            }
            float *to = patch + n * sz->sample_floats + r.start;
            idx offset = (b->origin[0] + n) * sz->src_stride[0] + z * sz->src_stride[1] + y * sz->src_stride[2] +
                         (x + first * step) * sz->src_stride[3];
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
