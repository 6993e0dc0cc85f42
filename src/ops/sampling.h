/* The part of a problem that grids, regions and adaptive max pooling share. AUX is a gradient's x. */
#ifndef GRC_OPS_SAMPLING_H
#define GRC_OPS_SAMPLING_H

#include "ops/operator.h"

#define GRC_COORDINATES GRC_STATE
#define GRC_BATCH_INDICES ((grc_slot)(GRC_STATE + 1))

enum { GRC_OF_COORDINATES = GRC_OWN_TRAIT(2), GRC_ALIGNS = GRC_OWN_TRAIT(3) };

/* Coordinates are floats, which hold every whole number up to this. */
enum { GRC_LONGEST_SAMPLED_AXIS = 1 << 24 };

typedef struct grc_sampling {
    gradcl_interpolation mode;
    gradcl_outside outside;
    bool align_corners, maximum, plane_indices;
    float scales[2]; /* down, then across, as are the samples */
    int64_t min_samples, max_samples[2];
    float input_offset, output_offset, min_size, outside_value;
} grc_sampling;

grc_reference_fn grc_reference_grid_sample, grc_reference_roi, grc_reference_adaptive_pool;

#endif
