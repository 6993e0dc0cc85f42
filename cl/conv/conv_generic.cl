/* Forward and backward-data convolution: each work-item computes one output.
 *
 *   `group`  GROUP_SIZE  work-items in a work-group */
#include "common/windows.cl"
#include "conv/box_dot.cl"

#define T_LANES
#include "common/functions.cl"

KERNEL conv_generic(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    idx at[MAX_RANK];
    idx offset = locate_output(sz, item, at);
    idx inputs = sz->src_size[1] / sz->groups, outputs = sz->dst_size[1] / sz->groups, group = at[1] / outputs;

    box b = {0};
    b.src_start = at[0] * sz->src_stride[0];
    b.weight_start = sz->backward ? at[1] % outputs * sz->weight_stride[1] : at[1] * sz->weight_stride[0];
    for (int axis = 2; axis < sz->rank; axis++) {
        meeting m = sz->backward ? windows_over(sz, axis, at[axis], sz->src_size[axis])
                                 : taps_of_window(sz, axis, at[axis], sz->src_size[axis]);
        add_axis(&b, m.count, m.position, m.position_step, sz->src_stride[axis], m.tap, m.tap_step,
                 sz->weight_stride[axis]);
    }
    add_axis(&b, inputs, group * inputs, 1, sz->src_stride[1], sz->backward ? group * inputs : 0, 1,
             sz->weight_stride[sz->backward ? 0 : 1]);

    float value = box_dot(&b, src + src_offset, weights + weights_offset, true);
    if (sz->has_bias)
        value += LOAD(bias, bias + bias_offset + at[1] * sz->bias_stride);
    dst += dst_offset + offset;
    STORE(dst, dst, activate(sz, sz->accumulate ? value + LOAD(dst, dst) : value));
}
