/* Padding and cropping. */
#include "ops/random_keys.h"

#include <inttypes.h>

static const char *const pad_modes[] = {
    [GRADCL_PAD_ZERO] = "zero", [GRADCL_PAD_REFLECT] = "reflect", [GRADCL_PAD_REPLICATE] = "replicate", NULL};

static const grc_operator operators[] = {
    {"pad", &grc_pad_family, GRC_FORWARD, {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y}, GRC_PAD},
    {"pad_grad", &grc_pad_family, GRC_GRADIENT, {[GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX}, GRC_PAD_GRAD},
};

static const grc_field fields[] = {
    {"pad_begin", GRC_AT(pad, pad_begin), .type = GRC_FIELD_SPATIAL_LIST, .is_signed = true},
    {"pad_end", GRC_AT(pad, pad_end), .type = GRC_FIELD_SPATIAL_LIST, .is_signed = true},
    {"mode", GRC_AT(pad, mode), .choices = pad_modes},
    GRC_ACCUMULATE_FIELD(pad),
};

static gradcl_status make_problem(grc_spec *spec) {
    const gradcl_pad_desc *desc = &spec->desc.pad;
    grc_problem *problem = &spec->problem;
    int64_t y[GRADCL_MAX_RANK] = {desc->x.sizes[0], desc->x.sizes[1]};
    problem->spatial_rank = (int)desc->x.rank - 2;
    for (int axis = 0; axis < problem->spatial_rank; axis++) {
        int64_t size = desc->x.sizes[axis + 2], begin = desc->pad_begin[axis], end = desc->pad_end[axis];
        problem->windows[axis] = (grc_window){1, 1, 1, begin, end};
        y[axis + 2] = size + begin + end;
        if (size + grc_min(begin, 0) + grc_min(end, 0) < 1)
            return GRC_INVALID("pad crops away all %" PRId64 " elements of spatial axis %d", size, axis);
        if (desc->mode == GRADCL_PAD_REFLECT && grc_max(begin, end) >= size)
            return GRC_INVALID("pad is %" PRId64 " on spatial axis %d; a reflection must be shorter than x's %" PRId64,
                               grc_max(begin, end), axis, size);
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, y));
    problem->window.pad_mode = (gradcl_pad_mode)desc->mode;
    problem->accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)op, (void)variant;
    gradcl_tensor x = grc_random_shape(random);
    static const char *const modes[] = {"zero", "reflect", "replicate"};
    for (int end = 0; end < 2; end++)
        for (uint32_t axis = 2; axis < x.rank; axis++)
            grc_text_printf(line, "%s%d",
                            axis > 2 ? ","
                            : end    ? " pad_end="
                                     : " pad_begin=",
                            (int)grc_random_int(random, -grc_min(x.sizes[axis] / 2, 2), grc_min(x.sizes[axis], 20)));
    grc_text_printf(line, " mode=%s", GRC_RANDOM_PICK(random, modes));
    grc_add_shape(line, "x", x);
}

const grc_family grc_pad_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(pad, reserved),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(pad, x),
                       [GRADCL_Y] = GRC_AT(pad, y),
                       [GRADCL_DX] = GRC_AT(pad, dx),
                       [GRADCL_DY] = GRC_AT(pad, dy)},
    .min_rank = 3,
    .reserved_offset = GRC_AT(pad, reserved),
    .make_problem = make_problem,
    .random_keys = random_keys,
    .reference = grc_reference_pad,
    .extra_data = 1U << GRC_NOT_FINITE,
};
