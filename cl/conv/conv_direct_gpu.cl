/* Forward and backward-data convolution with too few channels for a matrix product. A work-item computes a run of
 * output channels at PIXELS pixels of one row, `span` apart so that its neighbours touch neighbouring addresses.
 * With ACROSS_GROUPS the layer is depthwise, and the run is of groups.
 *
 *   `group`   GROUP_SIZE  work-items in a work-group
 *   `pixels`  PIXELS      pixels of a work-item
 *   `run`     DST_RUN     channels in a run: 1 is RUN_SINGLE, and 4 either other kind
 *
 *   one row, by work-item:  | 0 1 2 3 | 0 1 2 3 | 0 1 2 3 |    PIXELS times
 *                             sz->span */
#include "conv/pixels.cl"

#define T_LANES 4
#include "common/functions.cl"

#define OUTPUTS RUN_LENGTH(DST_RUN)
#define CHANNELS (ACROSS_GROUPS ? 1 : RUN_LENGTH(SRC_RUN))

RUNS_KERNEL conv_direct_gpu(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    pixel src_size = PIXEL(src_size), src_stride = PIXEL(src_stride), dst_size = PIXEL(dst_size), step = PIXEL(step);
    idx run = LANES_ALONG_CHANNELS ? take_digit(&item, sz->runs) : 0;
    pixel out = pixel_at(item, (pixel)(dst_size.xyz, sz->span));
    if (!LANES_ALONG_CHANNELS) {
        idx rest = out.x;
        run = take_digit(&rest, sz->runs);
        out.x = rest;
    }
    idx first = ACROSS_GROUPS ? 0 : take_digit(&run, CEIL_DIV(GROUP_OUTPUTS, OUTPUTS)) * OUTPUTS;
    idx group = ACROSS_GROUPS ? run * OUTPUTS : run, channel = group * GROUP_OUTPUTS + first;
    idx outputs = ACROSS_GROUPS ? sz->groups - group : GROUP_OUTPUTS - first;

    pixel phase = out % PHASES, origin = out / PHASES * step;
    __global const int *starts = TABLE(int, phase_starts) + (phase.y * PHASES_H + phase.z) * PHASES_W + phase.w;
    idx apart = sz->span / PHASES_W * step.w, channel_stride = sz->src_channel_stride;
    idx input_stride = sz->weight_input_stride, weight_start = group * sz->weight_group_stride;
    idx run_stride = ACROSS_GROUPS ? sz->weight_group_stride : sz->weight_output_stride;
    src += src_offset;
    weights += weights_offset;

    float4 sums[PIXELS];
    UNROLL
    for (int p = 0; p < PIXELS; p++)
        sums[p] = 0.0f;
    NO_UNROLL
    for (int t = starts[0], end = starts[1]; t < end; t++) {
        pixel at = origin + shift_of(TABLE(tap, taps) + t);
        if (!row_is_inside(at, src_size))
            continue;
        idx from = offset_of(at, src_stride) + group * GROUP_INPUTS * channel_stride;
        idx weight_offset = weight_start + first * run_stride + TABLE(tap, taps)[t].weight_offset;
        NO_UNROLL
        for (int input = 0; input < GROUP_INPUTS; input += CHANNELS) {
            float4 factors[CHANNELS];
            UNROLL
            for (int i = 0; i < CHANNELS; i++)
                factors[i] = LOAD_RUN(weights, weights, WEIGHTS_RUN, weight_offset + (input + i) * input_stride,
                                      run_stride, 0, outputs);
            UNROLL
            for (int p = 0; p < PIXELS; p++) {
                idx w = at.w + p * apart, count = !is_within(w, src_size.w) ? 0 : ACROSS_GROUPS ? outputs : CHANNELS;
                float4 x = LOAD_RUN(src, src, SRC_RUN, from + p * apart * src_stride.w + input * channel_stride,
                                    channel_stride, 0, count);
                UNROLL
                for (int i = 0; i < CHANNELS; i++)
                    sums[p] = MAD(ACROSS_GROUPS ? x : (float4)COMPONENT(x, i), factors[i], sums[p]);
            }
        }
    }

    float4 biases = 0.0f;
    if (HAS_BIAS)
        biases = LOAD_RUN(bias, bias + bias_offset, OUTPUTS > 1 ? RUN_STRIDED : RUN_SINGLE, channel * sz->bias_stride,
                          sz->bias_stride, 0, outputs);
    idx offset = offset_of(out, PIXEL(dst_stride)) + channel * sz->dst_channel_stride;
    UNROLL
    for (int p = 0; p < PIXELS; p++) {
        float4 value = sums[p] + biases;
        FINISH_RUN(dst + dst_offset, offset + p * sz->span * sz->dst_stride[3], sz->dst_channel_stride,
                   out.w + p * sz->span < dst_size.w ? outputs : 0, value, ACCUMULATE);
    }
}
