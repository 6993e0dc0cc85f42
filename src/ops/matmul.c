/* Matrix products: their fields and their shape rule. */
#include "ops/random_keys.h"

#include <inttypes.h>

static const grc_operator operators[] = {
    {"matmul",
     &grc_matmul_family,
     GRC_FORWARD,
     {[GRC_SRC] = GRADCL_X, [GRC_WEIGHTS] = GRADCL_W, [GRC_BIAS] = GRADCL_BIAS, [GRC_DST] = GRADCL_Y}},
    {"matmul_grad_input",
     &grc_matmul_family,
     GRC_GRADIENT,
     {[GRC_SRC] = GRADCL_DY, [GRC_WEIGHTS] = GRADCL_W, [GRC_DST] = GRADCL_DX}},
    {"matmul_grad_weight",
     &grc_matmul_family,
     GRC_GRADIENT | GRC_OF_WEIGHT,
     {[GRC_SRC] = GRADCL_X, [GRC_AUX] = GRADCL_DY, [GRC_DST] = GRADCL_DW, [GRC_BIAS] = GRADCL_DBIAS}},
};

static const char *const weight_forms[] = {"plain", "packed", NULL};

static const grc_field fields[] = {
    {"scale", GRC_AT(matmul, scale), .type = GRC_FIELD_FLOAT, .line_default = 1, .zero_is_default = true},
    {"bias", GRC_AT(matmul, has_bias), .choices = grc_flag_choices},
    GRC_ACTIVATION_FIELDS(matmul, GRC_FORWARD),
    {"residual", GRC_AT(matmul, residual), .choices = grc_flag_choices, .needs = GRC_FORWARD},
    {"weights", GRC_AT(matmul, packed_weights), .choices = weight_forms},
    {"arithmetic", GRC_AT(matmul, arithmetic), .choices = grc_arithmetic_choices},
    {"accumulate", GRC_AT(matmul, accumulate), .choices = grc_flag_choices},
};

static gradcl_status infer_shapes(grc_spec *spec) {
    const gradcl_tensor *x = &spec->desc.matmul.x, *w = &spec->desc.matmul.w;
    if (w->rank < 2)
        return w->rank ? GRC_INVALID("w is %s; it needs at least 2 axes (... x K x N)", grc_tensor_shape(w).text)
                       : GRC_INVALID("the shape of w is missing (... x K x N)");
    if (x->sizes[x->rank - 1] != w->sizes[w->rank - 2])
        return GRC_INVALID("x is %s and w is %s; x's last size must be w's last but one", grc_tensor_shape(x).text,
                           grc_tensor_shape(w).text);
    gradcl_tensor y = *x, w_batch = *w;
    y.rank -= 2;
    w_batch.rank -= 2;
    if (!grc_broadcast_shapes(&y, &w_batch))
        return GRC_INVALID("x is %s and w is %s; before their last two axes, sizes must be equal or 1",
                           grc_tensor_shape(x).text, grc_tensor_shape(w).text);
    y.sizes[y.rank++] = x->sizes[x->rank - 2];
    y.sizes[y.rank++] = w->sizes[w->rank - 1];
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, y.rank, y.sizes));
    return grc_spec_set_sizes(spec, GRADCL_BIAS, 1, &y.sizes[y.rank - 1]);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_matmul_desc *desc = &spec->desc.matmul;
    grc_problem *problem = &spec->problem;
    bool weight_gradient = spec->op->traits & GRC_OF_WEIGHT;
    if (desc->accumulate && desc->activation)
        return GRC_INVALID("accumulate is 1, so there cannot be an activation");
    if (desc->reserved2)
        return GRC_INVALID("reserved2 is %u; it must be 0", desc->reserved2);
    desc->has_bias = (desc->has_bias || desc->bias.rank) && spec->op->roles[GRC_BIAS];
    desc->packed_weights &= !weight_gradient;
    desc->scale = desc->scale == 0 ? 1 : desc->scale;
    GRC_TRY(infer_shapes(spec));
    problem->matmul.scale = desc->scale;
    problem->packed_weights = desc->packed_weights;
    problem->accumulate = desc->accumulate || desc->residual;
    grc_spec_set_arithmetic(spec, (gradcl_arithmetic)desc->arithmetic);
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    GRC_TRY(grc_spec_use(spec, weight_gradient ? GRC_AUX : GRC_WEIGHTS, GRADCL_READ));
    if (desc->has_bias)
        GRC_TRY(grc_spec_use(spec, GRC_BIAS, weight_gradient ? GRADCL_WRITE : GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    uint32_t x = spec->desc.matmul.x.rank, w = spec->desc.matmul.w.rank;
    (void)index;
    return role == GRADCL_BIAS ? 1 : role == GRADCL_X || (role == GRADCL_Y && x > w) ? x : w;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const int64_t sizes[] = {1, 2, 3, 5, 8, 13, 16, 24, 37, 64, 70, 130, 300, 1100, 5000};
    static const uint32_t batch_ranks[] = {0, 0, 0, 1, 1, 2, 3, 6};
    gradcl_tensor batch = {.rank = GRC_RANDOM_PICK(random, batch_ranks)};
    int64_t matrix[3];
    (void)variant;
    for (uint32_t axis = 0; axis < batch.rank; axis++)
        batch.sizes[axis] = grc_random_int(random, 1, batch.rank > 2 ? 2 : 7);
    for (int i = 0; i < 3; i++)
        matrix[i] = GRC_RANDOM_PICK(random, sizes);
    for (int i = 0; i < 2; i++) {
        gradcl_tensor shape = grc_random_part_of(random, batch);
        shape.sizes[shape.rank++] = matrix[i];
        shape.sizes[shape.rank++] = matrix[i + 1];
        grc_add_shape(line, i ? "w" : "x", shape);
    }
    grc_add_random_flag(random, line, "bias");
    grc_add_random_arithmetic(random, line);
    grc_text_printf(line, " weights=%s", grc_one_in(random, 2) ? "packed" : "plain");
    grc_text_printf(line, " scale=%s", grc_one_in(random, 3) ? "-0.5" : "1");
    if (op->traits & GRC_FORWARD && grc_one_in(random, 4))
        grc_text_printf(line, " accumulate=1");
    else if (op->traits & GRC_FORWARD)
        grc_add_random_activation(random, line);
    if (op->traits & GRC_FORWARD && grc_one_in(random, 4))
        grc_text_printf(line, " residual=1");
}

static double flops(const grc_problem *problem) {
    const gradcl_tensor *x = grc_tensor_in_role(problem, GRADCL_X), *y = grc_tensor_in_role(problem, GRADCL_Y);
    x = x ? x : grc_tensor_in_role(problem, GRADCL_DX);
    y = y ? y : grc_tensor_in_role(problem, GRADCL_DY);
    return 2.0 * (double)grc_tensor_elements(y) * (double)x->sizes[x->rank - 1];
}

GRC_SOLVERS_IN(matmul);

const grc_family grc_matmul_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(matmul, arithmetic),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(matmul, x),
                       [GRADCL_Y] = GRC_AT(matmul, y),
                       [GRADCL_W] = GRC_AT(matmul, w),
                       [GRADCL_BIAS] = GRC_AT(matmul, bias),
                       [GRADCL_DX] = GRC_AT(matmul, dx),
                       [GRADCL_DY] = GRC_AT(matmul, dy),
                       [GRADCL_DW] = GRC_AT(matmul, dw),
                       [GRADCL_DBIAS] = GRC_AT(matmul, dbias)},
    .min_rank = 2,
    .second_shape = GRADCL_W,
    .switches = {[GRADCL_BIAS] = "bias"},
    .rank_of = rank_of,
    .make_problem = make_problem,
    .reference = grc_reference_matmul,
    .random_keys = random_keys,
    .extra_data = 1U << GRC_NOT_FINITE,
    .flops = flops,
    .solvers = grc_matmul_solvers,
};
