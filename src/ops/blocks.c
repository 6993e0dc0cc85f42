/* Blocks of pixels to channels, and back. */
#include "ops/moving_family.h"

#include <inttypes.h>

static const char *const orders[] = {
    [GRADCL_PIXEL_MAJOR] = "pixel_major", [GRADCL_CHANNEL_MAJOR] = "channel_major", NULL};

static const grc_operator operators[] = {
    {"space_to_depth", &grc_blocks_family, GRC_FORWARD | GRC_TO_DEPTH, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"depth_to_space", &grc_blocks_family, GRC_FORWARD, {GRC_FORWARD_ROLES}, GRC_MOVES},
};

static const grc_field fields[] = {
    {"factor", GRC_AT(blocks, factor), .type = GRC_FIELD_COUNT, .minimum = 1, .required = true},
    {"order", GRC_AT(blocks, order), .choices = orders},
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_blocks_desc *desc = &spec->desc.blocks;
    gradcl_tensor y = desc->x;
    bool to_depth = spec->op->traits & GRC_TO_DEPTH;
    for (uint32_t axis = 2; axis < y.rank; axis++) {
        int64_t *shrinks = &y.sizes[to_depth ? axis : 1], *grows = &y.sizes[to_depth ? 1 : axis];
        if (*shrinks % desc->factor)
            return GRC_INVALID("x is %s and factor is %" PRId64 "; its %s", grc_tensor_shape(&desc->x).text,
                               desc->factor,
                               to_depth ? "spatial sizes must be multiples of that"
                                        : "channels must be a multiple of a block's pixels");
        *shrinks /= desc->factor;
        *grows = grc_saturating_mul(*grows, desc->factor);
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    spec->problem.movement = (grc_movement){.factor = desc->factor, .is_channel_major = desc->order};
    return grc_spec_use_alike(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor x = {.rank = (uint32_t)grc_random_int(random, 3, 5), .sizes = {grc_random_int(random, 1, 2)}};
    int64_t factor = grc_random_int(random, 1, 5);
    (void)variant;
    x.sizes[1] = grc_random_channels(random);
    for (uint32_t axis = 2; axis < x.rank; axis++) {
        x.sizes[axis] = grc_random_int(random, 1, axis + 1 == x.rank ? 40 : 5);
        x.sizes[op->traits & GRC_TO_DEPTH ? axis : 1] *= factor;
    }
    grc_add_shape(line, "x", x);
    grc_text_printf(line, " factor=%" PRId64 " order=%s", factor, orders[grc_one_in(random, 2)]);
    grc_add_random_data_type(random, op, line);
}

const grc_family grc_blocks_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(blocks, factor),
    GRC_MOVING_FAMILY(blocks),
    .tensor_offsets = {GRC_TENSOR_AT(blocks, X, x), GRC_TENSOR_AT(blocks, Y, y)},
    .min_rank = 3,
    .infers_output_types = true,
};
