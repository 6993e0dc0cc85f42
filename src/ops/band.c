/* Triangles, bands and diagonals of the last two axes. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"band", &grc_band_family, GRC_FORWARD | GRC_OF_BAND, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"diagonal", &grc_band_family, GRC_FORWARD | GRC_OF_DIAGONAL, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"diagonal_grad", &grc_band_family, GRC_GRADIENT | GRC_OF_DIAGONAL, {GRC_GRADIENT_ROLES}, GRC_MOVES},
};

static const grc_field fields[] = {
    {"lowest", GRC_AT(band, lowest), .type = GRC_FIELD_OPTIONAL, .given_offset = GRC_AT(band, has_lowest),
     .needs = GRC_OF_BAND},
    {"highest", GRC_AT(band, highest), .type = GRC_FIELD_OPTIONAL, .given_offset = GRC_AT(band, has_highest),
     .needs = GRC_OF_BAND},
    GRC_FLAG_FIELD(band, invert, GRC_OF_BAND),
    {"value", GRC_AT(band, value), .type = GRC_FIELD_NUMBER, .needs = GRC_OF_BAND},
    GRC_SIGNED_FIELD(band, offset, GRC_OF_DIAGONAL),
    GRC_ACCUMULATE_FIELD(band),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return spec->desc.band.x.rank - (role == GRADCL_Y && spec->op->traits & GRC_OF_DIAGONAL);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_band_desc *desc = &spec->desc.band;
    grc_movement *movement = &spec->problem.movement;
    gradcl_tensor y = desc->x;
    int64_t rows = y.sizes[y.rank - 2], columns = y.sizes[y.rank - 1];
    if (spec->op->traits & GRC_OF_DIAGONAL) {
        movement->lowest = movement->highest = grc_clamp(desc->offset, -rows, columns);
        y.sizes[--y.rank - 1] = grc_min(rows + grc_min(movement->lowest, 0), columns - grc_max(movement->lowest, 0));
    } else {
        movement->lowest = desc->has_lowest ? grc_clamp(desc->lowest, -rows, columns) : -rows;
        movement->highest = desc->has_highest ? grc_clamp(desc->highest, -rows, columns) : columns;
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use_alike(spec));
    GRC_TRY(grc_settle_number("value", grc_tensor(&spec->problem, GRC_DST)->type, &desc->value));
    movement->value = desc->value;
    movement->inverts = desc->invert;
    return GRADCL_OK;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const char *const band_keys[] = {"lowest", "highest"};
    (void)variant;
    grc_add_shape(line, "x", grc_random_any_shape(random));
    grc_add_random_data_type(random, op, line);
    for (int i = 0; i < 2 && op->traits & GRC_OF_BAND; i++)
        if (!grc_one_in(random, 3))
            grc_text_printf(line, " %s=%d", band_keys[i], (int)grc_random_int(random, -12, 12) + 4 * i);
    if (op->traits & GRC_OF_BAND)
        grc_text_printf(line, " value=1 invert=%d", grc_one_in(random, 3));
    else
        grc_text_printf(line, " offset=%d", (int)grc_random_int(random, -3, 3));
}

const grc_family grc_band_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(band, reserved),
    GRC_MOVING_FAMILY(band),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(band)},
    .min_rank = 2,
    .reserved_offset = GRC_AT(band, reserved),
    .infers_output_types = true,
    .rank_of = rank_of,
};
