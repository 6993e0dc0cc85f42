/* Forward and backward-data convolution as an implicit matrix product, one for each group and phase. A's rows are
 * pixels and B's are output channels; the terms are each tap's input channels in turn.
 *
 *   `a_tile`  A_TILE  pixels of a work-group
 *   `b_tile`  B_TILE  output channels of a work-group
 *   `a_part`  A_PART  pixels of a work-item
 *   `b_part`  B_PART  output channels of a work-item
 *   `depth`   DEPTH   terms in a step
 *   `stages`  STAGES  how tiles are loaded and shared: see gemm/gemm.cl
 *   `fill`    -       sums are split into parts until they fill this many eighths of the device
 *
 *            DEPTH            B_TILE               B_TILE
 *           +-----+          +------+          +---+---+---+
 *   A_TILE  |  A  |  x DEPTH |  B   |   adds   |   |   |   |    each box is a work-item's
 *           |     |          +------+    to    +---+---+---+    A_PART x B_PART sums
 *           +-----+                            |   |   |   |
 *                                              +---+---+---+ */
#include "conv/pixels.cl"
#include "gemm/gemm.cl"

#define T_LANES 4
#include "common/functions.cl"

struct cursor {
    __global const src_t *src;
    __global const weights_t *weights;
    __global const tap *taps;
    int next_tap; /* not a pointer: stepping one here crashes Intel's GPU compiler */
    pixel origins[CELLS(A)], shift, size, stride;
    idx channel, inputs, src_start, src_channel_stride, src_tap_offset;
    idx outputs_left, weight_start, weight_tap_offset, weight_input_stride, weight_output_stride;
};

INLINE void start_tap(struct cursor *c) {
    c->shift = shift_of(c->taps + c->next_tap);
    c->src_tap_offset = c->src_start + offset_of(c->shift, c->stride);
    c->weight_tap_offset = c->weight_start + c->taps[c->next_tap].weight_offset;
    c->next_tap++;
}

INLINE void fetch(struct cursor *c, float4 *a, float4 *b) {
    if (c->channel >= c->inputs) {
        c->channel = 0;
        start_tap(c);
    }
    UNROLL
    for (int i = 0; i < CELLS(A); i++) {
        pixel at = c->origins[i] + c->shift;
        idx channel = c->channel + CELL_TERM(A, i), channels = HAS_CELL(A, i) ? c->inputs - channel : 0;
        idx offset = offset_of(c->origins[i], c->stride) + c->src_tap_offset + channel * c->src_channel_stride;
        if (A_ALONG_TERMS)
            a[i] = LOAD_RUN(src, c->src, A_RUN, offset, 1, 0, is_inside(at, c->size) ? channels : 0);
        else
            a[i] = LOAD_RUN(src, c->src, A_RUN, offset, 1, -at.w,
                            row_is_inside(at, c->size) && channels > 0 ? c->size.w - at.w : 0);
    }
    UNROLL
    for (int i = 0; i < CELLS(B); i++) {
        idx channel = c->channel + CELL_TERM(B, i), channels = HAS_CELL(B, i) ? c->inputs - channel : 0;
        idx outputs = c->outputs_left - CELL_ROW(B, i);
        idx offset = c->weight_tap_offset + channel * c->weight_input_stride + CELL_ROW(B, i) * c->weight_output_stride;
        b[i] = LOAD_RUN(weights, c->weights, B_RUN, offset, 1, 0,
                        B_ALONG_TERMS ? (outputs > 0 ? channels : 0) : (channels > 0 ? outputs : 0));
    }
    c->channel += DEPTH;
}

/* Stores runs along the pixels if LANES_ALONG_A, else along the channels. */
INLINE void store_sums(SIZES, const strip *sums, __global const bias_t *bias, __global dst_t *dst, idx first_pixel,
                       pixel phase, idx first_channel, idx outputs_left) {
    pixel count = PIXEL(count), size = PIXEL(dst_size), stride = PIXEL(dst_stride);
    idx channel_stride = sz->dst_channel_stride;
    float biases[B_PART];
    UNROLL
    for (int j = 0; j < B_PART; j++)
        biases[j] = HAS_BIAS
                        ? LOAD_IF(bias, bias, (first_channel + ROW(B, j)) * sz->bias_stride, ROW(B, j) < outputs_left)
                        : 0.0f;
    UNROLL
    for (int i = 0; i < A_PART; i += LANES_ALONG_A ? 4 : 1) {
        pixel at = pixel_at(first_pixel + ROW(A, i), count) * PHASES + phase;
        if (!is_inside(at, size))
            continue;
        idx offset = offset_of(at, stride) + first_channel * channel_stride;
        UNROLL
        for (int j = 0; j < B_PART; j += LANES_ALONG_A ? 1 : 4) {
#if LANES_ALONG_A
            float4 run = FOUR_OF_A(sums, i, j) + biases[j];
            idx step = PHASES_W * stride.w, end = ROW(B, j) < outputs_left ? CEIL_DIV(size.w - at.w, PHASES_W) : 0;
#else
            float4 run = QUAD(sums[i], j) + (float4)(biases[j], biases[j + 1], biases[j + 2], biases[j + 3]);
            idx step = channel_stride, end = outputs_left - ROW(B, j);
#endif
            FINISH_RUN(dst, offset + ROW(B, j) * channel_stride, step, end, run, ACCUMULATE);
        }
    }
}

RUNS_KERNEL conv_gemm_gpu(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    DECLARE_TILE(A, tile_a);
    DECLARE_TILE(B, tile_b);
    TAKE_GROUP_WORK(number);
    /* Work-groups that read the same pixels, or write between each other's, run together. */
    idx first_output = take_digit(&number, sz->b_tiles) * B_TILE, phase = take_digit(&number, PHASE_COUNT);
    idx first_pixel = take_digit(&number, sz->a_tiles) * A_TILE, part = take_digit(&number, sz->parts), group = number;

    __global const int *starts = TABLE(int, phase_starts) + phase;
    idx slabs = CEIL_DIV(sz->inputs, DEPTH), first_step = part * sz->part_steps;
    idx steps = MIN(sz->part_steps, (starts[1] - starts[0]) * slabs - first_step);
    struct cursor c;
    c.src = src + src_offset;
    c.weights = weights + weights_offset;
    c.taps = TABLE(tap, taps);
    c.next_tap = steps > 0 ? starts[0] + first_step / slabs : 0;
    c.channel = first_step % slabs * DEPTH;
    c.size = PIXEL(src_size);
    c.stride = PIXEL(src_stride);
    c.inputs = sz->inputs;
    c.src_channel_stride = sz->src_channel_stride;
    c.src_start = group * c.inputs * c.src_channel_stride;
    c.outputs_left = sz->outputs - first_output;
    c.weight_input_stride = sz->weight_input_stride;
    c.weight_output_stride = sz->weight_output_stride;
    c.weight_start = group * sz->weight_group_stride + first_output * c.weight_output_stride;
    UNROLL
    for (int i = 0; i < CELLS(A); i++)
        c.origins[i] = pixel_at(first_pixel + CELL_ROW(A, i), PIXEL(count)) * PIXEL(step);
    start_tap(&c);

    strip sums[A_PART];
    multiply(&c, steps, tile_a, tile_b, sums);
    store_sums(sz, sums, bias + bias_offset, dst + dst_offset + part * sz->part_stride, first_pixel,
               pixel_at(phase, PHASES), group * sz->outputs + first_output, c.outputs_left);
    END_GROUP_WORK(STAGES > 1);
}
