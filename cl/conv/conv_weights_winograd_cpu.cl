/* The weight gradient by Winograd's method. Both tensors' tiles become points, each point is a matrix product over
 * tiles, and the sums become taps at the end. Here "dst" sizes describe the strided tensor, `aux`.
 *
 * A work-item's share is a slab of the dense tensor's channels, a set of the strided tensor's, and the taps of one
 * piece of D and H. The sum over tiles is split into sz->splits parts, and a second launch adds them in order.
 *
 *   `width`           VEC        floats in a vector
 *   `rows`            ROWS       dense channels in a register tile
 *   `vectors`         VECTORS    vectors of strided channels in it: a panel
 *   `slab`            SLAB       the most dense channels in a share
 *   `set`             PANELS     the most strided channels in a share, in whole panels and at least one
 *   `tiles`           MAX_TILES  the most tiles that are transformed at once
 *   `points`          POINTS_W   the most points along an axis
 *   `items_per_core`  -          the sum is split until each core has this many work-items
 *
 *              tiles        panel
 *          +--------+      +-----+
 *     ROWS | dense  |  x   |     | tiles     for each point
 *          +--------+      +-----+ */
#include "common/vector.cl"

#define T_LANES VEC
#include "common/functions.cl"
#include "conv/winograd_tiles.cl"
#include "gemm/tile.cl"

#define SLABS CEIL_DIV(INPUTS, SLAB)
#define SET (PANELS * PANEL)
#define STEP_FLOATS (ROUND_UP(SLAB, ROWS) * SET)

typedef struct {
    int first_step, end_step, first_tap, end_tap;
} stage;

typedef struct {
    int dense, strided; /* where its points are, in floats */
} product_step;

typedef struct {
    idx offset, first_term, end_term;
} tap;

typedef struct {
    int step;
    float factor;
} term;

typedef struct {
    idx group, first_output, first_input;
    int outputs, inputs, piece;
    stage steps;
} share;

APART void transform_strided(SIZES, float *to, const stretch_list *stretches, channel_range channels,
                             fetch_list *list) {
    transform_block(sz, true, to, STRIDED_PITCH, SET, stretches, channels, 0, list);
}

APART void multiply_point(float *sums, const float *dense, const float *strided, int tiles, int channels, bool is_first,
                          fetch_list *upcoming, int lines) {
    for (int row = 0; row < channels; row += ROWS) {
        fetch_lines(upcoming, lines);
        vec tile[ROWS][VECTORS];
        const float *rows[ROWS];
        clear_tile(tile);
        EACH_ROW(r) {
            rows[r] = dense + row + r;
            EACH_VECTOR(v) {
                PREFETCH_NEAR(sums + (row + r) * SET + v * VEC);
            }
        }
        NO_UNROLL
        for (idx i = 0; i < tiles; i++) {
            vec vectors[VECTORS];
            EACH_VECTOR(v) {
                vectors[v] = load_private(strided + i * SET + v * VEC);
            }
            multiply_into_tile(tile, rows, i * SLAB, vectors);
        }
        accumulate_tile(sums + row * SET, SET, tile, ROWS, is_first);
    }
}

/* sums[step][dense channel][strided channel] */
INLINE void sum_blocks(SIZES, float *sums, share s, idx split, __global const src_t *src, __global const aux_t *aux) {
    float dense[PIECES * POINTS * INPUT_PITCH + VEC] ALIGNED, strided[POINTS * STRIDED_PITCH] ALIGNED;
    stretch_list now, next;
    fetch_list upcoming;
    channel_range inputs = {src, s.group * INPUTS + s.first_input, s.inputs};
    channel_range outputs = {aux, s.group * sz->outputs + s.first_output, s.outputs};
    idx blocks = CEIL_DIV(sz->tile_count, sz->block), first = split * blocks / sz->splits;
    int panels = CEIL_DIV(s.outputs, PANEL), turns = (s.steps.end_step - s.steps.first_step) * panels;
    /* Lanes past the last channel are multiplied too, and stray denormals would slow that. */
    fill_private(strided, s.outputs % PANEL ? POINTS * STRIDED_PITCH : 0, 0.0f);
    for (idx block = first, end = (split + 1) * blocks / sz->splits; block < end; block++) {
        list_input_stretches(sz, &now, block);
        transform_inputs(sz, dense, &now, inputs, s.piece, 0);
        transform_strided(sz, strided, &now, outputs, 0);
        clear_fetches(&upcoming);
        if (block + 1 < end) {
            list_input_stretches(sz, &next, block + 1);
            transform_inputs(sz, 0, &next, inputs, s.piece, &upcoming);
            transform_strided(sz, 0, &next, outputs, &upcoming);
        }
        int lines = CEIL_DIV(upcoming.lines, MAX(turns, 1) * CEIL_DIV(s.inputs, ROWS));
        NO_UNROLL
        for (int i = 0; i < turns; i++) {
            product_step step = TABLE(product_step, steps)[s.steps.first_step + i / panels];
            multiply_point(sums + i / panels * STEP_FLOATS + i % panels * PANEL, dense + step.dense,
                           strided + step.strided + i % panels * PANEL, now.tiles, s.inputs, block == first, &upcoming,
                           lines);
        }
    }
}

/* One vector of outputs goes from `sums` or the partials, to the partials or dst: partials[part][channel][tap]. */
APART void finish_vector(SIZES, const float *sums, share s, int first, __global float *partials, __global dst_t *dst) {
    dst += s.group * sz->weight_group_stride + s.first_input * sz->weight_input_stride +
           (s.first_output + first) * sz->weight_output_stride;
    for (int c = 0; c < s.inputs; c++, dst += sz->weight_input_stride) {
        NO_UNROLL
        for (int t = s.steps.first_tap; t < s.steps.end_tap; t++, partials += VEC) {
            tap now = TABLE(tap, taps)[t];
            vec total = 0.0f;
            NO_UNROLL
            for (idx i = now.first_term; sums && i < now.end_term; i++) {
                term part = TABLE(term, terms)[i];
                total = MAD((vec)(part.factor), load_private(sums + part.step * STEP_FLOATS + c * SET + first), total);
            }
            NO_UNROLL
            for (idx split = 0; !sums && split < sz->splits; split++)
                total += load_vec_float(partials + split * sz->partial_floats);
            if (sums && sz->splits > 1) {
                store_vec_float(partials, total);
                continue;
            }
            float lanes[VEC];
            __global dst_t *to = dst + now.offset;
            store_private(lanes, total);
            NO_UNROLL
            for (int i = 0; i < MIN(VEC, s.outputs - first); i++, to += sz->weight_output_stride)
                STORE(dst, to, ACCUMULATE ? lanes[i] + LOAD(dst, to) : lanes[i]);
        }
    }
}

APART void compute(SIZES, idx item, __global const src_t *src, __global const aux_t *aux, __global float *partials,
                   __global dst_t *dst) {
    float sums[STEPS * STEP_FLOATS] ALIGNED;
    bool adds = sz->adds_partials;
    /* Work-items that follow one another read the same pixels. */
    idx vector = adds ? take_digit(&item, SET / VEC) : 0, number = take_digit(&item, sz->shares), split = item;
    partials += (split * sz->partial_floats + number * SET * SLAB * sz->stage_taps) * (sz->splits > 1);
    share s;
    s.piece = take_digit(&number, sz->outer_pieces);
    s.first_input = take_digit(&number, SLABS) * SLAB;
    s.first_output = take_digit(&number, CEIL_DIV(sz->outputs, SET)) * SET;
    s.group = number;
    s.inputs = MIN(SLAB, INPUTS - s.first_input);
    s.outputs = MIN(SET, sz->outputs - s.first_output);
    s.steps = TABLE(stage, stages)[s.piece];
    if (!adds)
        sum_blocks(sz, sums, s, split, src, aux);
    for (int first = vector * VEC; first < MIN(adds ? (vector + 1) * VEC : SET, s.outputs); first += VEC)
        finish_vector(sz, adds ? 0 : sums, s, first, partials + first * SLAB * sz->stage_taps, dst);
}

KERNEL conv_weights_winograd_cpu(WORK, INPUT(src), INPUT(aux), OUTPUT(partials), OUTPUT(dst)) {
    TAKE_WORK(item);
    compute(sz, item, src + src_offset, aux + aux_offset, partials + partials_offset, dst + dst_offset);
}
