/* Rules that make a net faster. A rule builds a second way to make a node's output, and then swaps it in; inference
 * checks each piece, and whatever it refuses is left as it was. */
#ifndef GRC_GRAPH_REWRITING_H
#define GRC_GRAPH_REWRITING_H

#include "graph/net.h"

/* Given a node with one output. Returns the value that should replace it, or 0. */
typedef gradcl_value grc_rule(grc_net *net, const grc_net_node *node);

grc_rule grc_write_as_formula, grc_simplify_power, grc_fuse_unary_chain, grc_fuse_chain;
grc_rule grc_fold_batch_norm, grc_fuse_bias, grc_fuse_activation, grc_fuse_residual;
grc_rule grc_recognize_norm, grc_fuse_affine, grc_recognize_attention;
grc_rule grc_convolve_by_product, grc_extend_join;

/* ---- Building. Each gives 0 if it is refused, or is given a 0. ---- */

#define GRC_PORTS(...) (gradcl_port[]){__VA_ARGS__}, (uint32_t)GRC_COUNT(((gradcl_port[]){__VA_ARGS__}))
#define GRC_VALUES(...) (gradcl_value[]){__VA_ARGS__}, (uint32_t)GRC_COUNT(((gradcl_value[]){__VA_ARGS__}))

/* Empty for no function. */
grc_word grc_activation_keys(const grc_function *function, float alpha, float beta);

gradcl_value grc_apply_draft(grc_net *net, const grc_net_node *draft);
gradcl_value grc_apply(grc_net *net, const char *operator_name, const char *keys, const gradcl_port *inputs,
                       uint32_t count);
/* `node` again, with more keys, and with inputs that join or replace its own. */
gradcl_value grc_apply_with(grc_net *net, const grc_net_node *node, const char *keys, const gradcl_port *inputs,
                            uint32_t count);
/* With `type` 0, the result has its own. */
gradcl_value grc_apply_formula(grc_net *net, const char *function, uint32_t type, const gradcl_value *inputs,
                               uint32_t count);
gradcl_value grc_apply_view(grc_net *net, grc_action action, gradcl_value x, uint32_t rank, const int64_t *numbers);

/* ---- Matching ---- */

static inline gradcl_value grc_result(const grc_net_node *node) {
    return grc_node_outputs(node)->value;
}

/* The node that makes a value and nothing else, if nothing else uses the value; otherwise NULL. */
const grc_net_node *grc_sole_source(const grc_net *net, gradcl_value value);
/* The arguments with which a node calls that function, or NULL if it does something else. */
const struct grc_call_argument *grc_arguments_of(const grc_net_node *node, const char *function);
/* Whether `vector` broadcasts against `whole` with all of its sizes along those axes, and 1 along the rest. */
bool grc_spans_axes(const gradcl_tensor *vector, const gradcl_tensor *whole, uint32_t axes);

#endif
