/* An operator as a row of its family's table, and the hooks through which a family is reached. */
#ifndef GRC_OPS_OPERATOR_H
#define GRC_OPS_OPERATOR_H

#include "core/plan.h"
#include "core/random.h"

#include <gradcl/gradcl.h>

struct grc_family;
struct grc_inputs;
struct grc_solver;

/* What sets operators of one family apart. A family's header names its own traits. */
enum { GRC_FORWARD = 1, GRC_GRADIENT = 2, GRC_OF_WEIGHT = 4 };
#define GRC_OWN_TRAIT(number) (8 << (number))

/* For families whose solvers each serve only some of the operators.
 *
 * Six convolution operators are three problems. Each relates a dense tensor, which the windows slide over, to a strided
 * one with an element per window; the weights are strided channels x dense channels per group x window.
 *
 *   kind               SRC       AUX       DST
 *   forward            dense               strided    conv, conv_transpose_grad_input
 *   backward data      strided             dense      conv_transpose, conv_grad_input
 *   backward weights   dense     strided   weights    both weight gradients; BIAS is an output
 *
 * The other kinds are their operators. SRC is x or dy, DST is y or dx, and AUX is x in a max-pooling gradient. */
typedef enum grc_kind {
    GRC_WHOLE_FAMILY,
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
    /* The rest say which solvers serve an operator. */
    GRC_MOVES,
    GRC_SCATTERS,
    GRC_SORTS,
    GRC_FINDS_NONZERO,
    GRC_SAMPLES_GRID,
    GRC_ALIGNS_REGIONS,
    GRC_POOLS_REGIONS
} grc_kind;

#define GRC_KIND_BIT(kind) (1U << (kind))
/* Convolution, pooling, resampling and padding. */
#define GRC_WINDOW_KINDS (GRC_KIND_BIT(GRC_MOVES) - GRC_KIND_BIT(GRC_CONV_FORWARD))

typedef struct grc_operator {
    const char *name;
    const struct grc_family *family;
    unsigned traits;
    gradcl_role roles[GRC_TENSOR_SLOTS]; /* tensors of one role are numbered in the order of their slots */
    grc_kind kind;
    gradcl_role leader; /* the tensor that leads its lines, where that is not the one that its family says */
    bool needs_reals;   /* as a gradient does */
} grc_operator;

/* One output element, as the reference has it. */
typedef struct grc_expected {
    double value;     /* before any fused activation or accumulation */
    double magnitude; /* the sum of its terms' absolute values */
    int64_t terms;
    uint64_t whole;   /* the value, where the output's type is not real */
    bool is_open;     /* the definition leaves it open, so any value will do */
    int64_t searched; /* elements that it looked at besides its terms */
    double weighted;  /* in attention, whose magnitude is a whole bound: the plain sum of absolute values */
} grc_expected;

typedef grc_expected grc_reference_fn(const struct grc_inputs *inputs, grc_slot output, const int64_t *at);

/* Appends a random problem's shapes and fields. It may be invalid, and the caller then draws again. `variant` is below
 * the family's count of them, or is negative for any. */
typedef void grc_random_keys_fn(grc_random *random, const grc_operator *op, int variant, grc_text *line);

#endif
