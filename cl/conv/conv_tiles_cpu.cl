/* Convolution with many output channels: vectors run across a panel of output channels, and inputs are broadcast.
 * Input channels are taken a slab at a time, so that the weights in use stay in the nearest cache.
 *
 *   `width`      VEC      floats in a vector
 *   `rows`       ROWS     pixels in a register tile
 *   `vectors`    VECTORS  vectors of output channels in it: a panel
 *   `depth`      SLAB     about the most terms in one pass over a tile: a slab is `depth` / taps input channels
 *   `pixels`     -        the most positions in a work-item's block
 *   `cache_kib`  -        the room that a block's staged input should fit in
 *
 *             VECTORS of output channels
 *             +-------+-------+
 *   ROWS      |  VEC  |  VEC  |    each term adds one input for each row
 *   pixels    +-------+-------+    times one vector of weights for each column
 *             |  VEC  |  VEC  |
 *             +-------+-------+ */
#include "common/store.cl"
#include "conv/bias.cl"
#include "conv/outer.cl"
#include "conv/patch.cl"

#define SLABS CEIL_DIV(INPUTS, SLAB)
#define MAX_TILES CEIL_DIV(MAX_PIXELS, ROWS)

/* With IN_PLACE there is no padding and the input is floats, so it serves as the patch. */
#if IN_PLACE
#define SCALAR_SPACE __global
#endif
#include "gemm/tile.cl"

/* A tile asks for the lines that its pixels will be stored in. */
#define CLAIMS_OUTPUTS (dst_STEP == 1 && PHASES == 1)

typedef struct {
    idx position; /* in the patch */
    idx shift[3];
} tap;

typedef struct {
    int count;
    int from[MAX_TILES * ROWS], to[MAX_TILES * ROWS];
    idx outputs[MAX_TILES * ROWS]; /* in dst, for the first phase */
    ulong idle_taps[MAX_TILES];    /* those that meet only padding */
} tiling;

/* Samples come innermost, so that in small images a tile's pixels share their padding. */
INLINE void make_tiles(SIZES, const block *b, tiling *tiles) {
    int count = 0;
    ulong idle = ~0UL;
    for (int z = 0; z < b->extent[1]; z++) {
        for (int y = 0; y < b->extent[2]; y++) {
            for (int x = 0; x < b->extent[3]; x++) {
                idx at[3] = {(b->origin[1] + z) * sz->step[1], (b->origin[2] + y) * sz->step[2],
                             (b->origin[3] + x) * sz->step[3]};
                ulong outside = 0;
                bool inside = true;
                UNROLL
                for (int axis = 0; axis < 3; axis++)
                    inside &= at[axis] + sz->lowest_shift[axis] >= 0 &&
                              at[axis] + sz->highest_shift[axis] < sz->src_size[axis + 1];
                NO_UNROLL
                for (int t = 0; SKIP_PADDING && !inside && t < sz->tap_count; t++) {
                    UNROLL
                    for (int axis = 0; axis < 3; axis++)
                        outside |= (ulong)((ulong)(at[axis] + TABLE(tap, taps)[t].shift[axis]) >=
                                           (ulong)sz->src_size[axis + 1])
                                   << t;
                }
                NO_UNROLL
                for (int n = 0; n < b->extent[0]; n++, count++) {
                    tiles->from[count] =
                        n * sz->sample_floats + z * sz->patch_step[0] + y * sz->patch_step[1] + x * sz->patch_step[2];
                    tiles->to[count] =
                        (((n * b->extent[1] + z) * b->extent[2] + y) * b->extent[3] + x) * PHASES * PANEL;
                    if (CLAIMS_OUTPUTS)
                        tiles->outputs[count] = output_row(sz, b, n, z, y, 0, 0) + x * sz->dst_stride[3];
                    idle = count % ROWS ? idle & outside : outside;
                    tiles->idle_taps[count / ROWS] = idle;
                }
            }
        }
    }
    tiles->count = CEIL_DIV(count, ROWS);
    for (int i = count; i < tiles->count * ROWS; i++) {
        tiles->from[i] = 0;
        if (CLAIMS_OUTPUTS)
            tiles->outputs[i] = tiles->outputs[0];
        tiles->to[i] = count * PHASES * PANEL;
    }
}

/* Adds one slab's products for one phase to `sums`, or to `bias` if that is not NULL. */
APART void multiply_slab(SIZES, const tiling *tiles, SCALAR_SPACE const float *patch, int channels,
                         __global const packed_t *weights, int first_tap, int end_tap, const float *bias, float *sums,
                         fetch_list *upcoming, int passes, __global dst_t *dst) {
    /* The weights that come next follow these. Each tile fetches its share of them, a little with each term: in a
     * burst, requests would stall. */
    int weight_count = (end_tap - first_tap) * SLAB * PANEL;
    size_t stride = CEIL_DIV(PANEL * ELEMENT_BYTES(packed), tiles->count);
    idx channel_stride = sz->src_channel_stride;
    int upcoming_share = CEIL_DIV(upcoming->lines, tiles->count * PHASES * passes);
    for (int i = 0; i < tiles->count; i++) {
        fetch_lines(upcoming, upcoming_share);
        if (CLAIMS_OUTPUTS && dst)
            EACH_ROW(r) PREFETCH_TO_WRITE(dst + tiles->outputs[i * ROWS + r]);
        vec tile[ROWS][VECTORS];
        clear_tile(tile);
        size_t ahead = (size_t)(weights + weight_count) + i * (weight_count / PANEL) * stride;
        for (int t = first_tap; t < end_tap; t += TAP_RUN) { /* a run of taps is one long row of channels */
            if (SKIP_PADDING && (~tiles->idle_taps[i] >> t & ~0UL >> (64 - MIN(TAP_RUN, 64))) == 0)
                continue;
            SCALAR_SPACE const float *pixels[ROWS];
            EACH_ROW(r) {
                pixels[r] = patch + TABLE(tap, taps)[t].position + tiles->from[i * ROWS + r];
            }
            __global const packed_t *w = weights + (t - first_tap) * SLAB * PANEL;
#pragma unroll CHANNEL_UNROLL
            for (int c = 0; c < (INPUTS % SLAB ? channels : SLAB * TAP_RUN); c++) {
                PREFETCH(ahead += stride);
                vec vectors[VECTORS];
                EACH_VECTOR(v) {
                    vectors[v] = LOAD_VEC(packed, w + c * PANEL + v * VEC);
                }
                multiply_into_tile(tile, pixels, IN_PLACE && src_STEP != 1 ? c * channel_stride : c, vectors);
            }
        }
        EACH_ROW(r) {
            float *to = sums + tiles->to[i * ROWS + r];
            const float *before = bias ? bias : to;
            EACH_VECTOR(v) {
                store_private(to + v * VEC, tile[r][v] + load_private(before + v * VEC));
            }
        }
    }
}

CONV_KERNEL(conv_tiles_cpu) {
    float patch[PATCH_FLOATS] ALIGNED, sums[SUM_FLOATS] ALIGNED, biases[PANEL] ALIGNED;
    tiling tiles;
    fetch_list upcoming;
    idx panel_sets = CEIL_DIV(sz->panels, sz->panels_per_item), next_item = item + 1;
    idx first_panel = take_digit(&item, panel_sets) * sz->panels_per_item;
    outer_taps outer;
    list_outer_taps(sz, &outer, &item);
    dst += outer.dst_offset;
    block b = locate_block(sz, item), next = locate_block(sz, next_item / panel_sets);
    clear_fetches(&upcoming);
    make_tiles(sz, &b, &tiles);

    /* Where the input serves many passes, they share the asking for the next work-item's. */
    bool staged = false,
         asks_at_once = IN_PLACE && src_STEP == 1 && sz->slab_floats && sz->panels_per_item == sz->panels;
    int passes = asks_at_once ? sz->panels * sz->phases[1] * sz->phases[2] * SLABS : 1;
    bool claims = !OUTER_RANK && !sz->stream && sz->phases[1] * sz->phases[2] == 1;
    if (asks_at_once)
        list_patch(sz, &upcoming, &next, src + next.group * INPUTS * sz->src_channel_stride, INPUTS);
    for (idx panel = first_panel; panel < MIN(first_panel + sz->panels_per_item, sz->panels); panel++) {
        idx first_output = b.group * sz->outputs + panel * PANEL;
        int outputs = MIN(PANEL, sz->outputs - panel * PANEL);
        stage_bias(sz, biases, PANEL, bias, first_output, outputs);
        __global const int *taps = TABLE(int, phase_taps);
        for (int phase_z = 0; phase_z < sz->phases[1]; phase_z++) {
            for (int phase_y = 0; phase_y < sz->phases[2]; phase_y++, taps += PHASES) {
                for (int turn = 0; turn < MAX(outer.count, 1) * SLABS; turn++) {
                    int slab = turn % SLABS, outer_tap = OUTER_RANK ? turn / SLABS : 0;
                    idx window = (b.group * sz->panels + panel) * OUTER_TAPS + outer.taps[outer_tap];
                    __global const packed_t *weights =
                        packed +
                        ((window * sz->tap_count + taps[0]) * SLABS + slab * (taps[PHASES] - taps[0])) * SLAB * PANEL;
                    int channels = INPUTS % SLAB ? MIN(SLAB, INPUTS - slab * SLAB) : SLAB;
                    __global const src_t *inputs =
                        src + outer.src_offsets[outer_tap] + (b.group * INPUTS + slab * SLAB) * sz->src_channel_stride;
#if IN_PLACE
                    __global const float *slab_patch =
                        inputs + b.origin[0] * sz->src_stride[0] + b.origin[1] * sz->patch_step[0] +
                        b.origin[2] * sz->patch_step[1] + b.origin[3] * sz->patch_step[2];
#else
                    float *slab_patch = patch + turn * sz->slab_floats;
                    if (!staged)
                        stage_patch(sz, &b, slab_patch, inputs, channels, src + sz->src_span);
#endif
                    if (!staged && !OUTER_RANK && !asks_at_once) {
                        clear_fetches(&upcoming);
                        list_next_slab(sz, &upcoming, &b, &next, src, slab);
                    }
                    NO_UNROLL
                    for (int phase = 0; phase < PHASES; phase++) {
                        multiply_slab(sz, &tiles, slab_patch, channels, weights, taps[phase],
                                      taps[phase + (outer.count > 0)], turn ? 0 : biases, sums + phase * PANEL,
                                      &upcoming, passes, claims && slab == SLABS - 1 ? dst + first_output : 0);
                        weights += (taps[phase + 1] - taps[phase]) * SLAB * PANEL;
                    }
                }
                staged = sz->slab_floats != 0; /* with 0, each slab replaces the one before */

                const float *row_sums = sums;
                for (int n = 0; n < b.extent[0]; n++) {
                    for (int z = 0; z < b.extent[1]; z++) {
                        for (int y = 0; y < b.extent[2]; y++, row_sums += b.extent[3] * PHASES * PANEL) {
                            idx row = output_row(sz, &b, n, z, y, phase_z, phase_y);
                            if (row >= 0)
                                store_block(sz, dst + row + first_output * sz->dst_channel_stride, sz->dst_stride[3],
                                            sz->dst_channel_stride, row_sums, PANEL, output_width(sz, &b), outputs);
                        }
                    }
                }
            }
        }
    }
}
