#include "graph/rewriting.h"

#include <string.h>

gradcl_value grc_apply_draft(grc_net *net, const grc_net_node *draft) {
    grc_net_node *node;
    for (uint32_t i = 0; i < draft->input_count; i++)
        if (!draft->ports[i].value)
            return 0;
    return grc_net_add_node(net, draft, &node) == GRADCL_OK ? grc_result(node) : 0;
}

gradcl_value grc_apply(grc_net *net, const char *operator_name, const char *keys, const gradcl_port *inputs,
                       uint32_t count) {
    gradcl_port ports[GRC_TENSOR_SLOTS + 1];
    memcpy(ports, inputs, count * sizeof *ports);
    ports[count] = (gradcl_port){GRADCL_Y};
    return grc_apply_draft(
        net, &(grc_net_node){GRC_NET_OPERATE, grc_find_operator(operator_name), keys, count, 1, .ports = ports});
}

gradcl_value grc_apply_with(grc_net *net, const grc_net_node *node, const char *keys, const gradcl_port *inputs,
                            uint32_t count) {
    gradcl_port ports[GRC_TENSOR_SLOTS];
    uint32_t total = node->input_count;
    memcpy(ports, node->ports, total * sizeof *ports);
    for (const gradcl_port *input = inputs; count--; input++) {
        uint32_t at = 0;
        while (at < total && ports[at].role != input->role)
            at++;
        ports[at] = *input;
        total += at == total;
    }
    grc_text all = {0};
    grc_text_printf(&all, "%s%s", node->keys, keys);
    gradcl_value y = all.failed ? 0 : grc_apply(net, node->op->name, grc_text_string(&all), ports, total);
    grc_text_free(&all);
    return y;
}

gradcl_value grc_apply_formula(grc_net *net, const char *function, uint32_t type, const gradcl_value *inputs,
                               uint32_t count) {
    gradcl_port ports[GRADCL_MAX_ELEMENTWISE_TENSORS];
    for (uint32_t i = 0; i < count; i++)
        ports[i] = (gradcl_port){GRADCL_X, i, inputs[i]};
    grc_text keys = {0};
    grc_text_printf(&keys, " function=%s%s%s", function, type ? " y.type=" : "", type ? grc_types[type].name : "");
    gradcl_value y = keys.failed ? 0 : grc_apply(net, "elementwise", keys.data, ports, count);
    grc_text_free(&keys);
    return y;
}

gradcl_value grc_apply_view(grc_net *net, grc_action action, gradcl_value x, uint32_t rank, const int64_t *numbers) {
    gradcl_port ports[] = {{GRADCL_X, .value = x}, {GRADCL_Y}};
    return grc_apply_draft(net, &(grc_net_node){action, .input_count = 1, .output_count = 1, .number_count = rank,
                                                .ports = ports, .numbers = numbers});
}

const grc_net_node *grc_sole_source(const grc_net *net, gradcl_value value) {
    const grc_net_node *node = net->values[value].producer;
    bool is_sole = node && node->output_count == 1 && net->values[value].uses == 1;
    return is_sole && grc_node_outputs(node)->role == GRADCL_Y ? node : NULL;
}

const struct grc_call_argument *grc_arguments_of(const grc_net_node *node, const char *function) {
    const grc_call *call = node ? &node->facts.call : NULL;
    return call && call->function && strcmp(call->function->name, function) == 0 ? call->arguments : NULL;
}

bool grc_spans_axes(const gradcl_tensor *vector, const gradcl_tensor *whole, uint32_t axes) {
    bool spans = vector->rank <= whole->rank;
    for (uint32_t axis = 0; spans && axis < whole->rank; axis++) {
        int64_t size = axis + vector->rank >= whole->rank ? vector->sizes[axis + vector->rank - whole->rank] : 1;
        spans = size == (axes >> axis & 1 ? whole->sizes[axis] : 1);
    }
    return spans;
}

/* Users keep their value's number, and it gets another producer. */
static const grc_net_node *try_rule(grc_net *net, const grc_net_node *node, grc_rule *rule) {
    gradcl_value old = grc_result(node), fresh = rule(net, node);
    if (!fresh || !grc_same_storage(grc_net_tensor(net, old), grc_net_tensor(net, fresh)))
        return node;
    grc_net_node *producer = net->values[old].producer = net->values[fresh].producer;
    grc_node_outputs(producer)->value = old;
    return producer;
}

gradcl_status grc_net_optimize(grc_net *net) {
    /* Patterns are matched before chains hide their parts. Uses are counted again between rounds. */
    static grc_rule *const rounds[][4] = {
        {grc_write_as_formula, grc_simplify_power, grc_extend_join},
        {grc_recognize_attention, grc_recognize_norm, grc_fuse_affine},
        {grc_fold_batch_norm, grc_fuse_bias, grc_fuse_activation},
        {grc_fuse_unary_chain},
        {grc_fuse_activation, grc_fuse_residual},
        {grc_fuse_chain, grc_convolve_by_product},
    };
    for (int round = 0; round < GRC_COUNT(rounds); round++) {
        GRC_TRY(grc_net_order(net));
        for (net->rewritten_count = 0; net->rewritten_count < net->order_count; net->rewritten_count++) {
            const grc_net_node *node = net->order[net->rewritten_count];
            if (node->output_count != 1 || grc_node_outputs(node)->role != GRADCL_Y)
                continue;
            for (grc_rule *const *rule = rounds[round]; *rule; rule++)
                node = try_rule(net, node, *rule);
        }
    }
    return grc_net_order(net);
}
