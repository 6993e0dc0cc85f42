/* Building a sequence, and looking at one. */
#include "runtime/objects.h"

#include "core/arith.h"

#include <stdlib.h>
#include <string.h>

enum { TEMPORARY_ALIGNMENT = 64 };

gradcl_status grc_sequence_create(gradcl_context *context, const char *name, const grc_port *ports, int port_count,
                                  bool works_in_place, gradcl_op **op) {
    gradcl_op *made = calloc(1, sizeof *made);
    grc_sequence *sequence = calloc(1, sizeof *sequence + (size_t)port_count * sizeof *sequence->ports);
    if (!made || !sequence) {
        free(made);
        free(sequence);
        return GRC_NO_MEMORY();
    }
    *sequence = (grc_sequence){name, works_in_place, .alignment = sizeof(float), .port_count = port_count};
    for (int i = 0; i < port_count; i++) {
        sequence->ports[i] = (grc_sequence_port){ports[i], ports[i].operand.access, .copy_offset = -1};
        sequence->input_count += ports[i].operand.role == GRADCL_INPUT;
    }
    atomic_init(&made->references, 1);
    made->context = context;
    made->sequence = sequence;
    made->watch = &context->link.watch;
    gradcl_context_retain(context);
    *op = made;
    return GRADCL_OK;
}

void grc_sequence_free(grc_sequence *sequence) {
    if (!sequence)
        return;
    for (int i = 0; i < sequence->step_count; i++)
        gradcl_op_release(sequence->steps[i].op);
    free(sequence->steps);
    free(sequence);
}

int64_t grc_sequence_reserve(gradcl_op *op, const gradcl_tensor *tensor) {
    grc_sequence *sequence = op->sequence;
    int64_t offset = sequence->temporary_bytes,
            bytes = grc_saturating_mul(grc_tensor_span(tensor), grc_element_bytes(tensor));
    sequence->temporary_bytes = grc_saturating_add(offset, grc_round_up(bytes, TEMPORARY_ALIGNMENT));
    sequence->alignment = grc_max(sequence->alignment, grc_element_bytes(tensor));
    return offset;
}

gradcl_status grc_sequence_add(gradcl_op *op, gradcl_op *step, const grc_location *locations,
                               const double scalars[GRC_STEP_SCALARS]) {
    grc_sequence *sequence = op->sequence;
    grc_sequence_step *steps = realloc(sequence->steps, (size_t)(sequence->step_count + 1) * sizeof *steps);
    if (!steps) {
        gradcl_op_release(step);
        return GRC_NO_MEMORY();
    }
    sequence->steps = steps;
    grc_sequence_step *added = &steps[sequence->step_count++];
    *added = (grc_sequence_step){step};
    memcpy(&added->scalars.values[GRADCL_S0], scalars, sizeof(double[GRC_STEP_SCALARS]));
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        if (!grc_has(&step->spec.problem, slot))
            continue;
        grc_location at = added->locations[slot] = *locations++;
        if (at.port != GRC_IN_WORKSPACE)
            sequence->ports[at.port].kernel_access |= step->spec.problem.operands[slot].access;
    }
    sequence->step_workspace_bytes = grc_max(sequence->step_workspace_bytes, step->choice.plan.workspace_bytes);
    sequence->alignment = grc_max(sequence->alignment, grc_workspace_alignment(step));
    grc_text_printf(&op->line, "%s%s", added > steps ? "\n" : "", gradcl_op_problem(step));
    grc_text_printf(&op->solver_text, "%s%s", added > steps ? "\n" : "", gradcl_op_solver(step));
    GRC_TRY(grc_text_status(&op->line));
    return grc_text_status(&op->solver_text);
}

void grc_sequence_protect_input(gradcl_op *op, int port) {
    grc_sequence_port *input = &op->sequence->ports[port];
    input->copy_offset = grc_sequence_reserve(op, &input->given.operand.tensor);
}

void grc_sequence_update_output(gradcl_op *op, int port) {
    op->sequence->ports[port].given.operand.access = GRADCL_READ_WRITE;
}

const gradcl_operand *grc_sequence_operand(const grc_sequence *sequence, uint32_t position) {
    if (sequence->step_count == 1 && sequence->ports[0].given.alias)
        return gradcl_op_operand(sequence->steps[0].op, position);
    for (const grc_sequence_port *port = sequence->ports; port < sequence->ports + sequence->port_count; port++)
        if (port->given.operand.tensor.rank && position-- == 0)
            return &port->given.operand;
    return NULL;
}

const gradcl_tensor *grc_sequence_tensor(const grc_sequence *sequence, gradcl_role role) {
    for (const grc_sequence_port *port = sequence->ports; role && port < sequence->ports + sequence->port_count; port++)
        if (port->given.operand.tensor.rank && (port->given.operand.role == role || port->given.alias == role))
            return &port->given.operand.tensor;
    return NULL;
}
