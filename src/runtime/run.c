/* Checking a run's arguments, then enqueueing it. */
#include "runtime/objects.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* A run's tensors and workspace, by slot. */
typedef struct bound {
    const gradcl_buffer *buffers[GRC_SLOTS];
    grc_place places[GRC_SLOTS];
    gradcl_weights *weights;
    grc_scalars scalars;
} bound;

gradcl_operand grc_workspace_operand(const gradcl_op *op) {
    int64_t bytes = (int64_t)gradcl_op_workspace_bytes(op);
    return (gradcl_operand){.access = GRADCL_READ_WRITE,
                            .tensor = {.type = GRADCL_F32, .rank = 1, .sizes = {bytes / 4}, .strides = {1}}};
}

static gradcl_operand operand_of(const gradcl_op *op, grc_slot slot) {
    return slot == GRC_WORKSPACE ? grc_workspace_operand(op) : op->spec.problem.operands[slot];
}

static grc_word name_of(const gradcl_op *op, grc_slot slot) {
    return slot == GRC_WORKSPACE ? (grc_word){"workspace"} : grc_slot_name(&op->spec.problem, slot);
}

int64_t grc_workspace_alignment(const gradcl_op *op) {
    const grc_plan *plan = &op->choice.plan;
    int64_t bytes = sizeof(float);
    for (const grc_launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++)
        for (int i = 0; i < launch->buffer_count; i++)
            if (launch->buffers[i].slot == GRC_WORKSPACE)
                bytes = grc_max(bytes, grc_types[launch->buffers[i].type].bytes);
    return bytes;
}

gradcl_status grc_check_room(const gradcl_context *context, const char *name, const gradcl_operand *operand,
                             int64_t alignment, const gradcl_buffer *buffer, uint64_t offset) {
    uint64_t needed = (uint64_t)grc_tensor_bytes(&operand->tensor);
    if (buffer->context != context)
        return GRC_INVALID("the buffer of %s belongs to another context", name);
    if (offset % (uint64_t)alignment)
        return GRC_INVALID("the offset of %s is %" PRIu64 "; it must be a multiple of its element size, %" PRId64, name,
                           offset, alignment);
    if (offset > buffer->memory.bytes || needed > buffer->memory.bytes - offset)
        return GRC_INVALID("the buffer of %s is too small: it has %" PRIu64 " bytes but needs %" PRIu64
                           " from offset %" PRIu64,
                           name, buffer->memory.bytes, needed, offset);
    if (operand->access & ~(uint32_t)buffer->memory.kernel_access)
        return GRC_INVALID("the buffer of %s is %s-only", name,
                           buffer->memory.kernel_access == GRADCL_READ ? "read" : "write");
    return GRADCL_OK;
}

gradcl_status grc_check_binding(const gradcl_op *op, grc_slot slot, const gradcl_buffer *buffer, uint64_t offset) {
    gradcl_operand operand = operand_of(op, slot);
    int64_t alignment = slot == GRC_WORKSPACE ? grc_workspace_alignment(op) : grc_element_bytes(&operand.tensor);
    /* Printing the name takes longer than the check, so only a failure pays for it. */
    if (grc_check_room(op->context, "", &operand, alignment, buffer, offset) == GRADCL_OK)
        return GRADCL_OK;
    return grc_check_room(op->context, name_of(op, slot).text, &operand, alignment, buffer, offset);
}

static gradcl_status place(const gradcl_op *op, grc_slot slot, const gradcl_buffer *buffer, uint64_t offset,
                           bound *run) {
    GRC_TRY(grc_check_binding(op, slot, buffer, offset));
    run->buffers[slot] = buffer;
    run->places[slot] = (grc_place){buffer->memory.handle, offset};
    return GRADCL_OK;
}

static bool is_bound(const bound *run, grc_slot slot) {
    return run->buffers[slot] || (slot == GRC_WEIGHTS && run->weights);
}

static gradcl_status bind(const gradcl_op *op, const gradcl_binding *binding, bound *run) {
    const grc_problem *problem = &op->spec.problem;
    const char *name = gradcl_role_name((gradcl_role)binding->role);
    int found = grc_slot_of_index(problem, binding->role, binding->index);
    if (!name)
        return GRC_INVALID("a binding has role %u, which is not a gradcl_role", binding->role);
    if (grc_slot_of(problem, binding->role) < 0)
        return GRC_INVALID("%s is bound, but this operator has no such tensor", name);
    if (found < 0)
        return GRC_INVALID("%s is bound with index %u, but this operator has %s", name, binding->index,
                           grc_slot_of_index(problem, binding->role, 1) < 0 ? "only one" : "fewer");
    grc_slot slot = (grc_slot)found;
    if (is_bound(run, slot))
        return GRC_INVALID("%s is bound twice", name_of(op, slot).text);
    if (slot == GRC_WEIGHTS && op->spec.problem.packed_weights) {
        if (!binding->weights || binding->buffer || binding->offset)
            return GRC_INVALID(
                "the operator has packed weights, so bind w with .weights alone (see gradcl_weights_create)");
        run->weights = binding->weights;
        return grc_weights_check(binding->weights, op);
    }
    if (binding->weights)
        return GRC_INVALID("%s is bound with .weights, which only w of an operator with packed weights takes", name);
    return binding->buffer ? place(op, slot, binding->buffer, binding->offset, run) : GRADCL_OK;
}

static gradcl_status check_pair(const gradcl_op *op, grc_slot a, grc_slot b, const gradcl_buffer *const *buffers,
                                const grc_place *places) {
    gradcl_operand first = operand_of(op, a), second = operand_of(op, b);
    int64_t first_start = (int64_t)(buffers[a]->memory.root_offset + places[a].offset),
            second_start = (int64_t)(buffers[b]->memory.root_offset + places[b].offset);
    bool writes_first = first.access & GRADCL_WRITE, writes_second = second.access & GRADCL_WRITE;
    bool is_in_place = op->spec.op->family->works_in_place && a != GRC_WORKSPACE && writes_first != writes_second &&
                       first_start == second_start && grc_same_storage(&first.tensor, &second.tensor);
    if ((writes_first || writes_second) && !is_in_place &&
        grc_tensors_overlap(&first.tensor, first_start, &second.tensor, second_start))
        return GRC_INVALID("%s overlaps %s; what a run writes must overlap nothing", name_of(op, a).text,
                           name_of(op, b).text);
    return GRADCL_OK;
}

gradcl_status grc_check_overlaps(const gradcl_op *op, const gradcl_buffer *const buffers[GRC_SLOTS],
                                 const grc_place places[GRC_SLOTS]) {
    for (grc_slot a = 0; a <= GRC_WORKSPACE; a++)
        for (grc_slot b = 0; b < a && buffers[a]; b++)
            if (buffers[b] && buffers[a]->memory.root == buffers[b]->memory.root)
                GRC_TRY(check_pair(op, a, b, buffers, places));
    return GRADCL_OK;
}

static gradcl_status check_scalar(uint32_t types, uint32_t role, double value) {
    const char *name = gradcl_scalar_name((gradcl_scalar_role)role);
    int lowest = role == GRADCL_STEP;
    if ((role == GRADCL_LEARNING_RATE || role == GRADCL_STEP) && !(value >= lowest && value <= FLT_MAX))
        return GRC_INVALID("%s is %g; it must be finite and at least %d", name, value, lowest);
    if (role == GRADCL_SEED && !(value == floor(value) && value >= 0 && value < 0x1p53))
        return GRC_INVALID("seed is %g; it must be a whole number from 0 to below 2^53", value);
    for (uint32_t type = 1; types >> type; type++)
        if (types >> type & 1 && !grc_type_is(type, GRC_REALS) &&
            !(value == floor(value) && value >= grc_type_lowest(type) && value < ldexp(1, grc_types[type].digits)))
            return GRC_INVALID("%s is %g; the function uses it as a whole number of type %s", name, value,
                               grc_types[type].name);
    return GRADCL_OK;
}

gradcl_status grc_read_scalars(const uint32_t types[GRC_SCALAR_ROLES], bool allows_others, const gradcl_scalar *list,
                               uint64_t count, grc_scalars *scalars) {
    bool given[GRC_SCALAR_ROLES] = {false};
    if (count && !list)
        return GRC_INVALID("scalars is NULL but scalar_count is %" PRIu64, count);
    for (uint64_t i = 0; i < count; i++) {
        const gradcl_scalar *scalar = &list[i];
        const char *name = gradcl_scalar_name((gradcl_scalar_role)scalar->role);
        if (!name || scalar->reserved)
            return GRC_INVALID("a scalar has role %u and reserved %u; they must be a gradcl_scalar_role and 0",
                               scalar->role, scalar->reserved);
        if (!(types[scalar->role] || allows_others) || given[scalar->role])
            return GRC_INVALID("%s is given%s", name,
                               given[scalar->role] ? " twice" : ", but this operator has no such scalar");
        GRC_TRY(check_scalar(types[scalar->role], scalar->role, scalar->value));
        given[scalar->role] = true;
        scalars->values[scalar->role] = scalar->value;
    }
    for (uint32_t role = 1; role < GRC_SCALAR_ROLES; role++)
        if (types[role] && !given[role])
            return GRC_INVALID("the scalar %s is missing", gradcl_scalar_name((gradcl_scalar_role)role));
    return GRADCL_OK;
}

static gradcl_status bind_all(const gradcl_op *op, const gradcl_run_args *args, bound *run) {
    const grc_problem *problem = &op->spec.problem;
    for (uint32_t i = 0; i < args->binding_count; i++)
        GRC_TRY(bind(op, &args->bindings[i], run));
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_has(problem, slot) && !is_bound(run, slot) && grc_tensor_elements(grc_tensor(problem, slot)))
            return GRC_INVALID("%s is not bound to a buffer", name_of(op, slot).text);
    if (args->workspace)
        GRC_TRY(place(op, GRC_WORKSPACE, args->workspace, args->workspace_offset, run));
    GRC_TRY(grc_check_overlaps(op, run->buffers, run->places));
    return grc_read_scalars(problem->scalar_types, false, args->scalars, args->scalar_count, &run->scalars);
}

gradcl_status grc_op_enqueue(const gradcl_op *op, grc_queue queue, grc_place places[GRC_SLOTS], gradcl_weights *weights,
                             const grc_scalars *scalars) {
    const grc_plan *plan = &op->choice.plan;
    places[GRC_PACKED] = places[GRC_WORKSPACE];
    if (weights)
        GRC_TRY(grc_weights_place(weights, op, queue, places));
    for (int i = 0; i < plan->launch_count; i++)
        if (!(weights && plan->launches[i].packs_weights))
            GRC_TRY(grc_launch_enqueue(&op->context->link, queue, &op->launches[i], places, scalars));
    return GRADCL_OK;
}

static gradcl_status enqueue(const gradcl_op *op, gradcl_stream *stream, const gradcl_run_args *args, bound *run) {
    uint64_t bytes = gradcl_op_workspace_bytes(op);
    if (!args->workspace && stream->scratch.bytes < bytes) {
        grc_memory_release(&stream->scratch); /* OpenCL keeps it until the work that uses it is done */
        GRC_TRY(grc_memory_create(&op->context->link, bytes, NULL, &stream->scratch));
    }
    run->places[GRC_WORKSPACE] = args->workspace ? (grc_place){args->workspace->memory.handle, args->workspace_offset}
                                                 : (grc_place){stream->scratch.handle};
    grc_queue queue = {stream->queue.handle, op->watch};
    return op->sequence ? grc_sequence_enqueue(op, queue, args, run->places[GRC_WORKSPACE])
                        : grc_op_enqueue(op, queue, run->places, run->weights, &run->scalars);
}

static gradcl_status check_and_run(gradcl_op *op, gradcl_stream *stream, const gradcl_run_args *given) {
    gradcl_run_args args;
    bound run = {0};
    GRC_TRY(
        grc_read_struct("gradcl_run_args", given, GRC_SIZE_THROUGH(gradcl_run_args, scalar_count), &args, sizeof args));
    if (args.done)
        *args.done = NULL;
    if (args.defer_flush > 1 || args.reserved)
        return GRC_INVALID("defer_flush is %u and reserved is %u; they must be 0 or 1, and 0", args.defer_flush,
                           args.reserved);
    GRC_TRY(grc_stream_resolve(op->context, &stream));
    if (args.binding_count && !args.bindings)
        return GRC_INVALID("bindings is NULL but binding_count is %u", args.binding_count);
    GRC_TRY(op->sequence ? grc_sequence_check(op, &args) : bind_all(op, &args, &run));
    grc_lock_acquire(&stream->lock);
    gradcl_status status = enqueue(op, stream, &args, &run);
    if (status == GRADCL_OK && args.done)
        status = gradcl_stream_record(stream, args.done);
    else if (status == GRADCL_OK && !args.defer_flush)
        status = grc_queue_flush(stream->queue);
    grc_lock_release(&stream->lock);
    return status;
}

gradcl_status gradcl_op_run(gradcl_op *op, gradcl_stream *stream, const gradcl_run_args *args) {
    GRC_REQUIRE(op);
    return grc_about(grc_op_name(op), check_and_run(op, stream, args));
}
