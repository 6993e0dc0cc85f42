/* Moving what follows a convolution or a matrix product into it. */
#include "graph/rewriting.h"

#include <float.h>
#include <math.h>

static bool is_convolution(const grc_net_node *node) {
    return grc_node_is(node, "conv") || grc_node_is(node, "conv_transpose");
}

/* The operator whose result `value` is, in any shape, if nothing else uses it. */
static const grc_net_node *source_of(const grc_net *net, gradcl_value value) {
    const grc_net_node *node = grc_sole_source(net, value);
    while (node && node->action == GRC_NET_RESHAPE)
        node = grc_sole_source(net, node->ports->value);
    return node && node->op ? node : NULL;
}

/* The same, if it is a product that is still a plain sum. */
static const grc_net_node *open_product(const grc_net *net, gradcl_value value) {
    const grc_net_node *node = source_of(net, value);
    bool is_product = is_convolution(node) || grc_node_is(node, "matmul");
    return is_product && !node->facts.has_activation && !node->facts.updated_inputs ? node : NULL;
}

static gradcl_value shaped_like(grc_net *net, gradcl_value value, const grc_net_node *node) {
    gradcl_tensor shape = *grc_net_tensor(net, grc_result(node));
    return grc_same_shape(grc_net_tensor(net, value), &shape) && value
               ? value
               : grc_apply_view(net, GRC_NET_RESHAPE, value, shape.rank, shape.sizes);
}

grc_word grc_activation_keys(const grc_function *function, float alpha, float beta) {
    grc_word keys = {""};
    if (function)
        snprintf(keys.text, sizeof keys.text, " activation=%s alpha=%.40s beta=%.40s", function->name,
                 grc_float_word(alpha).text, grc_float_word(beta).text);
    return keys;
}

gradcl_value grc_fold_batch_norm(grc_net *net, const grc_net_node *node) {
    const grc_net_node *conv =
        grc_node_is(node, "batch_norm") ? open_product(net, grc_node_input(node, GRADCL_X)) : NULL;
    grc_spec spec;
    if (!is_convolution(conv) || grc_net_spec(net, node, &spec) != GRADCL_OK || !spec.desc.norm.inference)
        return 0;
    gradcl_value w = grc_node_input(conv, GRADCL_W), bias = grc_node_input(conv, GRADCL_BIAS);
    gradcl_value mean = grc_node_input(node, GRADCL_MEAN), gain = grc_node_input(node, GRADCL_W);
    gradcl_tensor weights = *grc_net_tensor(net, w);
    int axis = grc_node_is(conv, "conv_transpose");
    bool is_foldable = grc_result(conv) == grc_node_input(node, GRADCL_X) && net->values[w].is_constant &&
                       weights.sizes[axis] == grc_net_tensor(net, mean)->sizes[0];
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++)
        is_foldable &= port->role == GRADCL_X || net->values[port->value].is_constant;
    if (!is_foldable)
        return 0;

    grc_word root;
    int64_t sizes[GRADCL_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    sizes[axis] = weights.sizes[axis];
    snprintf(root.text, sizeof root.text, "1/sqrt(f32(x)+%.40s)", grc_float_word(spec.desc.norm.epsilon).text);
    gradcl_value scale = grc_apply_formula(net, root.text, 0, GRC_VALUES(grc_node_input(node, GRADCL_VARIANCE)));
    scale = gain ? grc_apply_formula(net, "x*x1", 0, GRC_VALUES(scale, gain)) : scale;
    gradcl_value shift = bias ? grc_apply_formula(net, "(f32(x)-x1)*x2", 0, GRC_VALUES(bias, mean, scale))
                              : grc_apply_formula(net, "-x*x1", 0, GRC_VALUES(mean, scale));
    shift = gain ? grc_apply_formula(net, "x+x1", 0, GRC_VALUES(shift, grc_node_input(node, GRADCL_BIAS))) : shift;
    gradcl_value column = grc_apply_view(net, GRC_NET_RESHAPE, scale, weights.rank, sizes);
    gradcl_value scaled = grc_apply_formula(net, "x*x1", weights.type, GRC_VALUES(w, column));
    grc_activation after = spec.problem.activation;
    return grc_apply_with(net, conv, grc_activation_keys(after.function, after.alpha, after.beta).text,
                          GRC_PORTS({GRADCL_W, .value = scaled}, {GRADCL_BIAS, .value = shift}));
}

gradcl_value grc_fuse_bias(grc_net *net, const grc_net_node *node) {
    const struct grc_call_argument *terms = grc_arguments_of(node, "add");
    for (int i = 0; terms && i < 2; i++) {
        const grc_net_node *product = open_product(net, terms[i].value);
        gradcl_value bias = terms[!i].value;
        if (!product || !bias || grc_node_input(product, GRADCL_BIAS))
            continue;
        const gradcl_tensor *y = grc_net_tensor(net, terms[i].value), *own = grc_net_tensor(net, grc_result(product));
        bool is_last = !is_convolution(product);
        uint32_t axis = is_last ? y->rank - 1 : 1;
        int64_t channels = own->sizes[is_last ? own->rank - 1 : 1];
        if (axis >= y->rank || y->sizes[axis] != channels || (!is_last && y->sizes[0] != own->sizes[0]) ||
            !grc_spans_axes(grc_net_tensor(net, bias), y, 1U << axis))
            continue;
        bias = grc_apply_view(net, GRC_NET_RESHAPE, bias, 1, &channels);
        return shaped_like(net, grc_apply_with(net, product, "", GRC_PORTS({GRADCL_BIAS, .value = bias})), node);
    }
    return 0;
}

gradcl_value grc_fuse_activation(grc_net *net, const grc_net_node *node) {
    const grc_call *call = &node->facts.call;
    const grc_net_node *source = source_of(net, call->arguments[0].value);
    const grc_function *function = call->function;
    if (!function || !source || !grc_has_key(source->op, "activation") ||
        source->op->family == &grc_activation_family || source->facts.has_activation)
        return 0;
    if (grc_arguments_of(node, "clip") && call->arguments[1].number <= call->arguments[2].number)
        function = grc_activation_function(GRADCL_ACTIVATION_HARD_TANH);
    float parameters[2] = {grc_default_parameter(function, 0), grc_default_parameter(function, 1)};
    for (int i = 1; i < function->arity; i++) {
        if (!(fabs(call->arguments[i].number) <= FLT_MAX))
            return 0;
        parameters[i - 1] = (float)call->arguments[i].number;
    }
    if (!function->activation)
        return 0;
    grc_word keys = grc_activation_keys(function, parameters[0], parameters[1]);
    return shaped_like(net, grc_apply_with(net, source, keys.text, NULL, 0), node);
}

gradcl_value grc_fuse_residual(grc_net *net, const grc_net_node *node) {
    const struct grc_call_argument *terms = grc_arguments_of(node, "add");
    for (int i = 1; terms && i >= 0; i--) {
        const grc_net_node *product = open_product(net, terms[i].value);
        const gradcl_tensor *y = grc_net_tensor(net, terms[i].value), *other = grc_net_tensor(net, terms[!i].value);
        if (!product || y->type != other->type || !grc_same_shape(y, other))
            continue;
        gradcl_port residual = {GRADCL_Y, .value = shaped_like(net, terms[!i].value, product)};
        return shaped_like(net, grc_apply_with(net, product, " residual=1", &residual, 1), node);
    }
    return 0;
}
