/* Creating operators and looking at them. */
#include "runtime/objects.h"

#include <inttypes.h>
#include <stdlib.h>

gradcl_status grc_context_choose(gradcl_context *context, const grc_spec *spec, const char *solver,
                                 grc_choice *choice) {
    const grc_device *device = &context->link.device;
    const grc_problem *problem = &spec->problem;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        uint64_t bytes = (uint64_t)grc_tensor_bytes(grc_tensor(problem, slot));
        if (bytes > device->info.max_buffer_bytes)
            return GRC_UNSUPPORTED(
                "%s is too large: it needs %" PRIu64 " bytes and the device's largest buffer is %" PRIu64,
                gradcl_role_name(problem->operands[slot].role), bytes, device->info.max_buffer_bytes);
    }
    if (solver)
        return grc_choose_named(device, problem, solver, choice);
    return grc_choose_by_guess(device, problem, context->effort == GRADCL_EFFORT_GENERIC, choice);
}

static gradcl_status prepare(gradcl_op *op, const char *solver) {
    grc_link *link = &op->context->link;
    const grc_plan *plan = &op->choice.plan;
    grc_spec_print(&op->spec, &op->line);
    GRC_TRY(grc_text_status(&op->line));
    GRC_TRY(grc_context_choose(op->context, &op->spec, solver, &op->choice));
    grc_config_print(op->choice.solver, &op->choice.config, &op->solver_text);
    GRC_TRY(grc_text_status(&op->solver_text));
    for (int i = 0; i < plan->launch_count; i++) {
        GRC_TRY(grc_launch_prepare(link, &plan->launches[i], &op->launches[i]));
        if (plan->launches[i].packs_weights) {
            grc_text_printf(&op->packing_key, "%s\n%s", plan->launches[i].kernel,
                            grc_text_string(&plan->launches[i].defines));
            grc_launch_constants(&plan->launches[i], &op->packing_key);
        }
    }
    grc_log_print(&link->log, GRADCL_LOG_INFO, "%s: %s", op->line.data, op->solver_text.data);
    return grc_text_status(&op->packing_key);
}

gradcl_status grc_op_create(gradcl_context *context, const grc_spec *spec, const char *solver, gradcl_op **op) {
    gradcl_op *made = calloc(1, sizeof *made);
    if (!made)
        return GRC_NO_MEMORY();
    atomic_init(&made->references, 1);
    made->context = context;
    made->spec = *spec;
    gradcl_context_retain(context);
    gradcl_status status = grc_about(spec->op->name, prepare(made, solver));
    if (status == GRADCL_OK)
        *op = made;
    else
        gradcl_op_release(made);
    return status;
}

gradcl_status gradcl_op_create_with_solver(gradcl_context *context, const char *problem, const char *solver,
                                           gradcl_op **op) {
    GRC_REQUIRE_RESULT(op);
    GRC_REQUIRE(context);
    GRC_REQUIRE(problem);
    grc_spec spec;
    GRC_TRY(grc_spec_from_line(problem, &spec));
    return grc_op_create(context, &spec, solver, op);
}

gradcl_status gradcl_op_create(gradcl_context *context, const char *problem, gradcl_op **op) {
    return gradcl_op_create_with_solver(context, problem, NULL, op);
}

#define DEFINE_CREATE(name, desc_type)                                                                                 \
    gradcl_status gradcl_##name##_create(gradcl_context *context, const desc_type *desc, gradcl_op **op) {             \
        GRC_REQUIRE_RESULT(op);                                                                                        \
        GRC_REQUIRE(context);                                                                                          \
        grc_spec spec;                                                                                                 \
        GRC_TRY(grc_spec_from_desc(#name, desc, &spec));                                                               \
        return grc_op_create(context, &spec, NULL, op);                                                                \
    }

DEFINE_CREATE(conv, gradcl_conv_desc)
DEFINE_CREATE(conv_grad_input, gradcl_conv_desc)
DEFINE_CREATE(conv_grad_weight, gradcl_conv_desc)
DEFINE_CREATE(conv_transpose, gradcl_conv_desc)
DEFINE_CREATE(conv_transpose_grad_input, gradcl_conv_desc)
DEFINE_CREATE(conv_transpose_grad_weight, gradcl_conv_desc)
DEFINE_CREATE(max_pool, gradcl_pool_desc)
DEFINE_CREATE(max_pool_grad, gradcl_pool_desc)
DEFINE_CREATE(avg_pool, gradcl_pool_desc)
DEFINE_CREATE(avg_pool_grad, gradcl_pool_desc)
DEFINE_CREATE(resample, gradcl_resample_desc)
DEFINE_CREATE(resample_grad, gradcl_resample_desc)

void gradcl_op_retain(gradcl_op *op) {
    if (op)
        grc_add_reference(&op->references);
}

void gradcl_op_release(gradcl_op *op) {
    if (!op || !grc_drop_reference(&op->references))
        return;
    for (int i = 0; i < GRC_MAX_LAUNCHES; i++)
        grc_memory_release(&op->launches[i].constants);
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
    return op ? (uint64_t)op->choice.plan.workspace_bytes : 0;
}

const gradcl_operand *gradcl_op_operand(const gradcl_op *op, uint32_t position) {
    for (grc_slot slot = 0; op && slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_has(&op->spec.problem, slot) && position-- == 0)
            return &op->spec.problem.operands[slot];
    return NULL;
}

const gradcl_tensor *gradcl_op_tensor(const gradcl_op *op, gradcl_role role) {
    int slot = op ? grc_slot_of(&op->spec.problem, role) : -1;
    return slot < 0 ? NULL : grc_tensor(&op->spec.problem, (grc_slot)slot);
}
