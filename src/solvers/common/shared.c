#include "solvers/common/solver.h"

#include <inttypes.h>

int grc_candidate_at_most(const grc_parameter *parameter, int64_t limit) {
    int best = parameter->candidates[0];
    for (int i = 1; i < GRC_MAX_CANDIDATES && parameter->candidates[i] && parameter->candidates[i] <= limit; i++)
        best = parameter->candidates[i];
    return best;
}

double grc_guess_generic(const grc_device *device, const grc_problem *problem, grc_config *config) {
    static const grc_parameter group = GRC_GROUP_SIZE_PARAMETER;
    (void)problem;
    config->values[0] = grc_candidate_at_most(&group, grc_min(device->max_group_size, 64));
    return GRC_LAST_RESORT;
}

void grc_memory_order(const gradcl_tensor *tensor, int64_t order[GRADCL_MAX_RANK]) {
    for (int axis = 0; axis < (int)tensor->rank; axis++) {
        int at = axis;
        for (; at > 0 && tensor->strides[order[at - 1]] >= tensor->strides[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

void grc_logical_strides(const grc_problem *problem, const gradcl_tensor *x, int64_t strides[GRADCL_MAX_RANK]) {
    int64_t stride = 1;
    for (int axis = GRADCL_MAX_RANK - 1; axis >= 0; axis--) {
        strides[axis] = axis < 2 && problem->window.plane_indices ? 0 : stride;
        stride *= axis < (int)x->rank ? x->sizes[axis] : 1;
    }
}

bool grc_needs_wide_indices(const grc_problem *problem) {
    const int64_t limit = INT32_MAX - (1 << 20); /* the last work-group may run past the end */
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        const gradcl_tensor *tensor = grc_tensor(problem, slot);
        if (grc_tensor_span(tensor) > limit || grc_tensor_elements(tensor) > limit)
            return true;
    }
    for (int axis = 0; axis < problem->spatial_rank; axis++) {
        const grc_window *window = &problem->windows[axis];
        int64_t size =
            grc_max(grc_tensor(problem, GRC_SRC)->sizes[axis + 2], grc_tensor(problem, GRC_DST)->sizes[axis + 2]);
        if (size + grc_window_reach(window) + window->stride + window->pad_begin + window->pad_end > limit / 2)
            return true;
    }
    return false;
}

grc_launch *grc_launch_per_element(grc_plan *plan, const char *kernel, const grc_problem *problem, grc_slot slot,
                                   int group_size) {
    const gradcl_tensor *tensor = grc_tensor(problem, slot);
    int64_t order[GRADCL_MAX_RANK] = {0};
    grc_memory_order(tensor, order);
    grc_launch *launch =
        grc_plan_add(plan, kernel, grc_tensor_elements(tensor), group_size, grc_needs_wide_indices(problem));
    grc_size(launch, "rank", tensor->rank);
    grc_sizes(launch, "dst_order", order, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_size", tensor->sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_stride", tensor->strides, GRADCL_MAX_RANK);
    grc_size(launch, "accumulate", problem->accumulate);
    return launch;
}

int64_t grc_meeting_count(const grc_problem *problem, bool of_element) {
    bool dense_is_output = problem->kind == GRC_CONV_BACKWARD_DATA || problem->kind == GRC_MAX_POOL_GRAD ||
                           problem->kind == GRC_AVG_POOL_GRAD;
    const gradcl_tensor *other = grc_tensor(problem, dense_is_output == of_element ? GRC_SRC : GRC_DST);
    int64_t count = 1;
    for (int axis = 0; axis < problem->spatial_rank; axis++) {
        const grc_window *window = &problem->windows[axis];
        int64_t most = grc_min(window->size, other->sizes[axis + 2]);
        count = grc_saturating_mul(
            count, of_element ? grc_min(most, grc_ceil_div(grc_window_reach(window), window->stride)) : most);
    }
    return count;
}

void grc_count_generic_work(grc_launch *launch, int64_t rows, int64_t row_terms, int64_t rank) {
    launch->item_iterations = grc_saturating_mul(rows, row_terms + rank + 3) + 32 * rank;
    launch->item_operations = grc_saturating_mul(launch->item_iterations, 16);
}

void grc_window_sizes(grc_launch *launch, const grc_problem *problem) {
    int64_t size[GRADCL_MAX_RANK], stride[GRADCL_MAX_RANK], dilation[GRADCL_MAX_RANK], pad[GRADCL_MAX_RANK];
    for (int axis = 0; axis < GRADCL_MAX_RANK; axis++) {
        bool spatial = axis >= 2 && axis < 2 + problem->spatial_rank;
        grc_window window = spatial ? problem->windows[axis - 2] : (grc_window){1, 1, 1, 0, 0};
        size[axis] = window.size;
        stride[axis] = window.stride;
        dilation[axis] = window.dilation;
        pad[axis] = window.pad_begin;
    }
    grc_sizes(launch, "window", size, GRADCL_MAX_RANK);
    grc_sizes(launch, "stride", stride, GRADCL_MAX_RANK);
    grc_sizes(launch, "dilation", dilation, GRADCL_MAX_RANK);
    grc_sizes(launch, "pad", pad, GRADCL_MAX_RANK);
}

void grc_tensor_buffer(grc_launch *launch, const char *name, const grc_problem *problem, grc_slot slot) {
    /* An absent tensor is a NULL pointer. It borrows the output's type so that it does not cost another program. */
    grc_buffer(launch, name, slot, grc_tensor(problem, grc_has(problem, slot) ? slot : GRC_DST)->type, 0);
}

int64_t grc_workspace_budget(const grc_device *device, const grc_problem *problem) {
    const grc_family *family = problem->op->family;
    int64_t own = (family->workspace_budget ? family->workspace_budget : grc_problem_bytes)(problem);
    return grc_min(grc_min(device->workspace_limit, (int64_t)device->info.max_buffer_bytes), own);
}

double grc_bound_of_blocked_sums(const grc_problem *problem, const grc_sum_facts *sum) {
    (void)problem;
    return sum->is_exact
               ? 0
               : (double)(grc_min(sum->terms, GRC_LONGEST_SUM) + grc_ceil_div(sum->terms, GRC_LONGEST_SUM) + 8) *
                     sum->magnitude;
}

double grc_bound_of_plain_sums(const grc_problem *problem, const grc_sum_facts *sum) {
    (void)problem;
    return (double)(sum->terms + 8) * sum->magnitude;
}

double grc_bound_of_choices(const grc_problem *problem, const grc_sum_facts *sum) {
    (void)problem, (void)sum;
    return 0;
}

gradcl_status grc_require_cpu(const grc_device *device) {
    return device->private_bytes && device->has_int64
               ? GRADCL_OK
               : GRC_UNSUPPORTED("it is shaped for a CPU with a native compiler");
}

gradcl_status grc_plan_narrow_doubles(const grc_device *device, const grc_problem *problem, const grc_config *config,
                                      gradcl_status (*planner)(const grc_device *, const grc_problem *,
                                                               const grc_config *, grc_plan *),
                                      grc_plan *plan) {
    enum { MOST_DOUBLES = 4 };
    GRC_TRY(planner(device, problem, config, plan));
    bool has_doubles = false;
    for (int i = 0; i < plan->launch_count; i++)
        has_doubles |= plan->launches[i].types >> GRADCL_F64 & 1;
    if (!has_doubles || config->values[0] <= MOST_DOUBLES)
        return GRADCL_OK;
    grc_config narrow = *config;
    narrow.values[0] = MOST_DOUBLES;
    grc_plan_free(plan);
    return planner(device, problem, &narrow, plan);
}

int grc_native_width(const grc_device *device) {
    static const grc_parameter width = GRC_WIDTH_PARAMETER;
    return grc_candidate_at_most(&width, device->vector_width);
}

int grc_channel_width(const grc_device *device, int64_t channels) {
    static const grc_parameter width = GRC_WIDTH_PARAMETER;
    int native = grc_native_width(device);
    if (native == 8 && (channels % 16 == 0 || channels > 64))
        return 16;
    return grc_candidate_at_most(&width, grc_min(native, channels));
}

/* OpenCL does not report registers. Instruction sets with 16-float vectors have 32; assume 16 elsewhere. */
int grc_accumulator_registers(const grc_device *device) {
    return device->vector_width >= 16 ? 24 : 12;
}

gradcl_status grc_check_accumulators(int64_t count) {
    return count <= 32 ? GRADCL_OK : GRC_UNSUPPORTED("the tile has more accumulators than any CPU has registers");
}

int64_t grc_padded_rows(int64_t rows, int height) {
    return grc_max(rows, grc_ceil_div(rows, height) * (height - 1));
}

int64_t grc_enough_items(const grc_device *device) {
    return 8 * (int64_t)device->info.compute_units;
}

bool grc_streams_output(const grc_device *device, const grc_problem *problem) {
    int64_t cache = grc_max(device->cache_bytes, 8 << 20);
    return !problem->accumulate &&
           (grc_tensor_bytes(grc_tensor(problem, GRC_DST)) >= cache || grc_problem_bytes(problem) > cache / 2 * 3);
}

grc_launch *grc_cpu_launch(grc_plan *plan, const char *kernel, const grc_device *device, const grc_problem *problem,
                           int64_t items, int width) {
    grc_launch *launch = grc_plan_add(plan, kernel, items, 1, true);
    grc_define(launch, "VEC", width);
    grc_define(launch, "ACCUMULATE", problem->accumulate);
    grc_describe_activation(launch, &problem->activation, false);
    grc_size(launch, "stream", grc_streams_output(device, problem));
    return launch;
}

void grc_define_step(grc_launch *launch, const char *name, int64_t row_stride, int64_t column_stride, int max_step) {
    if (column_stride <= max_step)
        grc_text_printf(&launch->defines, "#define %s_STEP %d\n", name, (int)column_stride);
    else
        grc_text_printf(&launch->defines, "#define %s_STEP %s\n", name,
                        row_stride == 1 ? "STEP_TRANSPOSED" : "STEP_ANY");
}
