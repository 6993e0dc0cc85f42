#include "core/arith.h"
#include "ops/filters.h"
#include "reference/reference.h"

#include <string.h>

/* The first output whose taps start past `input`, or with `by_end`, end past it. */
static int64_t first_output_past(const grc_scaling *scaling, int64_t input, bool by_end) {
    int64_t low = 0, high = scaling->outputs;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        grc_taps taps = grc_tap_span(scaling, middle);
        if ((by_end ? taps.end : taps.first) > input)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static double weight_of(const grc_scaling *scaling, int64_t output, int64_t input) {
    if (scaling->filter) {
        if (grc_scaling_is_identity(scaling))
            return 1;
        grc_taps taps = grc_taps_at(scaling, output);
        return grc_tap_weight(scaling, &taps, input);
    }
    grc_blend blend = grc_blend_at(scaling, output);
    return input == blend.first || input == blend.first + 1 ? blend.weights[input - blend.first] : 0;
}

grc_expected grc_reference_resample(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    (void)output;
    const grc_problem *problem = inputs->problem;
    bool forward = problem->kind == GRC_RESAMPLE;
    int rank = (int)grc_tensor(problem, GRC_SRC)->rank;
    int64_t first[GRADCL_MAX_RANK], count[GRADCL_MAX_RANK], step[GRADCL_MAX_RANK] = {0}, from[GRADCL_MAX_RANK];
    grc_expected sum = {0};
    for (int axis = 0; axis < rank; axis++) {
        const grc_scaling *scaling = &problem->window.scalings[axis];
        if (grc_scaling_is_identity(scaling)) {
            first[axis] = at[axis];
            count[axis] = 1;
        } else if (scaling->filter) {
            first[axis] = forward ? grc_tap_span(scaling, at[axis]).first : first_output_past(scaling, at[axis], true);
            count[axis] =
                (forward ? grc_tap_span(scaling, at[axis]).end : first_output_past(scaling, at[axis], false)) -
                first[axis];
        } else {
            first[axis] = forward ? grc_blend_at(scaling, at[axis]).first
                                  : grc_first_output_from(scaling, at[axis] - scaling->linear);
            count[axis] = forward ? 1 + scaling->linear : grc_first_output_from(scaling, at[axis] + 1) - first[axis];
        }
        if (!count[axis])
            return sum;
        sum.searched += scaling->filter ? grc_filter_width(scaling) : 0;
    }
    do {
        double weight = 1;
        for (int axis = 0; axis < rank; axis++) {
            from[axis] = first[axis] + step[axis];
            weight *= weight_of(&problem->window.scalings[axis], forward ? at[axis] : from[axis],
                                forward ? from[axis] : at[axis]);
        }
        if (weight != 0)
            grc_add_term(&sum, weight * grc_input(inputs, GRC_SRC, from));
    } while (grc_next_index(rank, count, step));
    sum.searched *= sum.terms;
    return sum;
}

static bool pads_from(const grc_problem *problem, const gradcl_tensor *x, const int64_t *y_at, int64_t *x_at) {
    for (int axis = 0; axis < (int)x->rank; axis++) {
        int64_t at = y_at[axis] - (axis < 2 ? 0 : problem->windows[axis - 2].pad_begin), last = x->sizes[axis] - 1;
        if ((at < 0 || at > last) && problem->window.pad_mode == GRADCL_PAD_ZERO)
            return false;
        bool reflects = problem->window.pad_mode == GRADCL_PAD_REFLECT;
        x_at[axis] = at < 0 ? (reflects ? -at : 0) : at > last ? (reflects ? 2 * last - at : last) : at;
    }
    return true;
}

grc_expected grc_reference_pad(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    (void)output;
    const grc_problem *problem = inputs->problem;
    int64_t from[GRADCL_MAX_RANK] = {0};
    grc_expected sum = {0};
    if (problem->kind == GRC_PAD) {
        if (pads_from(problem, grc_tensor(problem, GRC_SRC), at, from))
            grc_add_term(&sum, grc_input(inputs, GRC_SRC, from));
        return sum;
    }
    /* Only an element near an edge can be read from anywhere but its own place. */
    const gradcl_tensor *dx = grc_tensor(problem, GRC_DST);
    grc_box box = grc_whole_box(grc_tensor(problem, GRC_SRC));
    for (int axis = 0; axis < box.rank; axis++) {
        grc_window w = axis < 2 ? (grc_window){0} : problem->windows[axis - 2];
        int64_t own = at[axis] + w.pad_begin;
        if (axis < 2 || (at[axis] > w.pad_begin && at[axis] < dx->sizes[axis] - 1 - w.pad_end))
            grc_narrow_box(&box, axis, own, own >= 0 && own < box.count[axis]);
    }
    GRC_EACH_IN_BOX(box) {
        if (pads_from(problem, dx, box.at, from) && memcmp(from, at, dx->rank * sizeof *at) == 0)
            grc_add_term(&sum, grc_input(inputs, GRC_SRC, box.at));
    }
    return sum;
}
