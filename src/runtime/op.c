/* Creating operators and looking at them. */
#include "runtime/objects.h"

#include <stdlib.h>

static gradcl_status prepare(gradcl_op *op, const char *solver, bool keep) {
    grc_link *link = &op->context->link;
    const grc_plan *plan = &op->choice.plan;
    grc_spec_print(&op->spec, &op->line);
    GRC_TRY(grc_text_status(&op->line));
    if (!solver)
        grc_storage_trace(op->context, op->line.data);
    grc_kernel *kernels[GRC_MAX_LAUNCHES];
    GRC_TRY(grc_context_build(op->context, &op->spec, solver, keep, &op->choice, kernels));
    if (op->choice.stored_solver)
        grc_text_printf(&op->solver_text, "%s", op->choice.stored_solver);
    else
        grc_config_print(op->choice.solver, &op->choice.config, &op->solver_text);
    GRC_TRY(grc_text_status(&op->solver_text));
    for (int i = 0; i < plan->launch_count; i++) {
        GRC_TRY(grc_launch_prepare(link, &plan->launches[i], kernels[i], &op->launches[i]));
        if (plan->launches[i].packs_weights) {
            grc_text_printf(&op->packing_key, "%s", op->launches[i].kernel->id.text);
            grc_launch_constants(&plan->launches[i], &op->packing_key);
        }
    }
    grc_log_print(&link->log, GRADCL_LOG_INFO, "%s: %s", op->line.data, op->solver_text.data);
    return grc_text_status(&op->packing_key);
}

gradcl_status grc_op_create(gradcl_context *context, const grc_spec *spec, const char *solver, bool keep,
                            gradcl_op **op) {
    gradcl_op *made = calloc(1, sizeof *made);
    if (!made)
        return GRC_NO_MEMORY();
    atomic_init(&made->references, 1);
    made->context = context;
    made->spec = *spec;
    made->watch = &context->link.watch;
    gradcl_context_retain(context);
    gradcl_status status = grc_about(spec->op->name, prepare(made, solver, keep));
    if (status == GRADCL_OK)
        *op = made;
    else
        gradcl_op_release(made);
    return status;
}

void gradcl_op_retain(gradcl_op *op) {
    if (op)
        grc_add_reference(&op->references);
}

void gradcl_op_release(gradcl_op *op) {
    if (!op || !grc_drop_reference(&op->references))
        return;
    for (int i = 0; i < GRC_MAX_LAUNCHES; i++)
        grc_memory_release(&op->launches[i].constants);
    grc_sequence_free(op->sequence);
    grc_plan_free(&op->choice.plan);
    grc_text_free(&op->line);
    grc_text_free(&op->solver_text);
    grc_text_free(&op->packing_key);
    gradcl_context_release(op->context);
    free(op);
}

const char *gradcl_op_problem(const gradcl_op *op) {
    return op ? op->line.data : NULL;
}

const char *gradcl_op_solver(const gradcl_op *op) {
    return op ? op->solver_text.data : NULL;
}

uint64_t gradcl_op_workspace_bytes(const gradcl_op *op) {
    if (op && op->sequence)
        return (uint64_t)(op->sequence->temporary_bytes + op->sequence->step_workspace_bytes);
    return op ? (uint64_t)op->choice.plan.workspace_bytes : 0;
}

const gradcl_operand *gradcl_op_operand(const gradcl_op *op, uint32_t position) {
    if (op && op->sequence)
        return grc_sequence_operand(op->sequence, position);
    for (grc_slot slot = 0; op && slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_has(&op->spec.problem, slot) && position-- == 0)
            return &op->spec.problem.operands[slot];
    return NULL;
}

const gradcl_tensor *gradcl_op_tensor(const gradcl_op *op, gradcl_role role) {
    if (op && op->sequence)
        return grc_sequence_tensor(op->sequence, role);
    return op ? grc_tensor_in_role(&op->spec.problem, role) : NULL;
}
