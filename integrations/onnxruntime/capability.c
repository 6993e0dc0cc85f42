/* Which nodes the provider takes, and in which partitions. */
#include "operators/table.h"
#include "provider.h"

#include <math.h>
#include <string.h>

/* Each of these four stops the tracer with the reason to leave a node. */

static void check_definition(tracer *t, const node *n, int64_t opset) {
    if (!n->translation)
        require(t, false, "gradcl has no such operator");
    require(t, opset >= OLDEST_OPSET, "the model's opset is older than %d", OLDEST_OPSET);
    require(t, n->version <= NEWEST_OPSET, "its definition is newer than opset %d", NEWEST_OPSET);
}

static void check_types(tracer *t, const provider *p, const node *n) {
    for (int i = 0; i < n->input_count + n->output_count; i++) {
        if (!n->inputs[i])
            continue;
        const slot *s = &t->model->slots[n->inputs[i]];
        gradcl_type type = s->declared.type;
        if (require(t, type, "'%s' is not a tensor of gradcl's types and at most %d axes", s->name, GRADCL_MAX_RANK))
            require(t, i || (TYPE(type) & n->translation->types), "gradcl does not compute it in %s",
                    gradcl_type_name(type));
        require(t, type != GRADCL_F64 || p->device.has_float64, "the device has no f64");
    }
}

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* ONNX does not say what other numbers mean in a flag, and the CPU provider reads them in several ways. */
static void check_attributes(tracer *t, const node *n) {
    static const char *const flags[] = {
        "align_corners",        "allowzero",   "antialias",         "ceil_mode",     "count_include_pad",
        "exclude_outside",      "interleaved", "is_causal",         "keepdims",      "largest",
        "noop_with_empty_axes", "periodic",    "select_last_index", "training_mode", NULL};
    static const char *const may_be_infinite[] = {"max", "min", "value", NULL};
    for (int i = 0; i < n->attribute_count; i++) {
        const attribute *a = &n->attributes[i];
        double number = real_at(a->numbers, 0);
        require(t, number == 0 || number == 1 || !is_one_of(a->name, flags), "%s is neither 0 nor 1", a->name);
        require(t, isfinite(number) || is_one_of(a->name, may_be_infinite), "%s is not finite", a->name);
    }
}

/* Translates it with 1 for each size that is not known yet. A failure then proves nothing, but a refusal does. */
static void check_by_trial(tracer *t, const node *n) {
    bool guessed = false;
    for (int i = 0; i < n->input_count; i++) {
        const slot *s = &t->model->slots[n->inputs[i]];
        if (!n->inputs[i] || s->is_constant)
            continue;
        value *x = &t->values[n->inputs[i]];
        *x = s->declared;
        x->slot = n->inputs[i];
        guessed |= !s->has_rank;
        for (int axis = 0; axis < x->rank; axis++)
            if (x->sizes[axis] < 0) {
                x->sizes[axis] = 1;
                guessed = true;
            }
    }
    translate_node(t, n);
    if (t->state == WAITING || (t->state == FAILED && guessed))
        t->state = TRACING;
}

static OrtStatus *judge(const provider *p, const OrtNode *candidate, int64_t opset, bool *is_taken) {
    model alone;
    tracer t = {0};
    const char *owner;
    TRY(ort->Node_GetEpName(candidate, &owner));
    if (owner && *owner)
        return NULL;
    OrtStatus *status = model_import(&alone, &candidate, 1, NULL, NULL, false);
    if (!status && !(status = tracer_open(&t, &alone, p->context, NULL))) {
        const node *n = alone.nodes;
        check_definition(&t, n, opset);
        check_attributes(&t, n);
        if (t.state == TRACING)
            check_types(&t, p, n);
        if (t.state == TRACING)
            check_by_trial(&t, n);
        if (!(*is_taken = t.state == TRACING))
            ort_log(p->logger, ORT_LOGGING_LEVEL_INFO, "gradcl leaves %s%s%s '%s': %s", n->domain,
                    *n->domain ? "." : "", n->type, n->name, t.message);
    }
    tracer_close(&t);
    arena_free(&alone.memory);
    return status;
}

static OrtStatus *find_opset(arena *memory, const OrtGraph *graph, int64_t *opset) {
    size_t count;
    TRY(ort->Graph_GetNumOperatorSets(graph, &count));
    const char **domains = arena_take(memory, count, sizeof(char *));
    int64_t *versions = arena_take(memory, count, sizeof(int64_t));
    if (!domains || !versions)
        return out_of_memory();
    TRY(ort->Graph_GetOperatorSets(graph, domains, versions, count));
    for (size_t i = 0; i < count; i++)
        if (!*domains[i] || !strcmp(domains[i], "ai.onnx"))
            *opset = versions[i];
    return NULL;
}

/* Nodes that are taken have even stages, the others odd ones, and none is earlier than a node that it reads. So no path
 * leaves a stage and comes back, and each even stage can be one partition. */
typedef struct stages {
    size_t id_count;
    int *by_id;
} stages;

static OrtStatus *latest_stage_read(arena *memory, const OrtNode *reader, const stages *known, int *latest) {
    size_t direct, by_subgraphs;
    TRY(ort->Node_GetNumInputs(reader, &direct));
    TRY(ort->Node_GetNumImplicitInputs(reader, &by_subgraphs));
    const OrtValueInfo **inputs = arena_take(memory, direct + by_subgraphs, sizeof(void *));
    if (!inputs)
        return out_of_memory();
    TRY(ort->Node_GetInputs(reader, inputs, direct));
    TRY(ort->Node_GetImplicitInputs(reader, inputs + direct, by_subgraphs));
    for (size_t i = 0; i < direct + by_subgraphs; i++) {
        const OrtNode *producer = NULL;
        bool is_outer = true;
        size_t id = SIZE_MAX;
        if (inputs[i])
            TRY(ort->ValueInfo_IsFromOuterScope(inputs[i], &is_outer));
        if (!is_outer)
            TRY(ort->ValueInfo_GetValueProducer(inputs[i], &producer, NULL));
        if (producer)
            TRY(ort->Node_GetId(producer, &id));
        if (id < known->id_count && known->by_id[id] > *latest)
            *latest = known->by_id[id];
    }
    return NULL;
}

static OrtStatus *claim_stages(arena *memory, const provider *p, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    size_t count, taken = 0;
    int64_t opset = NEWEST_OPSET;
    TRY(find_opset(memory, graph, &opset));
    TRY(ort->Graph_GetNumNodes(graph, &count));
    const OrtNode **nodes = arena_take(memory, count, sizeof(void *));
    const OrtNode **members = arena_take(memory, count, sizeof(void *));
    size_t *ids = arena_take(memory, count, sizeof(size_t));
    if (!nodes || !members || !ids)
        return out_of_memory();
    TRY(ort->Graph_GetNodes(graph, nodes, count));
    stages known = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(ort->Node_GetId(nodes[i], &ids[i]));
        known.id_count = ids[i] < known.id_count ? known.id_count : ids[i] + 1;
    }
    if (!(known.by_id = arena_take(memory, known.id_count, sizeof(int))))
        return out_of_memory();

    int last_stage = 0, partitions = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_taken = false;
        int stage = 0;
        TRY(judge(p, nodes[i], opset, &is_taken));
        TRY(latest_stage_read(memory, nodes[i], &known, &stage));
        stage += stage % 2 == is_taken;
        known.by_id[ids[i]] = stage;
        last_stage = (int)larger(last_stage, stage);
    }
    const OrtNodeFusionOptions fusion = {.ort_version_supported = ORT_API_VERSION,
                                         .drop_constant_initializers = !shares_host_memory(p)};
    for (int stage = 0; stage <= last_stage; stage += 2) {
        size_t member_count = 0;
        for (size_t i = 0; i < count; i++)
            if (known.by_id[ids[i]] == stage)
                members[member_count++] = nodes[i];
        if (member_count)
            TRY(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, members, member_count, &fusion));
        taken += member_count;
        partitions += member_count > 0;
    }
    ort_log(p->logger, ORT_LOGGING_LEVEL_INFO, "gradcl takes %zu of %zu nodes; partitions: %d", taken, count,
            partitions);
    return NULL;
}

OrtStatus *claim_nodes(const provider *p, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    arena memory = {0};
    OrtStatus *status = claim_stages(&memory, p, graph, claims);
    arena_free(&memory);
    return status;
}
