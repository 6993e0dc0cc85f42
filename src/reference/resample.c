#include "core/arith.h"
#include "reference/reference.h"

/* The first output whose blend starts at `input` or later. */
static int64_t first_output_from(const grc_scaling *scaling, int64_t input) {
    int64_t low = 0, high = scaling->outputs;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (grc_blend_at(scaling, middle).first < input)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double weight_of(const grc_scaling *scaling, int64_t output, int64_t input) {
    grc_blend blend = grc_blend_at(scaling, output);
    return input == blend.first || input == blend.first + 1 ? blend.weights[input - blend.first] : 0;
}

grc_expected grc_reference_resample(const grc_inputs *inputs, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    bool forward = problem->kind == GRC_RESAMPLE;
    int rank = (int)grc_tensor(problem, GRC_SRC)->rank;
    int64_t first[GRADCL_MAX_RANK], count[GRADCL_MAX_RANK], step[GRADCL_MAX_RANK] = {0}, from[GRADCL_MAX_RANK];
    grc_expected sum = {0};
    for (int axis = 0; axis < rank; axis++) {
        const grc_scaling *scaling = &problem->scalings[axis];
        if (grc_scaling_is_identity(scaling)) {
            first[axis] = at[axis];
            count[axis] = 1;
        } else {
            first[axis] = forward ? grc_blend_at(scaling, at[axis]).first
                                  : first_output_from(scaling, at[axis] - scaling->linear);
            count[axis] = forward ? 1 + scaling->linear : first_output_from(scaling, at[axis] + 1) - first[axis];
        }
        if (!count[axis])
            return sum;
    }
    do {
        double weight = 1;
        for (int axis = 0; axis < rank; axis++) {
            from[axis] = first[axis] + step[axis];
            weight *=
                weight_of(&problem->scalings[axis], forward ? at[axis] : from[axis], forward ? from[axis] : at[axis]);
        }
        if (weight != 0)
            grc_add_term(&sum, weight * grc_input(inputs, GRC_SRC, from));
    } while (grc_next_index(rank, count, step));
    return sum;
}
