/* Pointwise operators on a CPU. A tile is one unit of each of the first two axes. A work-item takes one, or in a sum,
 * those of one part. The solver's `width` is VEC, and its `tile` the elements in a tile.
 *
 *              axis 0, sz->unit[0] columns
 *            +-------+-------+-------+---+
 *   axis 1,  |  VEC  |  VEC  |  VEC  | . |    the last vector may be short
 *   unit[1]  +-------+-------+-------+---+
 *   rows     |  VEC  |  VEC  |  VEC  | . |
 *            +-------+-------+-------+---+ */
#include "elementwise/pointwise.cl"

#if SUMS

#define KEPT_VECTORS (SUMS_LANES ? 1 : 16)
#define BLOCK_TERMS 1024

/* Rows that are summed may be far apart, so each asks for its part of the next tile. */
#define PREFETCH_TENSOR(name, k)                                                                                       \
    if (name##_FORM == CONTIGUOUS && name##_IS_READ)                                                                   \
        PREFETCH(p->name + at.of[k] + lane + columns);

/* Returns the terms that it added to each sum. */
INLINE idx sum_tile(SIZES, const pass *p, point at, sums *blocks) {
    idx columns = MIN(sz->unit[0], sz->size[0] - at.column), rows = MIN(sz->unit[1], sz->size[1] - at.row);
    NO_UNROLL
    for (idx row = 0; row < rows; row++, step_along(sz, &at, 1, 1)) {
        NO_UNROLL
        for (idx lane = 0; lane < columns; lane += VEC) {
            outputs out;
            int count = MIN(VEC, columns - lane);
            evaluate(sz, p, &at, lane, count, &out);
            if (!SUMS_LANES) {
                EACH_TENSOR(PREFETCH_TENSOR)
            }
            add_terms(&blocks[SUMS_LANES ? 0 : lane / VEC], &out, count);
        }
    }
    return rows * (SUMS_LANES ? CEIL_DIV(columns, VEC) : 1);
}

APART void take_item(SIZES, pass p, idx item) {
    point spot = spot_at(sz, take_digit(&item, sz->spots));
    sums blocks[KEPT_VECTORS], totals[KEPT_VECTORS];
    idx part = item, columns = SUMS_LANES ? 1 : MIN(sz->unit[0], sz->size[0] - spot.column), terms = 0;
    for (int i = 0; i < KEPT_VECTORS; i++) {
        clear(&blocks[i]);
        clear(&totals[i]);
    }
    NO_UNROLL
    for (idx step = part * sz->part_steps, end = MIN(step + sz->part_steps, sz->steps); step < end; step++) {
        terms += sum_tile(sz, &p, moved_by(sz, spot, step, true), blocks);
        if (terms < BLOCK_TERMS && step + 1 < end)
            continue;
        terms = 0;
        for (int i = 0; i < KEPT_VECTORS; i++)
            end_block(&totals[i], &blocks[i]);
    }
    NO_UNROLL
    for (idx lane = 0; lane < columns; lane += VEC)
        write_sums(sz, &p, spot, part, lane, MIN(VEC, columns - lane), &totals[SUMS_LANES ? 0 : lane / VEC]);
}

#else

APART void take_item(SIZES, pass given, idx item) {
    pass p = given; /* which no store can alias, so it stays in registers */
    point at = spot_at(sz, item);
    idx columns = MIN(sz->unit[0], sz->size[0] - at.column), rows = MIN(sz->unit[1], sz->size[1] - at.row);
    NO_UNROLL
    for (idx row = 0; row < rows; row++, step_along(sz, &at, 1, 1)) {
        NO_UNROLL
        for (idx lane = 0; lane < columns; lane += VEC) {
            outputs out;
            int count = MIN(VEC, columns - lane);
            evaluate(sz, &p, &at, lane, count, &out);
            write_outputs(&p, &at, lane, count, &out);
        }
    }
}

#endif

KERNEL pointwise_cpu(WORK OPERANDS) {
    TAKE_WORK(item);
    DECLARE_PASS();
    take_item(sz, p, item);
}
