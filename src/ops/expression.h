/* An element-wise problem as typed nodes. Inputs are broadcast to the largest shape, and an output with a smaller one
 * is summed down to it, so a copy is also the gradient of an addition. */
#ifndef GRC_OPS_EXPRESSION_H
#define GRC_OPS_EXPRESSION_H

#include "ops/functions.h"
#include "ops/operator.h"

enum { GRC_MAX_NODES = 200, GRC_MAX_STATEMENTS = 64 };

typedef enum grc_node_kind {
    GRC_TENSOR_NODE,    /* `source` is its slot */
    GRC_NUMBER_NODE,    /* compiled in */
    GRC_PARAMETER_NODE, /* the problem's alpha (`source` 0) or beta */
    GRC_SCALAR_NODE,    /* `source` is its gradcl_scalar_role */
    GRC_CAST_NODE,      /* of argument 0; with `source` 1, a narrow real type rounds */
    GRC_CALL_NODE,
    GRC_SLOPE_NODE /* dy, which follows the call's arguments, times the derivative by the argument `source` */
} grc_node_kind;

/* A slope's `source`: by the first argument, for which the function's value stands in. */
enum { GRC_BY_OUTPUT = GRC_MAX_ARITY };

/* It follows its arguments. Those of a call or slope all have its type, except that a predicate's is bool. Values of a
 * narrow real type are not rounded to it. */
typedef struct grc_expression_node {
    uint8_t kind, type, source, function;
    uint8_t arguments[GRC_MAX_ARITY + 1];
    union {
        double real;
        uint64_t whole;
    };
} grc_expression_node;

typedef struct grc_expression {
    grc_expression_node nodes[GRC_MAX_NODES];
    int count;
    uint8_t results[GRC_TENSOR_SLOTS]; /* the node of each output */
} grc_expression;

static inline int grc_argument_count(const grc_expression_node *node) {
    int arity = grc_functions[node->function].arity;
    return node->kind == GRC_CALL_NODE ? arity : node->kind == GRC_SLOPE_NODE ? arity + 1 : node->kind == GRC_CAST_NODE;
}

/* Given the nodes that are wanted, marks those that they need too. */
static inline void grc_mark_needed(const grc_expression *expression, bool needed[GRC_MAX_NODES]) {
    for (int n = expression->count - 1; n >= 0; n--)
        for (int i = 0; needed[n] && i < grc_argument_count(&expression->nodes[n]); i++)
            needed[expression->nodes[n].arguments[i]] = true;
}

grc_reference_fn grc_reference_expression;

#endif
