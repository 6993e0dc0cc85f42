/* Rounds of merges of a row's sorted runs, two at a time. A work-item writes a piece of one merged run, and first
 * searches for where that starts in the two. The last round writes the results. */
#include "index/keys.cl"

KERNEL merge_runs(WORK, SORT_PARAMETERS) {
    TAKE_WORK(item);
    idx round = item, number = take_digit(&round, sz->round_items), pair = take_digit(&number, sz->row_items);
    idx run = sz->tile << round, pitch = MIN(run, sz->kept), merged_pitch = MIN(2 * run, sz->kept);
    idx first = take_digit(&pair, CEIL_DIV(merged_pitch, sz->piece)) * sz->piece;
    if (number >= sz->rows || pair >= CEIL_DIV(sz->length, 2 * run))
        return;
    idx left = sz->length - 2 * pair * run, a_count = MIN(left, pitch), b_count = MAX(MIN(left - run, pitch), 0);
    idx end = MIN(first + sz->piece, MIN(a_count + b_count, sz->kept)), set = sz->rows * sz->row_keys;
    row r = row_at(sz, TENSORS, number);
    __global const key *a = r.keys + round % 2 * set + 2 * pair * pitch, *b = b_count ? a + pitch : a;
    __global key *to = r.keys + (round + 1) % 2 * set + pair * merged_pitch;
    idx i = MAX(first - b_count, 0);
    for (idx high = MIN(first, a_count); i < high;) {
        idx middle = i + (high - i) / 2;
        bool is_taken = IS_BEFORE(a[middle], b[first - 1 - middle]);
        i = is_taken ? middle + 1 : i;
        high = is_taken ? high : middle;
    }
    bool is_last = 2 * run >= sz->length;
    idx j = first - i;
#if ON_CPU
    /* While neither run can end, and into the workspace, nothing need be tested but the keys. */
    for (idx safe; !is_last && (safe = MIN(end - first, MIN(a_count - i, b_count - j))) > 0;) {
        NO_UNROLL
        for (; safe > 0; safe--, first++) {
            key from_a = a[i], from_b = b[j];
            i += IS_BEFORE(from_a, from_b);
            j = first + 1 - i;
            to[first] = IS_BEFORE(from_a, from_b) ? from_a : from_b;
        }
    }
#endif
    for (; first < end; first++) {
        key from_a = a[MIN(i, a_count - 1)], from_b = b[MAX(MIN(j, b_count - 1), 0)];
        bool takes_a = (j >= b_count) | ((i < a_count) & IS_BEFORE(from_a, from_b));
        key taken = takes_a ? from_a : from_b;
        i += takes_a;
        j += !takes_a;
        if (is_last)
            write_result(sz, r, first, taken);
        else
            to[first] = taken;
    }
}
