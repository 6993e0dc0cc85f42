/* Random numbers. */
#include "ops/random_keys.h"

enum { STATE_WORDS = 6 };

static const char *const distributions[] = {
    [GRADCL_UNIFORM] = "uniform", [GRADCL_NORMAL] = "normal", [GRADCL_BITS] = "bits", NULL};

static const grc_operator operators[] = {
    {"random",
     &grc_random_family,
     GRC_FORWARD,
     {[GRC_AUX] = GRADCL_STATE, [GRC_DST] = GRADCL_Y, [GRC_NEXT_STATE] = GRADCL_NEXT_STATE}},
};

static const grc_field fields[] = {
    {"distribution", GRC_AT(random, distribution), .choices = distributions},
    {"scale", GRC_AT(random, scale), .type = GRC_FIELD_FLOAT, .line_default = 1, .zero_is_default = true},
    {"shift", GRC_AT(random, shift), .type = GRC_FIELD_FLOAT},
    {"state", GRC_AT(random, has_state), .choices = grc_flag_choices},
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == GRADCL_Y ? spec->desc.random.y.rank : 1;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_random_desc *desc = &spec->desc.random;
    bool gives_bits = desc->distribution == GRADCL_BITS;
    if (gives_bits && (desc->scale != 1 || desc->shift != 0))
        return GRC_INVALID("scale and shift do not apply to bits");
    /* A line's default type is f32. */
    desc->y.type = gives_bits && desc->y.type <= GRADCL_F32 ? GRADCL_U32 : desc->y.type;
    GRC_TRY(grc_spec_use(spec, GRC_DST, GRADCL_WRITE));
    uint32_t type = grc_tensor(&spec->problem, GRC_DST)->type;
    if (gives_bits ? type != GRADCL_U32 : !grc_is_float(type))
        return GRC_INVALID("y.type is %s; it must be %s", grc_types[type].name,
                           gives_bits ? "u32" : grc_type_list(GRC_FLOATS).text);
    spec->problem.generator = (grc_generator){(gradcl_distribution)desc->distribution, desc->scale, desc->shift};
    desc->has_state |= desc->state.rank || desc->next_state.rank;
    spec->problem.scalar_types[GRADCL_SEED] = desc->has_state ? 0 : 1U << GRADCL_U64;
    for (int i = 0; i < 2 && desc->has_state; i++) {
        GRC_TRY(grc_spec_set_sizes(spec, i ? GRADCL_NEXT_STATE : GRADCL_STATE, 1, (int64_t[]){STATE_WORDS}));
        GRC_TRY(grc_spec_use(spec, i ? GRC_NEXT_STATE : GRC_AUX, i ? GRADCL_WRITE : GRADCL_READ));
    }
    return GRADCL_OK;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    int64_t distribution = grc_random_int(random, 0, GRADCL_BITS);
    (void)op, (void)variant;
    grc_add_shape(line, "y", grc_random_any_shape(random));
    grc_text_printf(line, " distribution=%s%s", distributions[distribution],
                    distribution == GRADCL_BITS ? "" : " scale=3 shift=-1");
    grc_add_random_flag(random, line, "state");
}

GRC_SOLVERS_IN(random);

const grc_family grc_random_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(random, shift),
    .tensor_offsets = {GRC_TENSOR_AT(random, Y, y), GRC_TENSOR_AT(random, STATE, state),
                       GRC_TENSOR_AT(random, NEXT_STATE, next_state)},
    .own_shapes = {GRADCL_Y},
    .switches = {[GRADCL_STATE] = "state"},
    .reserved_offset = GRC_AT(random, reserved),
    .takes_any_tensor = true,
    .only_types = 1U << GRADCL_F32 | 1U << GRADCL_F16 | 1U << GRADCL_BF16 | 1U << GRADCL_U32,
    .rank_of = rank_of,
    .make_problem = make_problem,
    .random_keys = random_keys,
    .reference = grc_reference_random,
    .solvers = grc_random_solvers,
};
