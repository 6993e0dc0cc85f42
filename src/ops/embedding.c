/* Embeddings: their fields and shape rule. */
#include "ops/moving_family.h"

#include <inttypes.h>

/* The gradient sorts 32-bit numbers. */
enum { MAX_COUNT = 1000000000 };

static const grc_operator operators[] = {
    {"embedding",
     &grc_embedding_family,
     GRC_FORWARD,
     {[GRC_SRC] = GRADCL_W, [GRC_INDICES] = GRADCL_INDICES, [GRC_DST] = GRADCL_Y},
     GRC_MOVES},
    {"embedding_grad",
     &grc_embedding_family,
     GRC_GRADIENT | GRC_OF_WEIGHT,
     {[GRC_SRC] = GRADCL_DY, [GRC_INDICES] = GRADCL_INDICES, [GRC_DST] = GRADCL_DW},
     GRC_SCATTERS},
};

static const grc_field fields[] = {
    {"padding_index", GRC_AT(embedding, padding_index), .type = GRC_FIELD_OPTIONAL,
     .given_offset = GRC_AT(embedding, has_padding_index), .needs = GRC_GRADIENT},
    GRC_ACCUMULATE_FIELD(embedding),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == GRADCL_W
               ? 2
               : (uint32_t)grc_min(spec->desc.embedding.indices.rank + (role == GRADCL_Y), GRADCL_MAX_RANK);
}

static gradcl_status check_shapes(const gradcl_embedding_desc *desc) {
    int64_t rows = desc->w.sizes[0];
    if (desc->w.rank != 2 || rows < 1 || rows > MAX_COUNT)
        return GRC_INVALID("w is %s; it must be rows x depth, with 1 to %d rows", grc_tensor_shape(&desc->w).text,
                           MAX_COUNT);
    if (!grc_has_shape(&desc->indices))
        return GRC_INVALID("the shape of indices is missing");
    if (desc->indices.rank == GRADCL_MAX_RANK || grc_tensor_elements(&desc->indices) > MAX_COUNT)
        return GRC_INVALID("indices is %s; it may have at most %d axes and %d elements",
                           grc_tensor_shape(&desc->indices).text, GRADCL_MAX_RANK - 1, MAX_COUNT);
    if (desc->padding_index < -rows || desc->padding_index >= rows)
        return GRC_INVALID("padding_index is %" PRId64 ", but w has %" PRId64 " rows", desc->padding_index, rows);
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_embedding_desc *desc = &spec->desc.embedding;
    GRC_TRY(check_shapes(desc));
    gradcl_tensor y = desc->indices;
    y.sizes[y.rank++] = desc->w.sizes[1];
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    grc_default_to_packed(&desc->y);
    grc_default_to_packed(&desc->indices);
    desc->w.type = desc->w.type ? desc->w.type : desc->dw.type;
    spec->problem.indexing = (grc_indexing){.tuple = 1,
                                            .skips = desc->has_padding_index,
                                            .skipped = grc_modulo(desc->padding_index, desc->w.sizes[0]),
                                            .combine = GRADCL_COMBINE_ADD};
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const int64_t longest[] = {20000, 40, 9, 3};
    gradcl_tensor w = {.rank = 2}, indices = {.rank = (uint32_t)grc_random_int(random, 1, GRC_COUNT(longest))};
    (void)variant;
    for (uint32_t axis = 0; axis < 2; axis++)
        w.sizes[axis] = grc_random_channels(random);
    for (uint32_t axis = 0; axis < indices.rank; axis++)
        indices.sizes[axis] = grc_random_int(random, 1, longest[indices.rank - 1]);
    grc_add_shape(line, "w", w);
    grc_add_shape(line, "indices", indices);
    if (op->traits & GRC_GRADIENT && grc_one_in(random, 2))
        grc_text_printf(line, " padding_index=%d", (int)grc_random_int(random, -1, 1));
}

const grc_family grc_embedding_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(embedding, reserved),
    .tensor_offsets = {[GRADCL_W] = GRC_AT(embedding, w),
                       [GRADCL_INDICES] = GRC_AT(embedding, indices),
                       [GRADCL_Y] = GRC_AT(embedding, y),
                       [GRADCL_DW] = GRC_AT(embedding, dw),
                       [GRADCL_DY] = GRC_AT(embedding, dy)},
    .own_shapes = {GRADCL_W, GRADCL_INDICES},
    .reserved_offset = GRC_AT(embedding, reserved),
    .rank_of = rank_of,
    .make_problem = make_problem,
    .random_keys = random_keys,
    .random_index = grc_random_table_index,
    .reference = grc_reference_gather,
    .extra_data = 1U << GRC_NOT_FINITE,
    .workspace_budget = grc_unlimited_workspace_budget,
};
