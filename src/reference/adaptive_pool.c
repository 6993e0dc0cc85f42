#include "reference/sampling.h"

static grc_box window_at(const gradcl_tensor *x, const gradcl_tensor *y, const int64_t *at) {
    grc_box box = grc_whole_box(x);
    for (int axis = 0; axis < box.rank; axis++) {
        int64_t first = at[axis] * x->sizes[axis] / y->sizes[axis];
        grc_narrow_box(&box, axis, first, grc_ceil_div((at[axis] + 1) * x->sizes[axis], y->sizes[axis]) - first);
    }
    return box;
}

static double size_of(grc_box box) {
    double size = 1;
    for (int axis = 0; axis < box.rank; axis++)
        size *= (double)box.count[axis];
    return size;
}

grc_expected grc_reference_adaptive_pool(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    const gradcl_tensor *src = grc_tensor(problem, GRC_SRC), *dst = grc_tensor(problem, GRC_DST);
    if (problem->kind == GRC_SCATTERS)
        return grc_reference_gather(inputs, output, at);
    /* The windows over an input are its own window, with the sizes exchanged. */
    grc_box box = window_at(src, dst, at);
    if (problem->kind == GRC_POOLS_REGIONS)
        return grc_largest_in(inputs, box, output);
    grc_expected sum = {0};
    GRC_EACH_IN_BOX(box) {
        grc_add_term(&sum, grc_input(inputs, GRC_SRC, box.at) /
                               size_of(problem->kind == GRC_RESAMPLE ? box : window_at(dst, src, box.at)));
    }
    return sum;
}
