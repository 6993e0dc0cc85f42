/* For each lookup of each batch of a scatter, its offset in the table, or -1. */
#include "index/lookups.cl"
#include "index/scattering.cl"

KERNEL list_targets(WORK, INPUT(indices), OUTPUT(targets)) {
    TAKE_WORK(item);
    idx first = item * sz->turns, end = MIN(first + sz->turns, sz->kind_count[LOOKUPS] * sz->kind_count[BATCH]);
    for (idx number = first; number < end; number++) {
        point p = {0};
        advance_by(sz, &p, sz->kind_start[LOOKUPS], sz->rank, number);
        targets[targets_offset + number] = looked_up(sz, indices + indices_offset + p.index);
    }
}
