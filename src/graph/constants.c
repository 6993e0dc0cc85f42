#include "graph/constants.h"

#include <math.h>
#include <stdlib.h>

typedef struct grc_packing {
    struct grc_packing *next;
    gradcl_tensor tensor;
    int64_t offset;
    gradcl_weights *weights;
} packing;

gradcl_status grc_commons_create(gradcl_context *context, gradcl_stream *stream, grc_commons **commons) {
    GRC_TRY(grc_stream_resolve(context, &stream));
    grc_commons *made = calloc(1, sizeof *made);
    json_t *constants = json_object();
    if (!made || !constants) {
        free(made);
        json_decref(constants);
        return GRC_NO_MEMORY();
    }
    atomic_init(&made->references, 1);
    grc_lock_init(&made->lock);
    made->constants = constants;
    made->context = context;
    made->stream = stream;
    gradcl_stream_retain(stream);
    *commons = made;
    return GRADCL_OK;
}

void grc_commons_release(grc_commons *commons) {
    if (!grc_drop_reference(&commons->references))
        return;
    for (int i = 0; i < GRC_MAX_ARENAS; i++)
        gradcl_buffer_release(commons->arenas[i]);
    json_decref(commons->constants);
    grc_lock_destroy(&commons->lock);
    gradcl_stream_release(commons->stream);
    free(commons);
}

gradcl_status grc_commons_grow_arenas(grc_commons *commons, const int64_t bytes[GRC_MAX_ARENAS]) {
    for (int i = 0; i < GRC_MAX_ARENAS; i++) {
        if ((uint64_t)bytes[i] <= (commons->arenas[i] ? gradcl_buffer_bytes(commons->arenas[i]) : 0))
            continue;
        gradcl_buffer_release(commons->arenas[i]); /* OpenCL keeps it until the work that uses it is done */
        GRC_TRY(gradcl_buffer_create(commons->context, (uint64_t)bytes[i], &commons->arenas[i]));
    }
    return GRADCL_OK;
}

grc_constant *grc_constant_find(grc_commons *commons, grc_digest key) {
    grc_constant *found = grc_json_address(json_object_get(commons->constants, key.text));
    if (found)
        found->references++;
    return found;
}

gradcl_status grc_constant_publish(grc_commons *commons, grc_digest key, gradcl_buffer *buffer,
                                   grc_constant **constant) {
    *constant = grc_constant_find(commons, key); /* one plan may make the same one twice */
    if (*constant)
        return GRADCL_OK;
    grc_constant *made = malloc(sizeof *made);
    if (!made || json_object_set_new(commons->constants, key.text, grc_address_as_json(made)) != 0) {
        free(made);
        return GRC_NO_MEMORY();
    }
    *made = (grc_constant){.references = 1, .key = key, .buffer = buffer, .number = NAN};
    gradcl_buffer_retain(buffer);
    *constant = made;
    return GRADCL_OK;
}

void grc_constant_release(grc_commons *commons, grc_constant *constant) {
    if (!constant || --constant->references)
        return;
    while (constant->packings) {
        packing *first = constant->packings;
        constant->packings = first->next;
        gradcl_weights_release(first->weights);
        free(first);
    }
    json_object_del(commons->constants, constant->key.text);
    gradcl_buffer_release(constant->buffer);
    free(constant);
}

gradcl_status grc_constant_pack(grc_commons *commons, grc_constant *constant, int64_t offset, const gradcl_op *op,
                                gradcl_weights **weights) {
    const gradcl_tensor *tensor = grc_tensor(&op->spec.problem, GRC_WEIGHTS);
    packing *found = constant->packings;
    while (found && !(found->offset == offset && grc_same_storage(&found->tensor, tensor)))
        found = found->next;
    if (!found) {
        found = malloc(sizeof *found);
        gradcl_weights *made = found ? grc_weights_borrow(op, constant->buffer, (uint64_t)offset) : NULL;
        if (!made) {
            free(found);
            return GRC_NO_MEMORY();
        }
        *found = (packing){constant->packings, *tensor, offset, made};
        constant->packings = found;
    }
    *weights = found->weights;
    grc_place places[GRC_SLOTS] = {{0}};
    return grc_weights_place(found->weights, op, (grc_queue){commons->stream->queue.handle, op->watch}, places);
}
