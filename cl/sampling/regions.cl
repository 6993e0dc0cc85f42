/* Regions of interest: see src/solvers/sampling/regions.h. A work-item takes VECTORS vectors of channels. Images have
 * three spatial axes here, so regions are on axes 3 and 4. */
#include "sampling/lanes.cl"

#define REGION_PARAMETERS OUTPUT(y), INPUT(regions), INPUT(batch_indices)
#define EACH_VECTOR(v, channels)                                                                                       \
    UNROLL                                                                                                             \
    for (int v = 0; v < VECTORS; v++)                                                                                  \
        if (!v || v * VEC < (channels))
#define COUNT_IN(v, channels) MIN((channels) - (v)*VEC, VEC)
#define BEATS(value, best) ((value) > (best) || ((value) != (value) && (best) == (best)))

/* Negative if x has none such. */
INLINE idx sample_of(SIZES, __global const batch_indices_t *batch_indices, idx region) {
    if (!HAS_REGIONS)
        return region;
    batch_indices_t index = batch_indices[region * sz->batch_stride], batch = (batch_indices_t)sz->x_size[0];
    if (index > 0)
        return index < batch ? (idx)index : -1;
    return index == 0 ? 0 : index + batch >= 1 || index + batch == 0 ? (idx)(index + batch) : -1;
}

INLINE float scale_of(SIZES, int axis) {
    return axis == 3 ? SIZE_AS_FLOAT(height_scale) : SIZE_AS_FLOAT(width_scale);
}

/* In pixels. */
INLINE float corner_of(SIZES, __global const regions_t *regions, idx region, int axis, int is_end) {
    return LOAD(regions, regions + region * sz->regions_stride[0] + (2 * is_end + 4 - axis) * sz->regions_stride[1]) *
           scale_of(sz, axis);
}
