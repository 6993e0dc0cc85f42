#include "reference/sampling.h"

#include <string.h>

enum { MOST_AXES = 3 };

/* Brings a coordinate into the axis, and gives the derivative of that. */
static double bring_inside(const grc_sampling *sampling, int64_t size, double *u) {
    double low = sampling->align_corners ? 0 : -0.5, span = (double)size - sampling->align_corners, slope = 1;
    if (sampling->outside == GRADCL_OUTSIDE_REFLECT && span > 0) {
        double turns = floor((*u - low) / span), rest = *u - low - turns * span;
        slope = fmod(turns, 2) == 0 ? 1 : -1;
        *u = low + (slope > 0 ? rest : span - rest);
    }
    if (sampling->outside == GRADCL_OUTSIDE_ZERO || (*u > 0 && *u < (double)(size - 1)))
        return slope;
    *u = *u <= 0 ? 0 : (double)(size - 1);
    return 0;
}

static grc_axis_sample sample_at(const grc_sampling *sampling, int64_t size, double coordinate) {
    double scale = ((double)size - sampling->align_corners) / 2, u = coordinate * scale + (double)(size - 1) / 2;
    double slip = GRC_SLIP * (double)size, from_whole = fabs(u - nearbyint(u));
    bool is_cubic = sampling->mode == GRADCL_INTERPOLATE_CUBIC;
    scale *= is_cubic ? 1 : bring_inside(sampling, size, &u);
    grc_axis_sample sample = grc_sample_axis(sampling->mode, u, slip);
    sample.slope_may_jump &= from_whole < slip;
    for (grc_tap *tap = sample.taps; tap < sample.taps + sample.count; tap++) {
        double source = (double)tap->source;
        if (is_cubic)
            bring_inside(sampling, size, &source);
        tap->source = source >= 0 && source < (double)size ? (int64_t)source : -1;
        tap->slope *= scale;
    }
    return sample;
}

/* For the pixel of y at `pixel`. */
static void sample_axes(const grc_inputs *inputs, const gradcl_tensor *x, const int64_t *pixel,
                        grc_axis_sample *samples) {
    int rank = (int)x->rank - 2;
    int64_t place[GRADCL_MAX_RANK] = {pixel[0]};
    memcpy(place + 1, pixel + 2, (size_t)rank * sizeof *pixel);
    for (int axis = 0; axis < rank; axis++) {
        place[rank + 1] = rank - 1 - axis;
        samples[axis] =
            sample_at(&inputs->problem->sampling, x->sizes[axis + 2], grc_input(inputs, GRC_COORDINATES, place));
    }
}

/* Adds `factor` times the sample of x's channel, or its derivative along the axis `by`. */
static void add_sample(const grc_inputs *inputs, grc_slot slot, const int64_t *pixel, int by, double factor,
                       grc_expected *sum) {
    const gradcl_tensor *x = grc_tensor(inputs->problem, slot);
    int rank = (int)x->rank - 2;
    int64_t counts[MOST_AXES] = {0}, tap[MOST_AXES] = {0}, place[GRADCL_MAX_RANK] = {pixel[0], pixel[1]};
    grc_axis_sample samples[MOST_AXES];
    double sizes = 0;
    sample_axes(inputs, x, pixel, samples);
    for (int axis = 0; axis < rank; axis++) {
        counts[axis] = samples[axis].count;
        sizes += (double)x->sizes[axis + 2] / 4 + 1;
        sum->is_open |= by < 0 ? samples[axis].may_jump : axis == by && samples[axis].slope_may_jump;
    }
    do {
        double weight = factor;
        bool is_inside = true;
        for (int axis = 0; axis < rank; axis++) {
            grc_tap own = samples[axis].taps[tap[axis]];
            weight *= axis == by ? own.slope : own.weight;
            place[axis + 2] = own.source;
            is_inside &= own.source >= 0;
        }
        double value = is_inside ? grc_input(inputs, slot, place) : 0;
        sum->value += weight * value;
        sum->magnitude += fabs(factor * value) * sizes * (by < 0 ? 1 : (double)x->sizes[by + 2]);
        sum->searched += 8;
    } while (grc_next_index(rank, counts, tap));
}

static void add_shares(const grc_inputs *inputs, const int64_t *at, grc_expected *sum) {
    const gradcl_tensor *dx = grc_tensor(inputs->problem, GRC_DST);
    grc_box pixels = grc_whole_box(grc_tensor(inputs->problem, GRC_SRC));
    grc_narrow_box(&pixels, 0, at[0], 1);
    grc_narrow_box(&pixels, 1, at[1], 1);
    GRC_EACH_IN_BOX(pixels) {
        grc_axis_sample samples[MOST_AXES];
        double weight = 1, sizes = 0, taps = 1;
        bool may_jump = false;
        sample_axes(inputs, dx, pixels.at, samples);
        for (int axis = 0; axis < (int)dx->rank - 2; axis++) {
            double own = 0, count = 0;
            for (const grc_tap *tap = samples[axis].taps; tap < samples[axis].taps + samples[axis].count; tap++) {
                own += tap->source == at[axis + 2] ? tap->weight : 0;
                count += tap->source == at[axis + 2];
            }
            weight *= own;
            taps *= count;
            sizes += (double)dx->sizes[axis + 2] / 4 + 1;
            may_jump |= samples[axis].may_jump;
        }
        sum->value += weight * grc_input(inputs, GRC_SRC, pixels.at);
        sum->magnitude += taps * sizes * fabs(grc_input(inputs, GRC_SRC, pixels.at));
        sum->is_open |= may_jump && taps > 0;
        sum->searched += 32;
    }
}

grc_expected grc_reference_grid_sample(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    grc_expected sum = {.terms = GRC_FORMULA_TERMS};
    int rank = (int)grc_tensor(problem, output)->rank - 2;
    int64_t pixel[GRADCL_MAX_RANK] = {at[0]};
    if (grc_has_trait(problem, GRC_FORWARD)) {
        add_sample(inputs, GRC_SRC, at, -1, 1, &sum);
    } else if (grc_has_trait(problem, GRC_OF_COORDINATES)) {
        memcpy(pixel + 2, at + 1, (size_t)rank * sizeof *at);
        for (; pixel[1] < grc_tensor(problem, GRC_SRC)->sizes[1]; pixel[1]++)
            add_sample(inputs, GRC_AUX, pixel, rank - 1 - (int)at[rank + 1], grc_input(inputs, GRC_SRC, pixel), &sum);
    } else {
        add_shares(inputs, at, &sum);
    }
    return sum;
}
