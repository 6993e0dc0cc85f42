#include "reference/reference.h"

#include <math.h>
#include <string.h>

/* One element's loss, or its slope. */
static grc_expected against_target(const grc_inputs *inputs, const int64_t *at, bool slope) {
    double x = grc_input(inputs, GRC_SRC, at), target = grc_input(inputs, GRC_AUX, at), error = x - target;
    double logistic = 1 / (1 + exp(-x)), value;
    switch (inputs->problem->loss.function) {
    case GRADCL_LOSS_SQUARED_ERROR:
        value = slope ? 2 * error : error * error;
        return (grc_expected){value, fabs(value), 1};
    case GRADCL_LOSS_L1:
        value = slope && !isnan(error) ? (double)((error > 0) - (error < 0)) : fabs(error);
        return (grc_expected){value, fabs(value), 1};
    default:
        value = slope ? logistic - target : -target * log(logistic) - (1 - target) * log1p(-logistic);
        if (!slope && (isinf(x) || isinf(target))) /* all that is left of the form that cannot overflow */
            value = fmax(x, 0) - x * target;
        return (grc_expected){value, (1 + fabs(x)) * (1 + fabs(target)), 1};
    }
}

static double class_weight(const grc_inputs *inputs, int64_t class) {
    return grc_input_or(inputs, GRC_CLASS_WEIGHTS, (int64_t[GRADCL_MAX_RANK]){class}, 1);
}

/* One pixel's loss, or its slope in the class at[1]. */
static grc_expected against_classes(const grc_inputs *inputs, const int64_t *at, bool slope) {
    const grc_loss *loss = &inputs->problem->loss;
    int64_t classes = grc_tensor(inputs->problem, GRC_SRC)->sizes[1], own[GRADCL_MAX_RANK];
    bool has_labels = grc_has(inputs->problem, GRC_INDICES);
    memcpy(own, at, sizeof own);
    own[1] = 0;
    double label = grc_input_or(inputs, GRC_INDICES, own, 0), total = 0;
    if (has_labels && label == (double)loss->ignored_label)
        return (grc_expected){0, 0, 1};
    if (label < 0 || label >= (double)classes)
        return (grc_expected){NAN, 0, 1};
    for (; own[1] < classes; own[1]++)
        total += exp(grc_input(inputs, GRC_SRC, own));
    total = isinf(total) ? NAN : total;
    grc_expected sum = {.terms = classes};
    double mass = 0, own_share = 0;
    for (own[1] = 0; own[1] < classes; own[1]++) {
        double target = has_labels ? label == (double)own[1] : grc_input(inputs, GRC_AUX, own);
        double share =
            class_weight(inputs, own[1]) * ((1 - (double)loss->smoothing) * target + loss->smoothing / (double)classes);
        double surprise = slope || share == 0 ? 0 : -log(exp(grc_input(inputs, GRC_SRC, own)) / total);
        mass += share;
        own_share = own[1] == at[1] ? share : own_share;
        sum.value += share * surprise;
        sum.magnitude += (fabs(share) + loss->smoothing / (double)classes) * (slope ? 2 : 1 + surprise);
    }
    if (slope)
        sum.value = exp(grc_input(inputs, GRC_SRC, at)) / total * mass - own_share;
    return sum;
}

/* `box` has one element for each term of the loss. */
static double divisor_of(const grc_inputs *inputs, grc_box box, int64_t *visits) {
    const grc_problem *problem = inputs->problem;
    double count = 1;
    if (problem->loss.reduction != GRADCL_REDUCE_MEAN)
        return 1;
    for (int axis = 0; axis < box.rank; axis++)
        count *= (double)box.count[axis];
    if (!grc_has(problem, GRC_INDICES))
        return count;
    count = 0;
    GRC_EACH_IN_BOX(box) {
        double label = grc_input(inputs, GRC_INDICES, box.at);
        bool is_class = label >= 0 && label < (double)grc_tensor(problem, GRC_SRC)->sizes[1];
        count += label == (double)problem->loss.ignored_label ? 0 : is_class ? class_weight(inputs, (int64_t)label) : 1;
        ++*visits;
    }
    return count;
}

grc_expected grc_reference_loss(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    (void)output;
    const grc_problem *problem = inputs->problem;
    grc_slot truth = grc_has(problem, GRC_INDICES) ? GRC_INDICES : GRC_AUX;
    bool slope = grc_has_trait(problem, GRC_GRADIENT), reduces = problem->loss.reduction != GRADCL_REDUCE_NONE;
    grc_expected sum = {.terms = GRC_FORMULA_TERMS};
    bool has_classes = problem->loss.function == GRADCL_LOSS_CROSS_ENTROPY;
    grc_box box = grc_whole_box(grc_tensor(problem, GRC_SRC));
    if (has_classes)
        grc_narrow_box(&box, 1, 0, 1);
    double factor = 1 / divisor_of(inputs, box, &sum.terms);
    for (int axis = 0; axis < box.rank && (slope || !reduces); axis++)
        grc_narrow_box(&box, axis, at[axis], 1);
    GRC_EACH_IN_BOX(box) {
        grc_expected term = (has_classes ? against_classes : against_target)(inputs, box.at, slope);
        sum = (grc_expected){sum.value + term.value, sum.magnitude + term.magnitude, sum.terms + term.terms};
    }
    if (slope) {
        if (has_classes)
            box.at[1] = 0;
        bool is_ignored =
            truth == GRC_INDICES && grc_input(inputs, truth, box.at) == (double)problem->loss.ignored_label;
        factor = is_ignored || isinf(factor)
                     ? 0
                     : factor * grc_input(inputs, GRC_WEIGHTS, reduces ? (int64_t[GRADCL_MAX_RANK]){0} : box.at);
    }
    return (grc_expected){sum.value * factor, sum.magnitude * fabs(factor), sum.terms};
}
