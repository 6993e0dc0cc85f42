/* Forward and backward-data convolution with up to four outputs in a group, on a GPU. A work-item takes every phase of
 * a few neighbouring positions in a row. It loads the stretch that they share once, in runs of four channels, and the
 * window along the row is unrolled over that. With ACROSS_GROUPS the layer is depthwise, and a run is of groups;
 * otherwise it is of inputs, which are summed.
 *
 *   `group`   GROUP_SIZE  work-items in a work-group
 *   `pixels`  PIXELS      positions of a work-item
 *
 *   the stretch    | . . . . . . |      STRETCH runs
 *   the positions    ^ ^ ^ ^            STEP apart, each with taps TAP_SHIFTS on */
#include "conv/pixels.cl"

#define T_LANES 4
#include "common/functions.cl"

#define IS_ALIGNED_AS(name) ((uint)(size_t)(name) % (4 * ELEMENT_BYTES(name)) == 0)
#define STRETCH ((PIXELS - 1) * STEP + SPAN)
#define RESULTS (PIXELS * PHASES_W)

#define EACH(i, count)                                                                                                 \
    UNROLL                                                                                                             \
    for (int i = 0; i < (count); i++)

/* A run that `is_whole` is known to be full, contiguous and aligned. */
#define LOAD_CHANNELS(name, kind, offset, stride, count, is_whole)                                                     \
    ((is_whole) ? ((count) > 0 ? PASTE(load4_, name##_t)(name + (GUARDS_SUFFICE || (count) > 0 ? (offset) : 0))        \
                               : (float4)0.0f)                                                                         \
                : LOAD_RUN(name, name, kind, offset, stride, 0, count))

/* Adds one row of the window, for one run of channels. `at` is the stretch's first pixel. */
INLINE void add_row(SIZES, __global const src_t *src, __global const weights_t *weights, pixel at, idx channel,
                    idx weight_start, idx channels, bool is_aligned, float4 sums[RESULTS][OUTPUTS]) {
    const int phases[] = TAP_PHASES, shifts[] = TAP_SHIFTS;
    idx start = offset_of(at, PIXEL(src_stride)) + channel * sz->src_channel_stride;
    float4 stretch[STRETCH];
    EACH(i, STRETCH)
    stretch[i] = LOAD_CHANNELS(src, SRC_RUN, start + i * sz->src_stride[3], sz->src_channel_stride,
                               is_within(at.w + i, sz->src_size[3]) ? channels : 0, SRC_IS_WHOLE && is_aligned);
    EACH(tap, WINDOW) EACH(output, OUTPUTS) {
        float4 factors = LOAD_CHANNELS(weights, RUN_CONTIGUOUS, weight_start + (tap * OUTPUTS + output) * sz->channels,
                                       1, channels, WEIGHTS_ARE_WHOLE && is_aligned);
        EACH(p, PIXELS) {
            float4 *sum = &sums[p * PHASES_W + phases[tap]][output], x = stretch[p * STEP + shifts[tap]];
            if (ACROSS_GROUPS)
                *sum = MAD(x, factors, *sum);
            else
                sum->x = MAD(x.w, factors.w, MAD(x.z, factors.z, MAD(x.y, factors.y, MAD(x.x, factors.x, sum->x))));
        }
    }
}

/* The weights are packed as [row of the window][tap][output][channel]. */
INLINE void add_rows(SIZES, __global const src_t *src, __global const weights_t *weights, pixel origin, idx phase,
                     idx first, idx end, bool is_aligned, float4 sums[RESULTS][OUTPUTS]) {
    __global const int *starts = TABLE(int, phase_rows) + phase;
    NO_UNROLL
    for (int row = starts[0], end_row = starts[1]; row < end_row; row++) {
        __global const idx *facts = TABLE(idx, rows) + 3 * row;
        pixel at = origin + (pixel)(0, facts[0], facts[1], 0);
        NO_UNROLL
        for (idx channel = first; channel < end && row_is_inside(at, PIXEL(src_size)); channel += 4)
            add_row(sz, src, weights, at, channel, facts[2] + channel, MIN(end - channel, 4), is_aligned, sums);
    }
}

RUNS_KERNEL conv_rows_gpu(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    pixel dst_size = PIXEL(dst_size);
    idx unit = take_digit(&item, sz->units);
    pixel out = pixel_at(item, (pixel)(dst_size.xyz, CEIL_DIV(sz->count[3], PIXELS)));
    out.w *= RESULTS;
    pixel phase = out % PHASES, origin = out / PHASES * PIXEL(step) + (pixel)(0, 0, 0, sz->least_shift);
    idx first = unit * (ACROSS_GROUPS ? 4 : sz->inputs),
        end = MIN(first + (ACROSS_GROUPS ? 4 : sz->inputs), sz->channels);
    src += src_offset;
    weights += weights_offset;
    float4 sums[RESULTS][OUTPUTS];
    EACH(p, RESULTS) EACH(output, OUTPUTS) sums[p][output] = 0.0f;
    if ((!SRC_IS_WHOLE || IS_ALIGNED_AS(src)) && (!WEIGHTS_ARE_WHOLE || IS_ALIGNED_AS(weights)))
        add_rows(sz, src, weights, origin, phase.y * PHASES_H + phase.z, first, end, true, sums);
    else
        add_rows(sz, src, weights, origin, phase.y * PHASES_H + phase.z, first, end, false, sums);

    idx channel = ACROSS_GROUPS ? first : unit * OUTPUTS, channels = ACROSS_GROUPS ? end - first : OUTPUTS;
    float4 biases = HAS_BIAS ? LOAD_RUN(bias, bias + bias_offset, RUN_STRIDED, channel * sz->bias_stride,
                                        sz->bias_stride, 0, channels)
                             : (float4)0.0f;
    idx offset = offset_of(out, PIXEL(dst_stride)) + channel * sz->dst_channel_stride;
    EACH(p, RESULTS) {
        float4 run = ACROSS_GROUPS ? sums[p][0]
                                   : (float4)(sums[p][0].x, sums[p][MIN(1, OUTPUTS - 1)].x,
                                              sums[p][MIN(2, OUTPUTS - 1)].x, sums[p][OUTPUTS - 1].x);
        FINISH_RUN(dst + dst_offset, offset + p * sz->dst_stride[3], sz->dst_channel_stride,
                   out.w + p < dst_size.w ? channels : 0, run + biases, ACCUMULATE);
    }
}
