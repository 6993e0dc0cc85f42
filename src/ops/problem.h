/* A problem: all that solvers and the reference see of an operator. */
#ifndef GRC_OPS_PROBLEM_H
#define GRC_OPS_PROBLEM_H

#include "core/tensor.h"
#include "ops/families.h"

/* Tap j of window o reads the dense tensor at o * stride - pad_begin + j * dilation. */
typedef struct grc_window {
    int64_t size, stride, dilation, pad_begin, pad_end;
} grc_window;

/* A function of the table with its second and third arguments. */
typedef struct grc_activation {
    const grc_function *function; /* NULL for none */
    float alpha, beta;
} grc_activation;

typedef struct grc_problem {
    const grc_operator *op;
    grc_kind kind;
    gradcl_operand operands[GRC_TENSOR_SLOTS]; /* role 0 where unused */
    uint32_t scalar_types[GRC_SCALAR_ROLES]; /* a bit for each type that a run's scalar becomes; 0 if it is not taken */
    bool accumulate, packed_weights, direct_only, allows_tf32;
    grc_activation activation; /* fused into DST */

    int spatial_rank;
    grc_window windows[GRADCL_MAX_SPATIAL_RANK];

    union {
        GRC_FAMILY_MEMBERS;
    };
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

static inline bool grc_has_trait(const grc_problem *problem, unsigned trait) {
    return (problem->op->traits & trait) != 0;
}

static inline int64_t grc_window_reach(const grc_window *window) {
    return window->dilation * (window->size - 1) + 1;
}

/* Of whole windows along an axis of that size. */
static inline int64_t grc_window_count(const grc_window *window, int64_t size) {
    return (size + window->pad_begin + window->pad_end - grc_window_reach(window)) / window->stride + 1;
}

static inline void grc_set_pool_window(gradcl_pool_desc *desc, int axis, grc_window window) {
    desc->window[axis] = window.size;
    desc->stride[axis] = window.stride;
    desc->dilation[axis] = window.dilation;
    desc->pad_begin[axis] = window.pad_begin;
    desc->pad_end[axis] = window.pad_end;
}

/* The slot that has a role, or -1. The first is for index 0. */
int grc_slot_of(const grc_problem *problem, uint32_t role);
int grc_slot_of_index(const grc_problem *problem, uint32_t role, uint32_t index);
/* "x", "x1", ... */
grc_word grc_tensor_name(uint32_t role, uint32_t index);
grc_word grc_slot_name(const grc_problem *problem, grc_slot slot);
/* NULL if it has none. */
const gradcl_tensor *grc_tensor_in_role(const grc_problem *problem, gradcl_role role);
/* Where output `at` of a padded axis reads an input of `size`, or -1 for a zero. */
int64_t grc_pad_source(const grc_problem *problem, int axis, int64_t size, int64_t at);
/* Elements in one window. */
int64_t grc_window_taps(const grc_problem *problem);
/* Of all its tensors, gaps left out. */
int64_t grc_problem_bytes(const grc_problem *problem);
/* The same, with broadcast tensors at their full size. */
int64_t grc_unbroadcast_bytes(const grc_problem *problem);

#endif
