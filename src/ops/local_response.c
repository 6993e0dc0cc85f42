/* Local response normalisation. */
#include "ops/composed_family.h"

#define USUAL_ALPHA 1e-4F
#define USUAL_BETA 0.75F

static const grc_operator operators[] = {
    {"local_response_norm", &grc_local_response_family, GRC_FORWARD, {GRC_FORWARD_ROLES}},
    {"local_response_norm_grad", &grc_local_response_family, GRC_GRADIENT, {GRC_ROLES_WITH_X}},
};

static const grc_field fields[] = {
    {"size", GRC_AT(local_response, size), .type = GRC_FIELD_COUNT, .minimum = 1, .required = true},
    {"alpha", GRC_AT(local_response, alpha), .type = GRC_FIELD_FLOAT, .line_default = USUAL_ALPHA},
    {"beta", GRC_AT(local_response, beta), .type = GRC_FIELD_FLOAT, .line_default = USUAL_BETA},
    {"shift", GRC_AT(local_response, shift), .type = GRC_FIELD_FLOAT, .line_default = 1},
    GRC_FLAG_FIELD(local_response, spatial, 0),
    GRC_ACCUMULATE_FIELD(local_response),
};

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_local_response_desc *desc = &spec->desc.local_response;
    if (desc->alpha == 0 && desc->beta == 0 && desc->shift == 0) {
        desc->alpha = USUAL_ALPHA;
        desc->beta = USUAL_BETA;
        desc->shift = 1;
    }
    if (desc->spatial && desc->x.rank < 3)
        return GRC_INVALID("spatial is 1, but x is %s, which has no spatial axis", grc_tensor_shape(&desc->x).text);
    spec->problem.composed = (grc_composed){desc->spatial ? (1U << desc->x.rank) - 4 : 2, .size = desc->size,
                                            .alpha = desc->alpha, .beta = desc->beta, .shift = desc->shift};
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    return grc_spec_use_all(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const char *const betas[] = {"0.75", "0.5", "1", "1.3"};
    gradcl_tensor x = grc_random_shape(random);
    (void)op, (void)variant;
    grc_add_shape(line, "x", x);
    grc_text_printf(line, " alpha=0.8 shift=1.5 beta=%s", GRC_RANDOM_PICK(random, betas));
    grc_text_printf(line, " size=%d", (int)grc_random_int(random, 1, 5));
    grc_text_printf(line, " spatial=%d", x.rank < 5 && grc_one_in(random, 3));
}

const grc_family grc_local_response_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(local_response, spatial),
    GRC_COMPOSED_FAMILY(local_response),
    .min_rank = 2,
};
