#include "graph/net.h"

#include <stdlib.h>
#include <string.h>

gradcl_status grc_make_room(void *array_address, int count, size_t item_bytes) {
    if (count & (count - 1))
        return GRADCL_OK;
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = realloc(array, (size_t)grc_max(2 * (int64_t)count, 1) * item_bytes);
    if (!array)
        return GRC_NO_MEMORY();
    memcpy(array_address, &array, sizeof array);
    return GRADCL_OK;
}

gradcl_status grc_net_add_value(grc_net *net, const grc_net_value *value, gradcl_value *id) {
    GRC_TRY(grc_make_room(&net->values, net->value_count, sizeof *net->values));
    net->values[net->value_count] = *value;
    *id = (gradcl_value)net->value_count++;
    return GRADCL_OK;
}

/* A node and all that it points to are one allocation. */
static gradcl_status append_copy(grc_net *net, const grc_net_node *draft, grc_net_node **node) {
    const char *keys = draft->keys ? draft->keys : "";
    size_t number_bytes = draft->number_count * sizeof(int64_t), key_bytes = strlen(keys) + 1;
    size_t port_bytes = ((size_t)draft->input_count + draft->output_count) * sizeof(gradcl_port);
    GRC_TRY(grc_make_room(&net->nodes, net->node_count, sizeof(grc_net_node *)));
    grc_net_node *made = malloc(sizeof *made + number_bytes + port_bytes + key_bytes);
    if (!made)
        return GRC_NO_MEMORY();
    char *tail = (char *)(made + 1);
    *made = *draft;
    made->numbers = number_bytes ? memcpy(tail, draft->numbers, number_bytes) : NULL;
    made->ports = memcpy(tail + number_bytes, draft->ports, port_bytes);
    made->keys = memcpy(tail + number_bytes + port_bytes, keys, key_bytes);
    *node = net->nodes[net->node_count++] = made;
    return GRADCL_OK;
}

static gradcl_status add_outputs(grc_net *net, grc_net_node *node) {
    for (uint32_t i = 0; i < node->output_count; i++)
        GRC_TRY(grc_net_add_value(net, &(grc_net_value){.producer = node}, &grc_node_outputs(node)[i].value));
    return grc_net_infer(net, node);
}

gradcl_status grc_net_add_node(grc_net *net, const grc_net_node *draft, grc_net_node **node) {
    int value_count = net->value_count;
    GRC_TRY(append_copy(net, draft, node));
    gradcl_status status = add_outputs(net, *node);
    if (status != GRADCL_OK) {
        net->value_count = value_count;
        free(net->nodes[--net->node_count]);
        return status;
    }
    for (uint32_t i = 0; i < draft->input_count; i++)
        net->values[draft->ports[i].value].uses++;
    return GRADCL_OK;
}

gradcl_status grc_net_copy(const grc_net *net, const gradcl_tensor *inputs, grc_net *copy) {
    bool has_same_sizes = true;
    *copy = (grc_net){0};
    for (int i = 0; i < net->value_count; i++) {
        grc_net_value value = net->values[i];
        value.tensor = value.is_input ? *inputs++ : value.tensor;
        has_same_sizes &= grc_same_shape(&value.tensor, &net->values[i].tensor);
        GRC_TRY(grc_net_add_value(copy, &value, &(gradcl_value){0}));
    }
    for (int i = 0; i < net->node_count; i++) {
        grc_net_node *node;
        GRC_TRY(append_copy(copy, net->nodes[i], &node));
        for (uint32_t output = 0; output < node->output_count; output++)
            copy->values[grc_node_outputs(node)[output].value].producer = node;
        gradcl_status status = has_same_sizes ? GRADCL_OK : grc_net_infer(copy, node);
        if (status != GRADCL_OK)
            return GRC_FAIL(status, "at these sizes, value %u cannot be made: %s", grc_node_outputs(node)->value,
                            gradcl_last_error());
    }
    return GRADCL_OK;
}

/* Depth first, so that a tensor is used soon after it is made. The stack grows down from the end of the order. */
static void order_from(grc_net *net, grc_net_node *root) {
    grc_net_node **bottom = net->order + net->node_count, **top = bottom;
    *--top = root;
    root->visited_inputs = 0;
    while (top < bottom) {
        grc_net_node *node = *top;
        if (node->visited_inputs == node->input_count) {
            top++;
            net->order[net->order_count++] = node;
            continue;
        }
        grc_net_value *input = &net->values[node->ports[node->visited_inputs++].value];
        input->uses++;
        input->last_user = node;
        if (input->producer && input->producer->visited_inputs == UINT32_MAX) {
            *--top = input->producer;
            input->producer->visited_inputs = 0;
        }
    }
}

gradcl_status grc_net_order(grc_net *net) {
    free((void *)net->order);
    net->order = (grc_net_node **)malloc(((size_t)net->node_count + 1) * sizeof(grc_net_node *));
    net->order_count = 0;
    if (!net->order)
        return GRC_NO_MEMORY();
    for (int i = 0; i < net->node_count; i++)
        net->nodes[i]->visited_inputs = UINT32_MAX;
    for (int i = 0; i < net->value_count; i++) {
        net->values[i].uses = net->values[i].is_output;
        net->values[i].last_user = NULL;
    }
    for (const grc_net_value *value = net->values; value < net->values + net->value_count; value++)
        if (value->is_output && value->producer && value->producer->visited_inputs == UINT32_MAX)
            order_from(net, value->producer);
    return GRADCL_OK;
}

void grc_net_free(grc_net *net) {
    for (int i = 0; i < net->node_count; i++)
        free(net->nodes[i]);
    free((void *)net->nodes);
    free((void *)net->order);
    free(net->values);
}

gradcl_value grc_node_input(const grc_net_node *node, gradcl_role role) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->ports[i].role == role && !node->ports[i].index)
            return node->ports[i].value;
    return 0;
}
