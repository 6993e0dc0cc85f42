/* The coordinates of the elements that are not 0. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"nonzero",
     &grc_nonzero_family,
     GRC_FORWARD,
     {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_INDICES, [GRC_AUX] = GRADCL_COUNT},
     GRC_FINDS_NONZERO},
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == GRADCL_X ? spec->desc.nonzero.x.rank : role == GRADCL_INDICES ? 2 : 1;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_nonzero_desc *desc = &spec->desc.nonzero;
    int64_t elements = grc_tensor_elements(&desc->x);
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_INDICES, 2, (int64_t[]){elements, desc->x.rank}));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_COUNT, 1, (int64_t[]){1}));
    GRC_TRY(grc_spec_use_all(spec));
    GRC_TRY(grc_spec_use(spec, GRC_AUX, GRADCL_WRITE));
    GRC_TRY(grc_check_index_room(&spec->problem, GRC_AUX, elements));
    return grc_check_index_room(&spec->problem, GRC_DST, elements);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)variant;
    grc_add_shape(line, "x", grc_random_any_shape(random));
    grc_add_random_data_type(random, op, line);
}

const grc_family grc_nonzero_family = {
    .operators = operators,
    .operator_count = GRC_COUNT(operators),
    GRC_FAMILY_DESC(nonzero, count),
    GRC_MOVING_FAMILY(nonzero),
    .tensor_offsets = {GRC_TENSOR_AT(nonzero, X, x), GRC_TENSOR_AT(nonzero, INDICES, indices),
                       GRC_TENSOR_AT(nonzero, COUNT, count)},
    .min_rank = 1,
    .reserved_offset = GRC_AT(nonzero, reserved),
    .infers_output_types = true,
    .rank_of = rank_of,
};
