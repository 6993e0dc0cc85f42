/* Choosing where each value lies. A first walk rehearses the layouts. Outputs and joins then ask their sources to write
 * straight into them, where that keeps the rehearsed rows. A second walk adds the steps. */
#include "graph/plan.h"

#include <stdlib.h>

typedef struct placer {
    grc_graph_plan *plan;
    const grc_net *net;
    grc_spot *spots, *targets; /* by value */
    bool is_rehearsal;
} placer;

static gradcl_status new_spot(placer *p, const gradcl_tensor *tensor, bool is_constant, grc_spot *spot) {
    grc_area_use use = {.is_constant = is_constant, .is_reusable = !is_constant};
    return grc_plan_add_spot(p->plan, tensor, use, spot);
}

static gradcl_status copy(placer *p, const grc_spot *from, const grc_spot *to) {
    static const gradcl_port ports[] = {{GRADCL_X}, {GRADCL_Y}};
    return p->is_rehearsal || grc_same_spot(from, to)
               ? GRADCL_OK
               : grc_plan_add_step(p->plan, grc_find_operator("copy"), "", ports, (grc_spot[]){*from, *to}, 1, 2);
}

static gradcl_status settle(placer *p, gradcl_value value, const grc_spot *spot) {
    p->spots[value] = *spot;
    p->plan->uses[spot->area].readers += p->net->values[value].uses;
    return p->targets[value].area ? copy(p, spot, &p->targets[value]) : GRADCL_OK;
}

static gradcl_status output_spot(placer *p, const grc_net_node *node, const gradcl_port *output, grc_spot *spot) {
    bool is_constant = p->net->values[output->value].is_constant;
    *spot = p->targets[output->value];
    gradcl_tensor tensor = grc_lay_out(p->net, p->spots, node, output);
    return spot->area && !is_constant ? GRADCL_OK : new_spot(p, &tensor, is_constant, spot);
}

/* ---- Operators ---- */

/* Whether the node is the last to read that input's area, and reads it in no other way. */
static bool may_overwrite(const placer *p, const grc_net_node *node, uint32_t input, bool may_repeat) {
    const grc_spot *spot = &p->spots[node->ports[input].value];
    int reads = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const grc_spot *other = &p->spots[node->ports[i].value];
        if (other->area == spot->area && i != input && !(may_repeat && grc_same_spot(other, spot)))
            return false;
        reads += other->area == spot->area;
    }
    const grc_area_use *use = &p->plan->uses[spot->area];
    return use->is_reusable && use->readers == reads && !grc_tensor_overlaps_itself(&spot->tensor);
}

/* The operator updates a copy, unless nothing else needs the input. `output` is NULL if the result is thrown away. */
static gradcl_status place_update(placer *p, const grc_net_node *node, uint32_t input, const gradcl_port *output,
                                  grc_spot *spot) {
    const grc_spot *old = &p->spots[node->ports[input].value];
    if (may_overwrite(p, node, input, false) && !(output && p->targets[output->value].area))
        return GRADCL_OK;
    gradcl_tensor packed = old->tensor;
    grc_pack_like(&packed, &old->tensor);
    GRC_TRY(output ? output_spot(p, node, output, spot)
                   : new_spot(p, &packed, p->net->values[grc_node_outputs(node)->value].is_constant, spot));
    return copy(p, old, spot);
}

/* Working in place keeps a result in the cache lines that were just read. */
static gradcl_status place_result(placer *p, const grc_net_node *node, const gradcl_port *output, grc_spot *spot) {
    gradcl_tensor tensor = grc_lay_out(p->net, p->spots, node, output);
    bool may_reuse = node->op->family->works_in_place && node->op->traits & GRC_FORWARD && node->output_count == 1;
    for (uint32_t i = 0; may_reuse && !p->targets[output->value].area && i < node->input_count; i++) {
        *spot = p->spots[node->ports[i].value];
        if (grc_same_storage(&spot->tensor, &tensor) && may_overwrite(p, node, i, true))
            return GRADCL_OK;
    }
    return output_spot(p, node, output, spot);
}

static gradcl_status place_operator(placer *p, const grc_net_node *node) {
    grc_spot spots[2 * GRC_TENSOR_SLOTS] = {0};
    uint32_t count = node->input_count + node->output_count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        spots[i] = p->spots[node->ports[i].value];
        if (!(node->facts.updated_inputs >> i & 1))
            continue;
        uint32_t at = node->input_count;
        while (at < count &&
               !(node->ports[at].role == node->ports[i].role && node->ports[at].index == node->ports[i].index))
            at++;
        GRC_TRY(place_update(p, node, i, at < count ? &node->ports[at] : NULL, &spots[i]));
        if (at < count)
            spots[at] = spots[i];
    }
    for (uint32_t i = node->input_count; i < count; i++)
        if (!spots[i].area)
            GRC_TRY(place_result(p, node, &node->ports[i], &spots[i]));
    if (!p->is_rehearsal)
        GRC_TRY(grc_plan_add_step(p->plan, node->op, node->keys, node->ports, spots, node->input_count, count));
    for (uint32_t i = node->input_count; i < count; i++)
        GRC_TRY(settle(p, node->ports[i].value, &spots[i]));
    return GRADCL_OK;
}

/* ---- Views ---- */

static int64_t length_along(const placer *p, const grc_net_node *node, gradcl_value value) {
    const gradcl_tensor *tensor = grc_net_tensor(p->net, value);
    return tensor->sizes[grc_modulo(node->axis, tensor->rank)];
}

static gradcl_status place_join(placer *p, const grc_net_node *node) {
    grc_spot whole;
    int64_t start = 0;
    GRC_TRY(output_spot(p, node, grc_node_outputs(node), &whole));
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++) {
        grc_spot part = grc_part_of_spot(whole, grc_net_tensor(p->net, port->value), node->axis, start);
        if (!grc_same_spot(&p->targets[port->value], &part))
            GRC_TRY(copy(p, &p->spots[port->value], &part));
        start += length_along(p, node, port->value);
    }
    return settle(p, grc_node_outputs(node)->value, &whole);
}

static gradcl_status place_split(placer *p, const grc_net_node *node) {
    int64_t start = 0;
    uint32_t passed = 0;
    for (const gradcl_port *port = grc_node_outputs(node); port < grc_node_outputs(node) + node->output_count; port++) {
        while (passed < port->index)
            start += node->numbers[passed++];
        grc_spot part =
            grc_part_of_spot(p->spots[node->ports->value], grc_net_tensor(p->net, port->value), node->axis, start);
        GRC_TRY(settle(p, port->value, &part));
    }
    return GRADCL_OK;
}

static gradcl_status place_view(placer *p, const grc_net_node *node) {
    gradcl_value value = grc_node_outputs(node)->value;
    const gradcl_tensor *y = grc_net_tensor(p->net, value);
    grc_spot spot = p->spots[node->ports->value];
    if (node->op)
        grc_slice_spot(&spot, y, node->facts.start, node->facts.step);
    else if (node->action == GRC_NET_TRANSPOSE)
        grc_transpose_spot(&spot, node->numbers, false);
    else if (node->action == GRC_NET_BROADCAST)
        grc_broadcast_spot(&spot, y);
    else if (!grc_reshape_spot(&spot, y)) {
        grc_spot from = spot, to = p->targets[value];
        bool is_constant = p->net->values[value].is_constant;
        if (!to.area || is_constant || !grc_reshape_spot(&to, &from.tensor)) {
            GRC_TRY(new_spot(p, y, is_constant, &to));
            grc_reshape_spot(&to, &from.tensor);
        }
        GRC_TRY(copy(p, &from, &to));
        spot = to;
        grc_reshape_spot(&spot, y);
    }
    return settle(p, value, &spot);
}

/* ---- The walks ---- */

static gradcl_status walk(placer *p) {
    for (gradcl_value i = 1; (int)i < p->net->value_count; i++) {
        const grc_net_value *value = &p->net->values[i];
        grc_spot spot = {value->tensor, value->is_input ? p->spots[i].area : 0};
        if (value->constant && value->uses) {
            grc_area_use use = {.is_constant = true, .key = value->constant->key};
            spot.offset = value->constant->offset;
            GRC_TRY(grc_plan_add_area(p->plan, spot.offset + grc_tensor_bytes(&value->tensor), use, &spot.area));
        }
        if (spot.area)
            GRC_TRY(settle(p, i, &spot));
    }
    for (int i = 0; i < p->net->order_count; i++) {
        const grc_net_node *node = p->net->order[i];
        GRC_TRY(node->action == GRC_NET_JOIN       ? place_join(p, node)
                : node->action == GRC_NET_SPLIT    ? place_split(p, node)
                : node->op && !node->facts.is_view ? place_operator(p, node)
                                                   : place_view(p, node));
        for (uint32_t input = 0; input < node->input_count; input++)
            p->plan->uses[p->spots[node->ports[input].value].area].readers--;
    }
    return GRADCL_OK;
}

static void steer(placer *p, gradcl_value value, const grc_spot *target) {
    const grc_net_value *source = &p->net->values[value];
    if (source->producer && !source->is_constant && !p->targets[value].area &&
        grc_contiguous_axis(&target->tensor) == grc_contiguous_axis(&p->spots[value].tensor))
        p->targets[value] = *target;
}

static gradcl_status steer_inputs(placer *p, const grc_net_node *node) {
    gradcl_value value = grc_node_outputs(node)->value, x = node->ports->value;
    if (node->action == GRC_NET_JOIN && !p->targets[value].area && !p->net->values[value].is_constant) {
        GRC_TRY(new_spot(p, &p->spots[value].tensor, false, &p->targets[value]));
        p->plan->uses[p->targets[value].area].is_reusable = false;
    }
    grc_spot target = p->targets[value];
    int64_t start = 0;
    for (uint32_t i = 0; target.area && node->action == GRC_NET_JOIN && i < node->input_count; i++) {
        grc_spot part = grc_part_of_spot(target, grc_net_tensor(p->net, node->ports[i].value), node->axis, start);
        steer(p, node->ports[i].value, &part);
        start += length_along(p, node, node->ports[i].value);
    }
    if (target.area && node->action == GRC_NET_TRANSPOSE) {
        grc_transpose_spot(&target, node->numbers, true);
        steer(p, x, &target);
    } else if (target.area && node->action == GRC_NET_RESHAPE && grc_reshape_spot(&target, grc_net_tensor(p->net, x))) {
        steer(p, x, &target);
    }
    return GRADCL_OK;
}

static gradcl_status place_all(placer *p) {
    GRC_TRY(grc_plan_add_area(p->plan, 0, (grc_area_use){0}, &(int){0}));
    for (int outputs = 0; outputs < 2; outputs++) {
        for (gradcl_value i = 1; (int)i < p->net->value_count; i++) {
            const grc_net_value *value = &p->net->values[i];
            grc_spot *spot = outputs ? &p->targets[i] : &p->spots[i];
            if (!(outputs ? value->is_output : value->is_input))
                continue;
            spot->tensor = p->plan->tensors[p->plan->area_count - 1];
            GRC_TRY(grc_plan_add_area(p->plan, grc_tensor_bytes(&spot->tensor), (grc_area_use){i}, &spot->area));
        }
    }
    int bound_areas = p->plan->area_count;
    p->is_rehearsal = true;
    GRC_TRY(walk(p));
    p->is_rehearsal = false;
    p->plan->area_count = bound_areas;
    for (int i = p->net->order_count - 1; i >= 0; i--)
        if (!p->net->order[i]->op)
            GRC_TRY(steer_inputs(p, p->net->order[i]));
    return walk(p);
}

gradcl_status grc_plan_place(grc_graph_plan *plan, const grc_net *net) {
    grc_spot *spots = calloc(2 * (size_t)net->value_count, sizeof *spots);
    gradcl_status status = spots ? place_all(&(placer){plan, net, spots, spots + net->value_count}) : GRC_NO_MEMORY();
    free(spots);
    return status;
}
