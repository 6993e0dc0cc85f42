/* A matrix product on a CPU. A work-item takes a block of C. For each step of the sum it puts that many terms of B's
 * columns into panels, which stay in the cache, and runs every row tile of the block past them.
 *
 *   `width`       VEC       floats in a vector
 *   `rows`        ROWS      of a register tile
 *   `vectors`     VECTORS   across it, which make a PANEL of columns
 *   `depth`                 the most terms in a step
 *   `cache_kib`             the most that a step's panels take, which sets the columns of a block
 *
 *                         B   +-------+-------+ ^
 *                             | panel | panel | | depth
 *        A                    +-------+-------+ v
 *        +--------------+     +-------+-------+
 *   ROWS |  row tile    |     | tile  | tile  |   C
 *        +--------------+     +-------+-------+
 *        |  row tile    |     | tile  | tile  |
 *        +--------------+     +-------+-------+
 *
 * The last row tiles may be one row short. With IN_PLACE, A is read where it lies; otherwise a strip of its rows is
 * staged. With PACKED, b holds panels already.
 */
#if IN_PLACE
#define SCALAR_SPACE __global
#endif
#include "gemm/tile.cl"
#include "matmul/blocks.cl"

DEFINE_STAGE(b)

#if PACKED
#define PANEL_SPACE __global
#define load_panel load_vec_float
#else
#define PANEL_SPACE __private
#define load_panel load_private
#endif

/* The terms that are staged for all panels before the next, so that B is read along its lines. */
#define STAGED_TERMS (b_STEP == 1 ? 16 : 256)

APART void stage_panels(SIZES, float *to, __global const b_t *from, int terms, int columns, __global const b_t *end) {
    if (columns % PANEL)
        fill_private(to + columns / PANEL * terms * PANEL, terms * PANEL, 0.0f);
    for (int term = 0; term < terms; term += STAGED_TERMS) {
        NO_UNROLL
        for (int column = 0; column < columns; column += PANEL)
            stage_b(to + column * terms + term * PANEL, PANEL, from + term * sz->b_term + column * sz->b_column,
                    sz->b_term, sz->b_column, MIN(STAGED_TERMS, terms - term), MIN(PANEL, columns - column), end);
    }
}

/* Finished tiles go straight from registers to an output that lies as they do. */
#define DIRECT_STORES (dst_STEP == 1 && ACTIVATION_IS_CHEAP)

/* A core waits for nothing if each row tile asks for what comes later, a little with each term. All are in bytes. */
typedef struct {
    long b_start; /* from a panel to the tile's share of the one that will take its place */
    int b_stride, a_stride;
} look_ahead;

enum { TERMS_AT_ONCE = 4 };

/* One row tile against every panel. `sums` gets scale * (the products + what it held, if it `continues`) + biases. But
 * the first `direct_columns` go to the output instead. */
typedef struct {
    SCALAR_SPACE const float *a;
    PANEL_SPACE const float *panels;
    idx row_pitch, panel_pitch;
    int rows, columns, terms, direct_columns;
    bool continues;
    const float *biases;
    float *sums;
    __global dst_t *dst;
    look_ahead ahead;
} row_tile;

INLINE void multiply_term(vec tile[ROWS][VECTORS], SCALAR_SPACE const float *const *row_starts,
                          PANEL_SPACE const float *panel, long term) {
    vec vectors[VECTORS];
    EACH_VECTOR(v) {
        vectors[v] = load_panel(panel + term * PANEL + v * VEC);
    }
    multiply_into_tile(tile, row_starts, term, vectors);
}

INLINE void finish_tile(SIZES, const row_tile *t, vec tile[ROWS][VECTORS], int height, int column) {
    idx sum_pitch = sz->block_columns, c_row = sz->c_row;
    float *sums = t->sums + column;
    __global dst_t *dst = t->dst + column;
    int rows = t->rows;
    if (t->continues) {
        EACH_ROW(r) {
            if (r < height)
                EACH_VECTOR(v) tile[r][v] += load_private(sums + r * sum_pitch + v * VEC);
        }
    }
    if (t->biases) {
        EACH_VECTOR(v) {
            vec bias = load_private(t->biases + column + v * VEC);
            EACH_ROW(r) tile[r][v] = MAD(tile[r][v], (vec)SIZE_AS_FLOAT(scale), bias);
        }
    }
    if (DIRECT_STORES && column < t->direct_columns) {
        EACH_ROW(r) {
            if (r < height && r < rows)
                EACH_VECTOR(v) store_lanes(sz, dst + r * c_row + v * VEC, tile[r][v], VEC);
        }
    } else {
        accumulate_tile(sums, sum_pitch, tile, height, true);
    }
}

INLINE void multiply_rows(SIZES, const row_tile *t, int height) {
    SCALAR_SPACE const float *row_starts[ROWS];
    EACH_ROW(r) {
        /* Hidden from the compiler, which would step from row to row with an addition for each load. */
        SCALAR_SPACE const float *volatile start = t->a + MIN(r, t->rows - 1) * t->row_pitch;
        row_starts[r] = start;
    }
    PANEL_SPACE const float *panel = t->panels;
    size_t next_a = (size_t)(t->a + height * t->row_pitch), a_stride = t->ahead.a_stride, b_stride = t->ahead.b_stride;
    int terms = t->terms;
    NO_UNROLL
    for (int column = 0; column < t->columns; column += PANEL, panel += t->panel_pitch) {
        if (DIRECT_STORES && column < t->direct_columns) {
            EACH_ROW(r) {
                UNROLL
                for (int i = 0; i < PANEL; i += LINE_ELEMENTS)
                    PREFETCH_TO_WRITE(t->dst + (height + r) * sz->c_row + column + i);
            }
        }
        vec tile[ROWS][VECTORS];
        clear_tile(tile);
        size_t next_b = (size_t)panel + t->ahead.b_start;
        long term = 0;
        NO_UNROLL
        for (; term + TERMS_AT_ONCE <= terms; term += TERMS_AT_ONCE) {
            if (PACKED)
                PREFETCH(next_b += b_stride);
            if (IN_PLACE)
                PREFETCH(next_a += a_stride);
            UNROLL
            for (int i = 0; i < TERMS_AT_ONCE; i++)
                multiply_term(tile, row_starts, panel, term + i);
        }
        NO_UNROLL
        for (; term < terms; term++)
            multiply_term(tile, row_starts, panel, term);
        finish_tile(sz, t, tile, height, column);
    }
}

APART void multiply_whole_tile(SIZES, const row_tile *t) {
    multiply_rows(sz, t, ROWS);
}

APART void multiply_short_tile(SIZES, const row_tile *t) {
    multiply_rows(sz, t, ROWS - 1);
}

/* Of the next tile, with `left` rows to go. */
INLINE int tile_height(int left) {
    return whole_tiles(left) ? ROWS : MIN(left, ROWS - 1);
}

/* Takes a strip's row tiles in turn, and leaves `t` at the rows that follow. */
INLINE void multiply_strip(SIZES, row_tile *t, int rows) {
    for (int row = 0; row < rows; row += t->rows) {
        t->rows = tile_height(rows - row);
        if (t->rows == ROWS)
            multiply_whole_tile(sz, t);
        else
            multiply_short_tile(sz, t);
        t->a += t->rows * t->row_pitch;
        t->sums += t->rows * sz->block_columns;
        t->dst += t->rows * sz->c_row;
        t->ahead.b_start += t->ahead.b_stride * (t->terms / TERMS_AT_ONCE);
    }
}

/* After a block's last step comes the next work-item, which usually runs on the same core and has the next columns. */
INLINE look_ahead look_ahead_of(SIZES, const block *it, idx term, int terms, bool is_last) {
    long columns_on = it->column + it->columns < sz->columns ? it->columns : -(long)it->column;
    look_ahead ahead;
    ahead.b_start = 4 * (is_last ? columns_on * sz->terms - (long)term * PANEL : terms * PANEL);
    ahead.b_stride = CEIL_DIV(TERMS_AT_ONCE * PANEL * 4, CEIL_DIV(it->rows, ROWS));
    /* The next tile's rows of A, if little lies between them. */
    int row_bytes = sz->a_row <= 2 * terms ? 4 * (int)sz->a_row : 0;
    ahead.a_stride = CEIL_DIV(ROWS * row_bytes * TERMS_AT_ONCE, MAX(terms, 1) * CEIL_DIV(it->columns, PANEL));
    return ahead;
}

APART void take_block(SIZES, idx number, __global const a_t *a, __global const b_t *b, __global const bias_t *bias,
                      __global dst_t *dst) {
    float panels[PANEL_FLOATS] ALIGNED, sums[SUM_FLOATS] ALIGNED, strip[STRIP_FLOATS] ALIGNED,
        biases[MOST_COLUMNS] ALIGNED;
    block it = block_at(sz, number);
    int sum_pitch = sz->block_columns, strip_pitch = ROUND_UP(sz->depth, 16) | 16;
    bool keeps_sums = it.end_step - it.first_step > 1;
    stage_biases(sz, biases, bias, &it);
    for (idx step = it.first_step; step < it.end_step; step++) {
        idx term = step;
        offsets at = at_step(sz, it.product, &term);
        term *= sz->depth;
        int terms = MIN(sz->depth, sz->terms - term);
        bool is_last = step + 1 == it.end_step;
        row_tile t;
        t.columns = it.columns;
        t.terms = terms;
        t.direct_columns = DIRECT_STORES && is_last && !sz->stream ? it.columns / PANEL * PANEL : 0;
        t.continues = step > it.first_step;
        t.biases = is_last ? biases : 0;
        t.ahead = look_ahead_of(sz, &it, term, terms, is_last);
#if PACKED
        t.panels = b + at.b + it.column * sz->terms + term * PANEL;
        t.panel_pitch = sz->terms * PANEL;
#else
        t.panels = panels;
        t.panel_pitch = terms * PANEL;
        stage_panels(sz, panels, b + at.b + term * sz->b_term + it.column * sz->b_column, terms, it.columns,
                     b + sz->b_span);
#endif
        for (int first = 0, rows; first < it.rows; first += rows) {
            __global const a_t *from = a + at.a + (it.row + first) * sz->a_row + term * sz->a_term;
            float *own = sums + (keeps_sums ? first * sum_pitch : 0);
            __global dst_t *to = dst + it.product.c + first * sz->c_row;
#if IN_PLACE
            rows = tile_height(it.rows - first);
            t.a = from;
            t.row_pitch = sz->a_row;
#else
            rows = MIN(sz->strip_rows, it.rows - first);
            stage_a(strip, strip_pitch, from, sz->a_row, sz->a_term, rows, terms, a + sz->a_span);
            t.a = strip;
            t.row_pitch = strip_pitch;
#endif
            t.sums = own;
            t.dst = to;
            multiply_strip(sz, &t, rows);
            int direct = t.direct_columns;
            if (is_last && direct < it.columns)
                store_block(sz, to + direct, sz->c_row, sz->c_column, own + direct, sum_pitch, rows,
                            it.columns - direct);
        }
    }
}

KERNEL matmul_tiles_cpu(WORK, PRODUCT_BUFFERS) {
    TAKE_WORK(item);
    take_block(sz, item, a + a_offset, b + b_offset, bias + bias_offset, dst + dst_offset);
}
