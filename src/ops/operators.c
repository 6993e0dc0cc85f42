/* Every operator, and the roles that its tensors take in its problem. */
#include "core/arith.h"
#include "ops/spec.h"

#include <string.h>

const grc_operator grc_operators[] = {
    {"conv_transpose",
     &grc_conv_family,
     GRC_FORWARD | GRC_TRANSPOSED,
     GRC_CONV_BACKWARD_DATA,
     {[GRC_SRC] = GRADCL_X, [GRC_WEIGHTS] = GRADCL_W, [GRC_BIAS] = GRADCL_BIAS, [GRC_DST] = GRADCL_Y}},
    {"conv_transpose_grad_input",
     &grc_conv_family,
     GRC_GRADIENT | GRC_TRANSPOSED,
     GRC_CONV_FORWARD,
     {[GRC_SRC] = GRADCL_DY, [GRC_WEIGHTS] = GRADCL_W, [GRC_DST] = GRADCL_DX}},
    {"conv_transpose_grad_weight",
     &grc_conv_family,
     GRC_GRADIENT | GRC_TRANSPOSED,
     GRC_CONV_BACKWARD_WEIGHTS,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DW, [GRC_BIAS] = GRADCL_DBIAS}},
    {"conv",
     &grc_conv_family,
     GRC_FORWARD,
     GRC_CONV_FORWARD,
     {[GRC_SRC] = GRADCL_X, [GRC_WEIGHTS] = GRADCL_W, [GRC_BIAS] = GRADCL_BIAS, [GRC_DST] = GRADCL_Y}},
    {"conv_grad_input",
     &grc_conv_family,
     GRC_GRADIENT,
     GRC_CONV_BACKWARD_DATA,
     {[GRC_SRC] = GRADCL_DY, [GRC_WEIGHTS] = GRADCL_W, [GRC_DST] = GRADCL_DX}},
    {"conv_grad_weight",
     &grc_conv_family,
     GRC_GRADIENT,
     GRC_CONV_BACKWARD_WEIGHTS,
     {[GRC_SRC] = GRADCL_X, [GRC_AUX] = GRADCL_DY, [GRC_DST] = GRADCL_DW, [GRC_BIAS] = GRADCL_DBIAS}},
    {"max_pool",
     &grc_pool_family,
     GRC_FORWARD | GRC_MAXIMUM,
     GRC_MAX_POOL,
     {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y, [GRC_INDICES] = GRADCL_INDICES}},
    {"max_pool_grad",
     &grc_pool_family,
     GRC_GRADIENT | GRC_MAXIMUM,
     GRC_MAX_POOL_GRAD,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DX, [GRC_INDICES] = GRADCL_INDICES}},
    {"avg_pool",
     &grc_pool_family,
     GRC_FORWARD | GRC_AVERAGE,
     GRC_AVG_POOL,
     {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y}},
    {"avg_pool_grad",
     &grc_pool_family,
     GRC_GRADIENT | GRC_AVERAGE,
     GRC_AVG_POOL_GRAD,
     {[GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX}},
    {"resample", &grc_resample_family, GRC_FORWARD, GRC_RESAMPLE, {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y}},
    {"resample_grad",
     &grc_resample_family,
     GRC_GRADIENT,
     GRC_RESAMPLE_GRAD,
     {[GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX}},
};

const int grc_operator_count = GRC_COUNT(grc_operators);

const grc_operator *grc_find_operator(const char *name) {
    for (int i = 0; i < grc_operator_count; i++)
        if (strcmp(grc_operators[i].name, name) == 0)
            return &grc_operators[i];
    return NULL;
}

const char *gradcl_role_name(gradcl_role role) {
    static const char *const names[GRC_ROLES] = {NULL, "x", "y", "w", "bias", "indices", "dx", "dy", "dw", "dbias"};
    return (unsigned)role < GRC_ROLES ? names[role] : NULL;
}

gradcl_role grc_forward_role(gradcl_role role) {
    return role >= GRADCL_DX && role <= GRADCL_DBIAS ? (gradcl_role)(role - GRADCL_DX + GRADCL_X) : role;
}
