/* Non-zero coordinates: each chunk is counted, the counts are summed up to each, and each chunk then writes its own. */
#include "solvers/common/job.h"

static void add_launch(grc_job *job, int64_t chunk, grc_held counts, bool writes) {
    const gradcl_tensor *x = grc_tensor(job->problem, GRC_SRC);
    grc_launch *launch = grc_job_launch(job, "nonzero", counts.tensor.sizes[0], 1, (chunk + 1) * 2 * x->rank);
    grc_define(launch, "RANK", x->rank);
    grc_size(launch, "writes", writes);
    grc_size(launch, "chunk", chunk);
    grc_size(launch, "elements", grc_tensor_elements(x));
    grc_sizes(launch, "size", x->sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "src_stride", x->strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_stride", grc_tensor(job->problem, GRC_DST)->strides, 2);
    grc_tensor_buffer(launch, "src", job->problem, GRC_SRC);
    grc_tensor_buffer(launch, "dst", job->problem, GRC_DST);
    grc_tensor_buffer(launch, "count", job->problem, GRC_AUX);
    grc_held_buffer(launch, "counts", counts);
}

static void plan(grc_job *job) {
    int64_t elements = grc_tensor_elements(grc_tensor(job->problem, GRC_SRC));
    if (!elements) {
        GRC_STEP(job, fill, GRADCL_FILL_DESC(), {GRADCL_Y, grc_held_in(job, GRC_AUX)});
        return;
    }
    int64_t chunk = grc_on_cpu(job)             ? grc_turns_of(job, elements, 1)
                    : job->tier == GRC_GPU_TIER ? 8
                                                : 64,
            chunks = grc_ceil_div(elements, chunk);
    uint32_t type = elements > INT32_MAX ? GRADCL_I64 : GRADCL_I32;
    grc_held counts = grc_scratch_of(job, type, 1, &chunks), starts = grc_scratch_of(job, type, 1, &chunks);
    add_launch(job, chunk, counts, false);
    GRC_STEP(job, scan, GRADCL_SCAN_DESC(.exclusive = 1), {GRADCL_X, counts}, {GRADCL_Y, starts});
    add_launch(job, chunk, starts, true);
}

GRC_SOLVER_TIERS(nonzero, plan, .kinds = GRC_KIND_BIT(GRC_FINDS_NONZERO), .error_bound = grc_bound_of_choices);
