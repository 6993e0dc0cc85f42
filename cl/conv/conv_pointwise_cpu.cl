/* A window of one tap with channels first: each sample's output is the weights times its planes. Vectors run along the
 * planes. A panel of the input stays in the nearest cache while all weights pass it, and they ask for the next panel.
 *
 *   `width`    VEC      floats in a vector
 *   `rows`     ROWS     output channels in a register tile
 *   `vectors`  VECTORS  vectors of pixels in it: a panel
 *   `depth`    SLAB     the most input channels in one pass over a tile
 *   `pixels`   BLOCK    the most pixels of a work-item
 *   `set`      SET      the most output channels of a work-item
 *
 *            SLAB           panel
 *         +---------+     +-------+
 *    ROWS | weights |  x  | input | SLAB
 *         +---------+     +-------+ */
#include "common/store.cl"
#include "conv/bias.cl"
#include "conv/entry.cl"
#include "gemm/tile.cl"

#define PITCH (BLOCK + 16)
#define PANEL_LINES CEIL_DIV(PANEL *ELEMENT_BYTES(src), 64)

/* A short panel is filled with zeros. */
APART void stage_panel(float *to, __global const src_t *from, idx stride, int channels, int pixels) {
    NO_UNROLL
    for (int c = 0; c < channels; c++, to += PANEL, from += stride) {
        if (pixels >= PANEL) {
            EACH_VECTOR(v) {
                store_private(to + v * VEC, LOAD_VEC(src, from + v * VEC));
            }
            continue;
        }
        EACH_VECTOR(v) {
            store_private(to + v * VEC, (v + 1) * VEC <= pixels ? LOAD_VEC(src, from + v * VEC) : 0.0f);
        }
        NO_UNROLL
        for (int i = pixels / VEC * VEC; i < pixels; i++)
            to[i] = LOAD(src, from + i);
    }
}

INLINE void multiply_term(vec tile[ROWS][VECTORS], __global const packed_t *weights, const float *inputs) {
    vec vectors[VECTORS];
    EACH_VECTOR(v) {
        vectors[v] = load_private(inputs + v * VEC);
    }
    EACH_ROW(r) {
        vec weight = LOAD(packed, weights + r);
        EACH_VECTOR(v) {
            tile[r][v] = MAD(weight, vectors[v], tile[r][v]);
        }
    }
}

/* Every GAP terms it asks for one cache line, each `stride` bytes past the last. */
APART void multiply_panel(float *sums, __global const packed_t *weights, const float *panel, int terms,
                          const float *biases, __global const char *upcoming, idx stride) {
    vec tile[ROWS][VECTORS];
    EACH_ROW(r) EACH_VECTOR(v) tile[r][v] = biases ? biases[r] : 0.0f;
    NO_UNROLL
    for (; terms >= GAP; terms -= GAP, upcoming += stride) {
        PREFETCH(upcoming);
        UNROLL
        for (int t = 0; t < GAP; t++, weights += ROWS, panel += PANEL)
            multiply_term(tile, weights, panel);
    }
    NO_UNROLL
    for (; terms > 0; terms--, weights += ROWS, panel += PANEL)
        multiply_term(tile, weights, panel);
    accumulate_tile(sums, PITCH, tile, ROWS, biases != 0);
}

CONV_KERNEL(conv_pointwise_cpu) {
    float panel[SLAB * PANEL] ALIGNED, sums[SET * PITCH] ALIGNED, biases[SET];
    idx first_pixel = take_digit(&item, CEIL_DIV(sz->pixels, sz->block)) * sz->block;
    idx first_output = take_digit(&item, CEIL_DIV(sz->outputs, sz->set)) * sz->set;
    idx group = take_digit(&item, sz->groups), stride = sz->src_channel_stride;
    int pixels = MIN(sz->block, sz->pixels - first_pixel), outputs = MIN(sz->set, sz->outputs - first_output);
    src += item * sz->src_stride[0] + group * sz->inputs * stride + first_pixel;
    packed += (group * ROUND_UP(sz->outputs, ROWS) + first_output) * sz->inputs;
    first_output += group * sz->outputs;
    stage_bias(sz, biases, ROUND_UP(outputs, ROWS), bias, first_output, outputs);

    for (idx first = 0; first < sz->inputs; first += sz->slab) {
        int channels = MIN(sz->slab, sz->inputs - first);
        for (int x = 0; x < pixels; x += PANEL) {
            stage_panel(panel, src + first * stride + x, stride, channels, pixels - x);
            /* After the last slab comes the next work-item, which usually runs on the same core. */
            idx next = x + PANEL < pixels              ? first * stride + x + PANEL
                       : first + channels < sz->inputs ? (first + channels) * stride
                                                       : pixels;
            __global const char *upcoming = (__global const char *)(src + next + PANEL) - 1;
            idx step = stride * ELEMENT_BYTES(src);
            NO_UNROLL
            for (int r = 0, turn = 0; r < outputs; r += ROWS, turn++)
                multiply_panel(sums + r * PITCH + x, packed + r * sz->inputs + first * ROWS, panel, channels,
                               first ? 0 : biases + r,
                               upcoming + turn % GAP * (channels / GAP) * step - MIN(turn / GAP, PANEL_LINES - 1) * 64,
                               turn < GAP * PANEL_LINES ? step : 0);
        }
    }
    dst += item * sz->dst_stride[0] + first_output * sz->dst_channel_stride + first_pixel;
    NO_UNROLL
    for (int r = 0; r < outputs; r++)
        store_row(sz, dst + r * sz->dst_channel_stride, sums + r * PITCH, pixels);
}
