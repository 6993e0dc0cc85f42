/* One-hot encoding. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"one_hot", &grc_one_hot_family, GRC_FORWARD, {[GRC_INDICES] = GRADCL_INDICES, [GRC_DST] = GRADCL_Y}, GRC_MOVES},
};

static const grc_field fields[] = {
    {"classes", GRC_AT(one_hot, classes), .type = GRC_FIELD_COUNT, .minimum = 1, .required = true},
    GRC_AXIS_FIELD(one_hot),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return (uint32_t)grc_min(spec->desc.one_hot.indices.rank + (role == GRADCL_Y), GRADCL_MAX_RANK);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_one_hot_desc *desc = &spec->desc.one_hot;
    uint32_t rank = desc->indices.rank + 1;
    int64_t y[GRADCL_MAX_RANK];
    if (rank > GRADCL_MAX_RANK)
        return GRC_INVALID("indices has %d axes, which leaves y no room for the classes", GRADCL_MAX_RANK);
    desc->axis = desc->has_axis ? desc->axis : -1;
    desc->has_axis = 1;
    GRC_TRY(grc_settle_axis_of("y", rank, &desc->axis));
    for (int axis = 0; axis < (int)rank; axis++)
        y[axis] = axis == desc->axis ? desc->classes : desc->indices.sizes[axis - (axis > desc->axis)];
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, rank, y));
    desc->y.type = desc->y.type ? desc->y.type : GRADCL_F32;
    grc_default_to_packed(&desc->y);
    spec->problem.movement.axis = (int)desc->axis;
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor indices = grc_random_any_shape(random);
    (void)variant;
    grc_add_shape(line, "indices", indices);
    grc_add_random_data_type(random, op, line);
    grc_text_printf(line, " classes=%d", (int)grc_random_channels(random));
    grc_text_printf(line, " axis=%d", (int)grc_random_int(random, -1, indices.rank));
}

static int64_t random_index(const grc_problem *problem, const int64_t *at, bool may_stray, grc_random *random) {
    int64_t classes = grc_tensor(problem, GRC_DST)->sizes[problem->movement.axis];
    (void)at;
    return grc_random_int(random, may_stray ? -classes - 1 : 0, classes - !may_stray);
}

const grc_family grc_one_hot_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(one_hot, axis),
    GRC_MOVING_FAMILY(one_hot),
    .tensor_offsets = {GRC_TENSOR_AT(one_hot, INDICES, indices), GRC_TENSOR_AT(one_hot, Y, y)},
    .own_shapes = {GRADCL_INDICES},
    .rank_of = rank_of,
    .random_index = random_index,
};
