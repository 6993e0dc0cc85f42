/* What the references of grids and regions share.
 *
 * Kernels work out coordinates in float32. So a tap's magnitude counts its value in full, whatever its weight, and an
 * output is left open where such a slip would make it jump. */
#ifndef GRC_REFERENCE_SAMPLING_H
#define GRC_REFERENCE_SAMPLING_H

#include "reference/reference.h"

#include <math.h>

/* The most that a coordinate slips, for each pixel of its axis. */
#define GRC_SLIP 4e-6

typedef struct grc_tap {
    int64_t source;       /* -1 for none */
    double weight, slope; /* the second is the first's derivative by the coordinate */
} grc_tap;

/* A sample's taps along one axis. Those that a slip could bring in are there too, with a weight of 0. */
typedef struct grc_axis_sample {
    int count;
    grc_tap taps[6];
    bool may_jump, slope_may_jump;
} grc_axis_sample;

/* Their sources may be outside the axis. */
grc_axis_sample grc_sample_axis(gradcl_interpolation mode, double coordinate, double slip);
/* The largest in a box of x, with its index; -1 and 0 if there is none. */
grc_expected grc_largest_in(const grc_inputs *inputs, grc_box box, grc_slot output);

#endif
