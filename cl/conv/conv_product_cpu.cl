/* Convolution or a gradient as plain matrix products. The vectors are gathered into private memory, and the scalars are
 * read where they lie, so nothing is packed.
 *
 *   `width`    VEC        floats in a vector
 *   `rows`     ROWS       rows in a register tile
 *   `vectors`  VECTORS    vectors of lanes in it: a panel
 *   `depth`    DEPTH      terms that are gathered at once
 *   `lanes`    MAX_LANES  the most lanes of a work-item
 *   `set`      MAX_ROWS   the most rows of a work-item
 *
 *            DEPTH           panel
 *         +---------+      +-------+
 *    ROWS | scalars |  x   |vectors| DEPTH
 *         +---------+      +-------+ */
#include "common/store.cl"
#include "conv/contraction.cl"
#include "gemm/tile.cl"

#define PITCH (MAX_LANES + 16)
/* After so many batches of terms, the sums move to the totals: the accuracy bound limits a sum's length. */
#define MOST_BATCHES 2048

/* Leaves out the terms that meet only padding, given the lanes' lowest and highest coordinates. */
APART void drop_idle_terms(SIZES, listing *terms, const int *lowest, const int *highest) {
    int count = 0;
    NO_UNROLL
    for (int t = 0; t < terms->count; t++) {
        bool is_used = true;
        terms->offsets[OF_SCALARS][count] = terms->offsets[OF_SCALARS][t];
        terms->offsets[OF_VECTORS][count] = terms->offsets[OF_VECTORS][t];
        EACH_AXIS(axis) {
            int at = terms->coordinates[axis][count] = terms->coordinates[axis][t];
            is_used &= at + highest[axis] >= 0 && at + lowest[axis] < sz->src_size[axis];
        }
        count += is_used;
    }
    terms->count = count;
}

APART void multiply_panel(float *sums, __global const scalars_t *scalars, const int *rows, const float *panel,
                          const int *terms, int count, idx ahead) {
    vec tile[ROWS][VECTORS];
    __global const scalars_t *from[ROWS];
    clear_tile(tile);
    EACH_ROW(r) {
        from[r] = scalars + rows[r];
    }
    NO_UNROLL
    for (int t = 0; t < count; t++) {
        idx term = terms[t];
        vec vectors[VECTORS];
        PREFETCH(scalars + ahead + term);
        EACH_VECTOR(v) {
            vectors[v] = load_private(panel + t * PANEL + v * VEC);
        }
        EACH_ROW(r) {
            vec scalar = (vec)(LOAD(scalars, from[r] + term));
            EACH_VECTOR(v) {
                tile[r][v] = MAD(scalar, vectors[v], tile[r][v]);
            }
        }
    }
    accumulate_tile(sums, PITCH, tile, ROWS, false);
}

/* Lists the elements at which the results' offsets jump, and then the end. Runs are at most `longest`. */
APART int list_runs(int *starts, const listing *list, int longest) {
    const int *offsets = list->offsets[OF_RESULTS];
    int count = 0;
    NO_UNROLL
    for (int i = 0; i < list->count; i++)
        if (!i || offsets[i] != offsets[i - 1] + 1 || i - starts[count - 1] == longest)
            starts[count++] = i;
    starts[count] = list->count;
    return count;
}

/* Along the lanes or along the rows, whichever takes fewer stores. */
APART void store_sums(SIZES, __global dst_t *dst, const float *sums, const listing *rows, const listing *lanes) {
    const int *row_offsets = rows->offsets[OF_RESULTS], *lane_offsets = lanes->offsets[OF_RESULTS];
    int lane_runs[MAX_LANES + 1], row_runs[MAX_ROWS + 1];
    int lane_count = list_runs(lane_runs, lanes, MAX_LANES), row_count = list_runs(row_runs, rows, VEC);
    if (lane_count * rows->count <= row_count * lanes->count) {
        for (int r = 0; r < rows->count; r++) {
            NO_UNROLL
            for (const int *run = lane_runs; run < lane_runs + lane_count; run++)
                store_row(sz, dst + row_offsets[r] + lane_offsets[run[0]], sums + r * PITCH + run[0], run[1] - run[0]);
        }
        return;
    }
    for (int first = 0; first < lanes->count; first += VEC) {
        for (const int *run = row_runs; run < row_runs + row_count; run++) {
            vec square[VEC], columns[VEC];
            UNROLL
            for (int i = 0; i < VEC; i++)
                square[i] = load_private(sums + MIN(run[0] + i, run[1] - 1) * PITCH + first);
            transpose(square);
            UNROLL
            for (int i = 0; i < VEC; i++)
                columns[i] = square[i];
            NO_UNROLL
            for (int i = 0; i < MIN(VEC, lanes->count - first); i++)
                store_lanes(sz, dst + row_offsets[run[0]] + lane_offsets[first + i], columns[i], run[1] - run[0]);
        }
    }
}

INLINE __global const product *product_of(SIZES, idx item) {
    idx low = 0;
    for (idx end = sz->product_count; end - low > 1;) {
        idx middle = (low + end) / 2;
        bool is_past = TABLE(product, products)[middle].first_item > item;
        end = is_past ? middle : end;
        low = is_past ? low : middle;
    }
    return TABLE(product, products) + low;
}

/* Adds the sums to the totals, or makes them the first; and clears them, or takes the totals back. */
APART void move_sums(float *totals, float *sums, int count, bool is_first, bool is_last) {
    NO_UNROLL
    for (int i = 0; i < count; i += VEC) {
        vec total = load_private(sums + i) + (is_first ? 0.0f : load_private(totals + i));
        store_private(totals + i, total);
        store_private(sums + i, is_last ? total : 0.0f);
    }
}

APART void compute(SIZES, idx item, __global const src_t *src, __global const scalars_t *scalars,
                   __global const bias_t *bias, __global dst_t *dst) {
    float panels[MAX_LANES * DEPTH] ALIGNED, sums[MAX_ROWS * PITCH] ALIGNED, totals[MAX_ROWS * PITCH] ALIGNED;
    listing rows, lanes, terms;
    window_list windows[MAX_LANES / VEC];
    int runs[DEPTH], lowest[AXES], highest[AXES];
    idx number = take_digit(&item, sz->group_items), group = item;
    __global const product *p = product_of(sz, number);
    number -= p->first_item;
    idx first_lane = take_digit(&number, CEIL_DIV(p->lanes.count, p->item_lanes)) * p->item_lanes;
    idx first_row = number * p->item_rows, start = p->starts[OF_VECTORS] + group * sz->group_stride[OF_VECTORS];
    scalars += p->starts[OF_SCALARS] + group * sz->group_stride[OF_SCALARS];
    list_elements(&rows, &p->rows, first_row, MIN(p->item_rows, p->rows.count - first_row));
    list_elements(&lanes, &p->lanes, first_lane, MIN(p->item_lanes, p->lanes.count - first_lane));
    int padded_rows = ROUND_UP(rows.count, ROWS), padded_lanes = ROUND_UP(lanes.count, PANEL);
    pad_listing(&rows, padded_rows + ROWS);
    pad_listing(&lanes, padded_lanes);
    for (int first = 0; first < padded_lanes; first += VEC)
        list_windows(&windows[first / VEC], lanes.offsets[OF_VECTORS] + first);
    EACH_AXIS(axis) {
        lowest[axis] = INT_MAX, highest[axis] = INT_MIN;
        NO_UNROLL
        for (int i = 0; i < padded_lanes; i++) {
            int at = lanes.coordinates[axis][i] += p->coordinates[axis];
            lowest[axis] = MIN(lowest[axis], at), highest[axis] = MAX(highest[axis], at);
        }
    }
    for (int r = 0; r < padded_rows; r++)
        fill_private(sums + r * PITCH, padded_lanes,
                     sz->has_bias ? LOAD(bias, bias + group * sz->group_biases + rows.offsets[OF_VECTORS][r]) : 0.0f);

    for (idx batch = 0, batches = CEIL_DIV(p->terms.count, DEPTH); batch < batches; batch++) {
        list_elements(&terms, &p->terms, batch * DEPTH, MIN(DEPTH, p->terms.count - batch * DEPTH));
        drop_idle_terms(sz, &terms, lowest, highest);
        measure_runs(runs, &terms);
        for (int first = 0; first < padded_lanes; first += VEC)
            gather(sz, panels + first / PANEL * PANEL * DEPTH + first % PANEL, PANEL, src, start, &lanes, first,
                   &windows[first / VEC], &terms, runs);
        for (int r = 0; r < padded_rows && terms.count; r += ROWS) {
            const int *offsets = rows.offsets[OF_SCALARS] + r;
            for (int first = 0; first < padded_lanes; first += PANEL) /* each panel asks for one of the next rows */
                multiply_panel(sums + r * PITCH + first, scalars, offsets, panels + first * DEPTH,
                               terms.offsets[OF_SCALARS], terms.count, offsets[2 * ROWS - 1 - first / PANEL % ROWS]);
        }
        if (batches > MOST_BATCHES && ((batch + 1) % MOST_BATCHES == 0 || batch + 1 == batches))
            move_sums(totals, sums, padded_rows * PITCH, batch < MOST_BATCHES, batch + 1 == batches);
    }
    store_sums(sz, dst + p->starts[OF_RESULTS] + group * sz->group_stride[OF_RESULTS], sums, &rows, &lanes);
}

KERNEL conv_product_cpu(WORK, INPUT(src), INPUT(scalars), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    compute(sz, item, src + src_offset, scalars + scalars_offset, bias + bias_offset, dst + dst_offset);
}
