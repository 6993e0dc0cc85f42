/* Copying, padding and pixel shuffle: their fields and shape rules. */
#include "core/arith.h"
#include "ops/spec.h"

#include <inttypes.h>

static const grc_field copy_fields[] = {GRC_ACCUMULATE_FIELD(copy)};

static gradcl_status reduce_copy(grc_spec *spec) {
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    spec->problem.accumulate = spec->desc.copy.accumulate;
    return grc_spec_use_all(spec);
}

const grc_family grc_copy_family = {
    .desc_name = "gradcl_copy_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_copy_desc, dy),
    .desc_size = sizeof(gradcl_copy_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(copy, x),
                       [GRADCL_Y] = GRC_AT(copy, y),
                       [GRADCL_DX] = GRC_AT(copy, dx),
                       [GRADCL_DY] = GRC_AT(copy, dy)},
    .fields = copy_fields,
    .field_count = GRC_COUNT(copy_fields),
    .min_rank = 1,
    .reduce = reduce_copy,
};

static const char *const pad_modes[] = {"zero", "reflect", "replicate", NULL};

static const grc_field pad_fields[] = {
    {"pad_begin", GRC_AT(pad, pad_begin), .type = GRC_FIELD_SPATIAL_LIST, .is_signed = true},
    {"pad_end", GRC_AT(pad, pad_end), .type = GRC_FIELD_SPATIAL_LIST, .is_signed = true},
    {"mode", GRC_AT(pad, mode), .choices = pad_modes},
    GRC_ACCUMULATE_FIELD(pad),
};

static gradcl_status reduce_pad(grc_spec *spec) {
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
    problem->pad_mode = (gradcl_pad_mode)desc->mode;
    problem->accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

const grc_family grc_pad_family = {
    .desc_name = "gradcl_pad_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_pad_desc, reserved),
    .desc_size = sizeof(gradcl_pad_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(pad, x),
                       [GRADCL_Y] = GRC_AT(pad, y),
                       [GRADCL_DX] = GRC_AT(pad, dx),
                       [GRADCL_DY] = GRC_AT(pad, dy)},
    .fields = pad_fields,
    .field_count = GRC_COUNT(pad_fields),
    .min_rank = 3,
    .reserved_offset = GRC_AT(pad, reserved),
    .reduce = reduce_pad,
};

static const grc_field shuffle_fields[] = {
    {"factor", GRC_AT(pixel_shuffle, factor), .type = GRC_FIELD_COUNT, .minimum = 1, .required = true},
    GRC_ACCUMULATE_FIELD(pixel_shuffle),
};

static gradcl_status reduce_shuffle(grc_spec *spec) {
    const gradcl_pixel_shuffle_desc *desc = &spec->desc.pixel_shuffle;
    int64_t y[GRADCL_MAX_RANK] = {desc->x.sizes[0], desc->x.sizes[1]};
    if (desc->x.rank > 5)
        return GRC_INVALID("x has %u spatial axes; the most is 3", desc->x.rank - 2);
    for (uint32_t axis = 2; axis < desc->x.rank; axis++) {
        if (y[1] % desc->factor)
            return GRC_INVALID("x has %" PRId64
                               " channels; they must be a multiple of factor^%u, and factor is %" PRId64,
                               desc->x.sizes[1], desc->x.rank - 2, desc->factor);
        y[1] /= desc->factor;
        y[axis] = desc->x.sizes[axis] * desc->factor;
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, y));
    spec->problem.pointwise.factor = desc->factor;
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

const grc_family grc_pixel_shuffle_family = {
    .desc_name = "gradcl_pixel_shuffle_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_pixel_shuffle_desc, factor),
    .desc_size = sizeof(gradcl_pixel_shuffle_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(pixel_shuffle, x),
                       [GRADCL_Y] = GRC_AT(pixel_shuffle, y),
                       [GRADCL_DX] = GRC_AT(pixel_shuffle, dx),
                       [GRADCL_DY] = GRC_AT(pixel_shuffle, dy)},
    .fields = shuffle_fields,
    .field_count = GRC_COUNT(shuffle_fields),
    .min_rank = 3,
    .reduce = reduce_shuffle,
};
