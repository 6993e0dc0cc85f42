/* Slices, reversals, tiles and pads: along each axis, y[o] = x[start + o * step], with a rule beyond the ends. */
#include "ops/moving_family.h"

#include <inttypes.h>

enum { SLICES = GRC_OWN_TRAIT(0), REVERSES = GRC_OWN_TRAIT(1), TILES = GRC_OWN_TRAIT(2), PADS = GRC_OWN_TRAIT(3) };

static const char *const edges[] = {
    [GRADCL_EDGE_CONSTANT] = "constant",   [GRADCL_EDGE_REPLICATE] = "replicate", [GRADCL_EDGE_REFLECT] = "reflect",
    [GRADCL_EDGE_SYMMETRIC] = "symmetric", [GRADCL_EDGE_WRAP] = "wrap",           NULL};

static const grc_operator operators[] = {
    {"slice", &grc_remap_family, GRC_FORWARD | SLICES, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"slice_grad", &grc_remap_family, GRC_GRADIENT | SLICES, {GRC_GRADIENT_ROLES}, GRC_MOVES},
    {"reverse", &grc_remap_family, GRC_FORWARD | REVERSES, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"tile", &grc_remap_family, GRC_FORWARD | TILES, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"tile_grad", &grc_remap_family, GRC_GRADIENT | TILES, {GRC_GRADIENT_ROLES}, GRC_MOVES},
    {"pad_axes", &grc_remap_family, GRC_FORWARD | PADS, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"pad_axes_grad", &grc_remap_family, GRC_GRADIENT | PADS, {GRC_GRADIENT_ROLES}, GRC_MOVES},
};

static const grc_field fields[] = {
    {"start", GRC_AT(remap, start), .type = GRC_FIELD_AXIS_LIST, .is_signed = true, .needs = SLICES},
    {"step", GRC_AT(remap, step), .type = GRC_FIELD_AXIS_LIST, .minimum = 1, .is_signed = true, .needs = SLICES},
    {"axes", GRC_AT(remap, axes), .type = GRC_FIELD_AXES, .needs = REVERSES},
    {"repeats", GRC_AT(remap, repeats), .type = GRC_FIELD_AXIS_LIST, .minimum = 1, .needs = TILES},
    {"before", GRC_AT(remap, before), .type = GRC_FIELD_AXIS_LIST, .is_signed = true, .needs = PADS},
    {"after", GRC_AT(remap, after), .type = GRC_FIELD_AXIS_LIST, .is_signed = true, .needs = PADS},
    {"mode", GRC_AT(remap, mode), .choices = edges, .needs = PADS},
    {"value", GRC_AT(remap, value), .type = GRC_FIELD_NUMBER, .needs = PADS},
    GRC_ACCUMULATE_FIELD(remap),
};

/* These give y's size on one axis. */
static gradcl_status slice_axis(grc_spec *spec, int axis, int64_t *outputs) {
    gradcl_remap_desc *desc = &spec->desc.remap;
    int64_t size = desc->x.sizes[axis], step = desc->step[axis], start = desc->start[axis];
    if (!step)
        return GRC_INVALID("step is 0 on axis %d", axis);
    if (size && (start < -size || start > size - (step < 0)))
        return GRC_INVALID("start is %" PRId64 " on axis %d, where x has %" PRId64 " elements", start, axis, size);
    start = desc->start[axis] = !size ? 0 : start < 0 ? start + size : start;
    int64_t most = step > 0 ? grc_ceil_div(size - start, step) : size ? start / -step + 1 : 0;
    *outputs = desc->y.rank == desc->x.rank ? desc->y.sizes[axis] : most;
    if (*outputs > most)
        return GRC_INVALID("y has size %" PRId64 " on axis %d; x, start and step allow at most %" PRId64, *outputs,
                           axis, most);
    spec->y_is_free |= *outputs != most;
    spec->problem.movement.start[axis] = start;
    spec->problem.movement.step[axis] = *outputs > 1 ? step : 1;
    return GRADCL_OK;
}

static gradcl_status pad_axis(grc_spec *spec, int axis, int64_t *outputs) {
    const gradcl_remap_desc *desc = &spec->desc.remap;
    int64_t size = desc->x.sizes[axis];
    *outputs = size + desc->before[axis] + desc->after[axis];
    if (size + grc_min(desc->before[axis], 0) + grc_min(desc->after[axis], 0) < 0)
        return GRC_INVALID("before and after crop more than the %" PRId64 " elements of axis %d", size, axis);
    if (!size && *outputs && desc->mode != GRADCL_EDGE_CONSTANT)
        return GRC_INVALID("x is empty on axis %d, so only a constant can pad it", axis);
    spec->problem.movement.start[axis] = -desc->before[axis];
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_remap_desc *desc = &spec->desc.remap;
    grc_movement *movement = &spec->problem.movement;
    unsigned traits = spec->op->traits, every_axis = (1U << desc->x.rank) - 1;
    int64_t y[GRADCL_MAX_RANK] = {0};
    desc->axes = desc->axes == every_axis ? 0 : desc->axes;
    for (int axis = 0; axis < (int)desc->x.rank; axis++) {
        bool is_reversed = traits & REVERSES && (!desc->axes || desc->axes >> axis & 1);
        y[axis] = grc_saturating_mul(desc->x.sizes[axis], traits & TILES ? desc->repeats[axis] : 1);
        movement->start[axis] = is_reversed ? y[axis] - 1 : 0;
        movement->step[axis] = is_reversed ? -1 : 1;
        if (traits & (SLICES | PADS))
            GRC_TRY((traits & SLICES ? slice_axis : pad_axis)(spec, axis, &y[axis]));
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, y));
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use_alike(spec));
    movement->edge = traits & TILES ? GRADCL_EDGE_WRAP : (gradcl_edge)desc->mode;
    if (desc->mode != GRADCL_EDGE_CONSTANT || traits & GRC_GRADIENT)
        desc->value = (gradcl_number){0};
    GRC_TRY(grc_settle_number("value", grc_tensor(&spec->problem, GRC_DST)->type, &desc->value));
    movement->value = desc->value;
    return GRADCL_OK;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const int64_t steps[] = {1, 1, 1, 1, 2, 2, 3, -1, -1, -2, 7};
    gradcl_tensor x = grc_random_any_shape(random);
    int64_t first[GRADCL_MAX_RANK], second[GRADCL_MAX_RANK];
    int rank = (int)x.rank;
    (void)variant;
    grc_add_shape(line, "x", x);
    grc_add_random_data_type(random, op, line);
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = x.sizes[axis], reach = grc_one_in(random, 4) ? 3 * size : 4;
        bool changes = grc_one_in(random, rank > 4 ? 4 : 2);
        first[axis] = !changes              ? (op->traits & TILES) != 0
                      : op->traits & SLICES ? grc_random_int(random, -size, size - 1)
                      : op->traits & TILES  ? grc_random_int(random, 1, 5)
                                            : grc_random_int(random, -1, reach);
        second[axis] = op->traits & SLICES ? (changes ? GRC_RANDOM_PICK(random, steps) : 1)
                                           : changes * grc_random_int(random, -1, reach);
    }
    if (rank && op->traits & REVERSES)
        grc_add_random_axes(random, x.rank, line);
    else if (rank)
        grc_add_list(line, op->traits & SLICES ? "start" : op->traits & TILES ? "repeats" : "before", first, rank);
    if (rank && op->traits & (SLICES | PADS))
        grc_add_list(line, op->traits & SLICES ? "step" : "after", second, rank);
    if (op->traits & PADS)
        grc_text_printf(line, " value=1 mode=%s", edges[grc_random_int(random, 0, GRADCL_EDGE_WRAP)]);
}

const grc_family grc_remap_family = {
    GRC_FAMILY_TABLES(operators, fields),           GRC_FAMILY_DESC(remap, axes), GRC_MOVING_FAMILY(remap),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(remap)}, .infers_output_types = true,
};
