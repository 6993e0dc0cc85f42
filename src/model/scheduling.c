/* Choosing the schedule for a run, and giving it the layers' states. */
#include "model/instance.h"

#include <string.h>

static bool is_input(const gradcl_model *model, int i) {
    return model->graph.nodes[i].type->kind == GRC_INPUT_LAYER;
}

static void want_defaults(const grc_graph *graph, bool *wanted) {
    bool only_losses = true;
    for (int i = 0; i < graph->count; i++) {
        wanted[i] = graph->nodes[i].is_output && graph->nodes[i].type->kind != GRC_LOSS_LAYER;
        only_losses &= !wanted[i];
    }
    for (int i = 0; i < graph->count && only_losses; i++)
        if (graph->nodes[i].is_output)
            wanted[graph->nodes[i].inputs[0]] = true;
}

static gradcl_status mark_wanted(const gradcl_model *model, bool trains, const gradcl_model_args *args, bool *wanted) {
    const grc_graph *graph = &model->graph;
    int position;
    for (int i = 0; i < graph->count; i++)
        wanted[i] = (trains && graph->nodes[i].is_output) ||
                    grc_value_is(graph->nodes[i].parameters, "is_inference_output", "true");
    for (const char *const *name = args->outputs; name && *name; name++) {
        GRC_TRY(grc_graph_find(graph, *name, &position));
        wanted[position] = true;
    }
    for (uint32_t i = 0; i < args->binding_count; i++) {
        GRC_TRY(grc_graph_find(graph, args->bindings[i].layer, &position));
        wanted[position] |= !is_input(model, position);
    }
    if (!memchr(wanted, true, (size_t)graph->count))
        want_defaults(graph, wanted);
    return GRADCL_OK;
}

/* The caller frees it, even after a failure. */
static gradcl_status schedule_for(const gradcl_model *model, bool trains, const bool *wanted, grc_schedule **schedule) {
    const grc_graph *graph = &model->graph;
    *schedule = NULL;
    GRC_TRY(grc_schedule_create(graph, trains, schedule));
    (*schedule)->takes_optional_dys = model->takes_optional_dys;
    for (int i = 0; i < graph->count; i++)
        (*schedule)->layers[i].is_wanted = wanted[i];
    GRC_TRY(grc_analyze_layers(graph, *schedule));
    return grc_lower(graph, *schedule);
}

gradcl_status grc_model_measure(const gradcl_model *model, bool trains, int64_t *bytes) {
    bool wanted[GRC_MAX_LAYERS];
    int64_t arena_bytes[GRC_MAX_ARENAS] = {0};
    grc_schedule *schedule;
    GRC_TRY(mark_wanted(model, trains, &(gradcl_model_args){0}, wanted));
    gradcl_status status = schedule_for(model, trains, wanted, &schedule);
    if (status == GRADCL_OK)
        status = grc_arrange_areas(schedule->plan->areas, schedule->plan->area_count, GRC_HUGE, arena_bytes);
    *bytes = arena_bytes[0];
    grc_schedule_free(schedule);
    return status;
}

static gradcl_status prepare_training(gradcl_model *model, const grc_schedule *schedule) {
    for (int i = 0; i < model->graph.count; i++) {
        const grc_node *node = &model->graph.nodes[i];
        grc_layer_state *state = &model->states[i];
        for (int kind = 0; kind < GRC_TRAINED_KINDS && schedule->layers[i].has_gradient && node->is_trained; kind++) {
            const gradcl_tensor *weight = &model->graph.nodes[node->owners[kind]].weights[kind];
            if (weight->rank)
                GRC_TRY(
                    grc_model_require_buffer(model, weight, &model->states[node->owners[kind]].weights[kind].gradient));
        }
        if ((schedule->layers[i].is_optional && node->input_count) || node->type->kind == GRC_VIEW_LAYER)
            GRC_TRY(grc_model_require_buffer(model, &GRADCL_TENSOR(GRADCL_F32, 1), &state->data));
        if (schedule->layers[i].is_root && node->type->kind == GRC_LOSS_LAYER) {
            float weight = grc_number_of(node->parameters, "loss_weight");
            GRC_TRY(grc_model_require_buffer(model, &node->shape, &state->data));
            GRC_TRY(gradcl_buffer_upload(state->data, model->stream, 0, &weight, sizeof weight));
        }
    }
    return GRADCL_OK;
}

void grc_bind_states(const gradcl_model *model, grc_schedule *schedule) {
    grc_area *areas = schedule->plan->areas;
    for (int i = 0; i < model->graph.count; i++) {
        const grc_scheduled_layer *own = &schedule->layers[i];
        const grc_layer_state *state = &model->states[i];
        for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++) {
            if (!own->weight_areas[kind][0])
                continue;
            grc_substitute(&areas[own->weight_areas[kind][0]], state->weights[kind].value, 0);
            grc_substitute(&areas[own->weight_areas[kind][1]], state->weights[kind].gradient, 0);
        }
        if (own->data_area)
            grc_substitute(&areas[own->data_area], state->data, 0);
    }
}

static gradcl_status finish(gradcl_model *model, grc_schedule *schedule) {
    GRC_TRY(prepare_training(model, schedule));
    gradcl_status status = grc_plan_finish(schedule->plan, model->commons);
    if (schedule->plan->refused_step)
        return grc_about_layer(model->graph.nodes[schedule->terms[schedule->plan->refused_step - 1].layer].name,
                               status);
    grc_bind_states(model, schedule);
    return status;
}

gradcl_status grc_model_make_schedule(gradcl_model *model, bool trains, const bool *wanted, grc_schedule **made) {
    gradcl_status status = schedule_for(model, trains, wanted, made);
    if (status == GRADCL_OK)
        status = finish(model, *made);
    if (status != GRADCL_OK)
        grc_schedule_free(*made);
    return status;
}

gradcl_status grc_model_find_schedule(gradcl_model *model, bool trains, const gradcl_model_args *args) {
    bool wanted[GRC_MAX_LAYERS], same = model->schedules[trains];
    GRC_TRY(mark_wanted(model, trains, args, wanted));
    for (int i = 0; i < model->graph.count && same; i++)
        same = model->schedules[trains]->layers[i].is_wanted == wanted[i];
    if (same)
        return GRADCL_OK;
    grc_schedule *made;
    GRC_TRY(grc_model_make_schedule(model, trains, wanted, &made));
    grc_schedule_free(model->schedules[trains]);
    model->schedules[trains] = made;
    return GRADCL_OK;
}
