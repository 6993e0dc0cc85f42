/* Activations, arithmetic, copies and optimisers. */
#include "reference/reference.h"

#include <math.h>

/* Reads a tensor that is broadcast to `rank` axes. */
static double broadcast(const grc_inputs *inputs, grc_slot slot, int rank, const int64_t *at) {
    const gradcl_tensor *tensor = grc_tensor(inputs->problem, slot);
    int first = inputs->problem->operands[slot].role == GRADCL_W ? 1 : rank - (int)tensor->rank;
    int64_t own[GRADCL_MAX_RANK] = {0};
    for (int axis = 0; axis < (int)tensor->rank; axis++)
        own[axis] = tensor->sizes[axis] == 1 ? 0 : at[first + axis];
    return grc_input_or(inputs, slot, own, 0);
}

static double slope_of(const grc_problem *problem, double given, bool is_output) {
    double logistic = is_output ? given : 1 / (1 + exp(-given)), y = is_output ? given : tanh(given);
    switch (problem->pointwise.differentiated) {
    case GRADCL_ACTIVATION_RELU:
        return given > 0;
    case GRADCL_ACTIVATION_LEAKY_RELU:
        return given > 0 ? 1 : problem->alpha;
    case GRADCL_ACTIVATION_SIGMOID:
        return logistic * (1 - logistic);
    case GRADCL_ACTIVATION_TANH:
        return 1 - y * y;
    default:
        return logistic * (1 + given * (1 - logistic));
    }
}

static void add_point(const grc_inputs *inputs, int rank, const int64_t *at, grc_expected *sum) {
    const grc_problem *problem = inputs->problem;
    double a = broadcast(inputs, GRC_SRC, rank, at), b = broadcast(inputs, GRC_AUX, rank, at),
           c = broadcast(inputs, GRC_WEIGHTS, rank, at);
    switch (problem->pointwise.operation) {
    case GRC_ADD:
        grc_add_term(sum, a);
        grc_add_term(sum, b);
        break;
    case GRC_MULTIPLY:
        grc_add_term(sum, a * b);
        break;
    case GRC_ACTIVATION_GRAD:
        grc_add_term(sum, a * slope_of(problem, b + c, grc_has(problem, GRC_WEIGHTS)));
        sum->magnitude += fabs(a) * (1 + fabs(b + c));
        sum->terms += GRC_FORMULA_TERMS;
        break;
    case GRC_PRELU:
        grc_add_term(sum, a > 0 ? a : a * c);
        break;
    case GRC_PRELU_GRAD_INPUT:
        grc_add_term(sum, b > 0 ? a : a * c);
        break;
    case GRC_PRELU_GRAD_WEIGHT:
        grc_add_term(sum, b > 0 ? 0 : a * b);
        break;
    default:
        grc_add_term(sum, a);
    }
}

static grc_expected summed_down(const grc_inputs *inputs, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    const gradcl_tensor *dst = grc_tensor(problem, GRC_DST);
    gradcl_role role = problem->operands[GRC_DST].role;
    grc_box box = grc_whole_box(role == GRADCL_Y ? dst : grc_tensor(problem, GRC_SRC));
    int first = role == GRADCL_DW ? 1 : box.rank - (int)dst->rank;
    for (int axis = 0; axis < (int)dst->rank; axis++)
        if (dst->sizes[axis] != 1)
            grc_narrow_box(&box, first + axis, at[axis], 1);
    grc_expected sum = {0};
    GRC_EACH_IN_BOX(box) {
        add_point(inputs, box.rank, box.at, &sum);
    }
    return sum;
}

static grc_expected shuffled(const grc_inputs *inputs, const int64_t *at) {
    int rank = (int)grc_tensor(inputs->problem, GRC_DST)->rank;
    int64_t factor = inputs->problem->pointwise.factor, from[GRADCL_MAX_RANK] = {at[0], at[1]};
    for (int axis = 2; axis < rank; axis++) {
        int back = rank + 1 - axis;
        if (inputs->problem->pointwise.operation == GRC_SHUFFLE) {
            from[1] = from[1] * factor + at[axis] % factor;
            from[axis] = at[axis] / factor;
        } else {
            from[back] = at[back] * factor + from[1] % factor;
            from[1] /= factor;
        }
    }
    grc_expected sum = {0};
    grc_add_term(&sum, grc_input(inputs, GRC_SRC, from));
    return sum;
}

static grc_expected optimized(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_pointwise *p = &inputs->problem->pointwise;
    double x = grc_input(inputs, GRC_DST, at), dx = grc_input(inputs, GRC_SRC, at), rate = inputs->learning_rate;
    double decay = p->decoupled_decay ? 0 : p->weight_decay * x, gradient = dx + decay, size = fabs(dx) + fabs(decay);
    double first = grc_input_or(inputs, GRC_STATE, at, 0), second = grc_input_or(inputs, GRC_STATE + 1, at, 0);
    double first_size = fabs(first) + size, change, change_size;
    if (p->operation == GRC_SGD) {
        first = p->momentum * first + gradient;
        change = p->nesterov ? gradient + p->momentum * first : first;
        change_size = 2 * first_size;
    } else {
        first = p->beta1 * first + (1 - (double)p->beta1) * gradient;
        second = p->beta2 * second + (1 - (double)p->beta2) * gradient * gradient;
        double divisor =
            (1 - pow(p->beta1, inputs->step)) * (sqrt(second / (1 - pow(p->beta2, inputs->step))) + p->epsilon);
        change = first / divisor + (p->decoupled_decay ? p->weight_decay * x : 0);
        change_size = first_size / divisor + fabs(change);
    }
    if (output == GRC_DST)
        return (grc_expected){x - rate * change, fabs(x) + rate * change_size, GRC_FORMULA_TERMS};
    return output == GRC_STATE ? (grc_expected){first, first_size, 4} : (grc_expected){second, second + size * size, 4};
}

grc_expected grc_reference_pointwise(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    grc_operation operation = inputs->problem->pointwise.operation;
    if (operation <= GRC_PRELU_GRAD_WEIGHT)
        return summed_down(inputs, at);
    if (operation <= GRC_UNSHUFFLE)
        return shuffled(inputs, at);
    if (operation <= GRC_NORM_GRAD_WEIGHT)
        return grc_reference_norm(inputs, output, at);
    return operation <= GRC_LOSS_GRAD ? grc_reference_loss(inputs, at) : optimized(inputs, output, at);
}
