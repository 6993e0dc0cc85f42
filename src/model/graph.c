/* Checking layers and inferring their shapes. The operators' own rules do most of it. */
#include "model/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const grc_weight_kind grc_weight_kinds[GRC_WEIGHT_KINDS] = {
    {GRADCL_W, GRADCL_DW, "weight", "shared_weight"},
    {GRADCL_BIAS, GRADCL_DBIAS, "bias", "shared_bias"},
    {GRADCL_RUNNING_MEAN, .suffix = "running_mean"},
    {GRADCL_RUNNING_VARIANCE, .suffix = "running_var"},
};

static gradcl_status check_name(const char *name) {
    bool plain = *name && strlen(name) <= GRC_MAX_NAME_BYTES;
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        plain &= *c > ' ' && *c != '=';
    return plain ? GRADCL_OK : GRC_INVALID("a name is 1 to %d bytes, with no space or '='", GRC_MAX_NAME_BYTES);
}

static gradcl_status check_input_count(const grc_node *node) {
    grc_layer_kind kind = node->type->kind;
    int wanted = kind == GRC_INPUT_LAYER || kind == GRC_PARAMETER_LAYER ? 0
                 : kind == GRC_BINARY_LAYER || kind == GRC_LOSS_LAYER   ? 2
                 : kind == GRC_ATTENTION_LAYER                          ? 3
                                                                        : 1;
    const char *extra = kind == GRC_CONCAT_LAYER      ? " or more"
                        : kind == GRC_ATTENTION_LAYER ? ", and may take a mask"
                        : kind == GRC_PARAMETER_LAYER ? ", and may take its batch from one"
                        : node->type->follows_size    ? ", and may take its size from a second"
                                                      : "";
    int most = kind == GRC_CONCAT_LAYER ? GRC_MAX_LAYER_INPUTS : wanted + (*extra != 0);
    return node->input_count >= wanted && node->input_count <= most
               ? GRADCL_OK
               : GRC_INVALID("it has %d inputs; a %s layer takes %d%s", node->input_count, node->type->name, wanted,
                             extra);
}

static gradcl_status check_input_type(const grc_node *node, int i, uint32_t type) {
    grc_layer_kind kind = node->type->kind;
    bool is_labels = kind == GRC_EMBEDDING_LAYER || (i == 1 && *grc_text_of(node->parameters, "ignore_label"));
    unsigned classes =
        kind == GRC_VIEW_LAYER ? GRC_ANY_TYPE : GRC_FLOATS | (i == 3 && kind == GRC_ATTENTION_LAYER ? GRC_BOOLEANS : 0);
    return (is_labels ? grc_types[type].is_index : grc_type_is(type, classes))
               ? GRADCL_OK
               : GRC_INVALID("input %d is %s; it must be %s", i, grc_types[type].name,
                             is_labels ? "labels: i64, i32, u64 or u32" : grc_type_list(classes).text);
}

static gradcl_status check_inputs(const grc_node *node, const gradcl_tensor *inputs) {
    GRC_TRY(check_input_count(node));
    if (node->type->follows_size && node->input_count > 1 && inputs[1].rank != inputs[0].rank)
        return GRC_INVALID("input 0 is %s and input 1, which gives the size, is %s; they need as many axes",
                           grc_tensor_shape(&inputs[0]).text, grc_tensor_shape(&inputs[1]).text);
    for (int i = 0; i < grc_operand_count(node); i++)
        GRC_TRY(check_input_type(node, i, inputs[i].type));
    return GRADCL_OK;
}

/* GRADCL_TYPE_DEFAULT if it names none. */
static gradcl_type storage_of(const grc_node *node) {
    const char *name = grc_text_of(node->parameters, "storage");
    return grc_find_type(name, strlen(name));
}

static gradcl_status infer_input(grc_node *node) {
    node->shape = grc_shape_of(node->parameters, "shape");
    if (grc_value_is(node->parameters, "needs_gradient", "true") && !grc_is_float(storage_of(node)))
        return GRC_INVALID("needs_gradient is true, but labels have no gradient");
    return GRADCL_OK;
}

static gradcl_status infer_concat(grc_node *node, const gradcl_tensor *inputs) {
    node->shape = inputs[0];
    for (int i = 1; i < node->input_count; i++) {
        gradcl_tensor like_first = inputs[i];
        like_first.sizes[1] = inputs[0].sizes[1];
        if (inputs[0].rank < 2 || !grc_same_shape(&like_first, &inputs[0]))
            return GRC_INVALID("input 0 is %s and input %d is %s; they may differ only in their channels",
                               grc_tensor_shape(&inputs[0]).text, i, grc_tensor_shape(&inputs[i]).text);
        node->shape.sizes[1] += inputs[i].sizes[1];
    }
    return GRADCL_OK;
}

static gradcl_status infer_from_line(grc_node *node, const gradcl_tensor *inputs, const char *line) {
    gradcl_tensor truth;
    GRC_TRY(gradcl_problem_get_tensor(line, GRADCL_Y, &node->shape));
    for (int kind = 0; kind < GRC_TRAINED_KINDS && node->type->weight_gradient; kind++)
        if (gradcl_problem_get_tensor(line, grc_weight_kinds[kind].role, &node->weights[kind]) != GRADCL_OK)
            node->weights[kind] = (gradcl_tensor){0};
    if (node->type->kind == GRC_LINEAR_LAYER) {
        node->weights[0] = GRADCL_TENSOR(GRADCL_F32, node->weights[0].sizes[1], node->weights[0].sizes[0]);
        GRC_TRY(grc_tensor_complete("its weight", &node->weights[0]));
    }
    for (int kind = GRC_TRAINED_KINDS; kind < GRC_WEIGHT_KINDS && *grc_text_of(node->parameters, "momentum"); kind++)
        GRC_TRY(gradcl_problem_get_tensor(line, GRADCL_MEAN, &node->weights[kind]));
    if (node->type->kind != GRC_LOSS_LAYER)
        return GRADCL_OK;
    GRC_TRY(gradcl_problem_get_tensor(line, grc_is_float(inputs[1].type) ? GRADCL_TARGET : GRADCL_LABELS, &truth));
    return grc_same_shape(&truth, &inputs[1])
               ? GRADCL_OK
               : GRC_INVALID("input 0 is %s, so input 1 must be %s, but it is %s", grc_tensor_shape(&inputs[0]).text,
                             grc_tensor_shape(&truth).text, grc_tensor_shape(&inputs[1]).text);
}

gradcl_status grc_node_keys(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys) {
    if (node->type->kind != GRC_EMBEDDING_LAYER && node->type->kind != GRC_ATTENTION_LAYER)
        grc_text_printf(keys, " x=%s", grc_tensor_shape(&inputs[0]).text);
    GRC_TRY(node->type->describe(node, inputs, keys));
    return grc_text_status(keys);
}

static gradcl_status infer_by_operator(grc_node *node, const gradcl_tensor *inputs) {
    grc_text line = {0};
    const char *momentum = grc_text_of(node->parameters, "momentum");
    grc_text_printf(&line, "%s%s%s", node->type->op, *momentum ? " inference=1 momentum=" : "", momentum);
    gradcl_status status = grc_node_keys(node, inputs, &line);
    if (status == GRADCL_OK)
        status = infer_from_line(node, inputs, line.data);
    grc_text_free(&line);
    return status;
}

static void print_counts(grc_node *node, const gradcl_tensor *inputs) {
    int64_t count = 0;
    for (int kind = 0; kind < GRC_TRAINED_KINDS; kind++)
        if (node->weights[kind].rank && !*grc_text_of(node->parameters, grc_weight_kinds[kind].sharing))
            count += grc_tensor_elements(&node->weights[kind]);
    snprintf(node->trainable_text, sizeof node->trainable_text, "%" PRId64, count);
    if (node->input_count && inputs->rank > 1)
        snprintf(node->depth_text, sizeof node->depth_text, "%" PRId64, inputs->sizes[1]);
}

static gradcl_status read_node(const char *type, const gradcl_tensor *inputs, grc_node *node) {
    GRC_TRY(check_name(node->name));
    GRC_TRY(grc_find_layer_type(type, &node->type));
    GRC_TRY(grc_check_parameters(&node->type->parameters, node->parameters));
    GRC_TRY(check_inputs(node, inputs));
    grc_layer_kind kind = node->type->kind;
    GRC_TRY(kind == GRC_INPUT_LAYER    ? infer_input(node)
            : kind == GRC_CONCAT_LAYER ? infer_concat(node, inputs)
            : node->type->op           ? infer_by_operator(node, inputs)
                                       : GRADCL_OK);
    if (node->type->infer)
        GRC_TRY(node->type->infer(node, inputs));
    node->shape.layout = GRADCL_CHANNELS_FIRST;
    node->shape.type = node->input_count && kind != GRC_LOSS_LAYER ? inputs[0].type : GRADCL_F32;
    if (storage_of(node))
        node->shape.type = storage_of(node);
    GRC_TRY(grc_tensor_check_only_batch_is_empty("its output", &node->shape));
    GRC_TRY(grc_tensor_complete("its output", &node->shape));
    node->shape_text = grc_tensor_shape(&node->shape);
    print_counts(node, inputs);
    return GRADCL_OK;
}

gradcl_status grc_node_read(json_t *layer, const gradcl_tensor *inputs, int input_count, grc_node *node) {
    node->name = grc_text_of(layer, "name");
    node->parameters = json_object_get(layer, "parameters");
    node->input_count = input_count;
    node->input_name = json_string_value(json_array_get(json_object_get(layer, "inputs"), 0));
    return grc_about_layer(node->name, read_node(grc_text_of(layer, "type"), inputs, node));
}

gradcl_status grc_node_get(const grc_node *node, const char *key, const char **value) {
    if (strcmp(key, "name") == 0 || strcmp(key, "output_layer") == 0)
        *value = node->name;
    else if (strcmp(key, "type") == 0)
        *value = node->type->name;
    else if (strcmp(key, "shape") == 0)
        *value = node->shape_text.text;
    else if (strcmp(key, "num_trainable_params") == 0)
        *value = node->trainable_text;
    else if (strcmp(key, "input_layer") == 0 && node->input_name)
        *value = node->input_name;
    else if (strcmp(key, "input_depth") == 0 && *node->depth_text)
        *value = node->depth_text;
    else if (strcmp(key, "padding_type") == 0 && *grc_text_of(node->parameters, "padding"))
        *value = grc_text_of(node->parameters, "padding");
    else
        return grc_about_layer(node->name, grc_find_parameter(&node->type->parameters, node->parameters, key, value));
    return GRADCL_OK;
}

bool grc_trains_weight(const grc_node *node, int kind) {
    return kind < GRC_TRAINED_KINDS && node->weights[kind].rank &&
           grc_number_of(node->parameters, "learning_rate_multiplier") != 0;
}

int grc_operand_count(const grc_node *node) {
    return node->type->follows_size ? node->type->kind != GRC_PARAMETER_LAYER : node->input_count;
}

gradcl_status grc_graph_find(const grc_graph *graph, const char *name, int *position) {
    const json_t *found = name ? json_object_get(graph->positions, name) : NULL;
    *position = (int)json_integer_value(found);
    return found ? GRADCL_OK : GRC_INVALID("there is no layer '%.200s'", name ? name : "(null)");
}

static gradcl_status add_node(grc_graph *graph, json_t *layer) {
    grc_node *node = &graph->nodes[graph->count];
    gradcl_tensor shapes[GRC_MAX_LAYER_INPUTS] = {{0}};
    json_t *inputs = json_object_get(layer, "inputs");
    if (json_array_size(inputs) > GRC_MAX_LAYER_INPUTS)
        return GRC_INVALID("a layer has more than %d inputs", GRC_MAX_LAYER_INPUTS);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        GRC_TRY(grc_graph_find(graph, json_string_value(json_array_get(inputs, i)), &node->inputs[i]));
        if (graph->nodes[node->inputs[i]].type->kind == GRC_LOSS_LAYER)
            return GRC_INVALID("the loss '%s' is another layer's input; make each loss an output, with its loss_weight",
                               graph->nodes[node->inputs[i]].name);
        shapes[i] = graph->nodes[node->inputs[i]].shape;
    }
    GRC_TRY(grc_node_read(layer, shapes, (int)json_array_size(inputs), node));
    if (json_object_get(graph->positions, node->name))
        return GRC_INVALID("two layers are named '%s'", node->name);
    return json_object_set_new(graph->positions, node->name, json_integer(graph->count++)) == 0 ? GRADCL_OK
                                                                                                : GRC_NO_MEMORY();
}

void grc_update_line(const grc_graph *graph, const gradcl_tensor *weight, grc_text *line) {
    const json_t *s = graph->settings;
    grc_text_printf(line, "%s x=%s weight_decay=%s", grc_text_of(s, "optimizer"), grc_tensor_shape(weight).text,
                    grc_text_of(s, "weight_decay"));
    if (grc_value_is(s, "optimizer", "sgd"))
        grc_text_printf(line, " momentum=%s nesterov=%d", grc_text_of(s, "momentum"),
                        grc_value_is(s, "nesterov", "true"));
    else
        grc_text_printf(line, " beta1=%s beta2=%s epsilon=%s decoupled_decay=%d", grc_text_of(s, "beta1"),
                        grc_text_of(s, "beta2"), grc_text_of(s, "epsilon"), grc_value_is(s, "decoupled_decay", "true"));
}

int grc_moment_count(const grc_graph *graph) {
    return grc_value_is(graph->settings, "optimizer", "adam") ? 2 : grc_number_of(graph->settings, "momentum") != 0;
}

static gradcl_status check_settings(const grc_graph *graph) {
    GRC_TRY(grc_check_parameters(&grc_model_settings, graph->settings));
    grc_text line = {0};
    grc_update_line(graph, &GRADCL_TENSOR(GRADCL_F32, 1), &line);
    gradcl_status status =
        line.failed ? GRC_NO_MEMORY() : gradcl_problem_get_tensor(line.data, GRADCL_X, &(gradcl_tensor){0});
    grc_text_free(&line);
    return status;
}

gradcl_status grc_graph_create(json_t *source, grc_graph *graph) {
    *graph = (grc_graph){source, json_object_get(source, "settings"), json_object()};
    if (!source || !graph->positions)
        return GRC_NO_MEMORY();
    json_t *layers = json_object_get(source, "layers"), *outputs = json_object_get(source, "outputs"), *item;
    if (!json_array_size(outputs) || !json_array_size(layers) || json_array_size(layers) > GRC_MAX_LAYERS)
        return GRC_INVALID("a model needs an output, and has at most %d layers", GRC_MAX_LAYERS);
    GRC_TRY(grc_about("settings", check_settings(graph)));
    graph->nodes = calloc(json_array_size(layers), sizeof *graph->nodes);
    if (!graph->nodes)
        return GRC_NO_MEMORY();
    size_t i;
    json_array_foreach(layers, i, item) {
        GRC_TRY(add_node(graph, item));
    }
    json_array_foreach(outputs, i, item) {
        int position;
        GRC_TRY(grc_graph_find(graph, json_string_value(item), &position));
        graph->nodes[position].is_output = true;
    }
    return grc_link_layers(graph);
}

void grc_graph_free(grc_graph *graph) {
    json_decref(graph->source);
    json_decref(graph->positions);
    free(graph->nodes);
    *graph = (grc_graph){0};
}
