/* A problem: all that solvers and the reference see of an operator. */
#ifndef GRC_OPS_PROBLEM_H
#define GRC_OPS_PROBLEM_H

#include "core/plan.h"
#include "core/tensor.h"
#include "ops/coordinates.h"

#include <gradcl/gradcl.h>

/* Six convolution operators are three problems. Each relates a dense tensor, which the windows slide over, to a strided
 * one with an element per window; the weights are strided channels x dense channels per group x window.
 *
 *   kind               SRC       AUX       DST
 *   forward            dense               strided    conv, conv_transpose_grad_input
 *   backward data      strided             dense      conv_transpose, conv_grad_input
 *   backward weights   dense     strided   weights    both weight gradients; BIAS is an output
 *
 * The other kinds are their operators. SRC is x or dy, DST is y or dx, and AUX is x in a max-pooling gradient. */
typedef enum grc_kind {
    GRC_CONV_FORWARD,
    GRC_CONV_BACKWARD_DATA,
    GRC_CONV_BACKWARD_WEIGHTS,
    GRC_MAX_POOL,
    GRC_MAX_POOL_GRAD,
    GRC_AVG_POOL,
    GRC_AVG_POOL_GRAD,
    GRC_RESAMPLE,
    GRC_RESAMPLE_GRAD,
    GRC_PAD,
    GRC_PAD_GRAD,
    GRC_POINTWISE /* everything that is a formula of matching elements, and sums of those */
} grc_kind;

#define GRC_KIND_BIT(kind) (1U << (kind))

/* Those that are a weighted sum along each axis in turn. */
#define GRC_SEPARABLE_KINDS (GRC_KIND_BIT(GRC_AVG_POOL) | GRC_KIND_BIT(GRC_AVG_POOL_GRAD) | GRC_TABULATED_KINDS)
#define GRC_TABULATED_KINDS                                                                                            \
    (GRC_KIND_BIT(GRC_RESAMPLE) | GRC_KIND_BIT(GRC_RESAMPLE_GRAD) | GRC_KIND_BIT(GRC_PAD) | GRC_KIND_BIT(GRC_PAD_GRAD))

/* What a pointwise problem computes. Inputs are broadcast to the largest shape, and an output with a smaller one is
 * summed down to it, so a copy is also the gradient of an addition. src/ops/operators.c has each one's slots. */
typedef enum grc_operation {
    GRC_COPY,
    GRC_ADD,
    GRC_MULTIPLY,
    GRC_ACTIVATION_GRAD,
    GRC_PRELU,
    GRC_PRELU_GRAD_INPUT,
    GRC_PRELU_GRAD_WEIGHT,
    GRC_SHUFFLE,
    GRC_UNSHUFFLE,
    GRC_NORM,
    GRC_NORM_GRAD_INPUT,
    GRC_NORM_GRAD_WEIGHT,
    GRC_LOSS,
    GRC_LOSS_GRAD,
    GRC_SGD,
    GRC_ADAM
} grc_operation;

typedef struct grc_pointwise {
    grc_operation operation;
    gradcl_activation differentiated;
    int64_t factor;
    int64_t norm_groups; /* 0 in batch normalisation */
    bool inference;
    gradcl_loss loss;
    gradcl_reduction reduction;
    int64_t ignored_label;
    float epsilon, momentum, weight_decay, beta1, beta2;
    bool nesterov, decoupled_decay;
} grc_pointwise;

/* Tap j of window o reads the dense tensor at o * stride - pad_begin + j * dilation. */
typedef struct grc_window {
    int64_t size, stride, dilation, pad_begin, pad_end;
} grc_window;

typedef struct grc_problem {
    grc_kind kind;
    gradcl_operand operands[GRC_TENSOR_SLOTS]; /* role 0 where unused */
    bool accumulate;

    int spatial_rank;
    grc_window windows[GRADCL_MAX_SPATIAL_RANK];

    int64_t groups;
    gradcl_activation activation; /* of DST */
    float alpha;
    bool packed_weights, direct_only;
    grc_slot bias_source; /* the input that dbias sums */

    bool include_pad, plane_indices;

    grc_scaling scalings[GRADCL_MAX_RANK];

    gradcl_pad_mode pad_mode; /* the amounts are in `windows` */

    grc_pointwise pointwise;
    uint32_t scalar_count; /* it takes the gradcl_scalar_roles up to this */
} grc_problem;

static inline bool grc_has(const grc_problem *problem, grc_slot slot) {
    return problem->operands[slot].role != 0;
}

static inline bool grc_writes(const grc_problem *problem, grc_slot slot) {
    return (problem->operands[slot].access & GRADCL_WRITE) != 0;
}

static inline const gradcl_tensor *grc_tensor(const grc_problem *problem, grc_slot slot) {
    return &problem->operands[slot].tensor;
}

static inline int64_t grc_window_reach(const grc_window *window) {
    return window->dilation * (window->size - 1) + 1;
}

/* The slot that has a role, or -1. */
int grc_slot_of(const grc_problem *problem, uint32_t role);
/* NULL if it has none. */
const gradcl_tensor *grc_tensor_in_role(const grc_problem *problem, gradcl_role role);
/* Where output `at` of a padded axis reads an input of `size`, or -1 for a zero. */
int64_t grc_pad_source(const grc_problem *problem, int axis, int64_t size, int64_t at);
/* Elements in one window. */
int64_t grc_window_taps(const grc_problem *problem);
/* Of all its tensors, gaps left out. */
int64_t grc_problem_bytes(const grc_problem *problem);
/* Twice the multiply-adds of a direct convolution, padding included; 0 for other kinds. */
double grc_problem_flops(const grc_problem *problem);

#endif
