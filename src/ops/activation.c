/* Activations and PReLU: their fields and shape rules. */
#include "core/arith.h"
#include "ops/spec.h"

#include <inttypes.h>

static const grc_field activation_fields[] = {
    {"activation", GRC_AT(activation, activation), .choices = grc_activation_choices},
    {"alpha", GRC_AT(activation, alpha), .type = GRC_FIELD_FLOAT, .line_default = GRC_DEFAULT_ALPHA},
    {"from_output", GRC_AT(activation, from_output), .choices = grc_flag_choices, .needs = GRC_GRADIENT},
    GRC_ACCUMULATE_FIELD(activation),
};

static gradcl_status reduce_activation(grc_spec *spec) {
    gradcl_activation_desc *desc = &spec->desc.activation;
    grc_problem *problem = &spec->problem;
    if (desc->activation == GRADCL_ACTIVATION_NONE)
        return GRC_INVALID("activation is missing; it must be relu, leaky_relu, sigmoid, tanh or silu");
    grc_spec_set_activation(spec, desc->activation, &desc->alpha);
    if (desc->from_output && (desc->activation == GRADCL_ACTIVATION_SILU || desc->alpha < 0))
        return GRC_INVALID("from_output is 1, but y does not determine the gradient of %s",
                           desc->alpha < 0 ? "a negative slope" : "silu");
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    problem->accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    if (spec->op->traits & GRC_GRADIENT) {
        problem->pointwise.differentiated = problem->activation;
        problem->activation = GRADCL_ACTIVATION_NONE;
        GRC_TRY(grc_spec_use(spec, desc->from_output ? GRC_WEIGHTS : GRC_AUX, GRADCL_READ));
    }
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

const grc_family grc_activation_family = {
    .desc_name = "gradcl_activation_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_activation_desc, reserved),
    .desc_size = sizeof(gradcl_activation_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(activation, x),
                       [GRADCL_Y] = GRC_AT(activation, y),
                       [GRADCL_DX] = GRC_AT(activation, dx),
                       [GRADCL_DY] = GRC_AT(activation, dy)},
    .fields = activation_fields,
    .field_count = GRC_COUNT(activation_fields),
    .min_rank = 1,
    .reserved_offset = GRC_AT(activation, reserved),
    .reduce = reduce_activation,
};

static const grc_field prelu_fields[] = {GRC_ACCUMULATE_FIELD(prelu)};

static gradcl_status reduce_prelu(grc_spec *spec) {
    const gradcl_prelu_desc *desc = &spec->desc.prelu;
    if (!desc->w.rank)
        GRC_TRY(grc_spec_set_sizes(spec, GRADCL_W, 1, &desc->x.sizes[1]));
    if (desc->w.rank != 1 || (desc->w.sizes[0] != 1 && desc->w.sizes[0] != desc->x.sizes[1]))
        return GRC_INVALID("w is %s; it must be 1, or x's channels, %" PRId64, grc_tensor_shape(&desc->w).text,
                           desc->x.sizes[1]);
    GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    spec->problem.accumulate = desc->accumulate;
    return grc_spec_use_all(spec);
}

static uint32_t prelu_rank_of(const grc_spec *spec, gradcl_role role) {
    return role == GRADCL_W ? 1 : spec->desc.prelu.x.rank;
}

const grc_family grc_prelu_family = {
    .desc_name = "gradcl_prelu_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_prelu_desc, dw),
    .desc_size = sizeof(gradcl_prelu_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(prelu, x),
                       [GRADCL_Y] = GRC_AT(prelu, y),
                       [GRADCL_W] = GRC_AT(prelu, w),
                       [GRADCL_DX] = GRC_AT(prelu, dx),
                       [GRADCL_DY] = GRC_AT(prelu, dy),
                       [GRADCL_DW] = GRC_AT(prelu, dw)},
    .fields = prelu_fields,
    .field_count = GRC_COUNT(prelu_fields),
    .min_rank = 2,
    .second_shape = GRADCL_W,
    .rank_of = prelu_rank_of,
    .reduce = reduce_prelu,
};
