/* Grid sampling and its gradients. */
#include "solvers/index/move.h"

/* As cl/sampling/grid.cl has them. */
typedef enum pass { SAMPLES, BY_GRID, SPREADS, LISTS } pass;
enum { CPU_TAP_VECTORS = 64, GPU_CHANNELS = 16 };

static int64_t taps_of(const grc_job *job) {
    static const int64_t along_axis[] = {
        [GRADCL_INTERPOLATE_LINEAR] = 2, [GRADCL_INTERPOLATE_NEAREST] = 1, [GRADCL_INTERPOLATE_CUBIC] = 4};
    int64_t taps = 1;
    for (uint32_t axis = 2; axis < grc_tensor(job->problem, GRC_SRC)->rank; axis++)
        taps *= along_axis[job->problem->sampling.mode];
    return taps;
}

/* The last comes first. Their src is the grid, their dst is y, and their bias is dgrid. */
static grc_copy pixel_axes(const gradcl_tensor *grid, const gradcl_tensor *y, const gradcl_tensor *dgrid) {
    grc_copy pixels = {(int)y->rank - 2};
    for (int i = 0, axis = (int)y->rank - 1; axis >= 2; i++, axis--) {
        pixels.sizes[i] = y->sizes[axis];
        pixels.src_strides[i] = grid->strides[axis - 1];
        pixels.dst_strides[i] = y->strides[axis];
        pixels.bias_strides[i] = dgrid->strides[axis - 1];
    }
    return grc_join_axes(&pixels);
}

static grc_launch *add_launch(grc_job *job, pass what, grc_held image) {
    const grc_problem *problem = job->problem;
    grc_held grid = grc_held_in(job, GRC_COORDINATES), y = grc_held_in(job, what == SAMPLES ? GRC_DST : GRC_SRC);
    const gradcl_tensor *x = &image.tensor, *dgrid = what == BY_GRID ? grc_tensor(problem, GRC_DST) : &grid.tensor;
    grc_copy pixels = pixel_axes(&grid.tensor, &y.tensor, dgrid);
    int width = grc_on_cpu(job) ? job->width : 1, rank = (int)x->rank - 2;
    int64_t taps = taps_of(job), vectors = grc_on_cpu(job) ? grc_max(CPU_TAP_VECTORS / taps, 1) : 1,
            channels = x->sizes[1];
    int64_t pieces = grc_ceil_div(pixels.sizes[0], width * vectors);
    int64_t blocks = grc_tensor_elements(&y.tensor) / (x->sizes[0] * channels * pixels.sizes[0]) * pieces;
    int64_t own_channels =
        what == SPREADS
            ? grc_even_share(channels, grc_clamp(x->sizes[0] * channels / job->device->info.compute_units, 1, 8))
        : what == SAMPLES ? grc_even_share(channels, GPU_CHANNELS)
                          : channels;
    int64_t own_blocks =
        what == SPREADS ? blocks
                        : grc_turns_of(job, blocks, own_channels * taps * grc_min(width * vectors, pixels.sizes[0]));
    grc_launch *launch = grc_job_launch(
        job, "grid", x->sizes[0] * grc_ceil_div(channels, own_channels) * grc_ceil_div(blocks, own_blocks), width,
        (what == LISTS ? 4 : own_channels + 3) * taps);
    grc_text_printf(&launch->defines, "#define place_t %s\n",
                    grc_max(grc_tensor_span(x), grc_tensor_elements(x)) > INT32_MAX ? "long" : "int");
    grc_define(launch, "PASS", what);
    grc_define(launch, "RANK", rank);
    grc_define(launch, "MODE", problem->sampling.mode);
    grc_define(launch, "OUTSIDE", problem->sampling.outside);
    grc_define(launch, "VECTORS", vectors);
    grc_define(launch, "ACCUMULATE", problem->accumulate);
    grc_size(launch, "align_corners", problem->sampling.align_corners);
    grc_sizes(launch, "image_size", x->sizes, 5);
    grc_sizes(launch, "image_stride", x->strides, 5);
    grc_sizes(launch, "y_stride", y.tensor.strides, 2);
    grc_sizes(launch, "grid_stride", (int64_t[]){grid.tensor.strides[0], grid.tensor.strides[rank + 1]}, 2);
    grc_sizes(launch, "dgrid_stride", (int64_t[]){dgrid->strides[0], dgrid->strides[rank + 1]}, 2);
    grc_size(launch, "pixel_rank", pixels.rank);
    grc_sizes(launch, "pixel_size", pixels.sizes, 3);
    grc_sizes(launch, "pixel_grid_stride", pixels.src_strides, 3);
    grc_sizes(launch, "pixel_y_stride", pixels.dst_strides, 3);
    grc_sizes(launch, "pixel_dgrid_stride", pixels.bias_strides, 3);
    grc_size(launch, "pieces", pieces);
    grc_size(launch, "blocks", blocks);
    grc_size(launch, "own_blocks", own_blocks);
    grc_size(launch, "own_channels", own_channels);
    grc_held_buffer(launch, "grid", grid);
    grc_held_buffer(launch, "image", image);
    grc_held_buffer(launch, "y", y);
    return launch;
}

/* Every pixel's taps are listed with their weights, and are then a scatter's indices. */
static void plan_by_scatter(grc_job *job) {
    grc_held dx = grc_held_in(job, GRC_DST), dy = grc_held_in(job, GRC_SRC), numbered = dx;
    uint32_t rank = dx.tensor.rank;
    int64_t shape[GRADCL_MAX_RANK] = {dy.tensor.sizes[0], 1}, lookups = shape[rank] = taps_of(job);
    for (int64_t axis = rank - 1, stride = 1; axis >= 2; stride *= dx.tensor.sizes[axis--]) {
        numbered.tensor.strides[axis] = stride;
        lookups *= shape[axis] = dy.tensor.sizes[axis];
    }
    if (lookups > GRC_LONGEST_SORT) {
        job->status = GRC_UNSUPPORTED("one image's pixels have more than 2^31 - 1 taps");
        return;
    }
    grc_held indices =
        grc_scratch_of(job, grc_tensor_elements(&dx.tensor) > INT32_MAX ? GRADCL_I64 : GRADCL_I32, rank + 1, shape);
    grc_held weights = grc_scratch_of(job, GRADCL_F32, rank + 1, shape);
    grc_clear_output(job);
    grc_launch *launch = add_launch(job, LISTS, numbered);
    grc_held_buffer(launch, "indices", indices);
    grc_held_buffer(launch, "weights", weights);
    indices.tensor.strides[1] = 0;
    dy.tensor.sizes[dy.tensor.rank++] = shape[rank];
    grc_move gather =
        grc_gather_move(&(grc_indexing){.axis = 2, .tuple = (int)rank - 2, .is_flat = true}, dx, indices, dy);
    grc_plan_scatter(job, &gather, GRADCL_COMBINE_ADD, weights);
}

static void plan(grc_job *job) {
    if (grc_has_trait(job->problem, GRC_FORWARD)) {
        add_launch(job, SAMPLES, grc_held_in(job, GRC_SRC));
    } else if (grc_has_trait(job->problem, GRC_OF_COORDINATES)) {
        grc_tensor_buffer(add_launch(job, BY_GRID, grc_held_in(job, GRC_AUX)), "dgrid", job->problem, GRC_DST);
    } else if (grc_on_cpu(job)) {
        grc_held totals = grc_start_totals(job);
        add_launch(job, SPREADS, totals);
        grc_finish_totals(job, totals);
    } else {
        plan_by_scatter(job);
    }
}

GRC_SOLVER_TIERS(grid, plan, .kinds = GRC_KIND_BIT(GRC_SAMPLES_GRID), .error_bound = grc_bound_of_plain_sums);
