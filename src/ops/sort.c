/* Sorting along an axis, and keeping the first k. */
#include "ops/moving_family.h"
#include "ops/rows_family.h"

#include <inttypes.h>

enum { KEEPS_ALL = GRC_OWN_TRAIT(0), KEEPS_SOME = GRC_OWN_TRAIT(1) };

static const grc_operator operators[] = {
    {"sort", &grc_sort_family, GRC_FORWARD | KEEPS_ALL, {GRC_FORWARD_ROLES, [GRC_INDICES] = GRADCL_INDICES}, GRC_SORTS},
    {"top_k",
     &grc_sort_family,
     GRC_FORWARD | KEEPS_SOME,
     {GRC_FORWARD_ROLES, [GRC_INDICES] = GRADCL_INDICES},
     GRC_SORTS},
};

static const grc_field fields[] = {
    {"k", GRC_AT(sort, k), .type = GRC_FIELD_COUNT, .minimum = 1, .required = true, .needs = KEEPS_SOME},
    GRC_AXIS_FIELD(sort),
    GRC_FLAG_FIELD(sort, smallest, KEEPS_SOME),
    GRC_FLAG_FIELD(sort, descending, KEEPS_ALL),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_sort_desc *desc = &spec->desc.sort;
    GRC_TRY(grc_settle_axis(&desc->x, &desc->axis, &desc->has_axis));
    gradcl_tensor y = desc->x;
    int64_t length = y.sizes[desc->axis];
    if (length > GRC_LONGEST_SORT)
        return GRC_INVALID("x has %" PRId64 " elements along the axis; the most is 2^31 - 1", length);
    if (desc->k > length)
        return GRC_INVALID("k is %" PRId64 ", but x has only %" PRId64 " elements along the axis", desc->k, length);
    y.sizes[desc->axis] = desc->k ? desc->k : length;
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_INDICES, y.rank, y.sizes));
    spec->problem.indexing =
        (grc_indexing){.axis = (int)desc->axis, .descending = desc->k ? !desc->smallest : desc->descending};
    GRC_TRY(grc_spec_use_alike(spec));
    return grc_spec_use(spec, GRC_INDICES, GRADCL_WRITE);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor x = grc_add_random_rows(random, true, line);
    int64_t axis = grc_one_in(random, 2) ? (int64_t)x.rank - 1 : grc_random_int(random, 0, (int64_t)x.rank - 1);
    (void)variant;
    grc_add_random_data_type(random, op, line);
    grc_text_printf(line, " axis=%" PRId64, axis);
    grc_add_random_flag(random, line, op->traits & KEEPS_ALL ? "descending" : "smallest");
    if (op->traits & KEEPS_SOME && x.rank)
        grc_text_printf(line, " k=%" PRId64, grc_random_int(random, 1, grc_one_in(random, 2) ? 9 : x.sizes[axis]));
}

const grc_family grc_sort_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(sort, descending),
    GRC_MOVING_FAMILY(sort),
    .tensor_offsets = {GRC_TENSOR_AT(sort, X, x), GRC_TENSOR_AT(sort, Y, y), GRC_TENSOR_AT(sort, INDICES, indices)},
    .min_rank = 1,
    .infers_output_types = true,
};
