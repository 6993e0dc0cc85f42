#include "model/schedule.h"

#include <stdlib.h>
#include <string.h>

/* With fewer channels than this, vectors across them would be mostly empty. */
enum { MIN_CHANNELS_LAST = 8 };

gradcl_status grc_schedule_create(const grc_graph *graph, bool trains, grc_schedule **schedule) {
    grc_schedule *made = calloc(1, sizeof *made);
    if (made)
        *made = (grc_schedule){trains, .layers = calloc((size_t)graph->count + 1, sizeof *made->layers),
                               calloc(1, sizeof *made->plan)};
    if (!made || !made->layers || !made->plan ||
        grc_plan_add_area(made->plan, 0, (grc_area_use){0}, &(int){0}) != GRADCL_OK) {
        grc_schedule_free(made);
        return GRC_NO_MEMORY();
    }
    *schedule = made;
    return GRADCL_OK;
}

void grc_schedule_free(grc_schedule *schedule) {
    if (!schedule)
        return;
    if (schedule->plan) {
        for (int i = 0; i < schedule->plan->area_count; i++)
            gradcl_buffer_release(schedule->plan->areas[i].substitute);
        grc_plan_discard(schedule->plan, NULL);
    }
    free(schedule->layers);
    free(schedule->terms);
    free(schedule);
}

gradcl_tensor grc_model_layout(const grc_graph *graph, const grc_node *node) {
    gradcl_tensor tensor = node->shape;
    bool last = grc_value_is(graph->settings, "layout", "auto") ? tensor.sizes[1] >= MIN_CHANNELS_LAST
                                                                : grc_value_is(graph->settings, "layout", "last");
    tensor.layout = last && !node->is_sequence ? GRADCL_CHANNELS_LAST : GRADCL_CHANNELS_FIRST;
    grc_tensor_complete("", &tensor); /* its sizes have been checked */
    return tensor;
}

bool grc_drops_values(const grc_node *node) {
    return node->type->kind == GRC_DROPOUT_LAYER || grc_number_of(node->parameters, "dropout") != 0;
}

bool grc_passes_gradient(const grc_node *node, int input) {
    grc_layer_kind kind = node->type->kind;
    return input < (kind == GRC_LOSS_LAYER ? 1 : kind == GRC_ATTENTION_LAYER ? 3 : grc_operand_count(node));
}

bool grc_differentiates_from_output(const grc_node *activation) {
    const char *name = activation->type->name;
    return strcmp(name, "silu") != 0 && !strstr(name, "gelu") && grc_number_of(activation->parameters, "alpha") >= 0;
}

static void find_needed(const grc_graph *graph, grc_scheduled_layer *layers) {
    for (int i = graph->count - 1; i >= 0; i--) {
        layers[i].is_needed |= layers[i].is_wanted;
        for (int k = 0; layers[i].is_needed && k < grc_operand_count(&graph->nodes[i]); k++) {
            grc_scheduled_layer *input = &layers[graph->nodes[i].inputs[k]];
            input->is_needed = true;
            input->user_count++;
            input->last_user = (int)grc_max(input->last_user, i);
        }
    }
}

void grc_find_reached(const grc_graph *graph, const bool *given, grc_scheduled_layer *layers) {
    for (int i = 0; i < graph->count; i++)
        layers[i].is_reached = layers[i].is_root || (given && given[i]);
    for (int i = graph->count - 1; i >= 0; i--) {
        const grc_node *node = &graph->nodes[i];
        layers[i].is_reached &= layers[i].has_gradient;
        for (int k = 0; k < node->input_count; k++)
            layers[node->inputs[k]].is_reached |= layers[i].is_reached && grc_passes_gradient(node, k);
    }
}

/* A layer has a gradient if it lies between something that wants one and an output that gives one. */
static void find_gradients(const grc_graph *graph, grc_scheduled_layer *layers) {
    bool has_loss = false;
    for (int i = 0; i < graph->count; i++)
        has_loss |= graph->nodes[i].is_output && graph->nodes[i].type->kind == GRC_LOSS_LAYER;
    for (int i = graph->count - 1; i >= 0; i--) {
        const grc_node *node = &graph->nodes[i];
        layers[i].is_root = node->is_output && (!has_loss || node->type->kind == GRC_LOSS_LAYER);
        layers[i].has_gradient |= layers[i].is_root || (node->is_output && node->type->kind != GRC_INPUT_LAYER);
        for (int k = 0; k < node->input_count; k++)
            layers[node->inputs[k]].has_gradient |= layers[i].has_gradient && grc_passes_gradient(node, k);
    }
    for (int i = 0; i < graph->count; i++) {
        const grc_node *node = &graph->nodes[i];
        bool wants = node->is_trained || grc_value_is(node->parameters, "needs_gradient", "true");
        for (int k = 0; k < node->input_count; k++)
            wants |= layers[node->inputs[k]].has_gradient && grc_passes_gradient(node, k);
        layers[i].has_gradient &= wants;
        layers[i].is_root &= wants;
        layers[i].could_take_dy = layers[i].has_gradient && layers[i].is_wanted && node->type->kind != GRC_LOSS_LAYER &&
                                  (layers[i].is_root || node->type->kind != GRC_INPUT_LAYER);
    }
}

static void find_optional(const grc_graph *graph, grc_schedule *schedule) {
    grc_find_reached(graph, NULL, schedule->layers);
    for (grc_scheduled_layer *own = schedule->layers; own < schedule->layers + graph->count; own++) {
        own->has_gradient &= own->is_reached || schedule->takes_optional_dys;
        own->takes_dy = own->could_take_dy && (own->is_root || schedule->takes_optional_dys);
        own->is_optional = own->has_gradient && !own->is_reached;
    }
}

static void find_fusion(const grc_graph *graph, grc_scheduled_layer *layers, int i) {
    const grc_node *activation = &graph->nodes[i];
    grc_layer_kind kind = graph->nodes[activation->inputs[0]].type->kind;
    grc_scheduled_layer *producer = &layers[activation->inputs[0]];
    if ((kind == GRC_CONV_LAYER || kind == GRC_LINEAR_LAYER || kind == GRC_NORM_LAYER) && producer->user_count == 1 &&
        !producer->is_wanted && (!layers[i].has_gradient || grc_differentiates_from_output(activation)))
        producer->fused_into = i;
}

/* A gradient can be a slice too if the concatenation's users write it first, going backward, and the others add. */
static void find_slices(const grc_graph *graph, grc_scheduled_layer *layers, int i) {
    const grc_node *concat = &graph->nodes[i];
    int64_t channel = 0;
    for (int k = 0; k < concat->input_count; channel += graph->nodes[concat->inputs[k++]].shape.sizes[1]) {
        const grc_node *node = &graph->nodes[concat->inputs[k]];
        grc_scheduled_layer *joined = &layers[concat->inputs[k]];
        if (joined->concat || node->type->kind == GRC_INPUT_LAYER || node->type->match == grc_match_reshape ||
            node->shape.type != concat->shape.type)
            continue;
        joined->concat = i;
        joined->first_channel = channel;
        joined->shares_gradient = layers[i].has_gradient && joined->last_user == i && !joined->is_root;
    }
}

static gradcl_status give_spots(const grc_graph *graph, grc_schedule *schedule, int i) {
    const grc_node *node = &graph->nodes[i];
    grc_scheduled_layer *own = &schedule->layers[i];
    const grc_scheduled_layer *concat = &schedule->layers[own->concat];
    gradcl_tensor tensor = grc_model_layout(graph, node);
    grc_area_use use = {.is_lent = node->type->kind == GRC_INPUT_LAYER};
    if (own->fused_into) {
        own->value = schedule->layers[own->fused_into].value;
        own->gradient = schedule->layers[own->fused_into].gradient;
        return GRADCL_OK;
    }
    if (own->concat)
        own->value = grc_part_of_spot(concat->value, &tensor, 1, own->first_channel);
    else
        GRC_TRY(grc_plan_add_spot(schedule->plan, &tensor, use, &own->value));
    if (own->has_gradient && own->shares_gradient)
        own->gradient = grc_part_of_spot(concat->gradient, &tensor, 1, own->first_channel);
    else if (own->has_gradient)
        GRC_TRY(grc_plan_add_spot(schedule->plan, &tensor, (grc_area_use){0}, &own->gradient));
    if (own->takes_dy && own->is_root)
        own->dy = own->gradient;
    else if (own->takes_dy)
        GRC_TRY(grc_plan_add_spot(schedule->plan, &tensor, (grc_area_use){0}, &own->dy));
    return GRADCL_OK;
}

/* Even a layer that is not needed may lend its weights. */
static gradcl_status give_state_areas(const grc_node *node, grc_graph_plan *plan, grc_scheduled_layer *own) {
    const grc_area_use lent = {.is_lent = true};
    for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++)
        for (int k = 0; k < 2 && node->weights[kind].rank; k++)
            GRC_TRY(grc_plan_add_area(plan, grc_tensor_bytes(&node->weights[kind]), lent, &own->weight_areas[kind][k]));
    return own->has_gradient && node->input_count ? grc_plan_add_area(plan, sizeof(float), lent, &own->data_area)
                                                  : GRADCL_OK;
}

gradcl_status grc_analyze_layers(const grc_graph *graph, grc_schedule *schedule) {
    grc_scheduled_layer *layers = schedule->layers;
    find_needed(graph, layers);
    if (schedule->trains) {
        find_gradients(graph, layers);
        find_optional(graph, schedule);
    }
    for (int i = 0; i < graph->count; i++) {
        if (layers[i].is_needed && graph->nodes[i].type->kind == GRC_ACTIVATION_LAYER)
            find_fusion(graph, layers, i);
        if (layers[i].is_needed && graph->nodes[i].type->kind == GRC_CONCAT_LAYER)
            find_slices(graph, layers, i);
    }
    for (int i = graph->count - 1; i >= 0; i--)
        if (layers[i].is_needed)
            GRC_TRY(give_spots(graph, schedule, i));
    for (int i = 0; i < graph->count; i++)
        GRC_TRY(give_state_areas(&graph->nodes[i], schedule->plan, &layers[i]));
    return GRADCL_OK;
}
