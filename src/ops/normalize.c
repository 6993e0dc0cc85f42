/* Lp and mean-variance normalisation over any axes. */
#include "ops/composed_family.h"

static const char *const moments[] = {
    [GRADCL_MOMENTS_BOTH] = "both", [GRADCL_MOMENTS_MEAN] = "mean", [GRADCL_MOMENTS_SQUARES] = "squares", NULL};

static const grc_operator operators[] = {
    {"lp_normalize", &grc_normalize_family, GRC_FORWARD | GRC_BY_NORM, {GRC_FORWARD_ROLES}},
    {"lp_normalize_grad", &grc_normalize_family, GRC_GRADIENT | GRC_BY_NORM, {GRC_ROLES_WITH_X}},
    {"mean_variance_norm", &grc_normalize_family, GRC_FORWARD | GRC_BY_MOMENTS, {GRC_FORWARD_ROLES}},
    {"mean_variance_norm_grad", &grc_normalize_family, GRC_GRADIENT | GRC_BY_MOMENTS, {GRC_ROLES_WITH_X}},
};

static const grc_field fields[] = {
    {"axes", GRC_AT(normalize, axes), .type = GRC_FIELD_AXES},
    GRC_POWER_FIELD(normalize, GRC_BY_NORM),
    {"moments", GRC_AT(normalize, moments), .choices = moments, .needs = GRC_BY_MOMENTS},
    {"epsilon", GRC_AT(normalize, epsilon), .type = GRC_FIELD_FLOAT, .zero_is_default = true},
    GRC_ACCUMULATE_FIELD(normalize),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_normalize_desc *desc = &spec->desc.normalize;
    bool by_norm = spec->op->traits & GRC_BY_NORM;
    uint32_t every_axis = (1U << desc->x.rank) - 1;
    float usual = by_norm ? 1e-12F : 1e-5F;
    if (by_norm)
        GRC_TRY(grc_check_power(desc->power));
    if (desc->epsilon < 0)
        return GRC_INVALID("epsilon is %s; it must be above 0", grc_float_word(desc->epsilon).text);
    desc->axes = desc->axes == every_axis ? 0 : desc->axes;
    desc->epsilon = desc->epsilon == usual ? 0 : desc->epsilon;
    spec->problem.composed = (grc_composed){desc->axes ? desc->axes : every_axis, (gradcl_moments)desc->moments,
                                            desc->power, desc->epsilon != 0 ? desc->epsilon : usual};
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor x = grc_random_shape(random);
    (void)variant;
    grc_add_shape(line, "x", x);
    grc_add_random_axes(random, x.rank, line);
    if (op->traits & GRC_BY_NORM)
        grc_add_random_power(random, line);
    else
        grc_text_printf(line, " moments=%s", moments[grc_random_int(random, 0, GRADCL_MOMENTS_SQUARES)]);
    if (grc_one_in(random, 3))
        grc_text_printf(line, " epsilon=0.7");
}

const grc_family grc_normalize_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(normalize, epsilon),
    GRC_COMPOSED_FAMILY(normalize),
    .min_rank = 1,
};
