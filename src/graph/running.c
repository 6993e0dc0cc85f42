/* Finding or making the plan for a call's sizes, and running it. */
#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

/* ---- Plans ---- */

static gradcl_status read_args(const gradcl_graph_args *given, gradcl_graph_args *args) {
    *args = (gradcl_graph_args){0};
    if (given)
        GRC_TRY(grc_read_struct("gradcl_graph_args", given, GRC_SIZE_THROUGH(gradcl_graph_args, scalar_count), args,
                                sizeof *args));
    return args->binding_count && !args->bindings
               ? GRC_INVALID("bindings is NULL but binding_count is %u", args->binding_count)
               : GRADCL_OK;
}

static gradcl_status end_adding(gradcl_graph *graph) {
    if (graph->positions)
        return GRADCL_OK;
    if (!graph->output_count)
        return GRC_INVALID("the graph has no outputs");
    free(graph->wanted);
    graph->wanted = malloc(((size_t)graph->input_count + 1) * sizeof *graph->wanted);
    graph->positions = graph->wanted ? calloc((size_t)graph->net.value_count, sizeof *graph->positions) : NULL;
    if (!graph->positions)
        return GRC_NO_MEMORY();
    uint32_t inputs = 0, outputs = graph->input_count;
    for (int i = 1; i < graph->net.value_count; i++)
        graph->positions[i] = graph->net.values[i].is_input ? ++inputs : graph->net.values[i].is_output ? ++outputs : 0;
    return GRADCL_OK;
}

static gradcl_status read_input_tensors(gradcl_graph *graph, const gradcl_graph_args *args) {
    GRC_TRY(end_adding(graph));
    for (int i = 1; i < graph->net.value_count; i++)
        if (graph->net.values[i].is_input)
            graph->wanted[graph->positions[i] - 1] = graph->net.values[i].tensor;
    for (uint32_t i = 0; i < args->binding_count; i++) {
        const gradcl_graph_binding *binding = &args->bindings[i];
        GRC_TRY(grc_graph_check_value(graph, binding->value));
        const grc_net_value *value = &graph->net.values[binding->value];
        if (!graph->positions[binding->value])
            return GRC_INVALID("value %u is bound, but is neither an input nor an output", binding->value);
        if (binding->reserved || (binding->tensor && !value->is_input))
            return GRC_INVALID("the binding of value %u has %s", binding->value,
                               binding->reserved ? "a reserved that is not 0" : "a tensor, which only an input takes");
        if (!binding->tensor)
            continue;
        gradcl_tensor tensor = *binding->tensor;
        GRC_TRY(grc_tensor_complete("a bound input", &tensor));
        if (tensor.type != value->tensor.type || tensor.rank != value->tensor.rank)
            return GRC_INVALID("input %u is bound as %s %s, but was added as %s with %u axes", binding->value,
                               grc_types[tensor.type].name, grc_tensor_shape(&tensor).text,
                               grc_types[value->tensor.type].name, value->tensor.rank);
        graph->wanted[graph->positions[binding->value] - 1] = tensor;
    }
    return GRADCL_OK;
}

static gradcl_tensor packed(const gradcl_tensor *tensor) {
    gradcl_tensor plain = *tensor;
    grc_pack_in_order(&plain, (int64_t[]){0, 1, 2, 3, 4, 5, 6, 7});
    return plain;
}

/* The link to the plan for the wanted sizes, or the empty one at the end. */
static grc_graph_plan **find_plan(gradcl_graph *graph) {
    grc_graph_plan **link = &graph->plans;
    for (; *link; link = &(*link)->next) {
        uint32_t same = 0;
        while (same < graph->input_count && grc_same_storage(&(*link)->tensors[same], &graph->wanted[same]))
            same++;
        if (same == graph->input_count)
            break;
    }
    return link;
}

static gradcl_status fill_plan(gradcl_graph *graph, grc_net *net, grc_graph_plan *plan) {
    GRC_TRY(grc_net_copy(&graph->net, graph->wanted, net));
    plan->tensors = malloc(((size_t)graph->input_count + graph->output_count) * sizeof *plan->tensors);
    if (!plan->tensors)
        return GRC_NO_MEMORY();
    for (int i = 1; i < net->value_count; i++)
        if (graph->positions[i])
            plan->tensors[graph->positions[i] - 1] =
                net->values[i].is_input ? net->values[i].tensor : packed(&net->values[i].tensor);
    plan->is_for_cpu = graph->commons->context->link.device.info.kind == GRADCL_DEVICE_CPU;
    GRC_TRY(grc_net_optimize(net));
    GRC_TRY(grc_plan_place(plan, net));
    return grc_plan_finish(plan, graph->commons);
}

/* The new plan is made before an old one goes, so that the constants that they share stay. */
static gradcl_status make_plan(gradcl_graph *graph) {
    grc_net net = {0};
    grc_graph_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return GRC_NO_MEMORY();
    gradcl_status status = fill_plan(graph, &net, plan);
    grc_net_free(&net);
    if (status != GRADCL_OK) {
        grc_plan_discard(plan, graph->commons);
        return status;
    }
    plan->next = graph->plans;
    graph->plans = plan;
    for (uint32_t kept = 1; plan->next && kept < graph->max_plans; kept++)
        plan = plan->next;
    if (plan->next)
        grc_plan_discard(plan->next, graph->commons);
    plan->next = NULL;
    return GRADCL_OK;
}

/* Leaves the call's plan first in the list. */
static gradcl_status compile(gradcl_graph *graph, const gradcl_graph_args *given, gradcl_graph_args *args) {
    GRC_TRY(read_args(given, args));
    GRC_TRY(read_input_tensors(graph, args));
    grc_graph_plan **link = find_plan(graph), *plan = *link;
    if (plan) {
        *link = plan->next;
        plan->next = graph->plans;
        graph->plans = plan;
    } else {
        GRC_TRY(make_plan(graph));
    }
    return grc_commons_grow_arenas(graph->commons, graph->plans->arena_bytes);
}

gradcl_status gradcl_graph_compile(gradcl_graph *graph, const gradcl_graph_args *args) {
    GRC_REQUIRE(graph);
    GRC_LOCKED(graph, compile(graph, args, &(gradcl_graph_args){0}));
}

static gradcl_status get_tensor(gradcl_graph *graph, const gradcl_graph_args *given, gradcl_value value,
                                gradcl_tensor *tensor) {
    gradcl_graph_args args;
    GRC_TRY(grc_graph_check_value(graph, value));
    if (!given) {
        *tensor = packed(grc_net_tensor(&graph->net, value));
        return GRADCL_OK;
    }
    GRC_TRY(read_args(given, &args));
    GRC_TRY(read_input_tensors(graph, &args));
    const grc_graph_plan *plan = *find_plan(graph);
    if (plan && graph->positions[value]) {
        *tensor = packed(&plan->tensors[graph->positions[value] - 1]);
        return GRADCL_OK;
    }
    grc_net net;
    gradcl_status status = grc_net_copy(&graph->net, graph->wanted, &net);
    if (status == GRADCL_OK)
        *tensor = packed(grc_net_tensor(&net, value));
    grc_net_free(&net);
    return status;
}

gradcl_status gradcl_graph_get_tensor(gradcl_graph *graph, const gradcl_graph_args *args, gradcl_value value,
                                      gradcl_tensor *tensor) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(tensor);
    GRC_LOCKED(graph, get_tensor(graph, args, value, tensor));
}

/* ---- Runs ---- */

static bool overlap(const grc_graph_plan *plan, uint32_t first, uint32_t second) {
    const grc_area *a = &plan->areas[first], *b = &plan->areas[second];
    return a->bytes && b->bytes && a->substitute->memory.root == b->substitute->memory.root &&
           grc_tensors_overlap(
               &plan->tensors[first - 1], (int64_t)(a->substitute->memory.root_offset + a->substitute_offset),
               &plan->tensors[second - 1], (int64_t)(b->substitute->memory.root_offset + b->substitute_offset));
}

static gradcl_status bind(const gradcl_graph *graph, const gradcl_graph_args *args) {
    grc_graph_plan *plan = graph->plans;
    uint32_t count = graph->input_count + graph->output_count;
    for (uint32_t i = 1; i <= count; i++)
        plan->areas[i].substitute = NULL;
    for (uint32_t i = 0; i < args->binding_count; i++) {
        grc_area *area = &plan->areas[graph->positions[args->bindings[i].value]];
        if (area->substitute)
            return GRC_INVALID("value %u is bound twice", args->bindings[i].value);
        area->substitute = args->bindings[i].buffer;
        area->substitute_offset = args->bindings[i].offset;
    }
    for (uint32_t i = 1; i <= count; i++) {
        const grc_area *area = &plan->areas[i];
        bool is_output = i > graph->input_count;
        gradcl_operand operand = {.access = is_output ? GRADCL_READ_WRITE : GRADCL_READ,
                                  .tensor = plan->tensors[i - 1]};
        char name[32];
        snprintf(name, sizeof name, "%s %u", is_output ? "output" : "input", plan->uses[i].bound);
        if (!area->bytes)
            continue;
        if (!area->substitute)
            return GRC_INVALID("%s is not bound to a buffer", name);
        GRC_TRY(grc_check_room(graph->commons->context, name, &operand, grc_element_bytes(&operand.tensor),
                               area->substitute, area->substitute_offset));
        for (uint32_t other = 1; is_output && other < i; other++)
            if (overlap(plan, i, other))
                return GRC_INVALID("%s overlaps value %u; what a run writes must overlap nothing", name,
                                   plan->uses[other].bound);
    }
    return GRADCL_OK;
}

static gradcl_status read_scalars(const grc_graph_plan *plan, const gradcl_graph_args *args, grc_scalars *scalars) {
    uint32_t types[GRC_SCALAR_ROLES] = {0};
    for (int i = 0; i < plan->step_count; i++)
        for (int role = 0; role < GRC_SCALAR_ROLES; role++)
            types[role] |= plan->steps[i].op->spec.problem.scalar_types[role];
    return grc_read_scalars(types, true, args->scalars, args->scalar_count, scalars);
}

static gradcl_status time_step(gradcl_graph *graph, const grc_graph_step *step, const grc_scalars *scalars) {
    GRC_TRY(grc_queue_finish(graph->commons->stream->queue));
    double start = grc_seconds();
    GRC_TRY(grc_plan_enqueue(graph->plans, step, graph->commons, scalars));
    GRC_TRY(grc_queue_finish(graph->commons->stream->queue));
    grc_text_printf(&graph->profile, "%8" PRId64 " us  %s  %s\n", (int64_t)((grc_seconds() - start) * 1e6),
                    gradcl_op_solver(step->op), gradcl_op_problem(step->op));
    return grc_text_status(&graph->profile);
}

/* With `profile`, it times each step. */
static gradcl_status run(gradcl_graph *graph, const gradcl_graph_args *given, const char **profile) {
    /* The device starts on the first steps while the rest are enqueued. */
    enum { STEPS_PER_FLUSH = 16 };
    gradcl_graph_args args;
    grc_scalars scalars = {{0}};
    GRC_TRY(compile(graph, given, &args));
    GRC_TRY(bind(graph, &args));
    const grc_graph_plan *plan = graph->plans;
    GRC_TRY(read_scalars(plan, &args, &scalars));
    if (profile)
        grc_text_free(&graph->profile);
    gradcl_stream *stream = graph->commons->stream;
    gradcl_status status = GRADCL_OK;
    grc_lock_acquire(&stream->lock);
    for (int i = 0; status == GRADCL_OK && i < plan->step_count; i++) {
        status = profile ? time_step(graph, &plan->steps[i], &scalars)
                         : grc_plan_enqueue(plan, &plan->steps[i], graph->commons, &scalars);
        if (status == GRADCL_OK && ((i + 1) % STEPS_PER_FLUSH == 0 || i + 1 == plan->step_count))
            status = grc_queue_flush(stream->queue);
    }
    grc_lock_release(&stream->lock);
    if (profile && status == GRADCL_OK)
        *profile = grc_text_string(&graph->profile);
    return status;
}

gradcl_status gradcl_graph_run(gradcl_graph *graph, const gradcl_graph_args *args) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(args);
    GRC_LOCKED(graph, run(graph, args, NULL));
}

gradcl_status gradcl_graph_profile(gradcl_graph *graph, const gradcl_graph_args *args, const char **text) {
    GRC_REQUIRE_RESULT(text);
    GRC_REQUIRE(graph);
    GRC_REQUIRE(args);
    GRC_LOCKED(graph, run(graph, args, text));
}
