/* Average pooling, resampling and their gradients on a CPU, in any layout. */
#include "solvers/row_plan.h"

enum { MAX_PLANE_TAPS = 1024, SHORT_ROW = 32, SMALL_PLANE = 1024 };

/* The tensors' axes from the outermost in memory, with those that do nothing dropped or merged. */
typedef struct axis_list {
    struct listed_axis {
        grc_axis_map map;
        int64_t src_stride, dst_stride;
    } axes[GRADCL_MAX_RANK];
    int count;
} axis_list;

static bool follows(const struct listed_axis *outer, const struct listed_axis *inner) {
    return (outer->map.inputs == 1 || outer->src_stride == inner->map.inputs * inner->src_stride) &&
           (outer->map.outputs == 1 || outer->dst_stride == inner->map.outputs * inner->dst_stride);
}

static gradcl_status list_axes(const grc_problem *problem, axis_list *list) {
    const gradcl_tensor *src = grc_tensor(problem, GRC_SRC), *dst = grc_tensor(problem, GRC_DST);
    bool by_src = src->layout != GRADCL_STRIDED && grc_tensor_elements(src) > grc_tensor_elements(dst);
    int64_t order[GRADCL_MAX_RANK];
    grc_memory_order(by_src ? src : dst, order);
    for (int i = (int)dst->rank - 1; i >= 0; i--) {
        struct listed_axis *axis = &list->axes[list->count];
        *axis = (struct listed_axis){.src_stride = src->strides[order[i]], .dst_stride = dst->strides[order[i]]};
        GRC_TRY(grc_axis_map_create(problem, (int)order[i], GRC_ROW_TAP_LIMIT, &axis->map));
        if (!axis->map.starts && list->count && !axis[-1].map.starts && follows(&axis[-1], axis)) {
            axis->map = grc_identity_map(axis[-1].map.outputs * axis->map.outputs);
            axis[-1] = *axis;
        } else if (axis->map.starts || axis->map.outputs > 1) {
            list->count++;
        }
    }
    return GRADCL_OK;
}

/* A small plane that is only spread out, as by a global average's gradient, is cheaper as one row. */
static gradcl_status join_short_rows(axis_list *list) {
    while (list->count >= 2) {
        struct listed_axis *inner = &list->axes[list->count - 1], *outer = inner - 1;
        if (!inner->map.starts || !outer->map.starts || outer->map.most_taps > 1 || !follows(outer, inner) || inner->map.outputs > SHORT_ROW ||
            outer->map.outputs * inner->map.outputs > SMALL_PLANE || outer->map.inputs * inner->map.inputs > SMALL_PLANE)
            break;
        struct listed_axis joined = *inner;
        gradcl_status status = grc_axis_map_join(&outer->map, &inner->map, &joined.map);
        grc_axis_map_free(&outer->map);
        grc_axis_map_free(&inner->map);
        *outer = joined;
        list->count--;
        GRC_TRY(status);
    }
    return GRADCL_OK;
}

static void move_axis(grc_row_plan *rows, int place, struct listed_axis *axis) {
    rows->maps[place] = axis->map;
    rows->strides[place][GRC_SRC] = axis->src_stride;
    rows->strides[place][GRC_DST] = axis->dst_stride;
    axis->map = (grc_axis_map){0};
}

static gradcl_status arrange(grc_row_plan *rows, axis_list *list, int64_t segment_floats) {
    int left = list->count, place = GRC_OUTER_AXES;
    if (left > 1 && !list->axes[left - 1].map.starts)
        move_axis(rows, GRC_LANE_AXIS, &list->axes[--left]);
    if (left)
        move_axis(rows, GRC_PIXEL_AXIS, &list->axes[--left]);
    int64_t lane_limit = grc_row_plan_lane_limit(rows, segment_floats);
    bool chunked = rows->maps[GRC_LANE_AXIS].outputs > grc_max(lane_limit, 1);
    if (left + chunked > GRC_OUTER_AXES)
        return GRC_UNSUPPORTED("too many axes are mapped or strided");
    /* The kernel steps the last outer axis cheaply, so that one should have outputs to step through. */
    if (chunked)
        place--;
    grc_row_plan_chunk_lanes(rows, GRC_OUTER_AXES - 1, lane_limit);
    for (int single = 0; single < 2; single++)
        for (int i = left - 1; i >= 0; i--)
            if (list->axes[i].map.outputs && (list->axes[i].map.outputs == 1) == single)
                move_axis(rows, --place, &list->axes[i]);

    int64_t plane_taps = grc_saturating_mul(rows->maps[0].most_taps * rows->maps[1].most_taps, rows->maps[2].most_taps);
    if (plane_taps > MAX_PLANE_TAPS || plane_taps * rows->maps[3].most_taps + rows->maps[GRC_PIXEL_AXIS].most_taps > GRC_LONGEST_SUM)
        return GRC_UNSUPPORTED("its sums would be too long for the accuracy bound");
    return grc_row_plan_segment(rows, segment_floats);
}

static gradcl_status plan(const grc_device *device, const grc_problem *problem, const grc_config *config, grc_plan *plan) {
    axis_list list = {0};
    grc_row_plan rows = grc_row_plan_start(device, problem, config, 2);
    gradcl_status status = list_axes(problem, &list);
    if (status == GRADCL_OK)
        status = join_short_rows(&list);
    if (status == GRADCL_OK)
        status = arrange(&rows, &list, config->values[GRC_ROW_SEGMENT]);
    if (status == GRADCL_OK) {
        grc_launch *launch = grc_row_launch(plan, "separable_cpu", device, &rows, grc_row_count(&rows));
        grc_define(launch, "MAX_TAPS", MAX_PLANE_TAPS);
        grc_define(launch, "NEVER_EMPTY", problem->kind == GRC_RESAMPLE);
        grc_row_buffer(launch, &rows, "src", GRC_SRC);
        grc_row_buffer(launch, &rows, "dst", GRC_DST);
    }
    for (int i = 0; i < GRADCL_MAX_RANK; i++)
        grc_axis_map_free(&list.axes[i].map);
    grc_row_plan_free(&rows);
    return status;
}

static gradcl_status applies(const grc_device *device, const grc_problem *problem) {
    (void)problem;
    return grc_require_cpu(device);
}

const grc_solver grc_solver_separable_cpu = {
    .name = "separable_cpu",
    .revision = 1,
    .kinds = GRC_KIND_BIT(GRC_AVG_POOL) | GRC_KIND_BIT(GRC_AVG_POOL_GRAD) | GRC_KIND_BIT(GRC_RESAMPLE) | GRC_KIND_BIT(GRC_RESAMPLE_GRAD),
    .parameters = {GRC_ROW_PARAMETERS},
    .applies = applies,
    .guess = grc_guess_rows,
    .plan = plan,
};
