/* Grid sampling. */
#include "ops/moving_family.h"

static const char *const modes[] = {[GRADCL_INTERPOLATE_LINEAR] = "linear",
                                    [GRADCL_INTERPOLATE_NEAREST] = "nearest",
                                    [GRADCL_INTERPOLATE_CUBIC] = "cubic",
                                    NULL};
static const char *const outsides[] = {
    [GRADCL_OUTSIDE_ZERO] = "zero", [GRADCL_OUTSIDE_BORDER] = "border", [GRADCL_OUTSIDE_REFLECT] = "reflect", NULL};

#define GRID [GRC_COORDINATES] = GRADCL_GRID

static const grc_operator operators[] = {
    {"grid_sample", &grc_grid_sample_family, GRC_FORWARD, {GRC_FORWARD_ROLES, GRID}, GRC_SAMPLES_GRID},
    {"grid_sample_grad_input", &grc_grid_sample_family, GRC_GRADIENT, {GRC_GRADIENT_ROLES, GRID}, GRC_SAMPLES_GRID},
    {"grid_sample_grad_grid",
     &grc_grid_sample_family,
     GRC_GRADIENT | GRC_OF_COORDINATES,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DGRID, GRID},
     GRC_SAMPLES_GRID},
};

static const grc_field fields[] = {
    {"mode", GRC_AT(grid_sample, mode), .choices = modes},
    {"outside", GRC_AT(grid_sample, outside), .choices = outsides},
    GRC_FLAG_FIELD(grid_sample, align_corners, 0),
    GRC_ACCUMULATE_FIELD(grid_sample),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_grid_sample_desc *desc = &spec->desc.grid_sample;
    const gradcl_tensor *x = &desc->x, *grid = &desc->grid;
    gradcl_tensor y = *x;
    GRC_TRY(grc_require_shape(spec, GRADCL_GRID));
    if (x->rank > 5)
        return GRC_INVALID("x has %u spatial axes; the most is 3", x->rank - 2);
    if (grid->rank != x->rank || grid->sizes[0] != x->sizes[0] || grid->sizes[x->rank - 1] != x->rank - 2)
        return GRC_INVALID(
            "grid is %s but x is %s; it must have x's batch, %u spatial axes, and then as many coordinates",
            grc_tensor_shape(grid).text, grc_tensor_shape(x).text, x->rank - 2);
    for (uint32_t axis = 2; axis < x->rank; axis++) {
        if (x->sizes[axis] > GRC_LONGEST_SAMPLED_AXIS)
            return GRC_INVALID("x is %s; a spatial size may be at most 2^24", grc_tensor_shape(x).text);
        y.sizes[axis] = grid->sizes[axis - 1];
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    spec->problem.sampling =
        (grc_sampling){(gradcl_interpolation)desc->mode, (gradcl_outside)desc->outside, desc->align_corners};
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const int64_t ranks[] = {1, 2, 2, 2, 3}, longest[] = {200, 24, 6};
    int64_t rank = GRC_RANDOM_PICK(random, ranks);
    gradcl_tensor x = {.rank = (uint32_t)rank + 2, .sizes = {grc_random_int(random, 1, 2)}}, grid = x;
    (void)op, (void)variant;
    x.sizes[1] = grc_random_int(random, 1, grc_one_in(random, 3) ? 40 : 4);
    for (int axis = 0; axis < rank; axis++) {
        x.sizes[axis + 2] = grc_random_int(random, 1, longest[rank - 1]);
        grid.sizes[axis + 1] = grc_random_int(random, 1, longest[rank - 1]);
    }
    grid.sizes[rank + 1] = rank;
    grc_add_shape(line, "x", x);
    grc_add_shape(line, "grid", grid);
    grc_text_printf(line, " mode=%s", modes[grc_random_int(random, 0, GRADCL_INTERPOLATE_CUBIC)]);
    grc_text_printf(line, " outside=%s", outsides[grc_random_int(random, 0, GRADCL_OUTSIDE_REFLECT)]);
    grc_add_random_flag(random, line, "align_corners");
}

static double random_coordinate(const grc_problem *problem, gradcl_role role, const int64_t *at, grc_random *random) {
    (void)problem, (void)role, (void)at;
    double reach = grc_one_in(random, 20) ? 4 : 1.1;
    return reach * (2 * grc_random_unit(random) - 1);
}

const grc_family grc_grid_sample_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(grid_sample, reserved),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(grid_sample), GRC_TENSOR_AT(grid_sample, GRID, grid),
                       GRC_TENSOR_AT(grid_sample, DGRID, dgrid)},
    .min_rank = 3,
    .second_shape = GRADCL_GRID,
    .reserved_offset = GRC_AT(grid_sample, reserved),
    .make_problem = make_problem,
    .random_keys = random_keys,
    .random_coordinate = random_coordinate,
    .reference = grc_reference_grid_sample,
    .workspace_budget = grc_unlimited_workspace_budget,
};
