/* Adds the parts of a split sum in a fixed order, then the bias and the activation. With one part it is a strided
 * copy, which packs weights. A team writes one run along axis 0, and its members take the parts in turn.
 *
 * It has no parameters: the host chooses TEAM, and the `fill` of the solver that it serves decides sz->parts. A spot
 * is one run, and there are sz->places of them. */
#include "common/runs.cl"
#include "common/team.cl"

#define T_LANES 4
#include "common/functions.cl"

RUNS_KERNEL add_parts_gpu(WORK, INPUT(src), INPUT(bias), OUTPUT(dst)) {
    __local float4 shared[TEAM_SLOTS];
    TAKE_GROUP_WORK(group);
    idx spot = group * TEAMS + OWN_TEAM, rest = MIN(spot, sz->places - 1);
    idx first = take_digit(&rest, CEIL_DIV(sz->size[0], 4)) * 4, end = sz->size[0] - first;
    idx from = first * sz->src_stride[0], to = first * sz->dst_stride[0], bias_at = first * sz->bias_stride[0];
    for (int axis = 1; axis < sz->rank; axis++) {
        idx at = take_digit(&rest, sz->size[axis]);
        from += at * sz->src_stride[axis];
        to += at * sz->dst_stride[axis];
        bias_at += at * sz->bias_stride[axis];
    }
    float4 total = -0.0f; /* the sum that changes nothing */
    for (idx part = MEMBER; part < sz->parts; part += TEAM)
        total +=
            LOAD_CLAMPED_RUN(src, src + src_offset, SRC_RUN, from + part * sz->part_stride, sz->src_stride[0], end);
    JOIN_TEAM(shared, total, ADD);
    if (MEMBER == 0 && spot < sz->places) {
        if (sz->has_bias)
            total += LOAD_CLAMPED_RUN(bias, bias + bias_offset, RUN_STRIDED, bias_at, sz->bias_stride[0], end);
        FINISH_RUN(dst + dst_offset, to, sz->dst_stride[0], end, total, sz->accumulate);
    }
    END_GROUP_WORK(TEAM > 1);
}
