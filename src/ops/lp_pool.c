/* Lp pooling, which has average pooling's shape rule. */
#include "ops/composed_family.h"

#include <string.h>

static const grc_operator operators[] = {
    {"lp_pool", &grc_lp_pool_family, GRC_FORWARD, {GRC_FORWARD_ROLES}},
    {"lp_pool_grad", &grc_lp_pool_family, GRC_GRADIENT, {GRC_ROLES_WITH_X}},
};

static const grc_field fields[] = {
    GRC_WINDOW_FIELDS(lp_pool),
    {"ceil", GRC_AT(lp_pool, ceil_mode), .choices = grc_flag_choices},
    GRC_POWER_FIELD(lp_pool, 0),
    GRC_ACCUMULATE_FIELD(lp_pool),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_lp_pool_desc *desc = &spec->desc.lp_pool;
    grc_spec average = {grc_find_operator("avg_pool"),
                        .desc.pool = {.ceil_mode = desc->ceil_mode, .x = desc->x, .y = desc->y}};
    GRC_TRY(grc_check_power(desc->power));
    for (int axis = 0; axis < GRADCL_MAX_SPATIAL_RANK; axis++)
        grc_set_pool_window(&average.desc.pool, axis, GRC_WINDOW_OF(desc, axis));
    GRC_TRY(grc_spec_resolve(&average));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, average.desc.pool.y.sizes));
    spec->y_is_free = average.y_is_free;
    spec->problem.spatial_rank = average.problem.spatial_rank;
    memcpy(spec->problem.windows, average.problem.windows, sizeof average.problem.windows);
    spec->problem.composed.power = desc->power;
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    grc_random_windows w = grc_add_random_windows(random, line);
    (void)op, (void)variant;
    w.x[1] = grc_random_channels(random);
    grc_add_list(line, "x", w.x, w.rank + 2);
    grc_add_list(line, "window", w.window + 2, w.rank);
    grc_add_random_flag(random, line, "ceil");
    grc_add_random_power(random, line);
}

const grc_family grc_lp_pool_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(lp_pool, accumulate),
    GRC_COMPOSED_FAMILY(lp_pool),
    .min_rank = 3,
};
