/* Making a model, and changing its graph while keeping its weights. */
#include "model/instance.h"

#include <stdlib.h>
#include <string.h>

static void free_states(grc_layer_state *states, int count) {
    for (grc_layer_state *state = states; states && state < states + count; state++) {
        for (struct grc_weight_state *w = state->weights; w < state->weights + GRC_WEIGHT_KINDS; w++) {
            gradcl_buffer_release(w->value);
            gradcl_buffer_release(w->gradient);
            gradcl_buffer_release(w->moments[0]);
            gradcl_buffer_release(w->moments[1]);
            gradcl_op_release(w->update);
            gradcl_op_release(w->measure);
            gradcl_op_release(w->clip);
        }
        gradcl_buffer_release(state->data);
        gradcl_buffer_release(state->converted);
        gradcl_op_release(state->copies[0]);
        gradcl_op_release(state->copies[1]);
    }
    free(states);
}

void grc_model_drop_arenas(gradcl_model *model) {
    for (int i = 0; i < GRC_MAX_ARENAS; i++) {
        gradcl_buffer_release(model->commons->arenas[i]);
        model->commons->arenas[i] = NULL;
    }
}

/* Drops the graph and all that was made for it. */
static void empty(gradcl_model *model) {
    for (int i = 0; i < 2; i++)
        grc_schedule_free(model->schedules[i]);
    grc_model_drop_arenas(model);
    free_states(model->states, model->graph.count);
    grc_graph_free(&model->graph);
    grc_text_free(&model->summary);
    gradcl_op_release(model->total_norm);
    gradcl_buffer_release(model->norms);
    model->total_norm = NULL;
    model->norms = NULL;
    memset(model->schedules, 0, sizeof model->schedules);
    model->current = NULL;
    model->awaits_backward = false;
}

/* With no node, it is zeros. */
static gradcl_status make_buffer(const gradcl_model *model, const grc_graph *graph, const grc_node *node, int kind,
                                 const gradcl_tensor *tensor, gradcl_buffer **buffer) {
    size_t bytes = (size_t)grc_tensor_bytes(tensor);
    void *values;
    GRC_TRY(gradcl_buffer_create(model->context, bytes, buffer));
    gradcl_status status = gradcl_buffer_map(*buffer, model->stream, 0, bytes, GRADCL_WRITE, &values);
    if (status == GRADCL_OK) {
        if (node)
            grc_fill_weight(graph, node, kind, values);
        else
            memset(values, 0, bytes);
        status = gradcl_buffer_unmap(*buffer, model->stream, values);
    }
    if (status != GRADCL_OK) {
        gradcl_buffer_release(*buffer);
        *buffer = NULL;
    }
    return status;
}

gradcl_status grc_model_require_buffer(const gradcl_model *model, const gradcl_tensor *tensor, gradcl_buffer **buffer) {
    return *buffer ? GRADCL_OK : make_buffer(model, NULL, NULL, 0, tensor, buffer);
}

gradcl_status grc_model_require_op(const gradcl_model *model, grc_text *line, gradcl_op **op) {
    gradcl_status status = *op            ? GRADCL_OK
                           : line->failed ? GRC_NO_MEMORY()
                                          : gradcl_op_create(model->context, line->data, op);
    grc_text_free(line);
    return status;
}

static gradcl_buffer *retained(gradcl_buffer *buffer) {
    gradcl_buffer_retain(buffer);
    return buffer;
}

/* Which weights start again although their shapes stay. */
typedef struct refill {
    bool all;
    int layer; /* or -1 */
} refill;

static gradcl_status carry_over(const gradcl_model *model, const grc_graph *graph, int i, bool refills, bool fills,
                                grc_layer_state *state) {
    static const grc_node no_node;
    static const grc_layer_state no_state;
    const grc_node *node = &graph->nodes[i], *old_node = model->states ? &model->graph.nodes[i] : &no_node;
    const grc_layer_state *old = model->states ? &model->states[i] : &no_state;
    bool same_weights = !refills && grc_same_shape(&node->weights[0], &old_node->weights[0]);
    bool same_history = same_weights && grc_same_shape(&node->weights[1], &old_node->weights[1]);
    bool same_optimizer =
        same_history && grc_value_is(graph->settings, "optimizer", grc_text_of(model->graph.settings, "optimizer"));
    for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++) {
        struct grc_weight_state *w = &state->weights[kind];
        if (!node->weights[kind].rank)
            continue;
        if (refills || !grc_same_shape(&node->weights[kind], &old_node->weights[kind])) {
            GRC_TRY(make_buffer(model, graph, fills ? node : NULL, kind, &node->weights[kind], &w->value));
            continue;
        }
        *w = (struct grc_weight_state){retained(old->weights[kind].value), retained(old->weights[kind].gradient),
                                       .has_gradient = same_history && old->weights[kind].has_gradient};
        for (int k = 0; k < 2 && same_optimizer; k++)
            w->moments[k] = retained(old->weights[kind].moments[k]);
    }
    state->steps = same_optimizer ? old->steps : 0;
    if (old->data && node->type->kind == GRC_INPUT_LAYER) {
        gradcl_tensor now = grc_model_layout(graph, node), before = grc_model_layout(&model->graph, old_node);
        state->data = grc_same_storage(&now, &before) ? retained(old->data) : NULL;
    }
    return GRADCL_OK;
}

/* Takes over the graph. A failure leaves the model as it was. */
static gradcl_status adopt(gradcl_model *model, grc_graph *graph, refill which, bool fills) {
    grc_layer_state *states = calloc((size_t)graph->count, sizeof *states);
    gradcl_status status = states ? GRADCL_OK : GRC_NO_MEMORY();
    for (int i = 0; i < graph->count && status == GRADCL_OK; i++)
        status = grc_about_layer(graph->nodes[i].name,
                                 carry_over(model, graph, i, which.all || which.layer == i, fills, &states[i]));
    if (status != GRADCL_OK) {
        free_states(states, graph->count);
        return status;
    }
    empty(model);
    model->graph = *graph;
    model->states = states;
    *graph = (grc_graph){0};
    return GRADCL_OK;
}

gradcl_status grc_model_create(gradcl_context *context, gradcl_stream *stream, grc_graph *graph, bool fills,
                               gradcl_model **model) {
    grc_commons *commons;
    GRC_TRY(grc_commons_create(context, stream, &commons));
    gradcl_model *made = malloc(sizeof *made);
    if (!made) {
        grc_commons_release(commons);
        return GRC_NO_MEMORY();
    }
    *made = (gradcl_model){.commons = commons, .context = context, .stream = commons->stream};
    atomic_init(&made->references, 1);
    gradcl_status status = adopt(made, graph, (refill){true, -1}, fills);
    if (status == GRADCL_OK)
        *model = made;
    else
        gradcl_model_release(made);
    return status;
}

gradcl_status gradcl_model_create(gradcl_context *context, gradcl_stream *stream, gradcl_layer *const *outputs,
                                  uint32_t output_count, const char *settings, gradcl_model **model) {
    GRC_REQUIRE_RESULT(model);
    GRC_REQUIRE(context);
    grc_graph graph;
    gradcl_status status = grc_graph_from_layers(outputs, output_count, settings, &graph);
    if (status == GRADCL_OK)
        status = grc_model_create(context, stream, &graph, true, model);
    grc_graph_free(&graph);
    return status;
}

void gradcl_model_retain(gradcl_model *model) {
    if (model)
        grc_add_reference(&model->references);
}

void gradcl_model_release(gradcl_model *model) {
    if (!model || !grc_drop_reference(&model->references))
        return;
    empty(model);
    json_decref(model->skipped);
    grc_commons_release(model->commons);
    free(model);
}

const char *gradcl_model_layer_name(const gradcl_model *model, uint32_t position) {
    return model && position < (uint32_t)model->graph.count ? model->graph.nodes[position].name : NULL;
}

gradcl_status gradcl_model_get(const gradcl_model *model, const char *layer, const char *key, const char **value) {
    GRC_REQUIRE_RESULT(value);
    GRC_REQUIRE(model);
    GRC_REQUIRE(key);
    int position;
    if (!layer)
        return grc_about("settings", grc_find_parameter(&grc_model_settings, model->graph.settings, key, value));
    GRC_TRY(grc_graph_find(&model->graph, layer, &position));
    return grc_node_get(&model->graph.nodes[position], key, value);
}

static json_t *parameters_in(const json_t *source, int position) {
    return position < 0
               ? json_object_get(source, "settings")
               : json_object_get(json_array_get(json_object_get(source, "layers"), (size_t)position), "parameters");
}

static gradcl_status check_weights_stay(const grc_graph *before, const grc_graph *after) {
    for (int i = 0; i < before->count; i++)
        for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++)
            if (!grc_same_shape(&before->nodes[i].weights[kind], &after->nodes[i].weights[kind]))
                return GRC_INVALID("layer '%s': its %s would change from %s to %s", before->nodes[i].name,
                                   grc_weight_kinds[kind].suffix,
                                   grc_tensor_shape(&before->nodes[i].weights[kind]).text,
                                   grc_tensor_shape(&after->nodes[i].weights[kind]).text);
    return GRADCL_OK;
}

/* Takes over `source`, an edited copy of the model's, whose editing gave `status`. */
static gradcl_status rebuild(gradcl_model *model, json_t *source, gradcl_status status, refill which,
                             bool keeps_weights) {
    grc_graph graph = {source};
    if (status == GRADCL_OK)
        status = grc_graph_create(source, &graph);
    if (status == GRADCL_OK && keeps_weights)
        status = check_weights_stay(&model->graph, &graph);
    if (status == GRADCL_OK && (which.all || which.layer >= 0 || !json_equal(source, model->graph.source)))
        status = adopt(model, &graph, which, true);
    grc_graph_free(&graph);
    return status;
}

gradcl_status gradcl_model_set(gradcl_model *model, const char *layer, const char *parameters) {
    GRC_REQUIRE(model);
    GRC_REQUIRE(parameters);
    int position = -1;
    if (layer)
        GRC_TRY(grc_graph_find(&model->graph, layer, &position));
    json_t *source = json_deep_copy(model->graph.source);
    /* A value cannot hold these words, so they can only be keys. */
    refill which = {!layer && strstr(parameters, "seed="), strstr(parameters, "weight_filler") ? position : -1};
    return rebuild(model, source, grc_parse_parameters(parameters, parameters_in(source, position)), which, false);
}

static gradcl_status set_shapes(const grc_graph *graph, json_t *shapes, json_t *source) {
    const char *name;
    json_t *shape;
    json_object_foreach(shapes, name, shape) {
        int position;
        GRC_TRY(grc_graph_find(graph, name, &position));
        if (graph->nodes[position].type->kind != GRC_INPUT_LAYER)
            return GRC_INVALID("layer '%s' is not an input", name);
        if (json_object_set(parameters_in(source, position), "shape", shape) != 0)
            return GRC_NO_MEMORY();
    }
    return GRADCL_OK;
}

gradcl_status gradcl_model_resize(gradcl_model *model, const char *shapes) {
    GRC_REQUIRE(model);
    GRC_REQUIRE(shapes);
    json_t *source = json_deep_copy(model->graph.source), *given = json_object();
    gradcl_status status = grc_parse_parameters(shapes, given);
    if (status == GRADCL_OK)
        status = set_shapes(&model->graph, given, source);
    json_decref(given);
    return rebuild(model, source, status, (refill){false, -1}, true);
}
