/* Adding a constant to a graph, or finding the one that a sibling has. */
#include "graph/graph.h"

#include <string.h>

/* Host memory, or else a buffer. */
typedef struct source {
    const char *name;
    const gradcl_tensor *tensor;
    const void *data;
    gradcl_buffer *buffer;
    uint64_t offset;
} source;

static grc_digest key_of(const char *kind, const gradcl_tensor *tensor, const void *data, size_t bytes) {
    char text[3 * sizeof(grc_word)];
    int length = snprintf(text, sizeof text, "%s %u %s %s %s", kind, tensor->type, grc_tensor_shape(tensor).text,
                          grc_join(tensor->strides, (int)tensor->rank, ',').text, grc_digest_of(data, bytes).text);
    return grc_digest_of(text, (size_t)length);
}

static gradcl_status upload(grc_commons *commons, grc_digest key, const gradcl_tensor *tensor, const void *data,
                            grc_constant **constant) {
    size_t bytes = (size_t)grc_tensor_bytes(tensor);
    gradcl_buffer *buffer = NULL;
    gradcl_status status = bytes ? gradcl_buffer_create(commons->context, bytes, &buffer) : GRADCL_OK;
    if (buffer)
        status = gradcl_buffer_upload(buffer, commons->stream, 0, data, bytes);
    if (status == GRADCL_OK)
        status = grc_constant_publish(commons, key, buffer, constant);
    gradcl_buffer_release(buffer);
    GRC_TRY(status);
    (*constant)->tensor = *tensor;
    if (grc_tensor_elements(tensor) == 1 && grc_type_is(tensor->type, GRC_REALS))
        (*constant)->number = grc_load_element(tensor->type, data, 0);
    return GRADCL_OK;
}

static gradcl_status borrow(grc_commons *commons, grc_digest key, const gradcl_tensor *tensor, const source *from,
                            grc_constant **constant) {
    gradcl_operand operand = {.access = GRADCL_READ, .tensor = *tensor};
    GRC_TRY(grc_check_room(commons->context, "the constant", &operand, grc_element_bytes(tensor), from->buffer,
                           from->offset));
    GRC_TRY(grc_constant_publish(commons, key, from->buffer, constant));
    (*constant)->tensor = *tensor;
    (*constant)->offset = (int64_t)from->offset;
    return GRADCL_OK;
}

/* One with no name is known by its bytes or its place, so that siblings share it too. */
static gradcl_status find_constant(grc_commons *commons, const source *from, grc_constant **constant) {
    const char *name = from->name;
    grc_digest key = name ? key_of("name", &(gradcl_tensor){0}, name, strlen(name)) : (grc_digest){""};
    *constant = grc_constant_find(commons, key);
    if (*constant)
        return GRADCL_OK;
    if (!from->tensor)
        return GRC_INVALID("the constant has no tensor, and no sibling has one named '%.80s'", name ? name : "");
    gradcl_tensor tensor = *from->tensor;
    GRC_TRY(grc_tensor_complete("the constant", &tensor));
    if (!from->data && !from->buffer && grc_tensor_elements(&tensor))
        return GRC_INVALID("the constant's data is NULL");
    uint64_t place[] = {(uintptr_t)from->buffer, from->offset};
    if (!name)
        key = from->buffer ? key_of("place", &tensor, place, sizeof place)
                           : key_of("bytes", &tensor, from->data, (size_t)grc_tensor_bytes(&tensor));
    *constant = grc_constant_find(commons, key);
    return *constant      ? GRADCL_OK
           : from->buffer ? borrow(commons, key, &tensor, from, constant)
                          : upload(commons, key, &tensor, from->data, constant);
}

static gradcl_status add_constant(gradcl_graph *graph, const source *from, gradcl_value *value) {
    grc_constant *constant;
    GRC_TRY(grc_graph_check_room(graph, 1));
    GRC_TRY(find_constant(graph->commons, from, &constant));
    grc_net_value added = {constant->tensor, .constant = constant, .is_constant = true};
    gradcl_status status = grc_net_add_value(&graph->net, &added, value);
    if (status != GRADCL_OK)
        grc_constant_release(graph->commons, constant);
    return status;
}

gradcl_status gradcl_graph_add_constant(gradcl_graph *graph, const char *name, const gradcl_tensor *tensor,
                                        const void *data, gradcl_value *value) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(value);
    GRC_LOCKED(graph, add_constant(graph, &(source){name, tensor, data}, value));
}

gradcl_status gradcl_graph_add_constant_buffer(gradcl_graph *graph, const char *name, const gradcl_tensor *tensor,
                                               gradcl_buffer *buffer, uint64_t offset, gradcl_value *value) {
    GRC_REQUIRE(graph);
    GRC_REQUIRE(value);
    GRC_LOCKED(graph, add_constant(graph, &(source){name, tensor, NULL, buffer, offset}, value));
}
