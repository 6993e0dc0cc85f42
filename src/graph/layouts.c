/* The order in which a result's axes lie. */
#include "graph/plan.h"

/* With fewer, vectors along a row are fuller than vectors across the channels. */
enum { LEAST_CHANNELS_LAST = 8 };

/* The input whose order of axes a result should keep, or NULL. */
static const gradcl_tensor *leading_input(const grc_spot *spots, const grc_net_node *node, const gradcl_tensor *y,
                                          bool has_same_shape) {
    const gradcl_tensor *leader = NULL;
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++) {
        const gradcl_tensor *x = &spots[port->value].tensor;
        if (x->rank != y->rank || (has_same_shape && !grc_same_shape(x, y)) || grc_tensor_overlaps_itself(x) ||
            !grc_roles[port->role].has_x_layout)
            continue;
        if (!leader || grc_channels_innermost(x) > grc_channels_innermost(leader))
            leader = x;
    }
    return leader;
}

gradcl_tensor grc_lay_out(const grc_net *net, const grc_spot *spots, const grc_net_node *node,
                          const gradcl_port *output) {
    static const int64_t spatial[] = {0, 2, 3, 4, 5, 6, 7};
    const grc_net_value *value = &net->values[output->value];
    const grc_family *family = node->op ? node->op->family : NULL;
    gradcl_tensor y = value->tensor;
    if (value->is_constant || y.rank < 2 || !grc_roles[output->role].has_x_layout)
        return y;
    if (family == &grc_matmul_family || family == &grc_attention_family) {
        /* Heads are usually merged next, which is free if they lie in the order that they will be put in. */
        const grc_net_node *user = value->uses == 1 ? value->last_user : NULL;
        if (user && user->action == GRC_NET_TRANSPOSE && user->numbers[y.rank - 1] == y.rank - 1)
            grc_pack_in_order(&y, user->numbers);
        return y;
    }
    bool keeps_any_order = family && family->works_in_place;
    const gradcl_tensor *x = leading_input(spots, node, &y, keeps_any_order);
    if (x && keeps_any_order) {
        grc_pack_like(&y, x);
    } else if (family == &grc_conv_family ? y.sizes[1] >= LEAST_CHANNELS_LAST : x && grc_channels_innermost(x)) {
        int64_t order[GRADCL_MAX_RANK];
        for (uint32_t i = 0; i < y.rank; i++)
            order[i] = i + 1 < y.rank ? spatial[i] : 1;
        grc_pack_in_order(&y, order);
    }
    return y;
}
