#include "reference/reference.h"

#include <math.h>

/* A power of a sum, and a root of that, are each a formula. */
enum { STEP_TERMS = 4 * GRC_FORMULA_TERMS };

static grc_slot slot_of_x(const grc_inputs *inputs) {
    return grc_has(inputs->problem, GRC_AUX) ? GRC_AUX : GRC_SRC;
}

static double x_at(const grc_inputs *inputs, const int64_t *at) {
    return grc_input(inputs, slot_of_x(inputs), at);
}

/* Of |x|^power / power. */
static double power_slope(double x, double power) {
    return x == 0 ? 0 : copysign(pow(fabs(x), power - 1), x);
}

static grc_expected window_norm(const grc_inputs *inputs, const int64_t *window) {
    const grc_problem *problem = inputs->problem;
    int64_t tap[GRADCL_MAX_RANK] = {0}, place[GRADCL_MAX_RANK] = {window[0], window[1]};
    grc_expected sum = {.terms = STEP_TERMS};
    do {
        if (grc_tap_position(problem, window, tap, grc_tensor(problem, slot_of_x(inputs))->sizes, place))
            grc_add_term(&sum, pow(fabs(x_at(inputs, place)), problem->composed.power));
    } while (grc_next_tap(problem, tap));
    sum.value = sum.magnitude = pow(sum.value, 1 / (double)problem->composed.power);
    return sum;
}

grc_expected grc_reference_lp_pool(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    int64_t tap[GRADCL_MAX_RANK] = {0}, window[GRADCL_MAX_RANK] = {at[0], at[1]};
    grc_expected sum = {0};
    (void)output;
    if (grc_has_trait(problem, GRC_FORWARD))
        return window_norm(inputs, at);
    do {
        if (!grc_tap_window(problem, at, tap, grc_tensor(problem, GRC_SRC)->sizes, window))
            continue;
        grc_expected norm = window_norm(inputs, window);
        sum.terms += norm.terms;
        if (norm.value != 0)
            grc_add_term(&sum, grc_input(inputs, GRC_SRC, window) *
                                   power_slope(x_at(inputs, at) / norm.value, problem->composed.power));
    } while (grc_next_tap(problem, tap));
    return sum;
}

/* The elements from `back` before `at` to `ahead` past it, along the problem's axes. */
static grc_box neighbours(const grc_inputs *inputs, const int64_t *at, int64_t back, int64_t ahead) {
    grc_box box = grc_whole_box(grc_tensor(inputs->problem, GRC_DST));
    for (int axis = 0; axis < box.rank; axis++) {
        bool is_summed = inputs->problem->composed.axes >> axis & 1;
        int64_t first = is_summed ? grc_max(at[axis] - back, 0) : at[axis];
        grc_narrow_box(&box, axis, first, is_summed ? grc_min(at[axis] + ahead + 1, box.count[axis]) - first : 1);
    }
    return box;
}

static grc_expected lp_normalized(const grc_inputs *inputs, const int64_t *at) {
    const grc_composed *settings = &inputs->problem->composed;
    bool forward = grc_has_trait(inputs->problem, GRC_FORWARD);
    grc_box row = neighbours(inputs, at, GRC_HUGE, GRC_HUGE);
    grc_expected powers = {0}, dot = {0};
    GRC_EACH_IN_BOX(row) {
        grc_add_term(&powers, pow(fabs(x_at(inputs, row.at)), settings->power));
        grc_add_term(&dot, x_at(inputs, row.at) * grc_input(inputs, GRC_SRC, row.at));
    }
    double norm = pow(powers.value, 1 / (double)settings->power);
    double scaled = grc_input(inputs, GRC_SRC, at) / fmax(norm, settings->epsilon);
    double slope = forward || norm <= settings->epsilon
                       ? 0
                       : power_slope(x_at(inputs, at) / norm, settings->power) / (norm * norm);
    return (grc_expected){scaled - slope * dot.value, fabs(scaled) + 3 * fabs(slope) * dot.magnitude,
                          powers.terms + STEP_TERMS, .is_open = !forward && fabs(norm / settings->epsilon - 1) < 1e-4};
}

static grc_expected standardized(const grc_inputs *inputs, const int64_t *at) {
    const grc_composed *settings = &inputs->problem->composed;
    grc_box row = neighbours(inputs, at, GRC_HUGE, GRC_HUGE);
    grc_expected xs = {0}, squares = {0}, dys = {0}, dot = {0};
    bool centres = settings->moments != GRADCL_MOMENTS_SQUARES, scales = settings->moments != GRADCL_MOMENTS_MEAN;
    GRC_EACH_IN_BOX(row) {
        grc_add_term(&xs, centres ? x_at(inputs, row.at) : 0);
        grc_add_term(&dys, centres ? grc_input(inputs, GRC_SRC, row.at) : 0);
    }
    double count = (double)xs.terms, mean = xs.value / count, size = xs.magnitude / count, dy_size = 0;
    GRC_EACH_IN_BOX(row) {
        grc_add_term(&squares, pow(x_at(inputs, row.at) - mean, 2));
        grc_add_term(&dot, scales ? (x_at(inputs, row.at) - mean) * grc_input(inputs, GRC_SRC, row.at) : 0);
        dy_size += fabs(grc_input(inputs, GRC_SRC, row.at)) / count;
    }
    double spread = scales ? 1 / sqrt(squares.value / count + settings->epsilon) : 1;
    double own = (x_at(inputs, at) - mean) * spread, own_size = (fabs(x_at(inputs, at)) + size) * spread;
    grc_expected result = {own, own_size, xs.terms + STEP_TERMS, .searched = 2 * xs.terms};
    if (grc_has_trait(inputs->problem, GRC_GRADIENT)) {
        double dy = grc_input(inputs, GRC_SRC, at);
        result.value = (dy - dys.value / count - own * dot.value * spread / count) * spread;
        result.magnitude = (fabs(dy) + dy_size + own_size * (dot.magnitude * spread / count + dy_size)) * spread;
    }
    return result;
}

grc_expected grc_reference_normalize(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    (void)output;
    return (grc_has_trait(inputs->problem, GRC_BY_NORM) ? lp_normalized : standardized)(inputs, at);
}

/* What each square counts for in a local response. */
static double square_weight(const grc_composed *settings) {
    double weight = settings->alpha;
    for (uint32_t axes = settings->axes; axes; axes &= axes - 1)
        weight /= (double)settings->size;
    return weight;
}

static double response_at(const grc_inputs *inputs, const int64_t *at, int64_t *terms) {
    const grc_composed *settings = &inputs->problem->composed;
    grc_box window = neighbours(inputs, at, (settings->size - 1) / 2, settings->size / 2);
    double squares = 0;
    GRC_EACH_IN_BOX(window) {
        squares += pow(x_at(inputs, window.at), 2);
        ++*terms;
    }
    return settings->shift + square_weight(settings) * squares;
}

grc_expected grc_reference_local_response(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_composed *settings = &inputs->problem->composed;
    grc_expected sum = {.terms = STEP_TERMS};
    (void)output;
    grc_add_term(&sum, grc_input(inputs, GRC_SRC, at) * pow(response_at(inputs, at, &sum.terms), -settings->beta));
    if (grc_has_trait(inputs->problem, GRC_FORWARD))
        return sum;
    grc_box readers = neighbours(inputs, at, settings->size / 2, (settings->size - 1) / 2);
    GRC_EACH_IN_BOX(readers) {
        double slope =
            -settings->beta * pow(response_at(inputs, readers.at, &sum.searched), -(double)settings->beta - 1);
        grc_add_term(&sum, grc_input(inputs, GRC_SRC, readers.at) * x_at(inputs, readers.at) * slope * 2 *
                               square_weight(settings) * x_at(inputs, at));
    }
    return sum;
}
