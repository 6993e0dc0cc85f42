/* An output's taps along an axis that is resampled with a filter. */
#ifndef GRC_OPS_FILTERS_H
#define GRC_OPS_FILTERS_H

#include "ops/coordinates.h"

/* Of all the outputs of one axis. They go in a table. */
enum { GRC_MOST_FILTER_TAPS = 1 << 27 };

/* The inputs from `first` up to `end`, neither of which decreases as the output grows. There is always one. */
typedef struct grc_taps {
    int64_t first, end;
    double centre, stretch, total, below, above; /* for grc_tap_weight: the last two are what lies outside */
} grc_taps;

/* Only `first` and `end`, but at once. */
grc_taps grc_tap_span(const grc_scaling *scaling, int64_t output);
grc_taps grc_taps_at(const grc_scaling *scaling, int64_t output);
/* For an input of the span. It may be 0. */
double grc_tap_weight(const grc_scaling *scaling, const grc_taps *taps, int64_t input);
/* The filter's width in inputs, rounded up. */
int64_t grc_filter_width(const grc_scaling *scaling);

#endif
