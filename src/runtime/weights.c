/* Packed weights. The best kernel can change with the image size, so the object keeps the plain weights, and packs them
 * once for each arrangement that an operator asks for. */
#include "runtime/objects.h"

#include <stdlib.h>
#include <string.h>

typedef struct arrangement {
    struct arrangement *next;
    grc_text key;
    grc_memory memory;
    cl_event ready; /* NULL once it is known to have completed */
} arrangement;

struct gradcl_weights {
    grc_references references;
    gradcl_context *context;
    gradcl_tensor tensor;
    grc_lock lock;
    arrangement plain;     /* and the head of the list */
    gradcl_buffer *lender; /* if not NULL, the plain weights are in it */
    uint64_t offset;
};

/* The arrangement may have been written on another stream. */
static gradcl_status await(arrangement *made, grc_queue queue) {
    int done = 1;
    if (made->ready)
        GRC_TRY(grc_event_query(made->ready, &done));
    if (!done)
        return grc_queue_wait(queue, made->ready);
    grc_event_release(made->ready);
    made->ready = NULL;
    return GRADCL_OK;
}

static void clear(arrangement *made) {
    grc_text_free(&made->key);
    grc_memory_release(&made->memory);
    grc_event_release(made->ready);
}

static gradcl_status pack(const gradcl_op *op, grc_queue queue, grc_place *places, arrangement *made) {
    const grc_plan *plan = &op->choice.plan;
    grc_text_append(&made->key, op->packing_key.data, op->packing_key.length);
    GRC_TRY(grc_text_status(&made->key));
    GRC_TRY(grc_memory_create(&op->context->link, (uint64_t)plan->packed_bytes, NULL, &made->memory));
    places[GRC_PACKED] = (grc_place){made->memory.handle, 0};
    for (int i = 0; i < plan->launch_count; i++)
        if (plan->launches[i].packs_weights)
            GRC_TRY(grc_launch_enqueue(&op->context->link, queue, &op->launches[i], places, NULL));
    return grc_queue_record(queue, &made->ready);
}

static gradcl_status place_locked(gradcl_weights *weights, const gradcl_op *op, grc_queue queue, grc_place *places) {
    const grc_text *key = &op->packing_key;
    places[GRC_WEIGHTS] =
        (grc_place){weights->lender ? weights->lender->memory.handle : weights->plain.memory.handle, weights->offset};
    GRC_TRY(await(&weights->plain, queue));
    if (!key->length)
        return GRADCL_OK;
    for (arrangement *made = weights->plain.next; made; made = made->next) {
        if (made->key.length == key->length && memcmp(made->key.data, key->data, key->length) == 0) {
            places[GRC_PACKED] = (grc_place){made->memory.handle, 0};
            return await(made, queue);
        }
    }
    arrangement *made = calloc(1, sizeof *made);
    if (!made)
        return GRC_NO_MEMORY();
    gradcl_status status = pack(op, queue, places, made);
    if (status != GRADCL_OK) {
        clear(made);
        free(made);
        return status;
    }
    made->next = weights->plain.next;
    weights->plain.next = made;
    return GRADCL_OK;
}

gradcl_status grc_weights_place(gradcl_weights *weights, const gradcl_op *op, grc_queue queue,
                                grc_place places[GRC_SLOTS]) {
    grc_lock_acquire(&weights->lock);
    gradcl_status status = place_locked(weights, op, queue, places);
    grc_lock_release(&weights->lock);
    return status;
}

gradcl_status grc_weights_check(const gradcl_weights *weights, const gradcl_op *op) {
    const gradcl_tensor *have = &weights->tensor, *want = grc_tensor(&op->spec.problem, GRC_WEIGHTS);
    if (weights->context != op->context)
        return GRC_INVALID("the packed weights belong to another context");
    if (have->type != want->type || !grc_same_shape(have, want) ||
        memcmp(have->strides, want->strides, sizeof have->strides) != 0)
        return GRC_INVALID("the packed weights were made from %s %s with strides %s, but w is %s %s with strides %s",
                           grc_types[have->type].name, grc_tensor_shape(have).text,
                           grc_join(have->strides, (int)have->rank, ',').text, grc_types[want->type].name,
                           grc_tensor_shape(want).text, grc_join(want->strides, (int)want->rank, ',').text);
    return GRADCL_OK;
}

static gradcl_status fill(gradcl_weights *weights, const gradcl_op *op, grc_queue queue, cl_mem from, uint64_t offset) {
    uint64_t bytes = (uint64_t)grc_tensor_bytes(&weights->tensor);
    grc_place places[GRC_SLOTS] = {{0}};
    GRC_TRY(grc_memory_create(&op->context->link, bytes, NULL, &weights->plain.memory));
    GRC_TRY(grc_memory_copy(queue, from, offset, weights->plain.memory.handle, 0, (size_t)bytes));
    GRC_TRY(grc_queue_record(queue, &weights->plain.ready));
    return grc_weights_place(weights, op, queue, places);
}

gradcl_weights *grc_weights_borrow(const gradcl_op *op, gradcl_buffer *buffer, uint64_t offset) {
    gradcl_weights *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    atomic_init(&made->references, 1);
    grc_lock_init(&made->lock);
    made->context = op->context;
    made->tensor = *grc_tensor(&op->spec.problem, GRC_WEIGHTS);
    gradcl_context_retain(op->context);
    made->lender = buffer;
    made->offset = offset;
    gradcl_buffer_retain(buffer);
    return made;
}

gradcl_status gradcl_weights_create(gradcl_op *op, gradcl_stream *stream, gradcl_buffer *buffer, uint64_t offset,
                                    gradcl_weights **weights) {
    GRC_REQUIRE_RESULT(weights);
    GRC_REQUIRE(op);
    GRC_REQUIRE(buffer);
    if (!op->spec.problem.packed_weights)
        return GRC_INVALID("%s: the operator was not created with packed weights", grc_op_name(op));
    GRC_TRY(grc_stream_resolve(op->context, &stream));
    GRC_TRY(grc_check_binding(op, GRC_WEIGHTS, buffer, offset));
    gradcl_weights *made = grc_weights_borrow(op, NULL, 0);
    if (!made)
        return GRC_NO_MEMORY();
    gradcl_status status = fill(made, op, (grc_queue){stream->queue.handle, op->watch}, buffer->memory.handle, offset);
    if (status == GRADCL_OK)
        *weights = made;
    else
        gradcl_weights_release(made);
    return status;
}

void gradcl_weights_retain(gradcl_weights *weights) {
    if (weights)
        grc_add_reference(&weights->references);
}

void gradcl_weights_release(gradcl_weights *weights) {
    if (!weights || !grc_drop_reference(&weights->references))
        return;
    while (weights->plain.next) {
        arrangement *made = weights->plain.next;
        weights->plain.next = made->next;
        clear(made);
        free(made);
    }
    clear(&weights->plain);
    gradcl_buffer_release(weights->lender);
    grc_lock_destroy(&weights->lock);
    gradcl_context_release(weights->context);
    free(weights);
}
