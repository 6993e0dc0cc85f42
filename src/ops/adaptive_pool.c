/* Adaptive pooling. An average is a resampling, and a maximum is that of regions which cover the image. */
#include "ops/moving_family.h"

static const grc_operator operators[] = {
    {"adaptive_avg_pool", &grc_adaptive_pool_family, GRC_FORWARD | GRC_AVERAGE, {GRC_FORWARD_ROLES}, GRC_RESAMPLE},
    {"adaptive_avg_pool_grad",
     &grc_adaptive_pool_family,
     GRC_GRADIENT | GRC_AVERAGE,
     {GRC_GRADIENT_ROLES},
     GRC_RESAMPLE_GRAD},
    {"adaptive_max_pool",
     &grc_adaptive_pool_family,
     GRC_FORWARD | GRC_MAXIMUM,
     {GRC_FORWARD_ROLES, [GRC_INDICES] = GRADCL_INDICES},
     GRC_POOLS_REGIONS},
    {"adaptive_max_pool_grad",
     &grc_adaptive_pool_family,
     GRC_GRADIENT | GRC_MAXIMUM,
     {GRC_GRADIENT_ROLES, [GRC_INDICES] = GRADCL_INDICES},
     GRC_SCATTERS},
};

static const grc_field fields[] = {
    {"indices", GRC_AT(adaptive_pool, has_indices), .choices = grc_flag_choices, .needs = GRC_MAXIMUM},
    {"index_scope", GRC_AT(adaptive_pool, index_scope), .choices = grc_index_scopes, .needs = GRC_MAXIMUM},
    GRC_ACCUMULATE_FIELD(adaptive_pool),
};

static gradcl_status check_maximum(grc_spec *spec) {
    gradcl_adaptive_pool_desc *desc = &spec->desc.adaptive_pool;
    bool forward = spec->op->traits & GRC_FORWARD;
    if (desc->x.rank > 5)
        return GRC_INVALID("x has %u spatial axes; the most is 3", desc->x.rank - 2);
    if (!forward && grc_tensor_elements(&desc->y) > GRC_LONGEST_SORT)
        return GRC_INVALID("y is %s; it may have at most 2^31 - 1 elements", grc_tensor_shape(&desc->y).text);
    desc->has_indices |= desc->indices.rank || !forward;
    if (!desc->has_indices) {
        desc->index_scope = GRADCL_INDEX_TENSOR;
        return GRADCL_OK;
    }
    if (forward)
        spec->problem.sampling.plane_indices = desc->index_scope == GRADCL_INDEX_PLANE;
    else
        spec->problem.indexing = grc_flat_indexing(desc->x.rank, desc->index_scope);
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_INDICES, desc->y.rank, desc->y.sizes));
    GRC_TRY(grc_spec_use(spec, GRC_INDICES, forward ? GRADCL_WRITE : GRADCL_READ));
    int64_t planes = desc->index_scope == GRADCL_INDEX_PLANE ? grc_max(desc->x.sizes[0] * desc->x.sizes[1], 1) : 1;
    return grc_check_index_room(&spec->problem, GRC_INDICES, grc_tensor_elements(&desc->x) / planes);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_adaptive_pool_desc *desc = &spec->desc.adaptive_pool;
    GRC_TRY(grc_check_same_planes(spec));
    for (uint32_t axis = 2; axis < desc->x.rank; axis++)
        if (grc_max(desc->x.sizes[axis], desc->y.sizes[axis]) > GRC_LONGEST_SAMPLED_AXIS)
            return GRC_INVALID("x is %s and y is %s; a spatial size may be at most 2^24",
                               grc_tensor_shape(&desc->x).text, grc_tensor_shape(&desc->y).text);
    spec->y_is_free = true;
    spec->problem.accumulate = desc->accumulate;
    if (spec->op->traits & GRC_MAXIMUM)
        GRC_TRY(check_maximum(spec));
    else if (desc->indices.rank)
        return GRC_INVALID("indices do not apply to this operator");
    for (uint32_t axis = 0; spec->op->traits & GRC_AVERAGE && axis < desc->x.rank; axis++)
        spec->problem.window.scalings[axis] =
            (grc_scaling){desc->x.sizes[axis], desc->y.sizes[axis], desc->y.sizes[axis], desc->x.sizes[axis],
                          .filter = GRC_AREA_FILTER};
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)variant;
    grc_add_random_resizing(random, op->traits & GRC_MAXIMUM ? 3 : 4, line);
    if (op->traits & GRC_MAXIMUM) {
        grc_add_random_flag(random, line, "indices");
        grc_text_printf(line, " index_scope=%s", grc_index_scopes[grc_one_in(random, 2)]);
    }
}

/* A scatter's sorted indices may take more than its tensors do. */
static int64_t workspace_budget(const grc_problem *problem) {
    return problem->kind == GRC_SCATTERS ? GRC_HUGE : grc_problem_bytes(problem);
}

const grc_family grc_adaptive_pool_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(adaptive_pool, index_scope),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(adaptive_pool), GRC_TENSOR_AT(adaptive_pool, INDICES, indices)},
    .min_rank = 3,
    .switches = {[GRADCL_INDICES] = "indices"},
    .make_problem = make_problem,
    .random_keys = random_keys,
    .random_index = grc_random_table_index,
    .reference = grc_reference_adaptive_pool,
    .extra_data = 1U << GRC_NOT_FINITE,
    .workspace_budget = workspace_budget,
};
