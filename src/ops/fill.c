/* Constants, ranges and identity matrices. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"fill", &grc_fill_family, GRC_FORWARD | GRC_OF_CONSTANT, {[GRC_DST] = GRADCL_Y}, GRC_MOVES},
    {"range", &grc_fill_family, GRC_FORWARD | GRC_OF_RANGE, {[GRC_DST] = GRADCL_Y}, GRC_MOVES},
    {"eye", &grc_fill_family, GRC_FORWARD | GRC_OF_DIAGONAL, {[GRC_DST] = GRADCL_Y}, GRC_MOVES},
};

static const grc_field fields[] = {
    {"value", GRC_AT(fill, value), .type = GRC_FIELD_NUMBER, .needs = GRC_OF_CONSTANT},
    {"start", GRC_AT(fill, start), .type = GRC_FIELD_NUMBER, .needs = GRC_OF_RANGE},
    {"step", GRC_AT(fill, step), .type = GRC_FIELD_NUMBER, .line_default = 1, .needs = GRC_OF_RANGE},
    GRC_SIGNED_FIELD(fill, offset, GRC_OF_DIAGONAL),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_fill_desc *desc = &spec->desc.fill;
    grc_movement *movement = &spec->problem.movement;
    bool counts = spec->op->traits & GRC_OF_RANGE;
    GRC_TRY(grc_spec_use_all(spec));
    const gradcl_tensor *y = grc_tensor(&spec->problem, GRC_DST);
    if (spec->op->traits & GRC_OF_DIAGONAL) {
        if (y->rank < 2)
            return GRC_INVALID("y is %s; it needs at least 2 axes", grc_tensor_shape(y).text);
        movement->lowest = movement->highest = grc_clamp(desc->offset, -y->sizes[y->rank - 2], y->sizes[y->rank - 1]);
    }
    if (counts && y->type == GRADCL_BOOL)
        return GRC_INVALID("y.type is bool, which has no range");
    GRC_TRY(grc_settle_number(counts ? "start" : "value", y->type, counts ? &desc->start : &desc->value));
    /* An unsigned range may count down. */
    GRC_TRY(grc_settle_number("step", grc_type_is(y->type, GRC_REALS) || y->type == GRADCL_U64 ? y->type : GRADCL_I64,
                              &desc->step));
    movement->value = counts ? desc->start : desc->value;
    movement->increment = desc->step;
    return GRADCL_OK;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const char *const values[] = {"1", "3", "-7", "0.375", "-inf", "9007199254740993", "18446744073709551615"};
    (void)variant;
    grc_add_shape(line, "y", grc_random_any_shape(random));
    grc_add_random_data_type(random, op, line);
    if (op->traits & GRC_OF_DIAGONAL)
        grc_text_printf(line, " offset=%d", (int)grc_random_int(random, -3, 3));
    else
        grc_text_printf(line, " %s=%s", op->traits & GRC_OF_RANGE ? "start" : "value", GRC_RANDOM_PICK(random, values));
    if (op->traits & GRC_OF_RANGE)
        grc_text_printf(line, " step=%s", values[grc_random_int(random, 0, 3)]);
}

const grc_family grc_fill_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(fill, offset),
    GRC_MOVING_FAMILY(fill),
    .tensor_offsets = {GRC_TENSOR_AT(fill, Y, y)},
    .own_shapes = {GRADCL_Y},
    .reserved_offset = GRC_AT(fill, reserved),
};
