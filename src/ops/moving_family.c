#include "ops/moving_family.h"

#include <string.h>

gradcl_status grc_spec_use_alike(grc_spec *spec) {
    GRC_TRY(grc_spec_use_all(spec));
    return grc_spec_check_same_types(spec, GRC_SRC);
}

gradcl_status grc_require_shape(const grc_spec *spec, gradcl_role role) {
    return grc_has_shape(grc_spec_tensor(spec, role))
               ? GRADCL_OK
               : GRC_INVALID("the shape of %s is missing", gradcl_role_name(role));
}

gradcl_status grc_check_same_planes(const grc_spec *spec) {
    const gradcl_tensor *x = grc_spec_tensor(spec, GRADCL_X), *y = grc_spec_tensor(spec, GRADCL_Y);
    GRC_TRY(grc_require_shape(spec, GRADCL_Y));
    if (y->rank != x->rank || y->sizes[0] != x->sizes[0] || y->sizes[1] != x->sizes[1])
        return GRC_INVALID("y is %s but x is %s; they must have the same axes, batch and channels",
                           grc_tensor_shape(y).text, grc_tensor_shape(x).text);
    return GRADCL_OK;
}

grc_indexing grc_flat_indexing(uint32_t rank, uint32_t scope) {
    int axis = scope == GRADCL_INDEX_PLANE ? 2 : 0;
    return (grc_indexing){.axis = axis, .tuple = (int)rank - axis, .is_flat = true, .combine = GRADCL_COMBINE_ADD};
}

void grc_add_random_data_type(grc_random *random, const grc_operator *op, grc_text *line) {
    if (op->traits & GRC_FORWARD && !strstr(grc_text_string(line), " type=") && grc_one_in(random, 2))
        grc_text_printf(line, " type=%s",
                        grc_types[grc_random_type(random, GRC_INTEGERS_OF_ANY_SIGN | GRC_BOOLEANS)].name);
}

int64_t grc_random_table_index(const grc_problem *problem, const int64_t *at, bool may_stray, grc_random *random) {
    const grc_indexing *indexing = &problem->indexing;
    const gradcl_tensor *table = grc_tensor(problem, problem->kind == GRC_MOVES ? GRC_SRC : GRC_DST);
    int last = (int)grc_tensor(problem, GRC_INDICES)->rank - 1;
    int64_t size = table->sizes[indexing->axis + (indexing->form == GRADCL_FORM_ND ? at[last] : 0)];
    for (int i = 1; indexing->is_flat && i < indexing->tuple; i++)
        size *= table->sizes[indexing->axis + i];
    if (may_stray && grc_one_in(random, 50)) /* in range only if its high bits are lost */
        return (grc_one_in(random, 2) ? 1 : -1) * (INT64_C(1) << 32);
    return may_stray && grc_one_in(random, 8) ? grc_random_int(random, -2 * size - 1, 2 * size)
                                              : grc_random_int(random, 0, size - 1);
}
