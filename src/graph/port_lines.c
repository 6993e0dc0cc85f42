/* Completing a node's problem line with what its tensors say. The node's own keys come first, and win. */
#include "graph/net.h"

#include <string.h>

const char *grc_key_value(const char *keys, const char *key) {
    size_t length = strlen(key);
    for (const char *blank = strchr(keys, ' '); blank; blank = strchr(blank + 1, ' '))
        if (strncmp(blank + 1, key, length) == 0 && blank[1 + length] == '=')
            return blank + length + 2;
    return NULL;
}

static void append_each(grc_text *line, const char *const *parts) {
    for (; *parts; parts++)
        grc_text_append(line, *parts, strlen(*parts));
}

static void offer(grc_text *line, const char *name, const char *attribute, const char *value) {
    grc_word key = grc_concatenate(name, attribute);
    if (!grc_key_value(grc_text_string(line), key.text))
        append_each(line, (const char *[]){" ", key.text, "=", value, NULL});
}

/* Outputs follow the first real input, or else the first one that is not indices. */
static void offer_type(const grc_family *family, const grc_port_tensor *ports, uint32_t input_count, grc_text *line) {
    const grc_port_tensor *leader = NULL;
    for (const grc_port_tensor *port = ports; port < ports + input_count; port++) {
        bool is_real = grc_type_is(port->tensor->type, GRC_REALS);
        bool leader_is_real = leader && grc_type_is(leader->tensor->type, GRC_REALS);
        bool may_lead = !grc_roles[port->role].type && (is_real || !family->infers_output_types);
        if (may_lead && (!leader || is_real > leader_is_real || (is_real && port->role == GRADCL_X && !port->index)))
            leader = port;
    }
    if (leader)
        offer(line, "type", "", grc_types[leader->tensor->type].name);
}

void grc_print_port_line(const grc_operator *op, const char *keys, const grc_port_tensor *ports, uint32_t input_count,
                         uint32_t count, grc_text *line) {
    append_each(line, (const char *[]){op->name, keys, NULL});
    offer_type(op->family, ports, input_count, line);
    for (uint32_t i = 0; i < count; i++) {
        const gradcl_tensor *tensor = ports[i].tensor;
        gradcl_role forward = grc_forward_role((gradcl_role)ports[i].role);
        grc_word name = grc_tensor_name(ports[i].role, ports[i].index);
        if (grc_has_key(op, op->family->switches[forward]))
            offer(line, op->family->switches[forward], "", "1");
        if (!tensor)
            continue;
        if (i < input_count && grc_has_shape_key(op->family, forward))
            offer(line, grc_tensor_name(forward, ports[i].index).text, "", grc_tensor_shape(tensor).text);
        offer(line, name.text, ".type", grc_types[tensor->type].name);
        if (tensor->rank && tensor->layout != GRADCL_CHANNELS_FIRST)
            offer(line, name.text, ".strides", grc_join(tensor->strides, (int)tensor->rank, ',').text);
    }
}
