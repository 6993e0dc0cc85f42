/* A scatter whose lookups are sorted by their targets. A unit is VECTORS vectors of one lookup's slice. The first of
 * the lookups with one target takes them all, in their order, and the others do nothing. */
#include "common/prelude.cl"

#if VEC == 4 && !ON_CPU
#include "common/runs.cl"
#endif
#include "elementwise/access.cl"
#include "index/scattering.cl"

/* Short slices lie anywhere in the list, so a CPU asks for them this many lookups early. */
#define AHEAD 16
#define FORM (VEC > 1 ? CONTIGUOUS : STRIDED)
typedef LANES_OF(PASTE(value_, dst_t)) values;

/* The hint keeps Intel's CPU compiler from vectorising across work-items. */
__attribute__((vec_type_hint(float4))) KERNEL scatter(WORK, INPUT(targets), INPUT(order), INPUT(factors), INPUT(src),
                                                      OUTPUT(dst)) {
    TAKE_WORK(item);
    idx lookups = sz->kind_count[LOOKUPS], src_step = VEC * sz->src_stride[0], dst_step = VEC * sz->dst_stride[0];
    for (idx unit = item * sz->turns; unit < MIN((item + 1) * sz->turns, sz->units); unit++) {
        idx number = unit, first = take_digit(&number, sz->pieces) * (VECTORS * VEC), left = sz->size[0] - first;
        idx slice = take_digit(&number, sz->kind_count[SLICE] / sz->size[0]), batch = number / lookups;
        idx target = targets[targets_offset + number];
        if (target < 0 || (number > batch * lookups && targets[targets_offset + number - 1] == target))
            continue;
        point owned = {target};
        advance(sz, &owned, 0, first);
        advance_by(sz, &owned, 1, sz->kind_start[LOOKUPS], slice);
        advance_in(sz, &owned, BATCH, batch);
        __global dst_t *to = dst + dst_offset + owned.dst;
        values totals[VECTORS];
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            totals[v] = v * VEC < left ? PASTE(load_lanes_, dst_t)(to + v * dst_step, FORM, 1, MIN(left - v * VEC, VEC))
                                       : (values)0;
        for (; number < (batch + 1) * lookups && targets[targets_offset + number] == target; number++) {
            point p = owned;
#if ON_CPU && VEC > 1
            point later = owned;
            advance_in(sz, &later, LOOKUPS, order[order_offset + MIN(number + AHEAD, (batch + 1) * lookups - 1)]);
            UNROLL
            for (int v = 0; v < VECTORS && sz->pieces <= AHEAD / 4; v += 64 / (VEC * 4))
                PREFETCH(src + src_offset + later.src + v * VEC);
#endif
            advance_in(sz, &p, LOOKUPS, order[order_offset + number]);
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                values update = 0;
                if (HAS_UPDATES && v * VEC < left)
                    update = PASTE(load_lanes_, src_t)(src + src_offset + p.src + v * src_step, FORM, 1,
                                                       MIN(left - v * VEC, VEC));
#if HAS_FACTORS
                update *= factors[factors_offset + p.index];
#endif
                totals[v] = COMBINED(totals[v], update);
            }
        }
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            if (v * VEC < left)
                PASTE(store_lanes_, dst_t)(to + v * dst_step, FORM, 1, MIN(left - v * VEC, VEC), totals[v], false);
    }
}
