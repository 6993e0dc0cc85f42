/* Aligning regions of interest, and the two gradients of that. */
#include "solvers/sampling/regions.h"

/* As cl/sampling/region_align.cl has them. */
typedef enum pass { SAMPLES, BY_INPUT, BY_REGIONS } pass;

static void describe_samples(grc_launch *launch, const grc_sampling *sampling, pass what) {
    grc_define(launch, "PASS", what);
    grc_define(launch, "NEAREST", sampling->mode == GRADCL_INTERPOLATE_NEAREST);
    grc_define(launch, "MAXIMUM", sampling->maximum);
    grc_size(launch, "align_corners", sampling->align_corners);
    grc_size(launch, "min_samples", sampling->min_samples);
    grc_sizes(launch, "max_samples", sampling->max_samples, 2);
    grc_size_float(launch, "input_offset", sampling->input_offset);
    grc_size_float(launch, "output_offset", sampling->output_offset);
    grc_size_float(launch, "min_size", sampling->min_size);
    grc_size_float(launch, "outside_value", sampling->outside_value);
}

/* Of one bin, if its region is not much larger than the image. */
static int64_t usual_samples(const grc_sampling *sampling, const gradcl_tensor *x, const gradcl_tensor *y) {
    int64_t samples = 1;
    for (int axis = 2; axis < 4; axis++)
        samples *= grc_clamp(grc_ceil_div(3 * x->sizes[axis], 2 * y->sizes[axis]), sampling->min_samples,
                             sampling->max_samples[axis - 2]);
    return samples;
}

/* The gradient by x shares out the rows of each image, and the others the bins of each region. */
static void plan(grc_job *job) {
    const grc_problem *problem = job->problem;
    pass what = grc_has_trait(problem, GRC_FORWARD)          ? SAMPLES
                : grc_has_trait(problem, GRC_OF_COORDINATES) ? BY_REGIONS
                                                             : BY_INPUT;
    grc_held y = grc_held_in(job, what == SAMPLES ? GRC_DST : GRC_SRC),
             sums = what == BY_INPUT ? grc_start_totals(job) : y;
    grc_held x = what == SAMPLES             ? grc_held_in(job, GRC_SRC)
                 : grc_has(problem, GRC_AUX) ? grc_held_in(job, GRC_AUX)
                                             : sums;
    grc_channel_blocks blocks = grc_channel_blocks_of(job, &x.tensor, what == BY_INPUT && !grc_on_cpu(job) ? 1 : 4);
    int64_t regions = y.tensor.sizes[0], bins = y.tensor.sizes[2] * y.tensor.sizes[3], height = x.tensor.sizes[2];
    int64_t samples = usual_samples(&problem->sampling, &x.tensor, &y.tensor),
            planes = x.tensor.sizes[0] * blocks.count;
    int64_t own = what != BY_INPUT  ? grc_turns_of(job, bins, 16 * (int64_t)blocks.width * blocks.vectors)
                  : grc_on_cpu(job) ? grc_ceil_div(height, grc_ceil_div(job->device->info.compute_units, planes))
                                    : 1;
    int64_t parts = grc_ceil_div(what == BY_INPUT ? height : bins, own);
    if (what == BY_REGIONS)
        sums = grc_scratch_of(job, GRADCL_F32, 3, (int64_t[]){regions, blocks.count * parts, 4});
    grc_launch *launch =
        grc_job_launch(job, "region_align", parts * (what == BY_INPUT ? planes : regions * blocks.count), blocks.width,
                       3 * samples * (what == BY_INPUT ? 1 + regions * y.tensor.sizes[3] * 2 : 1));
    describe_samples(launch, &problem->sampling, what);
    grc_size(launch, "own", own);
    grc_size(launch, "parts", parts);
    grc_sizes(launch, "sums_stride", sums.tensor.strides, 4);
    grc_describe_regions(launch, job, blocks, &x.tensor, y);
    grc_held_buffer(launch, "x", x);
    grc_buffer(launch, "sums", sums.slot, what == SAMPLES ? y.tensor.type : GRADCL_F32, sums.offset);
    if (what == BY_INPUT) {
        grc_finish_totals(job, sums);
    } else if (what == BY_REGIONS) {
        grc_held dregions = grc_held_in(job, GRC_DST);
        const int64_t *strides = grc_tensor(problem, GRC_DST)->strides;
        dregions.tensor =
            (gradcl_tensor){dregions.tensor.type, GRADCL_STRIDED, 3, 0, {regions, 1, 4}, {strides[0], 1, strides[1]}};
        GRC_STEP(job, reduce, GRADCL_REDUCE_DESC(.axes = 2), {GRADCL_X, sums}, {GRADCL_Y, dregions});
    }
}

GRC_SOLVER_TIERS(region_align, plan, .kinds = GRC_KIND_BIT(GRC_ALIGNS_REGIONS), .error_bound = grc_bound_of_plain_sums);
