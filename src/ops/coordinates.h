/* Where resampling reads along one axis. Floats would pick the wrong element for about 3% of size pairs. */
#ifndef GRC_OPS_COORDINATES_H
#define GRC_OPS_COORDINATES_H

#include <gradcl/resample.h>

#include <stdbool.h>

/* All but the first may have more than two taps, which ops/filters.h gives. */
typedef enum grc_filter { GRC_BLENDING, GRC_LINEAR_FILTER, GRC_CUBIC_FILTER, GRC_AREA_FILTER } grc_filter;

typedef struct grc_scaling {
    int64_t inputs, outputs;
    int64_t numerator, denominator; /* the scale as an exact fraction; a numerator of 0 if it is only `scale` */
    float scale, input_offset, output_offset;
    gradcl_rounding rounding;
    bool linear;
    grc_filter filter;
    bool antialias, excludes_outside;
    bool widens_by_sizes; /* antialiasing goes by inputs / outputs, even where corners are aligned */
    float cubic_slope;
} grc_scaling;

/* An output blends input `first` and the next. The second weight is 0 where there is only one; the first never is. */
typedef struct grc_blend {
    int64_t first;
    double weights[2];
} grc_blend;

/* `first` never decreases as `output` grows. */
grc_blend grc_blend_at(const grc_scaling *scaling, int64_t output);
/* The first output whose blend starts at `input` or later. */
int64_t grc_first_output_from(const grc_scaling *scaling, int64_t input);

/* Where an output reads, before any clamping. */
double grc_coordinate_at(const grc_scaling *scaling, int64_t output);

/* For output o, 2u = halves + (4 * denominator * o + rest + fraction) / (2 * numerator), and |fraction| < 1. */
typedef struct grc_integer_scaling {
    int64_t numerator, denominator, halves, rest;
    double fraction;
} grc_integer_scaling;

/* False if the scale or an offset is too extreme for 64 bits. */
bool grc_scaling_in_integers(const grc_scaling *scaling, grc_integer_scaling *made);

/* Whether each output is plainly its own input. It may miss rare cases. */
bool grc_scaling_is_identity(const grc_scaling *scaling);

#endif
