#include "solvers/window/long_axis.h"

/* A table with this many entries takes about a tenth of a second to build. */
enum { LONGEST_TABLE = 1 << 20 };

extern const grc_solver grc_solver_long_axis_cpu, grc_solver_long_axis_gpu;

/* Where a max-pooling gradient from x keeps each window's winner. */
static gradcl_tensor winners_of(const grc_problem *problem) {
    const gradcl_tensor *dx = grc_tensor(problem, GRC_DST);
    gradcl_tensor winners = *grc_tensor(problem, GRC_SRC);
    int64_t order[GRADCL_MAX_RANK];
    grc_memory_order(dx, order);
    for (int64_t i = 0, stride = 1; i < dx->rank; stride *= winners.sizes[order[i++]])
        winners.strides[order[i]] = stride;
    winners.type = grc_tensor_elements(dx) > INT32_MAX ? GRADCL_I64 : GRADCL_I32;
    return winners;
}

gradcl_status grc_long_axis_applies(const grc_device *device, const grc_problem *problem) {
    if (grc_has(problem, GRC_AUX)) {
        gradcl_tensor winners = winners_of(problem);
        if (grc_tensor_bytes(&winners) > grc_workspace_budget(device, problem))
            return GRC_UNSUPPORTED("the windows' winners do not fit in the workspace");
    }
    if (!grc_resamples(problem))
        return GRADCL_OK;
    if (grc_filters(problem))
        return GRC_UNSUPPORTED("a filter's weights need a table");
    if (!device->has_int64)
        return GRC_UNSUPPORTED("its coordinates need 64-bit integers");
    grc_integer_scaling unused;
    for (int axis = 0; axis < (int)grc_tensor(problem, GRC_DST)->rank; axis++)
        if (!grc_scaling_in_integers(&problem->window.scalings[axis], &unused))
            return GRC_UNSUPPORTED("the scale or an offset of axis %d is too extreme", axis);
    return GRADCL_OK;
}

static bool needs_long_table(const grc_problem *problem) {
    for (int axis = 0; axis < (int)grc_tensor(problem, GRC_DST)->rank; axis++)
        if (grc_outline_axis(problem, axis).entries > LONGEST_TABLE)
            return true;
    return false;
}

bool grc_has_long_axis(const grc_device *device, const grc_problem *problem) {
    return needs_long_table(problem) && grc_long_axis_applies(device, problem) == GRADCL_OK;
}

bool grc_skips_tables(const grc_device *device, const grc_problem *problem) {
    /* With only a bundle's kernels at hand, a slow plan is better than none. */
    return device->has_compiler && grc_has_long_axis(device, problem);
}

double grc_long_axis_cost(const grc_device *device, const grc_problem *problem, double cost) {
    return grc_has_long_axis(device, problem) ? cost : 2 * GRC_LAST_RESORT;
}

gradcl_status grc_plan_long_axis(const grc_device *device, const grc_problem *problem, grc_plan *plan) {
    const grc_solver *solver =
        grc_require_cpu(device) == GRADCL_OK ? &grc_solver_long_axis_cpu : &grc_solver_long_axis_gpu;
    grc_config config = {{0}};
    solver->guess(device, problem, &config);
    return solver->plan(device, problem, &config, plan);
}

grc_rhythm grc_axis_rhythm(const grc_problem *problem, int axis) {
    grc_axis_outline outline = grc_outline_axis(problem, axis);
    if (!outline.entries)
        return (grc_rhythm){0, outline.outputs, 1, 1, 1, 1};
    if (grc_resamples(problem))
        return grc_scaling_rhythm(&problem->window.scalings[axis], grc_is_adjoint(problem));
    const grc_window *w = &problem->windows[axis - 2];
    int64_t inputs = outline.inputs, reach = grc_window_reach(w);
    if (problem->kind == GRC_PAD_GRAD) {
        int64_t most =
            problem->window.pad_mode == GRADCL_PAD_REPLICATE ? grc_max(w->pad_begin, 0) + grc_max(w->pad_end, 0) : 2;
        return (grc_rhythm){
            grc_max(w->pad_begin, -w->pad_begin) + 1, inputs - grc_max(w->pad_end, -w->pad_end) - 1, 1, 1, 1, most + 1};
    }
    if (grc_is_adjoint(problem)) {
        int64_t windows = grc_min(grc_min(w->size, outline.outputs), grc_ceil_div(reach, w->stride));
        return (grc_rhythm){reach - 1, grc_min(inputs - reach + 1, outline.outputs * w->stride - w->pad_begin),
                            w->stride, 1,
                            windows,   windows};
    }
    int64_t taps = grc_min(w->size, inputs);
    return (grc_rhythm){grc_max(grc_ceil_div(w->pad_begin, w->stride), 0),
                        grc_min(grc_floor_div(inputs + w->pad_begin - reach, w->stride) + 1, outline.outputs),
                        1,
                        w->stride,
                        taps,
                        taps};
}

int grc_last_mapped_axis(const grc_problem *problem) {
    int axis = (int)grc_tensor(problem, GRC_DST)->rank - 1;
    while (axis > 0 && !grc_outline_axis(problem, axis).entries)
        axis--;
    return axis;
}

/* All but the buffers. */
static grc_launch *add_pass(grc_plan *plan, const char *kernel, const grc_problem *pass, int group) {
    const gradcl_tensor *src = grc_tensor(pass, GRC_SRC);
    int64_t order[GRADCL_MAX_RANK], logical[GRADCL_MAX_RANK], pad_end[GRADCL_MAX_RANK] = {0};
    int64_t mapped = 0, packed_order = 0;
    bool dilated = false;
    grc_memory_order(grc_tensor(pass, GRC_DST), order);
    grc_logical_strides(pass, grc_indexed_tensor(pass), logical);
    for (int axis = 0; axis < (int)src->rank; axis++) {
        mapped |= (int64_t)(grc_outline_axis(pass, axis).entries != 0) << axis;
        packed_order |= order[axis] << 3 * axis;
    }
    for (int axis = 0; axis < pass->spatial_rank; axis++) {
        pad_end[axis + 2] = pass->windows[axis].pad_end;
        dilated |= pass->windows[axis].dilation > 1;
    }
    grc_launch *launch = grc_launch_per_element(plan, kernel, pass, GRC_DST, group);
    grc_define(launch, "RANK", src->rank);
    grc_define(launch, "MAPPED_AXES", mapped);
    grc_define(launch, "MEMORY_ORDER", packed_order);
    grc_define(launch, "LAST_MAPPED", grc_last_mapped_axis(pass));
    grc_define(launch, "ADJOINT", grc_is_adjoint(pass));
    grc_define(launch, "RESAMPLES", grc_resamples(pass));
    grc_define(launch, "PADS", pass->kind == GRC_PAD || pass->kind == GRC_PAD_GRAD);
    grc_define(launch, "MAXIMUM", grc_is_max_pooling(pass));
    grc_define(launch, "REFLECTS", pass->window.pad_mode == GRADCL_PAD_REFLECT);
    grc_define(launch, "REPLICATES", pass->window.pad_mode == GRADCL_PAD_REPLICATE);
    grc_define(launch, "DILATED", dilated);
    grc_define(launch, "INCLUDE_PAD", pass->window.include_pad);
    grc_define(launch, "HAS_INDICES", grc_has(pass, GRC_INDICES));
    grc_define(launch, "HAS_VALUES", grc_has(pass, GRC_DST));
    grc_define(launch, "ACCUMULATE", pass->accumulate);
    grc_window_sizes(launch, pass);
    grc_sizes(launch, "pad_end", pad_end, GRADCL_MAX_RANK);
    grc_sizes(launch, "src_size", src->sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "src_stride", src->strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "indices_stride", grc_tensor(pass, GRC_INDICES)->strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "logical_stride", logical, GRADCL_MAX_RANK);
    if (grc_resamples(pass))
        grc_describe_scalings(launch, pass);
    return launch;
}

void grc_add_long_axis_launches(const grc_device *device, const grc_problem *problem, const char *kernel, int group,
                                grc_work_sharer *share_work, int parameter, grc_plan *plan) {
    grc_problem search = *problem, last = *problem;
    bool from_x = grc_has(problem, GRC_AUX);
    gradcl_operand winners = {.role = GRADCL_INDICES};
    if (from_x) {
        winners.tensor = winners_of(problem);
        grc_plan_reserve(plan, grc_tensor_bytes(&winners.tensor));
        search.kind = GRC_MAX_POOL;
        search.operands[GRC_SRC] = problem->operands[GRC_AUX];
        search.operands[GRC_DST] = (gradcl_operand){.tensor = winners.tensor}; /* a shape, but no values */
        search.operands[GRC_INDICES] = last.operands[GRC_INDICES] = winners;
    }
    for (int i = !from_x; i < 2; i++) {
        grc_launch *launch = add_pass(plan, kernel, i ? &last : &search, group);
        share_work(device, i ? &last : &search, parameter, launch);
        grc_tensor_buffer(launch, "src", problem, i ? GRC_SRC : GRC_AUX);
        if (from_x)
            grc_buffer(launch, "indices", GRC_WORKSPACE, winners.tensor.type, 0);
        else
            grc_tensor_buffer(launch, "indices", problem, GRC_INDICES);
        grc_tensor_buffer(launch, "dst", problem, GRC_DST);
    }
}
