/* The pooling family: its fields and its shape rule. */
#include "ops/random_keys.h"

#include <inttypes.h>

#define AT(field) offsetof(gradcl_pool_desc, field)

static const grc_operator operators[] = {
    {"max_pool",
     &grc_pool_family,
     GRC_FORWARD | GRC_MAXIMUM,
     {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y, [GRC_INDICES] = GRADCL_INDICES},
     GRC_MAX_POOL},
    {"max_pool_grad",
     &grc_pool_family,
     GRC_GRADIENT | GRC_MAXIMUM,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DX, [GRC_INDICES] = GRADCL_INDICES},
     GRC_MAX_POOL_GRAD},
    {"avg_pool",
     &grc_pool_family,
     GRC_FORWARD | GRC_AVERAGE,
     {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y},
     GRC_AVG_POOL},
    {"avg_pool_grad",
     &grc_pool_family,
     GRC_GRADIENT | GRC_AVERAGE,
     {[GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX},
     GRC_AVG_POOL_GRAD},
};

static const grc_field fields[] = {
    GRC_WINDOW_FIELDS(pool),
    {"ceil", AT(ceil_mode), .choices = grc_flag_choices},
    {"include_pad", AT(include_pad), .choices = grc_flag_choices, .needs = GRC_AVERAGE},
    {"indices", AT(has_indices), .choices = grc_flag_choices, .needs = GRC_MAXIMUM},
    {"index_scope", AT(index_scope), .choices = grc_index_scopes, .needs = GRC_MAXIMUM},
    {"accumulate", AT(accumulate), .choices = grc_flag_choices, .needs = GRC_GRADIENT},
};

static gradcl_status infer_size(grc_spec *spec, int axis, int64_t *output) {
    const gradcl_pool_desc *desc = &spec->desc.pool;
    const grc_window *window = &spec->problem.windows[axis];
    int64_t input = desc->x.sizes[axis + 2], padded = input + window->pad_begin + window->pad_end;
    int64_t down = grc_floor_div(padded - grc_window_reach(window), window->stride) + 1;
    int64_t up = grc_ceil_div(padded - grc_window_reach(window), window->stride) + 1;
    int64_t inferred = desc->ceil_mode ? up - ((up - 1) * window->stride >= input + window->pad_begin) : down;
    *output = desc->y.rank == desc->x.rank && up >= 1 ? desc->y.sizes[axis + 2] : inferred;
    if (*output < 1)
        return GRC_INVALID("on spatial axis %d the window spans %" PRId64 " but x has only %" PRId64 " with its pad",
                           axis, grc_window_reach(window), padded);
    if (*output < grc_min(down, inferred) || *output > up)
        return GRC_INVALID("y has size %" PRId64 " on spatial axis %d; x, window, stride and pad allow %" PRId64
                           " to %" PRId64,
                           *output, axis, grc_min(down, inferred), up);
    spec->y_is_free |= *output != inferred;
    return GRADCL_OK;
}

static gradcl_status use_indices(grc_spec *spec, gradcl_access access) {
    const gradcl_pool_desc *desc = &spec->desc.pool;
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_INDICES, desc->y.rank, desc->y.sizes));
    GRC_TRY(grc_spec_use(spec, GRC_INDICES, access));
    int64_t count = 1;
    for (uint32_t axis = desc->index_scope == GRADCL_INDEX_PLANE ? 2 : 0; axis < desc->x.rank; axis++)
        count *= desc->x.sizes[axis];
    return grc_check_index_room(&spec->problem, GRC_INDICES, count);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_pool_desc *desc = &spec->desc.pool;
    grc_problem *problem = &spec->problem;
    int64_t y[GRADCL_MAX_RANK] = {desc->x.sizes[0], desc->x.sizes[1]};
    problem->spatial_rank = (int)desc->x.rank - 2;
    for (int axis = 0; axis < problem->spatial_rank; axis++) {
        problem->windows[axis] = GRC_WINDOW_OF(desc, axis);
        GRC_TRY(infer_size(spec, axis, &y[axis + 2]));
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, y));
    if (desc->indices.rank && spec->op->traits & GRC_AVERAGE)
        return GRC_INVALID("indices do not apply to this operator");
    desc->has_indices |= desc->indices.rank != 0;
    if (!desc->has_indices)
        desc->index_scope = GRADCL_INDEX_TENSOR;

    problem->window.include_pad = desc->include_pad;
    problem->window.plane_indices = desc->index_scope == GRADCL_INDEX_PLANE;
    problem->accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    if (desc->has_indices)
        GRC_TRY(use_indices(spec, spec->op->traits & GRC_FORWARD ? GRADCL_WRITE : GRADCL_READ));
    else if (problem->kind == GRC_MAX_POOL_GRAD)
        GRC_TRY(grc_spec_use(spec, GRC_AUX, GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)variant;
    grc_random_windows w = grc_add_random_windows(random, line);
    w.x[1] = grc_random_channels(random);
    grc_add_list(line, "x", w.x, w.rank + 2);
    grc_add_list(line, "window", w.window + 2, w.rank);
    grc_text_printf(line, " ceil=%d", grc_one_in(random, 2));
    grc_text_printf(line, " %s=%d", op->traits & GRC_AVERAGE ? "include_pad" : "indices", grc_one_in(random, 2));
    if (op->traits & GRC_MAXIMUM && grc_one_in(random, 2))
        grc_text_printf(line, " index_scope=plane");
}

const grc_family grc_pool_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(pool, accumulate),
    .tensor_offsets = {[GRADCL_X] = AT(x),
                       [GRADCL_Y] = AT(y),
                       [GRADCL_INDICES] = AT(indices),
                       [GRADCL_DX] = AT(dx),
                       [GRADCL_DY] = AT(dy)},
    .min_rank = 3,
    .switches = {[GRADCL_INDICES] = "indices"},
    .make_problem = make_problem,
    .random_keys = random_keys,
    .reference = grc_reference_pool,
    .extra_data = 1U << GRC_NOT_FINITE,
};
