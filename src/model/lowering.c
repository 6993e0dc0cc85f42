/* From analysed layers to steps. Each step offers views by role, and its operator takes those that it has. */
#include "model/lowering.h"

#include <string.h>

static gradcl_status add_offered(grc_graph_plan *plan, const char *line, const grc_spot *views) {
    grc_spec spec;
    gradcl_port ports[GRC_TENSOR_SLOTS];
    grc_spot spots[GRC_TENSOR_SLOTS];
    uint32_t count = 0, input_count = 0;
    GRC_TRY(grc_spec_from_line(line, &spec));
    for (int writes = 0; writes < 2; writes++) {
        input_count = count;
        for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
            uint32_t role = spec.problem.operands[slot].role;
            if (!role || grc_writes(&spec.problem, slot) != writes)
                continue;
            ports[count] = (gradcl_port){role};
            spots[count++] = views[role];
        }
    }
    return grc_plan_add_step(plan, spec.op, strchr(line, ' '), ports, spots, input_count, count);
}

gradcl_status grc_add_step(const grc_lowering *l, grc_text *line, const grc_spot *views) {
    gradcl_status status = line->failed ? GRC_NO_MEMORY() : add_offered(l->schedule->plan, line->data, views);
    grc_text_free(line);
    return status;
}

gradcl_status grc_add_copy(const grc_lowering *l, const grc_spot *from, const grc_spot *to, bool accumulates) {
    grc_spot views[GRC_ROLES] = {[GRADCL_X] = *from, [GRADCL_Y] = *to, [GRADCL_DY] = *from, [GRADCL_DX] = *to};
    grc_text line = {0};
    grc_text_printf(&line, "copy%s x=%s", grc_is_float(to->tensor.type) ? "_grad" : "",
                    grc_tensor_shape(&to->tensor).text);
    grc_text_printf(&line, "%s", accumulates ? " accumulate=1" : "");
    return grc_add_step(l, &line, views);
}

gradcl_status grc_add_clearing(const grc_lowering *l, int i, const grc_spot *view) {
    grc_spot zeros = {{GRADCL_F32}, l->schedule->layers[i].data_area};
    gradcl_tensor shape = view->tensor;
    shape.type = GRADCL_F32;
    grc_broadcast_spot(&zeros, &shape);
    return grc_add_copy(l, &zeros, view, false);
}

grc_spot grc_weight_view(const grc_lowering *l, int i, int kind, bool of_gradient) {
    const grc_node *node = &l->graph->nodes[i];
    const gradcl_tensor *weight = &l->graph->nodes[node->owners[kind]].weights[kind];
    return (grc_spot){node->type->kind == GRC_LINEAR_LAYER && kind == 0 ? grc_transposed(weight) : *weight,
                      l->schedule->layers[node->owners[kind]].weight_areas[kind][of_gradient]};
}

static bool uses_running_statistics(const grc_lowering *l, const grc_node *node) {
    return node->weights[GRC_TRAINED_KINDS].rank &&
           (!l->schedule->trains || grc_value_is(node->parameters, "frozen_statistics", "true"));
}

/* Starts a line for one of a layer's operators, and offers all its tensors. Input `first` plays x. */
static gradcl_status start_step(const grc_lowering *l, int i, const char *op, int first, grc_text *line,
                                grc_spot *views) {
    const grc_node *node = &l->graph->nodes[i];
    const grc_scheduled_layer *layers = l->schedule->layers, *own = &layers[i];
    int x = node->inputs[first], second = node->inputs[node->input_count > 1 ? !first : 0];
    views[GRADCL_X] = views[GRADCL_INDICES] = layers[x].value;
    views[GRADCL_DX] = layers[x].gradient;
    views[GRADCL_OTHER] = views[GRADCL_TARGET] = views[GRADCL_LABELS] = layers[second].value;
    views[GRADCL_Y] = own->value;
    views[GRADCL_DY] = own->gradient;
    for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++) {
        views[grc_weight_kinds[kind].role] = grc_weight_view(l, i, kind, false);
        views[grc_weight_kinds[kind].gradient] = grc_weight_view(l, i, kind, true);
    }
    bool constant = uses_running_statistics(l, node);
    views[GRADCL_MEAN] = constant ? views[GRADCL_RUNNING_MEAN] : own->statistics[0];
    views[GRADCL_VARIANCE] = constant ? views[GRADCL_RUNNING_VARIANCE] : own->statistics[1];
    grc_text_printf(line, "%s%s", op, constant ? " inference=1" : "");
    gradcl_status status =
        grc_node_keys(node, (gradcl_tensor[]){l->graph->nodes[x].shape, l->graph->nodes[second].shape}, line);
    if (status != GRADCL_OK)
        grc_text_free(line);
    return status;
}

static gradcl_status add_statistics(const grc_lowering *l, int i, grc_text *line, grc_spot *views) {
    const grc_node *node = &l->graph->nodes[i];
    gradcl_tensor tensor;
    if (node->weights[GRC_TRAINED_KINDS].rank)
        grc_text_printf(line, " running=1 momentum=%s", grc_text_of(node->parameters, "momentum"));
    if (node->type->kind == GRC_ROW_NORM_LAYER)
        grc_text_printf(line, " statistics=1");
    gradcl_status status =
        line->failed ? GRC_NO_MEMORY() : gradcl_problem_get_tensor(line->data, GRADCL_VARIANCE, &tensor);
    for (int k = 0; k < 2 && status == GRADCL_OK; k++) {
        status =
            grc_plan_add_spot(l->schedule->plan, &tensor, (grc_area_use){0}, &l->schedule->layers[i].statistics[k]);
        views[k ? GRADCL_VARIANCE : GRADCL_MEAN] = l->schedule->layers[i].statistics[k];
    }
    if (status != GRADCL_OK)
        grc_text_free(line);
    return status;
}

static bool is_fused(const grc_lowering *l, int i) {
    const grc_node *node = &l->graph->nodes[i];
    return node->type->kind == GRC_ACTIVATION_LAYER && l->schedule->layers[node->inputs[0]].fused_into == i;
}

/* Copies the inputs that are not views. */
static gradcl_status lower_concat(const grc_lowering *l, int i, bool backward) {
    const grc_node *node = &l->graph->nodes[i];
    const grc_scheduled_layer *own = &l->schedule->layers[i];
    for (int pass = 0; pass < 2; pass++) { /* views first, in case a layer is also copied to a second slice */
        int64_t channel = 0;
        for (int k = 0; k < node->input_count; channel += l->graph->nodes[node->inputs[k++]].shape.sizes[1]) {
            grc_scheduled_layer *joined = &l->schedule->layers[node->inputs[k]];
            grc_spot slice = grc_part_of_spot(backward ? own->gradient : own->value, &joined->value.tensor, 1, channel);
            bool is_view =
                joined->concat == i && joined->first_channel == channel && (!backward || joined->shares_gradient);
            if (is_view == pass || (backward && !joined->has_gradient))
                continue;
            if (!is_view)
                GRC_TRY(backward ? grc_add_copy(l, &slice, &joined->gradient, joined->gradient_is_written)
                                 : grc_add_copy(l, &joined->value, &slice, false));
            joined->gradient_is_written |= backward;
        }
    }
    return GRADCL_OK;
}

static grc_lower_fn *own_way(const grc_node *node) {
    static grc_lower_fn *const ways[GRC_LAYER_KINDS] = {[GRC_CONCAT_LAYER] = lower_concat,
                                                        [GRC_VIEW_LAYER] = grc_lower_view,
                                                        [GRC_PARAMETER_LAYER] = grc_lower_parameter,
                                                        [GRC_ATTENTION_LAYER] = grc_lower_attention};
    return ways[node->type->kind];
}

static gradcl_status lower_forward(const grc_lowering *l, int i) {
    const grc_node *node = &l->graph->nodes[i];
    const grc_scheduled_layer *own = &l->schedule->layers[i];
    if (own_way(node))
        return own_way(node)(l, i, false);
    if (!node->type->op || is_fused(l, i))
        return GRADCL_OK;
    if (node->type->kind == GRC_DROPOUT_LAYER && !l->schedule->trains)
        return grc_add_copy(l, &l->schedule->layers[node->inputs[0]].value, &own->value, false);
    grc_spot views[GRC_ROLES] = {0};
    grc_text line = {0};
    GRC_TRY(start_step(l, i, node->type->op, 0, &line, views));
    if (node->type->kind == GRC_NORM_LAYER ? !uses_running_statistics(l, node)
                                           : node->type->kind == GRC_ROW_NORM_LAYER && own->has_gradient)
        GRC_TRY(add_statistics(l, i, &line, views));
    if (own->fused_into) {
        const grc_node *activation = &l->graph->nodes[own->fused_into];
        activation->type->describe(activation, &node->shape, &line); /* an activation's cannot fail */
    }
    return grc_add_step(l, &line, views);
}

static gradcl_status lower_input_gradient(const grc_lowering *l, int i, int k) {
    const grc_node *node = &l->graph->nodes[i];
    grc_scheduled_layer *input = &l->schedule->layers[node->inputs[k]];
    grc_spot views[GRC_ROLES] = {0};
    grc_text line = {0};
    GRC_TRY(start_step(l, i, node->type->input_gradient, k, &line, views));
    if (node->type->kind == GRC_ACTIVATION_LAYER && grc_differentiates_from_output(node))
        grc_text_printf(&line, " from_output=1");
    grc_text_printf(&line, " accumulate=%d", input->gradient_is_written);
    input->gradient_is_written = true;
    return grc_add_step(l, &line, views);
}

static gradcl_status lower_gradients(const grc_lowering *l, int i) {
    const grc_node *node = &l->graph->nodes[i];
    if (own_way(node))
        return own_way(node)(l, i, true);
    if (node->is_trained) {
        grc_spot views[GRC_ROLES] = {0};
        grc_text line = {0};
        GRC_TRY(start_step(l, i, node->type->weight_gradient, 0, &line, views));
        grc_text_printf(&line, " accumulate=%d", node->sums_gradients);
        if (node->type->kind == GRC_EMBEDDING_LAYER && !GRC_IS("padding_index", "none"))
            grc_text_printf(&line, " padding_index=%s", GRC_TEXT("padding_index"));
        GRC_TRY(grc_add_step(l, &line, views));
    }
    for (int k = 0; k < node->input_count; k++)
        if (l->schedule->layers[node->inputs[k]].has_gradient && grc_passes_gradient(node, k))
            GRC_TRY(lower_input_gradient(l, i, k));
    return GRADCL_OK;
}

/* Gives these terms to the steps that have none yet. */
static gradcl_status set_terms(const grc_lowering *l, grc_step_terms terms) {
    grc_schedule *schedule = l->schedule;
    while (schedule->term_count < schedule->plan->step_count) {
        GRC_TRY(grc_make_room(&schedule->terms, schedule->term_count, sizeof terms));
        schedule->terms[schedule->term_count++] = terms;
    }
    return GRADCL_OK;
}

/* The caller's dy joins a gradient last, so that a pass without one takes no step for it. */
static gradcl_status add_callers_dy(const grc_lowering *l, int i) {
    grc_scheduled_layer *own = &l->schedule->layers[i];
    GRC_TRY(grc_add_copy(l, &own->dy, &own->gradient, own->gradient_is_written));
    return set_terms(l, (grc_step_terms){i, .only_if = &own->has_dy});
}

/* Where a layer would write a gradient first and others add to it, a pass that leaves the layer out writes zeros. */
static gradcl_status clear_instead(const grc_lowering *l, int i) {
    const grc_node *node = &l->graph->nodes[i];
    for (int k = 0; k < node->input_count; k++) {
        const grc_scheduled_layer *input = &l->schedule->layers[node->inputs[k]];
        if (!input->has_gradient || !grc_passes_gradient(node, k) || input->gradient_is_written ||
            input->user_count + input->takes_dy < 2)
            continue;
        GRC_TRY(grc_add_clearing(l, i, &input->gradient));
        GRC_TRY(set_terms(l, (grc_step_terms){i, &input->is_reached, .unless = &l->schedule->layers[i].is_reached}));
    }
    return GRADCL_OK;
}

static gradcl_status lower_backward(const grc_lowering *l, int i) {
    const grc_scheduled_layer *own = &l->schedule->layers[i];
    if (own->takes_dy && !own->is_root)
        GRC_TRY(add_callers_dy(l, i));
    if (own->is_optional)
        GRC_TRY(clear_instead(l, i));
    GRC_TRY(lower_gradients(l, i));
    return set_terms(l, (grc_step_terms){i, .only_if = &own->is_reached});
}

static gradcl_status seed_gradient(const grc_lowering *l, int i) {
    grc_scheduled_layer *own = &l->schedule->layers[i];
    own->gradient_is_written = own->is_root;
    if (!own->takes_dy)
        return grc_add_copy(l, &(grc_spot){own->gradient.tensor, own->data_area}, &own->gradient, false);
    grc_plan_keep_area(l->schedule->plan, own->dy.area, l->schedule->forward_steps - 1, l->schedule->forward_steps);
    return GRADCL_OK;
}

static gradcl_status lower_layer(const grc_lowering *l, int i, gradcl_status (*lower)(const grc_lowering *, int)) {
    GRC_TRY(grc_about_layer(l->graph->nodes[i].name, lower(l, i)));
    return set_terms(l, (grc_step_terms){i});
}

gradcl_status grc_lower(const grc_graph *graph, grc_schedule *schedule) {
    const grc_lowering l = {graph, schedule};
    const grc_scheduled_layer *layers = schedule->layers;
    grc_graph_plan *plan = schedule->plan;
    for (int i = 0; i < graph->count; i++)
        if (layers[i].is_needed)
            GRC_TRY(lower_layer(&l, i, lower_forward));
    schedule->forward_steps = plan->step_count;
    for (int i = 0; i < graph->count; i++)
        if (layers[i].is_root || layers[i].takes_dy)
            GRC_TRY(lower_layer(&l, i, seed_gradient));
    for (int i = graph->count - 1; i >= 0; i--)
        if (layers[i].has_gradient)
            GRC_TRY(lower_layer(&l, i, lower_backward));
    for (int i = 0; i < graph->count; i++) {
        if (layers[i].is_wanted)
            grc_plan_keep_area(plan, layers[i].value.area, plan->step_count, plan->step_count);
        if (graph->nodes[i].type->kind == GRC_INPUT_LAYER)
            grc_plan_keep_area(plan, layers[i].gradient.area, plan->step_count, plan->step_count);
    }
    return GRADCL_OK;
}
