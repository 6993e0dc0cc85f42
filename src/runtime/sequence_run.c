/* Checking a sequence's run, then enqueueing its steps. There may be any number of ports, and a run allocates nothing,
 * so bindings are searched where the caller has them. */
#include "runtime/objects.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): binding is declared */
#define EACH_BINDING(binding, args)                                                                                    \
    for (const gradcl_binding *binding = (args)->bindings;                                                             \
         binding && binding < (args)->bindings + (args)->binding_count; binding++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if there is none. */
static const grc_sequence_port *port_of(const grc_sequence *sequence, const gradcl_binding *binding) {
    uint32_t inputs = (uint32_t)sequence->input_count, outputs = (uint32_t)sequence->port_count - inputs;
    if (binding->role == GRADCL_INPUT)
        return binding->index < inputs ? &sequence->ports[binding->index] : NULL;
    if (binding->role == GRADCL_OUTPUT)
        return binding->index < outputs ? &sequence->ports[inputs + binding->index] : NULL;
    for (int i = 0; i < sequence->port_count && binding->role && !binding->index; i++)
        if (sequence->ports[i].given.alias == binding->role)
            return &sequence->ports[i];
    return NULL;
}

/* The first that has a buffer, or NULL. */
static const gradcl_binding *binding_of(const grc_sequence *sequence, const gradcl_run_args *args,
                                        const grc_sequence_port *port) {
    EACH_BINDING(binding, args) {
        if (binding->buffer && port_of(sequence, binding) == port)
            return binding;
    }
    return NULL;
}

static gradcl_status check_binding(const gradcl_op *op, const gradcl_run_args *args, const gradcl_binding *binding) {
    const grc_sequence_port *port = port_of(op->sequence, binding);
    const char *role = gradcl_role_name((gradcl_role)binding->role);
    if (!role)
        return GRC_INVALID("a binding has role %u, which is not a gradcl_role", binding->role);
    if (!port)
        return GRC_INVALID("%s is bound with index %u, but this operator has no such tensor", role, binding->index);
    const gradcl_tensor *tensor = &port->given.operand.tensor;
    if (binding->weights)
        return GRC_INVALID("%s is bound with .weights, but this operator has no packed weights", port->given.name);
    if (!binding->buffer)
        return GRADCL_OK;
    if (!tensor->rank)
        return GRC_INVALID("%s is bound to a buffer, but was NULL in the descriptor", port->given.name);
    if (binding_of(op->sequence, args, port) != binding)
        return GRC_INVALID("%s is bound twice", port->given.name);
    return grc_check_room(op->context, port->given.name,
                          &(gradcl_operand){.access = port->kernel_access, .tensor = *tensor},
                          grc_element_bytes(tensor), binding->buffer, binding->offset);
}

static int64_t root_offset(const gradcl_binding *binding) {
    return (int64_t)(binding->buffer->memory.root_offset + binding->offset);
}

static bool overlap(const gradcl_binding *a, const gradcl_tensor *of_a, const gradcl_binding *b,
                    const gradcl_tensor *of_b) {
    return a->buffer && b->buffer && a->buffer->memory.root == b->buffer->memory.root &&
           grc_tensors_overlap(of_a, root_offset(a), of_b, root_offset(b));
}

static gradcl_status check_pair(const grc_sequence *sequence, const gradcl_binding *a, const gradcl_binding *b) {
    const grc_sequence_port *of_a = port_of(sequence, a), *of_b = port_of(sequence, b);
    const grc_port *first = &of_a->given, *second = &of_b->given;
    bool may_share = sequence->works_in_place || of_a->copy_offset >= 0 || of_b->copy_offset >= 0;
    if (!((first->operand.access | second->operand.access) & GRADCL_WRITE) ||
        !overlap(a, &first->operand.tensor, b, &second->operand.tensor))
        return GRADCL_OK;
    if (may_share && first->operand.role != second->operand.role && root_offset(a) == root_offset(b) &&
        grc_same_storage(&first->operand.tensor, &second->operand.tensor))
        return GRADCL_OK;
    return GRC_INVALID("%s overlaps %s; what a run writes must overlap nothing", first->name, second->name);
}

static gradcl_status check_workspace(const gradcl_op *op, const gradcl_run_args *args) {
    gradcl_operand room = grc_workspace_operand(op);
    gradcl_binding workspace = {.buffer = args->workspace, .offset = args->workspace_offset};
    GRC_TRY(
        grc_check_room(op->context, "workspace", &room, op->sequence->alignment, workspace.buffer, workspace.offset));
    EACH_BINDING(binding, args) {
        const grc_port *port = &port_of(op->sequence, binding)->given;
        if (overlap(&workspace, &room.tensor, binding, &port->operand.tensor))
            return GRC_INVALID("workspace overlaps %s; what a run writes must overlap nothing", port->name);
    }
    return GRADCL_OK;
}

gradcl_status grc_sequence_check(const gradcl_op *op, const gradcl_run_args *args) {
    const grc_sequence *sequence = op->sequence;
    if (args->scalar_count)
        return GRC_INVALID("scalars are given, but this operator has none");
    EACH_BINDING(binding, args) {
        GRC_TRY(check_binding(op, args, binding));
        for (const gradcl_binding *earlier = args->bindings; earlier < binding; earlier++)
            GRC_TRY(check_pair(sequence, binding, earlier));
    }
    for (const grc_sequence_port *port = sequence->ports; port < sequence->ports + sequence->port_count; port++) {
        const gradcl_operand *operand = &port->given.operand;
        if (operand->tensor.rank && grc_tensor_elements(&operand->tensor) && !binding_of(sequence, args, port))
            return GRC_INVALID("%s (%s %u) is not bound to a buffer", port->given.name,
                               gradcl_role_name((gradcl_role)operand->role), operand->index);
    }
    return args->workspace ? check_workspace(op, args) : GRADCL_OK;
}

static bool needs_copy(const grc_sequence *sequence, const gradcl_run_args *args, const grc_sequence_port *input) {
    const gradcl_binding *own = input->copy_offset >= 0 ? binding_of(sequence, args, input) : NULL;
    if (!own)
        return false;
    EACH_BINDING(binding, args) {
        const gradcl_operand *other = &port_of(sequence, binding)->given.operand;
        if (other->role == GRADCL_OUTPUT && overlap(own, &input->given.operand.tensor, binding, &other->tensor))
            return true;
    }
    return false;
}

static grc_place moved(grc_place place, int64_t bytes) {
    return (grc_place){place.handle, place.offset + (uint64_t)bytes};
}

static grc_place bound_place(const grc_sequence *sequence, const gradcl_run_args *args, const grc_sequence_port *port) {
    const gradcl_binding *binding = binding_of(sequence, args, port);
    return binding ? (grc_place){binding->buffer->memory.handle, binding->offset} : (grc_place){0};
}

static grc_place place_of(const grc_sequence *sequence, const gradcl_run_args *args, grc_place workspace,
                          grc_location at) {
    if (at.port == GRC_IN_WORKSPACE)
        return moved(workspace, at.offset);
    const grc_sequence_port *port = &sequence->ports[at.port];
    return needs_copy(sequence, args, port) ? moved(workspace, port->copy_offset + at.offset)
                                            : moved(bound_place(sequence, args, port), at.offset);
}

gradcl_status grc_sequence_enqueue(const gradcl_op *op, grc_queue queue, const gradcl_run_args *args,
                                   grc_place workspace) {
    const grc_sequence *sequence = op->sequence;
    for (const grc_sequence_port *port = sequence->ports; port < sequence->ports + sequence->input_count; port++) {
        if (!needs_copy(sequence, args, port))
            continue;
        grc_place from = bound_place(sequence, args, port), to = moved(workspace, port->copy_offset);
        GRC_TRY(grc_memory_copy(queue, from.handle, from.offset, to.handle, to.offset,
                                (size_t)grc_tensor_bytes(&port->given.operand.tensor)));
    }
    for (const grc_sequence_step *step = sequence->steps; step < sequence->steps + sequence->step_count; step++) {
        grc_place places[GRC_SLOTS] = {[GRC_WORKSPACE] = moved(workspace, sequence->temporary_bytes)};
        for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
            if (grc_has(&step->op->spec.problem, slot))
                places[slot] = place_of(sequence, args, workspace, step->locations[slot]);
        GRC_TRY(grc_op_enqueue(step->op, queue, places, NULL, &step->scalars));
    }
    return GRADCL_OK;
}
