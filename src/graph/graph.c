/* Creating a graph, and adding to it. */
#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PLANS = 16, MAX_VALUES = 100000 };

gradcl_status gradcl_graph_create(gradcl_context *context, const gradcl_graph_options *options, gradcl_graph **graph) {
    GRC_REQUIRE_RESULT(graph);
    GRC_REQUIRE(context);
    gradcl_graph_options chosen = {0};
    if (options)
        GRC_TRY(grc_read_struct("gradcl_graph_options", options,
                                offsetof(gradcl_graph_options, sibling) + sizeof(void *), &chosen, sizeof chosen));
    grc_commons *commons = chosen.sibling ? chosen.sibling->commons : NULL;
    if (commons && (commons->context != context || (chosen.stream && chosen.stream != commons->stream)))
        return GRC_INVALID("the sibling has another %s", commons->context != context ? "context" : "stream");
    if (commons)
        grc_add_reference(&commons->references);
    else
        GRC_TRY(grc_commons_create(context, chosen.stream, &commons));
    gradcl_graph *made = calloc(1, sizeof *made);
    if (!made || grc_net_add_value(&made->net, &(grc_net_value){0}, &(gradcl_value){0}) != GRADCL_OK) {
        free(made);
        grc_commons_release(commons);
        return GRC_NO_MEMORY();
    }
    atomic_init(&made->references, 1);
    made->commons = commons;
    made->max_plans = chosen.max_plans ? chosen.max_plans : DEFAULT_PLANS;
    *graph = made;
    return GRADCL_OK;
}

void gradcl_graph_retain(gradcl_graph *graph) {
    if (graph)
        grc_add_reference(&graph->references);
}

void gradcl_graph_release(gradcl_graph *graph) {
    if (!graph || !grc_drop_reference(&graph->references))
        return;
    grc_lock_acquire(&graph->commons->lock);
    while (graph->plans) {
        grc_graph_plan *first = graph->plans;
        graph->plans = first->next;
        grc_plan_discard(first, graph->commons);
    }
    for (int i = 0; i < graph->net.value_count; i++)
        grc_constant_release(graph->commons, graph->net.values[i].constant);
    grc_lock_release(&graph->commons->lock);
    grc_commons_release(graph->commons);
    grc_net_free(&graph->net);
    grc_text_free(&graph->profile);
    free(graph->positions);
    free(graph->wanted);
    free(graph);
}

gradcl_status grc_graph_check_value(const gradcl_graph *graph, gradcl_value value) {
    return value && value < (uint32_t)graph->net.value_count ? GRADCL_OK
                                                             : GRC_INVALID("the graph has no value %u", value);
}

gradcl_status grc_graph_check_room(const gradcl_graph *graph, uint32_t new_values) {
    if (graph->positions)
        return GRC_INVALID("the graph has been compiled, so nothing more can be added");
    return (int64_t)graph->net.value_count + new_values <= MAX_VALUES + 1
               ? GRADCL_OK
               : GRC_INVALID("a graph has at most %d values", MAX_VALUES);
}

static gradcl_status add_input(gradcl_graph *graph, const gradcl_tensor *tensor, gradcl_value *value) {
    grc_net_value input = {*tensor, .is_input = true};
    GRC_TRY(grc_graph_check_room(graph, 1));
    GRC_TRY(grc_tensor_complete("the input", &input.tensor));
    GRC_TRY(grc_net_add_value(&graph->net, &input, value));
    graph->input_count++;
    return GRADCL_OK;
}

gradcl_status gradcl_graph_add_input(gradcl_graph *graph, const gradcl_tensor *tensor, gradcl_value *value) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(tensor);
    GRC_REQUIRE(value);
    GRC_LOCKED(graph, add_input(graph, tensor, value));
}

/* ---- Operators ---- */

/* Leaves the operator's name in `name`, and each of the other words after one blank in `keys`. */
static gradcl_status split_line(const char *line, grc_word *name, grc_text *keys) {
    static const char blanks[] = " \t\r\n";
    static const char *const chosen_by_graph[] = {"layout", "strides", "weights"};
    if (strlen(line) >= GRADCL_MAX_PROBLEM_BYTES)
        return GRC_INVALID("the problem line is longer than %d bytes", GRADCL_MAX_PROBLEM_BYTES - 1);
    line += strspn(line, blanks);
    snprintf(name->text, sizeof name->text, "%.*s", (int)strcspn(line, blanks), line);
    for (line += strcspn(line, blanks); *(line += strspn(line, blanks)); line += strcspn(line, blanks)) {
        size_t key_length = strcspn(line, "= \t\r\n"), start = key_length;
        while (start && line[start - 1] != '.')
            start--;
        for (int i = 0; i < GRC_COUNT(chosen_by_graph); i++)
            if (grc_is_word(chosen_by_graph[i], line + start, key_length - start))
                return GRC_INVALID("%.*s is given, but the graph chooses that", (int)grc_min((int64_t)key_length, 80),
                                   line);
        grc_text_printf(keys, " %.*s", (int)strcspn(line, blanks), line);
    }
    return grc_text_status(keys);
}

static int by_index(const void *first, const void *second) {
    const gradcl_port *a = first, *b = second;
    return (a->index > b->index) - (a->index < b->index);
}

/* A join or a split, whose parts may be more than an operator's tensors. Its ports end in the order of their indices.
 */
static gradcl_status read_parts(grc_net_node *draft, int64_t sizes[GRADCL_MAX_PROBLEM_BYTES / 2]) {
    bool splits = draft->action == GRC_NET_SPLIT;
    const char *axis = grc_key_value(draft->keys, "axis"), *list = splits ? grc_key_value(draft->keys, "sizes") : NULL;
    int words = 0;
    for (const char *at = draft->keys; *at; at++)
        words += *at == ' ';
    if (words != !!axis + !!list || splits != !!list)
        return GRC_INVALID("in a graph its keys are %s", splits ? "sizes and axis" : "axis alone");
    if (axis && !grc_parse_int(axis, strcspn(axis, " "), &draft->axis))
        return GRC_INVALID("axis must be a whole number");
    for (draft->numbers = sizes; list; list = list[strcspn(list, ", ")] == ',' ? strchr(list, ',') + 1 : NULL)
        if (!grc_parse_int(list, strcspn(list, ", "), &sizes[draft->number_count]) || sizes[draft->number_count++] < 0)
            return GRC_INVALID("sizes must be whole numbers from 0, joined by ','");
    gradcl_port *outputs = grc_node_outputs(draft);
    qsort(draft->ports, draft->input_count, sizeof *outputs, by_index);
    qsort(outputs, draft->output_count, sizeof *outputs, by_index);
    bool is_right = draft->input_count == 1 || (draft->input_count && !splits);
    for (uint32_t i = 0; i < draft->input_count; i++)
        is_right &= draft->ports[i].role == GRADCL_X && draft->ports[i].index == i;
    for (uint32_t i = 0; i < draft->output_count; i++)
        is_right &= outputs[i].role == GRADCL_Y && outputs[i].index < (splits ? draft->number_count : 1) &&
                    (!i || outputs[i].index > outputs[i - 1].index);
    return is_right ? GRADCL_OK
                    : GRC_INVALID("%s", splits ? "its input must be x, and its outputs different ones of its y, y1..."
                                               : "its inputs must be x, x1... with no gaps, and its output y");
}

static gradcl_status add_draft(gradcl_graph *graph, const grc_net_node *draft, grc_net_node **node) {
    GRC_TRY(grc_graph_check_room(graph, draft->output_count));
    for (uint32_t i = 0; i < draft->input_count; i++)
        GRC_TRY(grc_graph_check_value(graph, draft->ports[i].value));
    return grc_net_add_node(&graph->net, draft, node);
}

static gradcl_status add_named(gradcl_graph *graph, const char *name, grc_net_node draft, gradcl_port *outputs) {
    int64_t sizes[GRADCL_MAX_PROBLEM_BYTES / 2];
    grc_net_node *node;
    const grc_operator *op = grc_find_operator(name);
    if (!op)
        return grc_spec_from_line(name, &(grc_spec){0}); /* for its message */
    for (uint32_t i = 0; i < draft.input_count + draft.output_count; i++)
        if (!gradcl_role_name((gradcl_role)draft.ports[i].role))
            return GRC_INVALID("%s: a port has role %u, which is not a gradcl_role", name, draft.ports[i].role);
    if (op->family == &grc_join_family) {
        draft.action = strcmp(name, "join") == 0 ? GRC_NET_JOIN : GRC_NET_SPLIT;
        GRC_TRY(grc_about(name, read_parts(&draft, sizes)));
    } else if (draft.input_count > GRC_TENSOR_SLOTS || draft.output_count > GRC_TENSOR_SLOTS) {
        return GRC_INVALID("%s: no operator has more than %d tensors", name, GRC_TENSOR_SLOTS);
    } else {
        draft.op = op;
    }
    GRC_TRY(add_draft(graph, &draft, &node));
    for (uint32_t i = 0; i < draft.output_count; i++) {
        const gradcl_port *made = grc_node_outputs(node);
        made = draft.op ? made + i : bsearch(&outputs[i], made, draft.output_count, sizeof *made, by_index);
        outputs[i].value = made->value;
    }
    return GRADCL_OK;
}

static gradcl_status add_line(gradcl_graph *graph, const char *line, const gradcl_port *inputs, uint32_t input_count,
                              gradcl_port *outputs, uint32_t output_count) {
    grc_word name;
    grc_text keys = {0};
    gradcl_port *ports = malloc(((size_t)input_count + output_count) * sizeof *ports);
    gradcl_status status = ports ? split_line(line, &name, &keys) : GRC_NO_MEMORY();
    if (status == GRADCL_OK) {
        if (input_count)
            memcpy(ports, inputs, input_count * sizeof *ports);
        memcpy(ports + input_count, outputs, output_count * sizeof *ports);
        grc_net_node draft = {GRC_NET_OPERATE, NULL, grc_text_string(&keys), input_count, output_count, .ports = ports};
        status = add_named(graph, name.text, draft, outputs);
    }
    free(ports);
    grc_text_free(&keys);
    return status;
}

gradcl_status gradcl_graph_add(gradcl_graph *graph, const char *line, const gradcl_port *inputs, uint32_t input_count,
                               gradcl_port *outputs, uint32_t output_count) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(line);
    GRC_REQUIRE(outputs);
    if (input_count)
        GRC_REQUIRE(inputs);
    if (!output_count || output_count > MAX_VALUES || input_count > MAX_VALUES)
        return GRC_INVALID("an operator needs an output, and has at most %d ports of each kind", MAX_VALUES);
    GRC_LOCKED(graph, add_line(graph, line, inputs, input_count, outputs, output_count));
}

/* ---- Views and outputs ---- */

static gradcl_status add_view(gradcl_graph *graph, grc_action action, gradcl_value x, uint32_t rank,
                              const int64_t *numbers, gradcl_value *y) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(y);
    if (rank)
        GRC_REQUIRE(numbers);
    if (rank > GRADCL_MAX_RANK)
        return GRC_INVALID("rank is %u; the most is %d", rank, GRADCL_MAX_RANK);
    gradcl_port ports[] = {{GRADCL_X, .value = x}, {GRADCL_Y}};
    grc_net_node draft = {action,         .input_count = 1,  .output_count = 1, .number_count = rank,
                          .ports = ports, .numbers = numbers};
    grc_net_node *node;
    grc_lock_acquire(&graph->commons->lock);
    gradcl_status status = add_draft(graph, &draft, &node);
    if (status == GRADCL_OK)
        *y = grc_node_outputs(node)->value;
    grc_lock_release(&graph->commons->lock);
    return status;
}

gradcl_status gradcl_graph_add_reshape(gradcl_graph *graph, gradcl_value x, uint32_t rank, const int64_t *sizes,
                                       gradcl_value *y) {
    return add_view(graph, GRC_NET_RESHAPE, x, rank, sizes, y);
}

gradcl_status gradcl_graph_add_transpose(gradcl_graph *graph, gradcl_value x, uint32_t rank, const int64_t *axes,
                                         gradcl_value *y) {
    return add_view(graph, GRC_NET_TRANSPOSE, x, rank, axes, y);
}

gradcl_status gradcl_graph_add_broadcast(gradcl_graph *graph, gradcl_value x, uint32_t rank, const int64_t *sizes,
                                         gradcl_value *y) {
    return add_view(graph, GRC_NET_BROADCAST, x, rank, sizes, y);
}

static gradcl_status add_output(gradcl_graph *graph, gradcl_value value) {
    GRC_TRY(grc_graph_check_room(graph, 0));
    GRC_TRY(grc_graph_check_value(graph, value));
    grc_net_value *output = &graph->net.values[value];
    if (output->is_input)
        return GRC_INVALID("value %u is an input, so it cannot be an output; a copy of it can", value);
    graph->output_count += !output->is_output;
    output->is_output = true;
    return GRADCL_OK;
}

gradcl_status gradcl_graph_add_output(gradcl_graph *graph, gradcl_value value) {
    GRC_REQUIRE(graph);
    GRC_LOCKED(graph, add_output(graph, value));
}
