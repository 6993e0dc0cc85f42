#include "reference/reference.h"

#include <math.h>

bool grc_tap_position(const grc_problem *problem, const int64_t *strided, const int64_t *tap, const int64_t *sizes,
                      int64_t *dense) {
    for (int axis = 2; axis < 2 + problem->spatial_rank; axis++) {
        const grc_window *window = &problem->windows[axis - 2];
        dense[axis] = strided[axis] * window->stride - window->pad_begin + tap[axis] * window->dilation;
        if (dense[axis] < 0 || dense[axis] >= sizes[axis])
            return false;
    }
    return true;
}

bool grc_tap_window(const grc_problem *problem, const int64_t *dense, const int64_t *tap, const int64_t *sizes,
                    int64_t *strided) {
    for (int axis = 2; axis < 2 + problem->spatial_rank; axis++) {
        const grc_window *window = &problem->windows[axis - 2];
        int64_t start = dense[axis] + window->pad_begin - tap[axis] * window->dilation;
        strided[axis] = start / window->stride;
        if (start < 0 || start % window->stride || strided[axis] >= sizes[axis])
            return false;
    }
    return true;
}

bool grc_next_tap(const grc_problem *problem, int64_t *tap) {
    for (int axis = 1 + problem->spatial_rank; axis >= 2; axis--) {
        if (++tap[axis] < problem->windows[axis - 2].size)
            return true;
        tap[axis] = 0;
    }
    return false;
}

grc_box grc_whole_box(const gradcl_tensor *tensor) {
    grc_box box = {(int)tensor->rank};
    for (int axis = 0; axis < box.rank; axis++)
        box.count[axis] = tensor->sizes[axis];
    return box;
}

void grc_narrow_box(grc_box *box, int axis, int64_t first, int64_t count) {
    box->first[axis] = box->at[axis] = first;
    box->count[axis] = count;
}

bool grc_box_is_empty(const grc_box *box) {
    for (int axis = 0; axis < box->rank; axis++)
        if (box->count[axis] == 0)
            return true;
    return false;
}

bool grc_next_in_box(grc_box *box) {
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        if (++box->at[axis] < box->first[axis] + box->count[axis])
            return true;
        box->at[axis] = box->first[axis];
    }
    return false;
}

grc_expected grc_copied(const grc_inputs *inputs, grc_slot slot, const int64_t *at) {
    const gradcl_tensor *tensor = grc_tensor(inputs->problem, slot);
    grc_expected copy = {grc_input(inputs, slot, at)};
    if (!grc_type_is(tensor->type, GRC_REALS))
        copy.whole = grc_load_integer(tensor->type, inputs->data[slot], grc_tensor_offset(tensor, at));
    copy.magnitude = inputs->problem->accumulate ? fabs(copy.value) : 0;
    return copy;
}

int64_t grc_picked(const grc_inputs *inputs, grc_slot slot, const int64_t *at, int64_t size) {
    double index = grc_input(inputs, slot, at);
    index += index < 0 ? (double)size : 0;
    return index >= 0 && index < (double)size ? (int64_t)index : -1;
}

int64_t grc_logical_number(const gradcl_tensor *tensor, const int64_t *at) {
    int64_t number = 0;
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        number = number * tensor->sizes[axis] + at[axis];
    return number;
}

void grc_locate_number(const gradcl_tensor *tensor, int64_t number, int64_t *at) {
    for (int axis = (int)tensor->rank - 1; axis >= 0; number /= tensor->sizes[axis--])
        at[axis] = number % tensor->sizes[axis];
}
