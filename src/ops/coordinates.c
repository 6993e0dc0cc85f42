#include "ops/coordinates.h"

#include <math.h>

/* u = halves / 2 + rest. The sign of `rest` is exact, which is all that rounding needs. */
typedef struct coordinate {
    double halves, rest;
} coordinate;

/* A sum of doubles held without rounding, as parts that do not overlap (Shewchuk's expansions). */
typedef struct exact_sum {
    double parts[9];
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

static double total_of(const exact_sum *sum) {
    double total = 0;
    for (int i = 0; i < sum->count; i++)
        total += sum->parts[i];
    return total;
}

/* (u - halves / 2) * numerator, where the scale is numerator / denominator. */
static exact_sum distance_from(double halves, const grc_scaling *scaling, int64_t output, double numerator,
                               double denominator) {
    exact_sum sum = {.count = 0};
    add_product(&sum, (double)output, denominator);
    add_product(&sum, -scaling->output_offset, denominator);
    add_product(&sum, -scaling->input_offset, numerator);
    add_product(&sum, -halves / 2, numerator);
    return sum;
}

static coordinate coordinate_at(const grc_scaling *scaling, int64_t output) {
    double shifted = (double)output - scaling->output_offset,
           numerator = scaling->numerator ? (double)scaling->numerator : scaling->scale,
           denominator = scaling->numerator ? (double)scaling->denominator : 1;
    double halves = nearbyint(2 * (shifted * denominator / numerator - scaling->input_offset));
    exact_sum sum = distance_from(halves, scaling, output, numerator, denominator);
    double distance = total_of(&sum);
    if (fabs(distance) > numerator / 4) { /* rounding picked the farther half */
        halves += copysign(1, distance);
        distance -= copysign(numerator / 2, distance);
    }
    /* A float scale is only known to one part in 2^23, so a u that close to a half is taken to mean it. */
    bool snaps = !scaling->numerator && fabs(distance) <= fabs(shifted) * 0x1p-23;
    return (coordinate){halves, snaps ? 0 : distance / numerator};
}

double grc_coordinate_at(const grc_scaling *scaling, int64_t output) {
    coordinate at = coordinate_at(scaling, output);
    return at.halves / 2 + at.rest;
}

bool grc_scaling_in_integers(const grc_scaling *scaling, grc_integer_scaling *made) {
    double numerator = (double)scaling->numerator, denominator = (double)scaling->denominator;
    if (!scaling->numerator) {
        if (scaling->scale < 0x1p-20 || scaling->scale >= 0x1p24)
            return false;
        denominator = ldexp(1, 23 - ilogbf(scaling->scale));
        numerator = scaling->scale * denominator;
    }
    double span = (double)scaling->outputs + fabsf(scaling->output_offset);
    if (fmax(span, span * denominator / numerator + fabsf(scaling->input_offset)) > 0x1p49)
        return false;
    double halves = coordinate_at(scaling, 0).halves;
    exact_sum sum = distance_from(halves, scaling, 0, numerator, denominator);
    double rest = nearbyint(4 * total_of(&sum));
    add_exactly(&sum, -rest / 4);
    *made = (grc_integer_scaling){(int64_t)numerator, (int64_t)denominator, (int64_t)halves, (int64_t)rest,
                                  4 * total_of(&sum)};
    return true;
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

int64_t grc_first_output_from(const grc_scaling *scaling, int64_t input) {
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

bool grc_scaling_is_identity(const grc_scaling *scaling) {
    bool unit_scale = scaling->numerator && scaling->numerator == scaling->denominator;
    return scaling->inputs == scaling->outputs &&
           (scaling->inputs <= 1 || (unit_scale && scaling->input_offset == -scaling->output_offset));
}
