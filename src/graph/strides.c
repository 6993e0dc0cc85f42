#include "graph/strides.h"

#include "core/arith.h"

/* Gives packed strides their layout's name. It cannot fail: the elements are some of a checked tensor's. */
static void settle(gradcl_tensor *tensor) {
    tensor->layout = tensor->rank && grc_tensor_elements(tensor) ? GRADCL_STRIDED : GRADCL_CHANNELS_FIRST;
    (void)grc_tensor_complete("a view", tensor);
}

/* From the last axis, each new one takes its elements from a run of old ones that lie evenly spaced. */
bool grc_reshape_spot(grc_spot *spot, const gradcl_tensor *shape) {
    const gradcl_tensor *x = &spot->tensor;
    gradcl_tensor y = *shape;
    int64_t left = 1, stride = 1;
    int from = (int)x->rank;
    for (int axis = grc_tensor_elements(x) ? (int)y.rank - 1 : -1; axis >= 0; axis--) {
        while (left % y.sizes[axis]) {
            if (x->sizes[--from] == 1)
                continue;
            if (left > 1 && x->strides[from] != left * stride)
                return false;
            stride = left > 1 ? stride : x->strides[from];
            left *= x->sizes[from];
        }
        y.strides[axis] = stride;
        stride *= y.sizes[axis];
        left /= y.sizes[axis];
    }
    settle(&y);
    spot->tensor = y;
    return true;
}

void grc_transpose_spot(grc_spot *spot, const int64_t *axes, bool backwards) {
    gradcl_tensor x = spot->tensor, *y = &spot->tensor;
    for (int64_t axis = 0; axis < x.rank; axis++) {
        int64_t to = backwards ? axes[axis] : axis, from = backwards ? axis : axes[axis];
        y->sizes[to] = x.sizes[from];
        y->strides[to] = x.strides[from];
    }
    settle(y);
}

void grc_broadcast_spot(grc_spot *spot, const gradcl_tensor *shape) {
    gradcl_tensor x = spot->tensor, *y = &spot->tensor;
    *y = *shape;
    for (int axis = 0, from = (int)x.rank - (int)y->rank; axis < (int)y->rank; axis++, from++)
        y->strides[axis] = from >= 0 && x.sizes[from] > 1 ? x.strides[from] : 0;
    settle(y);
}

void grc_slice_spot(grc_spot *spot, const gradcl_tensor *shape, const int64_t *start, const int64_t *step) {
    gradcl_tensor *y = &spot->tensor;
    spot->offset += grc_tensor_elements(shape) ? grc_tensor_offset(y, start) * grc_element_bytes(y) : 0;
    for (uint32_t axis = 0; axis < y->rank; axis++) {
        y->sizes[axis] = shape->sizes[axis];
        y->strides[axis] *= step ? step[axis] : 1;
    }
    settle(y);
}

grc_spot grc_part_of_spot(grc_spot whole, const gradcl_tensor *shape, int64_t axis, int64_t start) {
    int64_t corner[GRADCL_MAX_RANK] = {0};
    corner[grc_modulo(axis, whole.tensor.rank)] = start;
    grc_slice_spot(&whole, shape, corner, NULL);
    return whole;
}

bool grc_same_spot(const grc_spot *a, const grc_spot *b) {
    return a->area == b->area && a->offset == b->offset && grc_same_storage(&a->tensor, &b->tensor);
}

void grc_pack_in_order(gradcl_tensor *tensor, const int64_t *order) {
    int64_t stride = 1;
    for (int i = (int)tensor->rank - 1; i >= 0; i--) {
        tensor->strides[order[i]] = stride;
        stride *= tensor->sizes[order[i]];
    }
    settle(tensor);
}

void grc_pack_like(gradcl_tensor *tensor, const gradcl_tensor *model) {
    int64_t order[GRADCL_MAX_RANK] = {0};
    for (int axis = 0; axis < (int)tensor->rank; axis++) {
        int at = axis;
        for (; at && model->strides[order[at - 1]] < model->strides[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    grc_pack_in_order(tensor, order);
}

int grc_contiguous_axis(const gradcl_tensor *tensor) {
    int axis = (int)tensor->rank - 1;
    while (axis >= 0 && !(tensor->sizes[axis] > 1 && tensor->strides[axis] == 1))
        axis--;
    return axis;
}
