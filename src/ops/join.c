/* Joining tensors along an axis, and splitting one. */
#include "ops/moving_family.h"

#include <inttypes.h>

#define LATER_PARTS(role) [GRC_STATE + 1] = (role), (role), (role), (role), (role), (role), (role)

static const grc_operator operators[] = {
    {"join", &grc_join_family, GRC_FORWARD, {GRC_FORWARD_ROLES, LATER_PARTS(GRADCL_X)}, GRC_MOVES},
    {"split", &grc_join_family, GRC_FORWARD | GRC_SPLITS, {GRC_FORWARD_ROLES, LATER_PARTS(GRADCL_Y)}, GRC_MOVES},
};

static const grc_field fields[] = {GRC_SIGNED_FIELD(join, axis, 0)};

static gradcl_status count_parts(const grc_spec *spec, gradcl_role role, uint32_t most, uint32_t *count) {
    *count = 0;
    for (uint32_t i = 0; i < GRADCL_MAX_JOINED_TENSORS; i++) {
        if (!grc_has_shape(grc_spec_tensor_at(spec, role, i)))
            continue;
        if (i >= most)
            return GRC_INVALID("%s is given, but this operator has only one %s", grc_tensor_name(role, i).text,
                               gradcl_role_name(role));
        if (i != (*count)++)
            return GRC_INVALID("%s is given, but %s is not", grc_tensor_name(role, i).text,
                               grc_tensor_name(role, *count - 1).text);
    }
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_join_desc *desc = &spec->desc.join;
    bool splits = spec->op->traits & GRC_SPLITS;
    gradcl_role part_role = splits ? GRADCL_Y : GRADCL_X, whole_role = splits ? GRADCL_X : GRADCL_Y;
    uint32_t count;
    GRC_TRY(grc_settle_axis_of("x", desc->x->rank, &desc->axis));
    GRC_TRY(grc_require_shape(spec, part_role));
    GRC_TRY(count_parts(spec, whole_role, 1, &count));
    GRC_TRY(count_parts(spec, part_role, GRADCL_MAX_JOINED_TENSORS, &count));
    gradcl_tensor shape = desc->x[0];
    int64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += shape.sizes[desc->axis] = grc_spec_tensor_at(spec, part_role, i)->sizes[desc->axis];
        GRC_TRY(grc_spec_set_sizes_at(spec, part_role, i, shape.rank, shape.sizes));
    }
    shape.sizes[desc->axis] = total;
    GRC_TRY(grc_spec_set_sizes(spec, whole_role, shape.rank, shape.sizes));
    spec->y_is_free = splits;
    spec->problem.movement.axis = (int)desc->axis;
    GRC_TRY(grc_spec_use(spec, splits ? GRC_SRC : GRC_DST, splits ? GRADCL_READ : GRADCL_WRITE));
    for (int i = 0; i < (int)count; i++)
        GRC_TRY(grc_spec_use(spec, grc_part_slot(splits, i), splits ? GRADCL_WRITE : GRADCL_READ));
    return grc_spec_check_same_types(spec, GRC_SRC);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor whole = grc_random_shape(random), part = whole;
    int64_t axis = grc_random_int(random, 0, whole.rank - 1), left = whole.sizes[axis];
    int count = (int)grc_random_int(random, 1, grc_one_in(random, 4) ? GRADCL_MAX_JOINED_TENSORS : 3);
    (void)variant;
    for (int i = 0; i < count; i++) {
        left -= part.sizes[axis] = i == count - 1 ? left : grc_random_int(random, left > 1, (left + 1) / 2);
        grc_add_shape(line, grc_tensor_name(op->traits & GRC_SPLITS ? GRADCL_Y : GRADCL_X, (uint32_t)i).text, part);
    }
    if (op->traits & GRC_SPLITS)
        grc_add_shape(line, "x", whole);
    grc_text_printf(line, " axis=%" PRId64, axis);
    grc_add_random_data_type(random, op, line);
}

const grc_family grc_join_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(join, axis),
    GRC_MOVING_FAMILY(join),
    .tensor_offsets = {GRC_TENSOR_AT(join, X, x), GRC_TENSOR_AT(join, Y, y)},
    .last_indices = {[GRADCL_X] = GRADCL_MAX_JOINED_TENSORS - 1, [GRADCL_Y] = GRADCL_MAX_JOINED_TENSORS - 1},
    .min_rank = 1,
    .reserved_offset = GRC_AT(join, reserved),
    .infers_output_types = true,
    .lists_its_tensors = true,
};
