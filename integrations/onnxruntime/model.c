#include "model.h"

#include "operators/table.h"

#include <stdio.h>
#include <string.h>

typedef struct importer {
    model *model;
    gradcl_graph *constants;
    const char *prefix;
    bool borrows;
    arena scratch;
} importer;

OrtStatus *view_tensor(const OrtValue *tensor, value *view) {
    ONNXTensorElementDataType type;
    const int64_t *sizes;
    size_t rank;
    TRY(ort->GetTensorElementTypeAndShapeDataReference(tensor, &type, &sizes, &rank));
    if (rank > GRADCL_MAX_RANK)
        return ort_error(ORT_NOT_IMPLEMENTED, "gradcl: a tensor has %zu axes; the most is %d", rank, GRADCL_MAX_RANK);
    *view = (value){.type = type_from_onnx(type), .rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++)
        view->sizes[axis] = sizes[axis];
    return view->type ? ort->GetTensorData(tensor, &view->host) : NULL;
}

static int *bucket_of(const model *m, const char *name) {
    uint32_t hash = 0;
    while (*name)
        hash = hash * 31 + (unsigned char)*name++;
    return &m->buckets[hash % m->bucket_count];
}

int model_find(const model *m, const char *name) {
    int found = *bucket_of(m, name);
    while (found && strcmp(m->slots[found].name, name) != 0)
        found = m->slots[found].next_in_bucket;
    return found;
}

static OrtStatus *import_declaration(const OrtValueInfo *info, slot *s) {
    const OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *tensor;
    ONNXType kind;
    ONNXTensorElementDataType element;
    size_t rank;
    OrtStatus *untyped = ort->GetValueInfoTypeInfo(info, &type);
    ort->ReleaseStatus(untyped);
    if (untyped || !type)
        return NULL;
    TRY(ort->GetOnnxTypeFromTypeInfo(type, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return NULL;
    TRY(ort->CastTypeInfoToTensorInfo(type, &tensor));
    TRY(ort->GetTensorElementType(tensor, &element));
    TRY(ort->GetDimensionsCount(tensor, &rank));
    if (rank > GRADCL_MAX_RANK)
        return NULL;
    s->has_rank = ort->TensorTypeAndShape_HasShape(tensor);
    s->declared = (value){.type = type_from_onnx(element), .rank = (int)rank};
    return ort->GetDimensions(tensor, s->declared.sizes, rank);
}

static OrtStatus *import_constant(importer *im, const OrtValueInfo *info, int index) {
    slot *s = &im->model->slots[index];
    const OrtValue *stored;
    value view = {0};
    TRY(ort->ValueInfo_IsConstantInitializer(info, &s->is_constant));
    /* Asking for a large one may read it from its file. */
    s->is_constant &= s->declared.type && (im->constants || count_of(s->declared) <= HOST_LIMIT);
    if (!s->is_constant)
        return NULL;
    TRY(ort->ValueInfo_GetInitializerValue(info, &stored));
    if (!stored)
        return ort_error(ORT_INVALID_GRAPH, "gradcl: the constant '%s' has no value", s->name);
    TRY(view_tensor(stored, &view));
    s->declared = view;
    s->declared.host = NULL;
    s->has_rank = true;
    if (count_of(view) <= HOST_LIMIT && !(s->declared.host = arena_copy(&im->model->memory, view.host, bytes_of(view))))
        return out_of_memory();
    if (!im->constants || !count_of(view))
        return NULL;
    s->is_awaited = im->borrows && count_of(view) > HOST_LIMIT;

    char name[64];
    gradcl_tensor tensor = tensor_of(view);
    gradcl_value added;
    snprintf(name, sizeof name, "%s/%d", im->prefix, index);
    if (!(s->shared_name = arena_text(&im->model->memory, name)))
        return out_of_memory();
    return s->is_awaited ? NULL : checked(gradcl_graph_add_constant(im->constants, name, &tensor, view.host, &added));
}

static OrtStatus *import_slot(importer *im, const OrtValueInfo *info, int *index) {
    model *m = im->model;
    const char *name = "";
    if (info)
        TRY(ort->GetValueInfoName(info, &name));
    if (!*name || (*index = model_find(m, name)))
        return NULL;
    slot *s = &m->slots[ *index = m->slot_count++];
    if (!(s->name = arena_text(&m->memory, name)))
        return out_of_memory();
    s->next_in_bucket = *bucket_of(m, name);
    *bucket_of(m, name) = *index;
    TRY(import_declaration(info, s));
    return import_constant(im, info, *index);
}

static OrtStatus *import_tensor_attribute(arena *memory, const OrtOpAttr *source, attribute *a) {
    OrtValue *tensor;
    TRY(ort->OpAttr_GetTensorAttributeAsOrtValue(source, &tensor));
    OrtStatus *status = view_tensor(tensor, &a->numbers);
    if (!status && !(a->numbers.host = arena_copy(memory, a->numbers.host, bytes_of(a->numbers))))
        status = out_of_memory();
    ort->ReleaseValue(tensor);
    return status;
}

static OrtStatus *import_attribute(arena *memory, const OrtOpAttr *source, attribute *a) {
    OrtOpAttrType type;
    const char *name;
    size_t bytes = 0;
    TRY(ort->OpAttr_GetName(source, &name));
    TRY(ort->OpAttr_GetType(source, &type));
    if (!(a->name = arena_text(memory, name)))
        return out_of_memory();
    if (type == ORT_OP_ATTR_TENSOR)
        return import_tensor_attribute(memory, source, a);

    ort->ReleaseStatus(ort->ReadOpAttr(source, type, NULL, 0, &bytes)); /* fails, and gives the size */
    char *data = arena_take(memory, bytes + 1, 1);
    if (!data)
        return out_of_memory();
    if (bytes)
        TRY(ort->ReadOpAttr(source, type, data, bytes, &bytes));
    if (type == ORT_OP_ATTR_STRING || type == ORT_OP_ATTR_STRINGS) {
        for (size_t i = 0; i + 1 < bytes; i++)
            if (!data[i])
                data[i] = ',';
        a->text = data;
    } else {
        gradcl_type element = type == ORT_OP_ATTR_INT || type == ORT_OP_ATTR_INTS ? GRADCL_I64 : GRADCL_F32;
        a->numbers = (value){element, 1, {(int64_t)(bytes / gradcl_type_bytes(element))}, data};
    }
    return NULL;
}

static OrtStatus *import_names(arena *memory, const OrtNode *source, node *n) {
    TRY(ort->Node_GetName(source, &n->name));
    TRY(ort->Node_GetOperatorType(source, &n->type));
    TRY(ort->Node_GetDomain(source, &n->domain));
    TRY(ort->Node_GetSinceVersion(source, &n->version));
    if (!*n->domain || !strcmp(n->domain, "ai.onnx"))
        n->translation = find_translation(n->type);
    n->name = arena_text(memory, n->name);
    n->type = arena_text(memory, n->type);
    n->domain = arena_text(memory, n->domain);
    return n->name && n->type && n->domain ? NULL : out_of_memory();
}

static OrtStatus *import_node(importer *im, const OrtNode *source, node *n) {
    model *m = im->model;
    size_t attribute_count;
    TRY(import_names(&m->memory, source, n));
    if (!n->translation)
        return NULL;
    TRY(ort->Node_GetNumAttributes(source, &attribute_count));
    int port_count = n->input_count + n->output_count;
    const OrtValueInfo **ports = arena_take(&im->scratch, port_count, sizeof(void *));
    const OrtOpAttr **attributes = arena_take(&im->scratch, attribute_count, sizeof(void *));
    n->inputs = arena_take(&m->memory, port_count, sizeof(int));
    n->attributes = arena_take(&m->memory, attribute_count, sizeof(attribute));
    if (!ports || !attributes || !n->inputs || !n->attributes)
        return out_of_memory();
    n->outputs = n->inputs + n->input_count;
    n->scratch = m->slot_count++;

    TRY(ort->Node_GetInputs(source, ports, n->input_count));
    TRY(ort->Node_GetOutputs(source, ports + n->input_count, n->output_count));
    for (int i = 0; i < port_count; i++)
        TRY(import_slot(im, ports[i], &n->inputs[i]));
    TRY(ort->Node_GetAttributes(source, attributes, attribute_count));
    for (size_t i = 0; i < attribute_count; i++)
        TRY(import_attribute(&m->memory, attributes[i], &n->attributes[n->attribute_count++]));
    return NULL;
}

static OrtStatus *import_nodes(importer *im, const OrtNode *const *nodes, size_t count) {
    model *m = im->model;
    size_t most_slots = RANDOM_SLOT + 1;
    if (!(m->nodes = arena_take(&m->memory, count, sizeof(node))))
        return out_of_memory();
    for (size_t i = 0; i < count; i++) {
        size_t inputs, outputs;
        TRY(ort->Node_GetNumInputs(nodes[i], &inputs));
        TRY(ort->Node_GetNumOutputs(nodes[i], &outputs));
        m->nodes[i] = (node){.input_count = (int)inputs, .output_count = (int)outputs};
        most_slots += inputs + outputs + 1;
    }
    m->slots = arena_take(&m->memory, most_slots, sizeof(slot));
    m->buckets = arena_take(&m->memory, most_slots, sizeof(int));
    if (!m->slots || !m->buckets)
        return out_of_memory();
    m->bucket_count = (int)most_slots;
    m->slots[RANDOM_SLOT] = (slot){.declared = {GRADCL_U32, 1, {RANDOM_WORDS}}, .has_rank = true};
    m->slot_count = RANDOM_SLOT + 1;
    for (size_t i = 0; i < count; i++)
        TRY(import_node(im, nodes[i], &m->nodes[m->node_count++]));
    return NULL;
}

OrtStatus *model_import(model *m, const OrtNode *const *nodes, size_t count, gradcl_graph *constants,
                        const char *prefix, bool borrows) {
    importer im = {m, constants, prefix, .borrows = borrows};
    *m = (model){0};
    OrtStatus *status = import_nodes(&im, nodes, count);
    arena_free(&im.scratch);
    return status;
}
