/* Addition and multiplication: the rule of broadcasting. */
#include "core/arith.h"
#include "ops/spec.h"

static const grc_field fields[] = {GRC_ACCUMULATE_FIELD(binary)};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role) {
    uint32_t x = spec->desc.binary.x.rank, other = spec->desc.binary.other.rank ? spec->desc.binary.other.rank : x;
    return role == GRADCL_X ? x : role == GRADCL_OTHER || other > x ? other : x;
}

static int64_t size_from_end(const gradcl_tensor *tensor, uint32_t place) {
    return place < tensor->rank ? tensor->sizes[tensor->rank - 1 - place] : 1;
}

static gradcl_status reduce(grc_spec *spec) {
    const gradcl_binary_desc *desc = &spec->desc.binary;
    if (!desc->other.rank)
        GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_OTHER));
    uint32_t rank = rank_of(spec, GRADCL_Y);
    int64_t y[GRADCL_MAX_RANK];
    for (uint32_t place = 0; place < rank; place++) {
        int64_t first = size_from_end(&desc->x, place), second = size_from_end(&desc->other, place);
        if (first != second && first != 1 && second != 1)
            return GRC_INVALID("x is %s and other is %s; from their last axes, sizes must be equal or 1",
                               grc_tensor_shape(&desc->x).text, grc_tensor_shape(&desc->other).text);
        y[rank - 1 - place] = first == 1 ? second : first;
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, rank, y));
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

const grc_family grc_binary_family = {
    .desc_name = "gradcl_binary_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_binary_desc, dy),
    .desc_size = sizeof(gradcl_binary_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(binary, x),
                       [GRADCL_OTHER] = GRC_AT(binary, other),
                       [GRADCL_Y] = GRC_AT(binary, y),
                       [GRADCL_DX] = GRC_AT(binary, dx),
                       [GRADCL_DY] = GRC_AT(binary, dy)},
    .fields = fields,
    .field_count = GRC_COUNT(fields),
    .min_rank = 1,
    .second_shape = GRADCL_OTHER,
    .rank_of = rank_of,
    .reduce = reduce,
};
