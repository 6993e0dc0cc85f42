/* Backward-data for small images, where the other solvers would mostly multiply padding. Each input pixel times the
 * weights gives a column for each output channel and tap, which is added to an output that has not been cropped yet.
 *
 *   `width`    VEC      floats in a vector
 *   `rows`     ROWS     input pixels in a register tile
 *   `vectors`  VECTORS  vectors of columns in it: a panel
 *   `depth`    SLAB     the most input channels in one pass over a tile
 *
 *            SLAB           panel
 *         +--------+     +---------+
 *    ROWS | pixels |  x  | weights | SLAB
 *         +--------+     +---------+ */
#include "common/store.cl"
#include "gemm/tile.cl"

/* Where a pixel, a tap or a row of outputs lies in its tensor, and in a private plane. */
typedef struct {
    idx tensor, plane;
} offsets;

typedef struct {
    int count, run_count;
    bool is_dense;
    idx weights[PANEL];
    int sums[PANEL];
    int runs[PANEL + 1]; /* where each run of up to VEC neighbouring sums starts, and then the end */
} columns;

APART void list_columns(SIZES, columns *list, idx first, idx end) {
    idx output = first, tap = take_digit(&output, sz->tap_count);
    list->count = MIN(PANEL, end - first);
    list->is_dense = list->count == PANEL;
    list->run_count = 0;
    NO_UNROLL
    for (int i = 0; i < list->count; i++) {
        list->weights[i] = output * sz->weight_stride[1] + TABLE(offsets, taps)[tap].tensor;
        list->sums[i] = output * sz->plane + TABLE(offsets, taps)[tap].plane;
        list->is_dense &= list->weights[i] == list->weights[0] + i;
        if (!i || list->sums[i] != list->sums[i - 1] + 1 || i - list->runs[list->run_count - 1] == VEC)
            list->runs[list->run_count++] = i;
        tap = tap + 1 < sz->tap_count ? tap + 1 : 0;
        output += !tap;
    }
    list->runs[list->run_count] = list->count;
}

APART void stage_weights(float *to, __global const weights_t *from, idx stride, int channels, const columns *list) {
    NO_UNROLL
    for (int c = 0; c < channels; c++, to += PANEL, from += stride) {
        EACH_VECTOR(v) {
            PREFETCH(from + list->weights[0] + PANEL + v * VEC);
            store_private(to + v * VEC, list->is_dense ? LOAD_VEC(weights, from + list->weights[0] + v * VEC) : 0.0f);
        }
        NO_UNROLL
        for (int i = 0; !list->is_dense && i < list->count; i++)
            to[i] = LOAD(weights, from + list->weights[i]);
    }
}

APART void multiply_pixels(float *products, __global const src_t *src, const idx *pixels, idx stride,
                           const float *panel, int channels) {
    vec tile[ROWS][VECTORS];
    __global const src_t *from[ROWS];
    clear_tile(tile);
    EACH_ROW(r) from[r] = src + pixels[r];
    idx at = 0;
    NO_UNROLL
    for (const float *end = panel + channels * PANEL; panel < end; panel += PANEL, at += stride) {
        vec vectors[VECTORS];
        EACH_VECTOR(v) vectors[v] = load_private(panel + v * VEC);
        EACH_ROW(r) {
            vec pixel = LOAD(src, from[r] + at);
            EACH_VECTOR(v) tile[r][v] = MAD(pixel, vectors[v], tile[r][v]);
        }
    }
    accumulate_tile(products, PANEL, tile, ROWS, true);
}

APART void add_panel(SIZES, float *sums, __global const src_t *src, int samples, const float *panel, int channels,
                     const columns *list) {
    for (idx sample = 0, pixel = 0; sample < samples;) {
        float products[ROWS * PANEL + VEC] ALIGNED;
        idx from[ROWS], to[ROWS];
        int rows = 0;
        for (; rows < ROWS && sample < samples; rows++) {
            from[rows] = sample * sz->src_stride[0] + TABLE(offsets, pixels)[pixel].tensor;
            to[rows] = sample * sz->set * sz->plane + TABLE(offsets, pixels)[pixel].plane;
            pixel = pixel + 1 < sz->pixel_count ? pixel + 1 : 0;
            sample += !pixel;
        }
        for (int r = rows; r < ROWS; r++)
            from[r] = from[0];
        multiply_pixels(products, src, from, sz->src_stride[1], panel, channels);
        bool has_long_runs = 5 * list->run_count <= list->count;
        for (int r = 0; r < rows && has_long_runs; r++) {
            NO_UNROLL
            for (const int *run = list->runs; run < list->runs + list->run_count; run++) {
                float *sum = sums + to[r] + list->sums[run[0]];
                store_private(sum, load_private(sum) + (LANE_NUMBERS < run[1] - run[0]
                                                            ? load_private(products + r * PANEL + run[0])
                                                            : -0.0f));
            }
        }
        for (int r = 0; r < rows && !has_long_runs; r++) {
#pragma unroll 4
            for (int i = 0; i < list->count; i++)
                sums[to[r] + list->sums[i]] += products[r * PANEL + i];
        }
    }
}

APART void compute(SIZES, idx item, __global const src_t *src, __global const weights_t *weights,
                   __global const bias_t *bias, __global dst_t *dst) {
    float sums[SUM_FLOATS + VEC] ALIGNED, panel[SLAB * PANEL] ALIGNED;
    idx first_output = take_digit(&item, CEIL_DIV(sz->outputs, sz->set)) * sz->set,
        group = take_digit(&item, sz->groups);
    idx first_sample = item * sz->batch, channel = group * sz->outputs + first_output;
    int outputs = MIN(sz->set, sz->outputs - first_output), samples = MIN(sz->batch, sz->samples - first_sample);
    src += first_sample * sz->src_stride[0] + group * sz->inputs * sz->src_stride[1];
    weights += group * sz->inputs * sz->weight_stride[0] + first_output * sz->weight_stride[1];
    dst += first_sample * sz->dst_stride[0] + channel * sz->dst_stride[1];
    for (int i = 0; i < samples * sz->set; i++)
        fill_private(sums + i * sz->plane, sz->plane,
                     sz->has_bias && i % sz->set < outputs
                         ? LOAD(bias, bias + (channel + i % sz->set) * sz->bias_stride)
                         : 0.0f);

    for (idx first = 0; first < sz->inputs; first += SLAB) {
        int channels = MIN(SLAB, sz->inputs - first);
        for (idx column = 0; column < outputs * sz->tap_count; column += PANEL) {
            columns list;
            list_columns(sz, &list, column, outputs * sz->tap_count);
            stage_weights(panel, weights + first * sz->weight_stride[0], sz->weight_stride[0], channels, &list);
            add_panel(sz, sums, src + first * sz->src_stride[1], samples, panel, channels, &list);
        }
    }
    for (int sample = 0; sample < samples; sample++)
        for (__global const offsets *row = TABLE(offsets, rows); row < TABLE(offsets, rows) + sz->row_count; row++)
            store_block(sz, dst + sample * sz->dst_stride[0] + row->tensor, sz->dst_stride[1], sz->column_stride,
                        sums + sample * sz->set * sz->plane + row->plane, sz->plane, outputs, sz->row_length);
}

KERNEL conv_scatter_cpu(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    compute(sz, item, src + src_offset, weights + weights_offset, bias + bias_offset, dst + dst_offset);
}
