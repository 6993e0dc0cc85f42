/* Random numbers and dropout. */
#include "solvers/common/job.h"

/* The last axis comes first, and neighbours are joined where both tensors allow. */
static grc_copy in_logical_order(const gradcl_tensor *src, const gradcl_tensor *dst) {
    grc_copy copy = {(int)dst->rank};
    for (int i = 0, axis = copy.rank - 1; axis >= 0; i++, axis--) {
        copy.sizes[i] = dst->sizes[axis];
        copy.src_strides[i] = src->strides[axis];
        copy.dst_strides[i] = dst->strides[axis];
    }
    return grc_join_axes(&copy);
}

static void plan(grc_job *job) {
    const grc_problem *problem = job->problem;
    bool drops = grc_has(problem, GRC_SRC), has_state = grc_has(problem, GRC_AUX);
    const gradcl_tensor *dst = grc_tensor(problem, GRC_DST);
    grc_copy copy = in_logical_order(grc_tensor(problem, drops ? GRC_SRC : GRC_DST), dst);
    int width = (int)grc_max(job->width, 4);
    int64_t elements = grc_tensor_elements(dst), blocks = grc_max(grc_ceil_div(elements, 4 * (int64_t)width), 1);
    int64_t turns = grc_turns_of(job, blocks, 16 * (int64_t)width);
    grc_launch *launch = grc_job_launch(job, "random", grc_ceil_div(blocks, turns), width, 16 * (copy.rank + 2));
    grc_define(launch, "DROPS", drops);
    grc_define(launch, "DISTRIBUTION", drops ? GRADCL_BITS : problem->generator.distribution);
    grc_define(launch, "DIGITS", grc_types[dst->type].digits);
    grc_define(launch, "HAS_STATE", has_state);
    grc_define(launch, "PACKED",
               job->tier != GRC_GENERIC_TIER && copy.rank == 1 && copy.src_strides[0] == 1 && copy.dst_strides[0] == 1);
    grc_define(launch, "ACCUMULATE", problem->accumulate);
    grc_size(launch, "elements", elements);
    grc_size(launch, "turns", turns);
    grc_size(launch, "rank", copy.rank);
    grc_sizes(launch, "size", copy.sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "src_stride", copy.src_strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_stride", copy.dst_strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "state_stride",
              (int64_t[]){grc_tensor(problem, GRC_AUX)->strides[0], grc_tensor(problem, GRC_NEXT_STATE)->strides[0]},
              2);
    grc_size(launch, "threshold", drops ? (int32_t)problem->dropout.threshold : 0);
    grc_size_float(launch, "scale", drops ? problem->dropout.kept_factor : problem->generator.scale);
    grc_size_float(launch, "shift", drops ? 0 : problem->generator.shift);
    grc_size(launch, "stream", grc_streams_output(job->device, problem));
    grc_tensor_buffer(launch, "src", problem, GRC_SRC);
    grc_tensor_buffer(launch, "dst", problem, GRC_DST);
    if (has_state) {
        grc_tensor_buffer(launch, "state", problem, GRC_AUX);
        grc_tensor_buffer(launch, "next_state", problem, GRC_NEXT_STATE);
    } else {
        grc_scalar(launch, GRADCL_SEED, GRADCL_U64);
    }
}

GRC_SOLVER_TIERS(random, plan, .error_bound = grc_bound_of_blocked_sums);
