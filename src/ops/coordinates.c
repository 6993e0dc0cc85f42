#include "ops/coordinates.h"

#include <math.h>

/* u = halves / 2 + rest. The sign of `rest` is exact, which is all that rounding needs. */
typedef struct coordinate {
    double halves, rest;
} coordinate;

/* A sum of doubles held without rounding, as parts that do not overlap (Shewchuk's expansions). */
typedef struct exact_sum {
    double parts[8];
    int count;
} exact_sum;

static void add_exactly(exact_sum *sum, double value) {
    for (int i = 0; i < sum->count; i++) {
        double total = value + sum->parts[i], from_part = total - value;
        sum->parts[i] = (value - (total - from_part)) + (sum->parts[i] - from_part);
        value = total;
    }
    sum->parts[sum->count++] = value;
}

static void add_product(exact_sum *sum, double a, double b) {
    double product = a * b;
    add_exactly(sum, product);
    double error = fma(a, b, -product);
    if (error != 0)
        add_exactly(sum, error);
}

static coordinate coordinate_at(const grc_scaling *scaling, int64_t output) {
    double shifted = (double)output - scaling->output_offset, numerator = (double)scaling->numerator,
           denominator = (double)scaling->denominator;
    double step = scaling->numerator ? shifted * denominator / numerator : shifted / scaling->scale,
           u = step - scaling->input_offset;
    coordinate at = {.halves = nearbyint(2 * u)};
    if (!scaling->numerator) {
        /* A float scale is only known to one part in 2^23, so a u that close to a half is taken to mean it. */
        at.rest = u - at.halves / 2;
        if (fabs(at.rest) <= fabs(step) * 0x1p-23)
            at.rest = 0;
        return at;
    }
    exact_sum sum = {.count = 0};
    add_product(&sum, (double)output, denominator);
    add_product(&sum, -scaling->output_offset, denominator);
    add_product(&sum, -scaling->input_offset, numerator);
    add_product(&sum, -at.halves / 2, numerator);
    for (int i = 0; i < sum.count; i++)
        at.rest += sum.parts[i];
    at.rest /= numerator;
    return at;
}

grc_blend grc_blend_at(const grc_scaling *scaling, int64_t output) {
    coordinate at = coordinate_at(scaling, output);
    double last_halves = 2 * (double)(scaling->inputs - 1);
    if (at.halves < 0 || (at.halves == 0 && at.rest <= 0))
        return (grc_blend){0, {1, 0}};
    if (at.halves > last_halves || (at.halves == last_halves && at.rest >= 0))
        return (grc_blend){scaling->inputs - 1, {1, 0}};
    /* 2u rounded down and up. */
    int64_t below = (int64_t)at.halves - (at.rest < 0), above = (int64_t)at.halves + (at.rest > 0);
    if (scaling->linear) {
        int64_t first = below / 2;
        double past = at.halves / 2 - (double)first;
        return (grc_blend){first, {(1 - past) - at.rest, past + at.rest}};
    }
    const int64_t nearest[] = {[GRADCL_ROUND_HALF_DOWN] = above / 2,
                               [GRADCL_ROUND_HALF_UP] = (below + 1) / 2,
                               [GRADCL_ROUND_FLOOR] = below / 2,
                               [GRADCL_ROUND_CEIL] = (above + 1) / 2};
    return (grc_blend){nearest[scaling->rounding], {1, 0}};
}

bool grc_scaling_is_identity(const grc_scaling *scaling) {
    bool unit_scale = scaling->numerator && scaling->numerator == scaling->denominator;
    return scaling->inputs == scaling->outputs &&
           (scaling->inputs <= 1 || (unit_scale && scaling->input_offset == -scaling->output_offset));
}
