/* Max unpooling: a scatter by max pooling's indices. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"max_unpool", &grc_unpool_family, GRC_FORWARD, {GRC_FORWARD_ROLES, [GRC_INDICES] = GRADCL_INDICES}, GRC_SCATTERS},
    {"max_unpool_grad",
     &grc_unpool_family,
     GRC_GRADIENT,
     {GRC_GRADIENT_ROLES, [GRC_INDICES] = GRADCL_INDICES},
     GRC_MOVES},
};

static const grc_field fields[] = {{"index_scope", GRC_AT(unpool, index_scope), .choices = grc_index_scopes}};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_unpool_desc *desc = &spec->desc.unpool;
    GRC_TRY(grc_check_same_planes(spec));
    if (grc_tensor_elements(&desc->x) > GRC_LONGEST_SORT)
        return GRC_INVALID("x is %s; it may have at most 2^31 - 1 elements", grc_tensor_shape(&desc->x).text);
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_INDICES));
    spec->y_is_free = true;
    spec->problem.indexing = grc_flat_indexing(desc->x.rank, desc->index_scope);
    spec->problem.indexing.combine = GRADCL_COMBINE_REPLACE;
    return grc_spec_use_alike(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)variant;
    grc_add_random_resizing(random, 3, line);
    grc_add_random_data_type(random, op, line);
    grc_text_printf(line, " index_scope=%s", grc_index_scopes[grc_one_in(random, 2)]);
}

const grc_family grc_unpool_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(unpool, dy),
    GRC_MOVING_FAMILY(gather),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(unpool), GRC_TENSOR_AT(unpool, INDICES, indices)},
    .min_rank = 3,
    .infers_output_types = true,
    .random_index = grc_random_table_index,
};
