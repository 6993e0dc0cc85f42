/* A net: a graph's values and nodes at one set of input sizes. A graph keeps the one that was added, and each plan
 * rewrites a copy. */
#ifndef GRC_GRAPH_NET_H
#define GRC_GRAPH_NET_H

#include "graph/constants.h"

#include <gradcl/graph.h>
#include <string.h>

typedef enum grc_action {
    GRC_NET_OPERATE,
    GRC_NET_RESHAPE,
    GRC_NET_TRANSPOSE,
    GRC_NET_BROADCAST,
    GRC_NET_JOIN,
    GRC_NET_SPLIT
} grc_action;

/* An element-wise node that is one function of its inputs and of numbers. */
typedef struct grc_call {
    const grc_function *function; /* NULL if it is not */
    struct grc_call_argument {
        gradcl_value value; /* 0 for a number */
        double number;      /* NaN unless it is a number or a single real constant */
    } arguments[GRC_MAX_ARITY];
} grc_call;

/* What inference finds out about an operator. */
typedef struct grc_node_facts {
    uint32_t updated_inputs; /* a bit for each port */
    bool is_view;            /* y[i] is x[start + i * step] */
    int64_t start[GRADCL_MAX_RANK], step[GRADCL_MAX_RANK];
    bool is_formula, ends_in_cast; /* the first: `elementwise` with one output, which it computes */
    grc_call call;
    bool has_activation;
    float scale;   /* of a matrix product */
    grc_rows rows; /* of a softmax, a reduction or a layer norm */
} grc_node_facts;

typedef struct grc_net_node {
    grc_action action;
    const grc_operator *op;
    const char *keys; /* each after one blank */
    uint32_t input_count, output_count, number_count;
    gradcl_port *ports;     /* the inputs, then the outputs */
    const int64_t *numbers; /* sizes or axes; of a split, its parts' sizes */
    int64_t axis;
    grc_node_facts facts;
    uint32_t visited_inputs; /* while ordering */
} grc_net_node;

typedef struct grc_net_value {
    gradcl_tensor tensor; /* packed, unless it is an input or an added constant */
    grc_net_node *producer, *last_user;
    grc_constant *constant; /* of one that was added; the graph owns it */
    bool is_constant, is_input, is_output;
    int uses; /* being an output is one. Never too few, and exact after ordering. */
} grc_net_value;

typedef struct grc_net {
    grc_net_value *values; /* from 1; they move when one is added */
    grc_net_node **nodes;  /* as they were added */
    grc_net_node **order;  /* those that the outputs need, each after its inputs */
    int value_count, node_count, order_count;
    int rewritten_count; /* of the order, in the current round */
} grc_net;

/* Makes room for one more in an array that has only ever grown through this. */
gradcl_status grc_make_room(void *array_address, int count, size_t item_bytes);

gradcl_status grc_net_add_value(grc_net *net, const grc_net_value *value, gradcl_value *id);
/* Copies `draft`, infers it, and gives its outputs new values. A failure leaves the net as it was. */
gradcl_status grc_net_add_node(grc_net *net, const grc_net_node *draft, grc_net_node **node);
/* With other tensors for the inputs, in the order that they were added. The caller frees it, even after a failure. */
gradcl_status grc_net_copy(const grc_net *net, const gradcl_tensor *inputs, grc_net *copy);
gradcl_status grc_net_order(grc_net *net);
void grc_net_free(grc_net *net);

static inline const gradcl_tensor *grc_net_tensor(const grc_net *net, gradcl_value value) {
    return &net->values[value].tensor;
}

static inline gradcl_port *grc_node_outputs(const grc_net_node *node) {
    return node->ports + node->input_count;
}

/* 0 if it has none. */
gradcl_value grc_node_input(const grc_net_node *node, gradcl_role role);

static inline bool grc_node_is(const grc_net_node *node, const char *operator_name) {
    return node && node->op && strcmp(node->op->name, operator_name) == 0;
}

/* ---- inference.c ---- */

/* Sets the node's facts and its outputs' tensors. */
gradcl_status grc_net_infer(grc_net *net, grc_net_node *node);
gradcl_status grc_net_spec(const grc_net *net, const grc_net_node *node, grc_spec *spec);
/* The value of a single real constant, or of a view of one; otherwise NaN. */
double grc_net_number(const grc_net *net, gradcl_value value);

/* ---- port_lines.c ---- */

typedef struct grc_port_tensor {
    uint32_t role, index;
    const gradcl_tensor *tensor; /* NULL for an output that is still to be inferred */
} grc_port_tensor;

/* The whole problem line of an operator with those inputs and outputs. */
void grc_print_port_line(const grc_operator *op, const char *keys, const grc_port_tensor *ports, uint32_t input_count,
                         uint32_t count, grc_text *line);
/* Where the value of a key starts, or NULL. It ends at a blank or with the text. */
const char *grc_key_value(const char *keys, const char *key);

/* ---- rewriting.c ---- */

/* Fuses and recognises what it can, and orders the result. */
gradcl_status grc_net_optimize(grc_net *net);

#endif
