/* The types and sizes of a node's outputs, and the facts about it that later passes ask for. */
#include "graph/net.h"

#include <math.h>

gradcl_status grc_net_spec(const grc_net *net, const grc_net_node *node, grc_spec *spec) {
    grc_port_tensor ports[2 * GRC_TENSOR_SLOTS];
    uint32_t count = node->input_count + node->output_count;
    for (uint32_t i = 0; i < count; i++)
        ports[i] = (grc_port_tensor){node->ports[i].role, node->ports[i].index,
                                     i < node->input_count ? grc_net_tensor(net, node->ports[i].value) : NULL};
    grc_text line = {0};
    grc_print_port_line(node->op, node->keys, ports, node->input_count, count, &line);
    gradcl_status status = line.failed ? GRC_NO_MEMORY() : grc_spec_from_line(line.data, spec);
    grc_text_free(&line);
    return status;
}

double grc_net_number(const grc_net *net, gradcl_value value) {
    const grc_net_value *at = &net->values[value];
    if (grc_tensor_elements(&at->tensor) != 1)
        return NAN;
    while (at->producer && at->producer->action == GRC_NET_RESHAPE)
        at = &net->values[at->producer->ports->value];
    return at->constant ? at->constant->number : NAN;
}

static gradcl_status set_output(grc_net *net, const grc_net_node *node, uint32_t output, uint32_t type, uint32_t rank,
                                const int64_t *sizes) {
    gradcl_tensor tensor = {.type = type, .rank = rank};
    for (uint32_t axis = 0; axis < rank; axis++)
        tensor.sizes[axis] = sizes[axis];
    GRC_TRY(grc_tensor_complete("y", &tensor));
    net->values[grc_node_outputs(node)[output].value].tensor = tensor;
    return GRADCL_OK;
}

/* ---- Operators ---- */

static gradcl_status match_ports(grc_net *net, grc_net_node *node, const grc_problem *problem) {
    unsigned given[2] = {0};
    for (uint32_t i = 0; i < node->input_count + node->output_count; i++) {
        const gradcl_port *port = &node->ports[i];
        bool is_output = i >= node->input_count;
        int slot = grc_slot_of_index(problem, port->role, port->index);
        if (slot < 0 || !(problem->operands[slot].access & (is_output ? GRADCL_WRITE : GRADCL_READ)))
            return GRC_INVALID("%s is given as an %s, but this operator has no such one",
                               grc_tensor_name(port->role, port->index).text, is_output ? "output" : "input");
        if (given[is_output] >> slot & 1)
            return GRC_INVALID("%s is given twice", grc_slot_name(problem, (grc_slot)slot).text);
        given[is_output] |= 1U << slot;
        const gradcl_tensor *wanted = grc_tensor(problem, (grc_slot)slot), *have = grc_net_tensor(net, port->value);
        if (is_output)
            GRC_TRY(set_output(net, node, i - node->input_count, wanted->type, wanted->rank, wanted->sizes));
        else if (have->type != wanted->type || !grc_same_shape(have, wanted))
            return GRC_INVALID("%s is %s %s; it must be %s %s", grc_slot_name(problem, (grc_slot)slot).text,
                               grc_types[have->type].name, grc_tensor_shape(have).text, grc_types[wanted->type].name,
                               grc_tensor_shape(wanted).text);
        else
            node->facts.updated_inputs |= (uint32_t)grc_writes(problem, (grc_slot)slot) << i;
    }
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (problem->operands[slot].access & GRADCL_READ && !(given[0] >> slot & 1))
            return GRC_INVALID("the input %s is missing", grc_slot_name(problem, slot).text);
    return GRADCL_OK;
}

static grc_call call_of(const grc_net *net, const grc_net_node *node, const grc_problem *problem) {
    const grc_expression_node *nodes = problem->expression.nodes,
                              *result = &nodes[problem->expression.results[GRC_DST]];
    if (result->kind != GRC_CALL_NODE)
        return (grc_call){0};
    grc_call call = {&grc_functions[result->function]};
    for (int i = 0; i < call.function->arity; i++) {
        const grc_expression_node *argument = &nodes[result->arguments[i]];
        if (argument->kind == GRC_CAST_NODE && !i && call.function->takes_condition && argument->type == result->type &&
            nodes[argument->arguments[0]].type == GRADCL_BOOL)
            argument = &nodes[argument->arguments[0]];
        if (argument->kind == GRC_NUMBER_NODE && grc_type_is(argument->type, GRC_REALS))
            call.arguments[i].number = argument->real;
        else if (argument->kind != GRC_TENSOR_NODE)
            return (grc_call){0};
        for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++)
            if (argument->kind == GRC_TENSOR_NODE && port->index == problem->operands[argument->source].index)
                call.arguments[i] = (struct grc_call_argument){port->value, grc_net_number(net, port->value)};
    }
    return call;
}

static void find_facts(const grc_net *net, grc_net_node *node, const grc_problem *problem) {
    grc_node_facts *facts = &node->facts;
    const grc_family *family = node->op->family;
    const gradcl_tensor *x = grc_tensor(problem, GRC_SRC), *y = grc_tensor(problem, GRC_DST);
    bool slices = grc_node_is(node, "slice");
    facts->is_view = (slices || grc_node_is(node, "copy")) && x->type == y->type;
    for (uint32_t axis = 0; facts->is_view && axis < x->rank; axis++) {
        facts->start[axis] = slices ? problem->movement.start[axis] : 0;
        facts->step[axis] = slices ? problem->movement.step[axis] : 1;
        facts->is_view = facts->step[axis] > 0;
    }
    facts->has_activation = problem->activation.function != NULL;
    if (family == &grc_matmul_family)
        facts->scale = problem->matmul.scale;
    if (family == &grc_softmax_family || family == &grc_reduce_family || family == &grc_layer_norm_family)
        facts->rows = problem->rows;
    if (grc_node_is(node, "elementwise") && grc_slot_of_index(problem, GRADCL_Y, 1) < 0) {
        uint8_t kind = problem->expression.nodes[problem->expression.results[GRC_DST]].kind;
        facts->is_formula = kind != GRC_NUMBER_NODE && kind != GRC_SCALAR_NODE;
        facts->ends_in_cast = kind == GRC_CAST_NODE;
        facts->call = call_of(net, node, problem);
    }
}

static gradcl_status infer_operator(grc_net *net, grc_net_node *node, bool *takes_scalars) {
    grc_spec spec;
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node) + node->output_count; port++) {
        uint32_t in_role = 0;
        for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
            in_role += node->op->roles[slot] == port->role;
        if (port->index >= in_role)
            return GRC_INVALID("%s has no tensor %s", node->op->name, grc_tensor_name(port->role, port->index).text);
    }
    GRC_TRY(grc_net_spec(net, node, &spec));
    GRC_TRY(grc_about(node->op->name, match_ports(net, node, &spec.problem)));
    find_facts(net, node, &spec.problem);
    for (int role = 0; role < GRC_SCALAR_ROLES; role++)
        *takes_scalars |= spec.problem.scalar_types[role] != 0;
    return GRADCL_OK;
}

/* ---- Views. Each turns a copy of the first input into the output. ---- */

static gradcl_status reshape(const grc_net_node *node, const gradcl_tensor *x, gradcl_tensor *y) {
    int64_t product = 1, elements = grc_tensor_elements(x);
    int open_axis = -1;
    y->rank = node->number_count;
    for (uint32_t axis = 0; axis < y->rank; axis++) {
        int64_t size = node->numbers[axis];
        size = y->sizes[axis] = size == GRADCL_SAME_SIZE && axis < x->rank ? x->sizes[axis] : size;
        if (size == GRADCL_LEFT_OVER && open_axis < 0)
            open_axis = (int)axis;
        else
            product = size < 0 || product < 0 ? -1 : grc_saturating_mul(product, size);
    }
    if (open_axis >= 0 && product > 0)
        product *= y->sizes[open_axis] = elements / product;
    else if (open_axis >= 0)
        product = -1;
    return product == elements ? GRADCL_OK
                               : GRC_INVALID("x is %s, which cannot be reshaped to %s", grc_tensor_shape(x).text,
                                             y->rank ? grc_join(node->numbers, (int)y->rank, ',').text : "a scalar");
}

static gradcl_status transpose(const grc_net_node *node, const gradcl_tensor *x, gradcl_tensor *y) {
    unsigned seen = 0;
    for (uint32_t axis = 0; axis < node->number_count; axis++) {
        if (node->numbers[axis] < 0 || node->numbers[axis] >= x->rank)
            continue;
        seen |= 1U << node->numbers[axis];
        y->sizes[axis] = x->sizes[node->numbers[axis]];
    }
    return node->number_count == x->rank && seen + 1 == 1U << x->rank
               ? GRADCL_OK
               : GRC_INVALID("the axes are %s; they must name each of x's %u once, from 0",
                             grc_join(node->numbers, (int)node->number_count, ',').text, x->rank);
}

static gradcl_status broadcast(const grc_net_node *node, const gradcl_tensor *x, gradcl_tensor *y) {
    bool fits = x->rank <= node->number_count;
    y->rank = node->number_count;
    for (uint32_t axis = 0; fits && axis < y->rank; axis++) {
        int64_t own = axis + x->rank >= y->rank ? x->sizes[axis + x->rank - y->rank] : 1;
        y->sizes[axis] = node->numbers[axis] == GRADCL_SAME_SIZE ? own : node->numbers[axis];
        fits = own == 1 || own == y->sizes[axis];
    }
    return fits ? GRADCL_OK
                : GRC_INVALID("x is %s, which does not broadcast to %s", grc_tensor_shape(x).text,
                              y->rank ? grc_join(node->numbers, (int)y->rank, ',').text : "a scalar");
}

static gradcl_status join(const grc_net *net, const grc_net_node *node, int64_t axis, gradcl_tensor *y) {
    const gradcl_tensor *first = grc_net_tensor(net, node->ports->value);
    for (uint32_t i = 1; i < node->input_count; i++) {
        const gradcl_tensor *part = grc_net_tensor(net, node->ports[i].value);
        gradcl_tensor expected = *first;
        expected.sizes[axis] = part->sizes[axis];
        if (part->type != first->type || !grc_same_shape(part, &expected))
            return GRC_INVALID("x%u is %s %s and x is %s %s; they may differ only along axis %" PRId64, i,
                               grc_types[part->type].name, grc_tensor_shape(part).text, grc_types[first->type].name,
                               grc_tensor_shape(first).text, axis);
        y->sizes[axis] = grc_saturating_add(y->sizes[axis], part->sizes[axis]);
    }
    return GRADCL_OK;
}

static gradcl_status split(grc_net *net, const grc_net_node *node, int64_t axis, gradcl_tensor *part) {
    int64_t total = 0;
    for (uint32_t i = 0; i < node->number_count; i++)
        total = grc_saturating_add(total, node->numbers[i]);
    if (total != part->sizes[axis])
        return GRC_INVALID("sizes add up to %" PRId64 ", but x has %" PRId64 " along axis %" PRId64, total,
                           part->sizes[axis], axis);
    for (uint32_t i = 0; i < node->output_count; i++) {
        part->sizes[axis] = node->numbers[grc_node_outputs(node)[i].index];
        GRC_TRY(set_output(net, node, i, part->type, part->rank, part->sizes));
    }
    return GRADCL_OK;
}

static gradcl_status infer_view(grc_net *net, const grc_net_node *node) {
    const gradcl_tensor *x = grc_net_tensor(net, node->ports->value);
    gradcl_tensor y = *x;
    int64_t axis = node->axis;
    if (node->action == GRC_NET_JOIN || node->action == GRC_NET_SPLIT)
        GRC_TRY(grc_settle_axis_of("x", x->rank, &axis));
    if (node->action == GRC_NET_SPLIT)
        return split(net, node, axis, &y);
    GRC_TRY(node->action == GRC_NET_RESHAPE     ? reshape(node, x, &y)
            : node->action == GRC_NET_TRANSPOSE ? transpose(node, x, &y)
            : node->action == GRC_NET_BROADCAST ? broadcast(node, x, &y)
                                                : join(net, node, axis, &y));
    return set_output(net, node, 0, y.type, y.rank, y.sizes);
}

gradcl_status grc_net_infer(grc_net *net, grc_net_node *node) {
    static const char *const names[] = {"", "reshape", "transpose", "broadcast", "join", "split"};
    bool varies = false;
    node->facts = (grc_node_facts){0};
    GRC_TRY(node->op ? infer_operator(net, node, &varies) : grc_about(names[node->action], infer_view(net, node)));
    for (uint32_t i = 0; i < node->input_count; i++)
        varies |= !net->values[node->ports[i].value].is_constant;
    for (uint32_t i = 0; i < node->output_count; i++)
        net->values[grc_node_outputs(node)[i].value].is_constant = !varies;
    return GRADCL_OK;
}
