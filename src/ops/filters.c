#include "ops/filters.h"

#include "core/arith.h"

#include <math.h>

static double stretch_of(const grc_scaling *scaling) {
    double scale =
        scaling->numerator ? (double)scaling->numerator / (double)grc_max(scaling->denominator, 1) : scaling->scale;
    if (scaling->widens_by_sizes && scaling->inputs)
        scale = (double)scaling->outputs / (double)scaling->inputs;
    return (scaling->antialias || scaling->filter == GRC_AREA_FILTER) && scale < 1 ? 1 / scale : 1;
}

static double radius_of(const grc_scaling *scaling) {
    return stretch_of(scaling) * (scaling->filter == GRC_CUBIC_FILTER ? 2 : 1);
}

int64_t grc_filter_width(const grc_scaling *scaling) {
    return (int64_t)fmin(ceil((scaling->filter == GRC_AREA_FILTER ? 1 : 2) * radius_of(scaling)) + 1, (double)GRC_HUGE);
}

static double filter_at(const grc_scaling *scaling, const grc_taps *taps, int64_t input) {
    double t = fabs(((double)input - taps->centre) / taps->stretch), a = scaling->cubic_slope;
    if (scaling->filter == GRC_LINEAR_FILTER)
        return fmax(1 - t, 0);
    return t < 1 ? (t - 1) * ((a + 2) * t * t - t - 1) : t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

grc_taps grc_tap_span(const grc_scaling *scaling, int64_t output) {
    if (scaling->filter == GRC_AREA_FILTER)
        return (grc_taps){output * scaling->inputs / scaling->outputs,
                          grc_ceil_div((output + 1) * scaling->inputs, scaling->outputs)};
    double radius = radius_of(scaling), last = (double)(scaling->inputs - 1);
    /* Further out, every tap reads the edge. */
    double centre = fmax(fmin(grc_coordinate_at(scaling, output), last + radius), -radius);
    return (grc_taps){(int64_t)fmin(fmax(floor(centre - radius) + 1, 0), last),
                      (int64_t)fmax(fmin(ceil(centre + radius) - 1, last), 0) + 1, centre, stretch_of(scaling)};
}

grc_taps grc_taps_at(const grc_scaling *scaling, int64_t output) {
    grc_taps taps = grc_tap_span(scaling, output);
    if (scaling->filter == GRC_AREA_FILTER)
        return taps;
    double radius = radius_of(scaling);
    for (int64_t i = (int64_t)floor(taps.centre - radius); (double)i < taps.centre + radius; i++)
        *(i < 0 ? &taps.below : i >= scaling->inputs ? &taps.above : &taps.total) += filter_at(scaling, &taps, i);
    if (scaling->excludes_outside && fabs(taps.total) > 1e-9)
        taps.below = taps.above = 0;
    taps.total += taps.below + taps.above;
    return taps;
}

double grc_tap_weight(const grc_scaling *scaling, const grc_taps *taps, int64_t input) {
    if (scaling->filter == GRC_AREA_FILTER || taps->end - taps->first == 1)
        return 1 / (double)(taps->end - taps->first);
    double outside = (input == 0 ? taps->below : 0) + (input == scaling->inputs - 1 ? taps->above : 0);
    return (filter_at(scaling, taps, input) + outside) / taps->total;
}
