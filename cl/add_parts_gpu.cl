/* Adds the parts of a split sum in a fixed order, then the bias and the activation. With one part it is a strided copy,
 * which packs weights. A work-item writes one element; axis 0 is the fastest. */
#include "common/activation.cl"
#include "common/prelude.cl"

KERNEL add_parts_gpu(WORK, INPUT(src), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    idx from = 0, to = 0, bias_at = 0;
    for (int axis = 0; axis < sz->rank; axis++) {
        idx at = take_digit(&item, sz->size[axis]);
        from += at * sz->src_stride[axis];
        to += at * sz->dst_stride[axis];
        bias_at += at * sz->bias_stride[axis];
    }
    float value = LOAD(src, src + src_offset + from);
    for (idx part = 1; part < sz->parts; part++)
        value += LOAD(src, src + src_offset + (from + part * sz->part_stride));
    if (sz->has_bias)
        value += LOAD(bias, bias + bias_offset + bias_at);
    value = ACTIVATE(sz->activation, SIZE_AS_FLOAT(alpha), value);
    dst += dst_offset + to;
    STORE(dst, dst, sz->accumulate ? value + LOAD(dst, dst) : value);
}
