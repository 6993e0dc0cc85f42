/* The largest element in each bin of a region. In adaptive pooling, each whole image is one. */
#include "solvers/sampling/regions.h"

static void plan(grc_job *job) {
    const grc_problem *problem = job->problem;
    const gradcl_tensor *x = grc_tensor(problem, GRC_SRC), *y = grc_tensor(problem, GRC_DST);
    grc_channel_blocks blocks = grc_channel_blocks_of(job, x, grc_on_cpu(job) ? 2 : 1);
    int64_t bins = 1, window = 1, plane = 1, logical[GRADCL_MAX_RANK];
    for (uint32_t axis = 2; axis < x->rank; axis++) {
        bins *= y->sizes[axis];
        plane *= x->sizes[axis];
        window *= grc_min(x->sizes[axis], 2 * x->sizes[axis] / y->sizes[axis] + 2);
    }
    int64_t own_bins = grc_turns_of(job, bins, grc_ceil_div(plane, bins) * blocks.width * blocks.vectors);
    grc_launch *launch = grc_job_launch(job, "region_max", y->sizes[0] * blocks.count * grc_ceil_div(bins, own_bins),
                                        blocks.width, 2 * window + 8);
    launch->wide_indices |= bins > 1 << 15; /* a bin's number times a remainder */
    logical[1] = problem->sampling.plane_indices ? 0 : plane;
    logical[0] = logical[1] * x->sizes[1];
    grc_text_printf(&launch->defines, "#define place_t %s\n", plane > INT32_MAX ? "long" : "int");
    grc_define(launch, "HAS_INDICES", grc_has(problem, GRC_INDICES));
    grc_size(launch, "own_bins", own_bins);
    grc_sizes(launch, "logical_stride", logical, 2);
    grc_describe_image_axes(launch, "indices_stride", grc_tensor(problem, GRC_INDICES)->strides, x->rank, 0);
    grc_describe_regions(launch, job, blocks, x, grc_held_in(job, GRC_DST));
    grc_tensor_buffer(launch, "x", problem, GRC_SRC);
    if (grc_has(problem, GRC_INDICES))
        grc_tensor_buffer(launch, "indices", problem, GRC_INDICES);
}

GRC_SOLVER_TIERS(region_max, plan, .kinds = GRC_KIND_BIT(GRC_POOLS_REGIONS), .error_bound = grc_bound_of_choices);
