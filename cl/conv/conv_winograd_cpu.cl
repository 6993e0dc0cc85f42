/* Convolution by Winograd's method, for any window and stride. A tile's inputs become points, each point is a matrix
 * product over channels, and the products become the tile's outputs. A pass is one set of output channels in one phase
 * of D and H.
 *
 *   `width`    VEC        floats in a vector
 *   `rows`     ROWS       tiles in a register tile
 *   `vectors`  VECTORS    vectors of output channels in it: a panel
 *   `slab`     SLAB       the most input channels that are transformed at once
 *   `set`      PANELS     the most output channels of a pass, in whole panels and at least one
 *   `squares`  MAX_TILES  the most tiles in a work-item's block
 *   `points`   POINTS_W   the most points along an axis
 *   `packing`  -          1 packs transformed weights, if they fit; 2 packs plain ones, and each block transforms them
 *
 *   6x6 inputs      36 products, one for each point      4x4 outputs
 *   +------+              SLAB         panel             +----+
 *   |      |  ->        +------+      +-----+        ->  |    |
 *   |      |       ROWS |inputs|  x   |  w  | SLAB       +----+
 *   +------+            +------+      +-----+ */
#include "common/store.cl"
#include "conv/bias.cl"
#include "conv/entry.cl"
#include "conv/winograd_tiles.cl"
#include "gemm/tile.cl"

#define SLABS CEIL_DIV(INPUTS, SLAB)
#define SET (PANELS * PANEL)
#define STAGE_FLOATS (PIECES * POINTS * INPUT_PITCH)
#define OUTPUT_ROWS (OUTPUTS_D * OUTPUTS_H)
#define TILE_PIXELS (OUTPUTS_W * PHASES)
/* Channels that are stored together. */
#define OUTPUT_STRIP (dst_STEP == 1 ? SET : VEC)
#define OUTPUT_PIXELS MAX(6144 / OUTPUT_ROWS / OUTPUT_STRIP, TILE_PIXELS)

typedef struct {
    int first_step, end_step;
    int entries_before, entries; /* each is a matrix of packed weights: a step's, or a tap's */
    int phase_start, phase_entries;
} stage;

typedef struct {
    int points, products; /* where they are, in floats */
    int is_first;         /* to add to those products */
    int first_term, end_term;
} product_step;

typedef struct {
    int entry;
    float factor;
} term;

APART void transform_weights(SIZES, float *restrict to, __global const float *taps, __global const product_step *step,
                             int channels) {
    enum { AT_ONCE = SLAB % 2 ? VECTORS : 2 * VECTORS };
    NO_UNROLL
    for (int first = 0; first < channels * PANEL; first += AT_ONCE * VEC) {
        vec sums[AT_ONCE];
        EACH_OF(i, AT_ONCE) {
            sums[i] = 0.0f;
        }
        NO_UNROLL
        for (int t = step->first_term; t < step->end_term; t++) {
            term now = TABLE(term, terms)[t];
            EACH_OF(i, AT_ONCE) {
                sums[i] =
                    MAD((vec)(now.factor), load_vec_float(taps + now.entry * SLAB * SET + first + i * VEC), sums[i]);
            }
        }
        EACH_OF(i, AT_ONCE) {
            store_private(to + first + i * VEC, sums[i]);
        }
    }
}

/* Weights are read in order, so each term asks for a few of those to come. In bursts, requests would stall. */
typedef struct {
    __global const float *next;
    int stride;      /* in bytes, for each channel */
    int input_share; /* in cache lines */
    fetch_list inputs;
} look_ahead;

#define DEFINE_MULTIPLY(name, space, load, height)                                                                     \
    APART void name(float *to, const float *from, int tiles, int channels, space const float *weights, bool is_first,  \
                    look_ahead *ahead) {                                                                               \
        size_t next = (size_t)ahead->next, stride = ahead->stride;                                                     \
        for (int i = 0; i < tiles; i += height, from += height * SLAB, to += height * SET) {                           \
            fetch_lines(&ahead->inputs, ahead->input_share);                                                           \
            vec tile[ROWS][VECTORS];                                                                                   \
            const float *rows[ROWS];                                                                                   \
            clear_tile(tile);                                                                                          \
            EACH_ROW(r) {                                                                                              \
                rows[r] = from + r * SLAB;                                                                             \
                EACH_VECTOR(v) {                                                                                       \
                    PREFETCH_NEAR(to + r * SET + v * VEC);                                                             \
                }                                                                                                      \
            }                                                                                                          \
            _Pragma("unroll 2") for (int c = 0; c < (INPUTS % SLAB ? channels : SLAB); c++) {                          \
                PREFETCH(next += stride);                                                                              \
                PREFETCH_NEAR(from + height * (SLAB + c));                                                             \
                vec vectors[VECTORS];                                                                                  \
                EACH_VECTOR(v) {                                                                                       \
                    vectors[v] = load(weights + c * PANEL + v * VEC);                                                  \
                }                                                                                                      \
                multiply_into_tile(tile, rows, c, vectors);                                                            \
            }                                                                                                          \
            accumulate_tile(to, SET, tile, height, is_first);                                                          \
        }                                                                                                              \
        ahead->next = (__global const float *)next;                                                                    \
    }
DEFINE_MULTIPLY(whole_by_packed, __global, load_vec_float, ROWS)
DEFINE_MULTIPLY(short_by_packed, __global, load_vec_float, (ROWS - 1))
DEFINE_MULTIPLY(whole_by_private, __private, load_private, ROWS)
DEFINE_MULTIPLY(short_by_private, __private, load_private, (ROWS - 1))

/* products[plane][tile][output] */
INLINE void multiply_stage(SIZES, float *products, const float *points, int tiles, int channels, stage now,
                           __global const float *weights, bool is_first_slab, look_ahead *ahead) {
    float transformed[SLAB * PANEL] ALIGNED;
    int turns = MAX((now.end_step - now.first_step) * PANELS * CEIL_DIV(tiles, ROWS), 1);
    int whole = whole_tiles(tiles) * ROWS;
    ahead->stride = CEIL_DIV(now.entries * SLAB * SET * 4, channels * turns);
    ahead->input_share = CEIL_DIV(ahead->inputs.lines, turns);
    NO_UNROLL
    for (int i = 0; i < (now.end_step - now.first_step) * PANELS; i++) {
        __global const product_step *step = TABLE(product_step, steps) + now.first_step + i / PANELS;
        float *to = products + step->products + i % PANELS * PANEL;
        const float *from = points + step->points;
        bool is_first = is_first_slab && step->is_first;
        if (sz->is_plain) {
            ahead->next = i ? ahead->next : weights + now.entries * SLAB * SET;
            transform_weights(sz, transformed, weights + i % PANELS * SLAB * PANEL, step, channels);
            whole_by_private(to, from, whole, channels, transformed, is_first, ahead);
            if (whole < tiles)
                short_by_private(to + whole * SET, from + whole * SLAB, tiles - whole, channels, transformed, is_first,
                                 ahead);
        } else {
            ahead->next = weights + (i + 2) * SLAB * PANEL;
            __global const float *panel = weights + i * SLAB * PANEL;
            whole_by_packed(to, from, whole, channels, panel, is_first, ahead);
            if (whole < tiles)
                short_by_packed(to + whole * SET, from + whole * SLAB, tiles - whole, channels, panel, is_first, ahead);
        }
    }
}

/* `planes` says where each point's products are, and `step` is the floats between outputs along W. */
INLINE void transform_products(float *restrict to, int step, const float *restrict products, __global const int *planes,
                               vec bias) {
    vec grid[POINTS_D][OUTPUTS_H][OUTPUTS_W], lines[POINTS_H][OUTPUTS_W], in[8], out[8];
    EACH_OF(z, POINTS_D) {
        EACH_OF(y, POINTS_H) {
            EACH_OF(x, POINTS_W) {
                in[x] = load_private(products + planes[(z * POINTS_H + y) * POINTS_W + x]);
            }
            results_w(in, lines[y]);
        }
        EACH_OF(x, OUTPUTS_W) {
            EACH_OF(y, POINTS_H) {
                in[y] = lines[y][x];
            }
            results_h(in, out);
            EACH_OF(y, OUTPUTS_H) {
                grid[z][y][x] = out[y];
            }
        }
    }
    EACH_OF(y, OUTPUTS_H) {
        EACH_OF(x, OUTPUTS_W) {
            EACH_OF(z, POINTS_D) {
                in[z] = grid[z][y][x];
            }
            results_d(in, out);
            EACH_OF(z, OUTPUTS_D) {
                store_private(to + (z * OUTPUTS_H + y) * OUTPUT_PIXELS * OUTPUT_STRIP + x * step, out[z] + bias);
            }
        }
    }
}

INLINE void store_stretch(SIZES, __global dst_t *dst, const float *rows, const stretch *s, int phase, int outputs) {
    int pixels = s->length * TILE_PIXELS * RESIDUES_OF(s);
    int run = DILATED && s->residues < sz->spacing[3] ? s->residues : pixels;
    int phase_z = phase / (int)sz->phases[2], phase_y = phase % (int)sz->phases[2];
    NO_UNROLL
    for (int i = 0; i < OUTPUT_ROWS; i++) {
        idx z = (s->z + i / OUTPUTS_H * sz->spacing[1]) * sz->phases[1] + phase_z;
        idx y = (s->y + i % OUTPUTS_H * sz->spacing[2]) * sz->phases[2] + phase_y, x = s->x * PHASES;
        __global dst_t *row = dst + s->n * sz->dst_stride[0] + z * sz->dst_stride[1] + y * sz->dst_stride[2];
        NO_UNROLL
        for (int done = 0; done < pixels && z < sz->dst_size[1] && y < sz->dst_size[2] && x < sz->dst_size[3];
             done += run, x += sz->spacing[3])
            store_block(sz, row + x * sz->dst_stride[3], sz->dst_stride[3], sz->dst_channel_stride,
                        rows + (i * OUTPUT_PIXELS + done) * OUTPUT_STRIP, OUTPUT_STRIP, MIN(run, sz->dst_size[3] - x),
                        outputs);
    }
}

APART void finish_pass(SIZES, __global dst_t *dst, const float *products, const stretch_list *stretches, int phase,
                       const float *biases, int outputs) {
    float rows[OUTPUT_ROWS * OUTPUT_PIXELS * OUTPUT_STRIP + VEC] ALIGNED;
    __global const int *planes = TABLE(int, planes) + phase * PHASES * POINTS;
    for (int first = 0; first < outputs; first += OUTPUT_STRIP) {
        int count = MIN(OUTPUT_STRIP, outputs - first);
        for (const stretch *s = stretches->at; s < stretches->at + stretches->count; s++) {
            int residues = RESIDUES_OF(s);
            NO_UNROLL
            for (int i = 0; i < s->length * residues * PHASES; i++) {
                int tile = i / PHASES, pixel = tile / residues * TILE_PIXELS * residues + tile % residues + i % PHASES;
                NO_UNROLL
                for (int c = 0; c < count; c += VEC)
                    transform_products(rows + pixel * OUTPUT_STRIP + c, residues * PHASES * OUTPUT_STRIP,
                                       products + (s->first + tile) * SET + first + c, planes + i % PHASES * POINTS,
                                       load_private(biases + first + c));
            }
            store_stretch(sz, dst + first * sz->dst_channel_stride, rows, s, phase, count);
        }
    }
}

INLINE channel_range slab_of(__global const src_t *src, idx group, int slab) {
    return (channel_range){src, group * INPUTS + slab * SLAB, MIN(SLAB, INPUTS - slab * SLAB)};
}

CONV_KERNEL(conv_winograd_cpu) {
    /* With STAGES_KEPT, the points of all slabs and pieces stay for the next pass. Plane 0 is zeros. */
    float points[MAX(STAGES_KEPT, 1) * STAGE_FLOATS] ALIGNED, products[PLANES * PRODUCT_PITCH] ALIGNED;
    float biases[SET] ALIGNED;
    stretch_list inputs, outputs, next;
    look_ahead ahead;
    int pieces = sz->outer_pieces, phases = sz->phases[1] * sz->phases[2];
    idx passes = sz->sets * phases, shares = CEIL_DIV(passes, sz->passes_per_item);
    idx blocks = CEIL_DIV(sz->tile_count, sz->block), next_item = (item + 1) / shares;
    idx first_pass = take_digit(&item, shares) * sz->passes_per_item, block = take_digit(&item, blocks), group = item;
    idx end_pass = MIN(first_pass + sz->passes_per_item, passes), next_block = take_digit(&next_item, blocks);
    list_input_stretches(sz, &inputs, block);
    list_input_stretches(sz, &next, next_block);
    list_stretches(sz, &outputs, block, TILE_PIXELS, TILE_PIXELS, OUTPUT_PIXELS);

    /* The last register tile's spare rows are multiplied too, and stray denormals would slow that. */
    for (int i = 0; inputs.tiles % ROWS && i < MAX(STAGES_KEPT, 1) * PIECES * POINTS; i++)
        fill_private(points + i * INPUT_PITCH + inputs.tiles * SLAB, (ROWS - inputs.tiles % ROWS) * SLAB, 0.0f);
    fill_private(products, inputs.tiles * SET, 0.0f);
    for (idx pass = first_pass; pass < end_pass; pass++) {
        idx set = pass / phases;
        int phase = pass % phases;
        bool transforms = !STAGES_KEPT || pass == first_pass;
        for (int i = 0, count = SLABS * pieces; i < count; i++) {
            int slab = i / pieces;
            stage now = TABLE(stage, stages)[phase * pieces + i % pieces];
            channel_range channels = slab_of(src, group, slab);
            float *own_points = points + (STAGES_KEPT ? i : 0) * STAGE_FLOATS;
            if (transforms)
                transform_inputs(sz, own_points, &inputs, channels, i % pieces, 0);
            clear_fetches(&ahead.inputs);
            if (transforms && i + 1 < count)
                transform_inputs(sz, 0, &inputs, slab_of(src, group, (i + 1) / pieces), (i + 1) % pieces,
                                 &ahead.inputs);
            else if (pass + 1 == end_pass && i + 1 == count) /* the next work-item usually runs on the same core */
                transform_inputs(sz, 0, &next, slab_of(src, next_item, 0), 0, &ahead.inputs);
            idx entry = ((group * sz->sets + set) * sz->entries + now.phase_start) * SLABS + slab * now.phase_entries +
                        now.entries_before;
            multiply_stage(sz, products, own_points, inputs.tiles, channels.count, now, packed + entry * SLAB * SET,
                           slab == 0, &ahead);
        }
        idx first_output = group * sz->outputs + set * SET;
        int count = MIN(SET, sz->outputs - set * SET);
        stage_bias(sz, biases, SET, bias, first_output, count);
        finish_pass(sz, dst + first_output * sz->dst_channel_stride, products, &outputs, phase, biases, count);
    }
}
