/* A partition: the nodes that ONNX Runtime fused into one, and a run of them. */
#include "cache.h"
#include "places.h"
#include "provider.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct partition {
    OrtNodeComputeInfo base;
    const provider *provider;
    source source;
    int input_count, *input_slots;

    pthread_mutex_t lock; /* a run holds it, for all that follows */
    cache traces;
    places places;
    uint32_t random_state[RANDOM_WORDS];
} partition;

/* ---- Running ---- */

/* A constant input stays where it is for as long as the session lives. */
static OrtStatus *borrow_constant(partition *p, const OrtKernelContext *kernel, int input) {
    slot *s = &p->source.model.slots[p->input_slots[input]];
    const OrtValue *given;
    value x;
    TRY(ort->KernelContext_GetInput(kernel, input, &given));
    TRY(view_tensor(given, &x));
    place at = {.host = (void *)x.host, .bytes = bytes_of(x)};
    gradcl_tensor tensor = tensor_of(x);
    TRY(place_wrap_host(&p->places, &at));
    gradcl_status status = gradcl_graph_add_constant_buffer(p->source.constants, s->shared_name, &tensor, at.buffer,
                                                            at.offset, &(gradcl_value){0});
    gradcl_buffer_release(at.buffer);
    s->is_awaited = status != GRADCL_OK;
    return checked(status);
}

static OrtStatus *take_inputs(partition *p, const OrtKernelContext *kernel, arena *memory, entries *facts) {
    if (!(facts->at = arena_take(memory, p->input_count, sizeof(entry))))
        return out_of_memory();
    for (int i = 0; i < p->input_count; i++) {
        int index = p->input_slots[i];
        const slot *s = &p->source.model.slots[index];
        const OrtValue *tensor;
        value x = {0};
        if (s->is_awaited)
            TRY(borrow_constant(p, kernel, i));
        if (!index || s->is_constant)
            continue;
        TRY(ort->KernelContext_GetInput(kernel, i, &tensor));
        if (tensor)
            TRY(view_tensor(tensor, &x));
        if (x.type != s->declared.type)
            return ort_error(ORT_INVALID_ARGUMENT, "gradcl: '%s' is missing, or not of its declared type", s->name);
        p->places.at[index].host = (void *)x.host;
        p->places.at[index].bytes = bytes_of(x);
        x.host = NULL; /* a trace holds for any elements, until it reads them */
        x.slot = count_of(x) ? index : 0;
        facts->at[facts->count++] = (entry){index, x};
    }
    p->random_state[2]++;
    p->places.at[RANDOM_SLOT].host = p->random_state;
    p->places.at[RANDOM_SLOT].bytes = sizeof p->random_state;
    return NULL;
}

static OrtStatus *place_result(partition *p, OrtKernelContext *kernel, const entry *result) {
    place *at = &p->places.at[result->slot];
    int output = p->source.output_of[result->slot];
    OrtValue *tensor;
    at->bytes = bytes_of(result->value);
    if (!output)
        return NULL;
    TRY(ort->KernelContext_GetOutput(kernel, output - 1, result->value.sizes, result->value.rank, &tensor));
    TRY(ort->GetTensorMutableData(tensor, &at->host));
    at->is_output = true;
    if (result->value.host && at->bytes)
        memcpy(at->host, result->value.host, at->bytes);
    return NULL;
}

static OrtStatus *log_profile(const partition *p, gradcl_graph *graph, const gradcl_graph_args *args) {
    const char *text;
    TRY(checked(gradcl_graph_profile(graph, args, &text)));
    while (*text) {
        size_t length = strcspn(text, "\n");
        ort_log(p->provider->logger, ORT_LOGGING_LEVEL_WARNING, "%.*s", (int)length, text);
        text += length + (text[length] != 0);
    }
    return NULL;
}

static OrtStatus *run_segment(partition *p, OrtKernelContext *kernel, arena *memory, const segment *s) {
    gradcl_graph_binding *bindings = arena_take(memory, s->reads.count + s->writes.count, sizeof *bindings);
    uint32_t count = 0;
    if (!bindings)
        return out_of_memory();
    for (const entry *e = s->writes.at; e < s->writes.at + s->writes.count; e++) {
        TRY(place_result(p, kernel, e));
        if (e->value.id)
            TRY(places_bind(&p->places, e->slot, e->value.id, &bindings[count++]));
    }
    if (!s->graph)
        return NULL;
    for (const entry *e = s->reads.at; e < s->reads.at + s->reads.count; e++)
        TRY(places_bind(&p->places, e->slot, e->value.id, &bindings[count++]));
    gradcl_graph_args args = GRADCL_GRAPH_ARGS(.binding_count = count, .bindings = bindings);
    return p->provider->profiles ? log_profile(p, s->graph, &args) : checked(gradcl_graph_run(s->graph, &args));
}

static OrtStatus *read_wanted(partition *p, arena *memory, const segment *s, entries *facts) {
    *facts = (entries){s->wanted.count, arena_copy(memory, s->wanted.at, s->wanted.count * sizeof(entry))};
    for (int i = 0; facts->at && i < facts->count; i++) {
        value *x = &facts->at[i].value;
        void *data = arena_take(memory, bytes_of(*x), 1);
        if (!data)
            return out_of_memory();
        TRY(places_read(&p->places, facts->at[i].slot, data, bytes_of(*x)));
        x->host = data;
    }
    return facts->at ? NULL : out_of_memory();
}

static OrtStatus *run_trace(partition *p, OrtKernelContext *kernel, arena *memory) {
    entries facts = {0};
    segment *s = NULL;
    TRY(take_inputs(p, kernel, memory, &facts));
    do {
        TRY(cache_get(&p->traces, &p->source, s, facts, &s));
        TRY(run_segment(p, kernel, memory, s));
        TRY(read_wanted(p, memory, s, &facts));
    } while (facts.count);
    return places_deliver(&p->places);
}

/* A trace's memory grows with its nodes, so a large partition keeps fewer. */
static int trace_limit(const partition *p) {
    enum { FEWEST = 2, MOST = 16, NODES_IN_ALL = 8192 };
    int64_t by_size = NODES_IN_ALL / larger(p->source.model.node_count, 1);
    return p->provider->max_traces ? p->provider->max_traces : (int)larger(smaller(by_size, MOST), FEWEST);
}

static OrtStatus *ORT_API_CALL compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *kernel) {
    (void)state;
    partition *p = (partition *)info;
    arena memory = {0};
    pthread_mutex_lock(&p->lock);
    OrtStatus *status = run_trace(p, kernel, &memory), *waited = places_clear(&p->places);
    cache_trim(&p->traces, trace_limit(p));
    pthread_mutex_unlock(&p->lock);
    arena_free(&memory);
    if (status)
        ort->ReleaseStatus(waited);
    return status ? status : waited;
}

/* ---- Creating ---- */

static OrtStatus *ORT_API_CALL create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context, void **state) {
    (void)context;
    *state = info;
    return NULL;
}

static void ORT_API_CALL release_state(OrtNodeComputeInfo *info, void *state) {
    (void)info, (void)state;
}

static OrtStatus *find_ports(partition *p, const OrtNode *fused) {
    model *m = &p->source.model;
    size_t inputs, outputs;
    TRY(ort->Node_GetNumInputs(fused, &inputs));
    TRY(ort->Node_GetNumOutputs(fused, &outputs));
    const OrtValueInfo **ports = arena_take(&m->memory, inputs + outputs, sizeof(void *));
    p->input_slots = arena_take(&m->memory, inputs, sizeof(int));
    p->source.output_of = arena_take(&m->memory, m->slot_count, sizeof(int));
    if (!ports || !p->input_slots || !p->source.output_of)
        return out_of_memory();
    TRY(ort->Node_GetInputs(fused, ports, inputs));
    TRY(ort->Node_GetOutputs(fused, ports + inputs, outputs));
    for (size_t i = 0; i < inputs + outputs; i++) {
        const char *name = "";
        if (ports[i])
            TRY(ort->GetValueInfoName(ports[i], &name));
        if (i < inputs)
            p->input_slots[p->input_count++] = model_find(m, name);
        else
            p->source.output_of[model_find(m, name)] = (int)(i - inputs) + 1;
    }
    return NULL;
}

static OrtStatus *import(partition *p, const OrtGraph *graph, int number) {
    source *s = &p->source;
    size_t count;
    char prefix[16];
    snprintf(prefix, sizeof prefix, "%d", number);
    TRY(checked(gradcl_graph_create(s->context, &GRADCL_GRAPH_OPTIONS(.sibling = p->provider->family), &s->constants)));
    TRY(ort->Graph_GetNumNodes(graph, &count));
    const OrtNode **nodes = calloc(count + 1, sizeof(void *));
    OrtStatus *status = nodes ? ort->Graph_GetNodes(graph, nodes, count) : out_of_memory();
    if (!status)
        status = model_import(&s->model, nodes, count, s->constants, prefix, shares_host_memory(p->provider));
    free((void *)nodes);
    TRY(status);
    if (!(p->places.at = arena_take(&s->model.memory, s->model.slot_count, sizeof(place))))
        return out_of_memory();
    p->places.count = s->model.slot_count;
    return NULL;
}

OrtStatus *partition_create(provider *owner, const OrtGraph *graph, const OrtNode *fused, OrtNodeComputeInfo **made) {
    partition *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    *p = (partition){
        .base = {ORT_API_VERSION, .CreateState = create_state, .Compute = compute, .ReleaseState = release_state},
        .provider = owner,
        .source.context = owner->context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .places = {owner->context, shares_host_memory(owner)},
        .random_state = {[4] = (uint32_t)now.tv_sec ^ (uint32_t)(uintptr_t)p, [5] = (uint32_t)now.tv_nsec},
    };
    OrtStatus *status = import(p, graph, owner->partition_count++);
    if (status || (status = find_ports(p, fused)))
        partition_free(&p->base);
    else
        *made = &p->base;
    return status;
}

void partition_free(OrtNodeComputeInfo *info) {
    partition *p = (partition *)info;
    if (!p)
        return;
    cache_trim(&p->traces, 0);
    places_release(&p->places);
    gradcl_graph_release(p->source.constants);
    arena_free(&p->source.model.memory);
    pthread_mutex_destroy(&p->lock);
    free(p);
}
