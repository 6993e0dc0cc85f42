#include "solvers/sampling/regions.h"

grc_channel_blocks grc_channel_blocks_of(const grc_job *job, const gradcl_tensor *x, int most) {
    int width = grc_on_cpu(job) ? (x->sizes[1] > 2 ? job->width : 1) : 1;
    int64_t vectors = job->tier == GRC_GENERIC_TIER || x->sizes[1] <= width
                          ? 1
                          : grc_min(most, x->strides[1] == 1 || !grc_on_cpu(job) ? 4 : 2);
    return (grc_channel_blocks){width, (int)vectors, grc_ceil_div(x->sizes[1], width * vectors)};
}

void grc_describe_image_axes(grc_launch *launch, const char *name, const int64_t *values, uint32_t rank,
                             int64_t missing) {
    int64_t five[] = {values[0], values[1], missing, missing, missing};
    for (uint32_t axis = 2; axis < rank; axis++)
        five[axis + 5 - rank] = values[axis];
    grc_sizes(launch, name, five, GRC_COUNT(five));
}

void grc_describe_regions(grc_launch *launch, const grc_job *job, grc_channel_blocks blocks, const gradcl_tensor *x,
                          grc_held y) {
    const grc_problem *problem = job->problem;
    const gradcl_tensor *batch = grc_tensor(problem, GRC_BATCH_INDICES);
    grc_define(launch, "VECTORS", blocks.vectors);
    grc_define(launch, "HAS_REGIONS", grc_has(problem, GRC_COORDINATES));
    grc_size(launch, "channel_blocks", blocks.count);
    grc_describe_image_axes(launch, "x_size", x->sizes, x->rank, 1);
    grc_describe_image_axes(launch, "x_stride", x->strides, x->rank, 0);
    grc_describe_image_axes(launch, "y_size", y.tensor.sizes, x->rank, 1);
    grc_describe_image_axes(launch, "y_stride", y.tensor.strides, x->rank, 0);
    grc_sizes(launch, "regions_stride", grc_tensor(problem, GRC_COORDINATES)->strides, 2);
    grc_size(launch, "batch_stride", batch->strides[0]);
    grc_size_float(launch, "height_scale", problem->sampling.scales[0]);
    grc_size_float(launch, "width_scale", problem->sampling.scales[1]);
    grc_held_buffer(launch, "y", y);
    grc_tensor_buffer(launch, "regions", problem, GRC_COORDINATES);
    grc_buffer(launch, "batch_indices", GRC_BATCH_INDICES, batch->type ? batch->type : GRADCL_I32, 0);
}
