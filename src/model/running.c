/* Applying a model, and the forward and backward passes. */
#include "model/instance.h"

/* A GPU starts on nothing before a flush, and each flush costs the host a submission. */
enum { OPERATORS_PER_FLUSH = 16 };

gradcl_status grc_model_flush(gradcl_model *model) {
    bool any = model->unflushed;
    model->unflushed = 0;
    return any ? gradcl_stream_flush(model->stream) : GRADCL_OK;
}

static gradcl_status count_operator(gradcl_model *model) {
    return ++model->unflushed < OPERATORS_PER_FLUSH ? GRADCL_OK : grc_model_flush(model);
}

gradcl_status grc_model_run(gradcl_model *model, gradcl_op *op, gradcl_run_args args) {
    args.defer_flush = 1;
    GRC_TRY(gradcl_op_run(op, model->stream, &args));
    return count_operator(model);
}

static gradcl_status read_args(const gradcl_model_args *given, gradcl_model_args *args) {
    *args = (gradcl_model_args){0};
    if (given)
        GRC_TRY(grc_read_struct("gradcl_model_args", given, GRC_SIZE_THROUGH(gradcl_model_args, outputs), args,
                                sizeof *args));
    return args->binding_count && !args->bindings
               ? GRC_INVALID("bindings is NULL but binding_count is %u", args->binding_count)
               : GRADCL_OK;
}

/* A new one for each forward pass, which its backward pass has too. */
static double dropout_seed(const gradcl_model *model, int i) {
    grc_random random = grc_layer_random(&model->graph, &model->graph.nodes[i]);
    random.state = grc_random_bits(&random) ^ (uint64_t)model->states[i].steps;
    return (double)(grc_random_bits(&random) >> 11);
}

gradcl_status grc_model_run_steps(gradcl_model *model, int first, int end) {
    const grc_graph_plan *plan = model->current->plan;
    for (int i = first; i < end; i++) {
        const grc_step_terms *terms = &model->current->terms[i];
        grc_scalars scalars = {{0}};
        if ((terms->only_if && !*terms->only_if) || (terms->unless && *terms->unless))
            continue;
        if (plan->steps[i].op->spec.problem.scalar_types[GRADCL_SEED])
            scalars.values[GRADCL_SEED] = dropout_seed(model, terms->layer);
        grc_lock_acquire(&model->stream->lock);
        gradcl_status status = grc_plan_enqueue(plan, &plan->steps[i], model->commons, &scalars);
        grc_lock_release(&model->stream->lock);
        GRC_TRY(status);
        GRC_TRY(count_operator(model));
    }
    return GRADCL_OK;
}

static gradcl_status run_forward(gradcl_model *model, const gradcl_model_args *args) {
    GRC_TRY(grc_commons_grow_arenas(model->commons, model->current->plan->arena_bytes));
    GRC_TRY(grc_bind_forward(model, args));
    for (int i = 0; i < model->graph.count && model->current->trains; i++)
        model->states[i].steps += grc_drops_values(&model->graph.nodes[i]);
    GRC_TRY(grc_model_run_steps(model, 0, model->current->forward_steps));
    GRC_TRY(grc_copy_results(model, args));
    return grc_model_flush(model);
}

static gradcl_status forward(gradcl_model *model, const gradcl_model_args *given, bool trains) {
    gradcl_model_args args;
    GRC_TRY(read_args(given, &args));
    GRC_TRY(grc_check_bindings(model, &args, GRADCL_Y));
    model->current = NULL;
    model->awaits_backward = model->has_input_gradients = false;
    GRC_TRY(grc_model_find_schedule(model, trains, &args));
    model->current = model->schedules[trains];
    gradcl_status status = run_forward(model, &args);
    model->awaits_backward = trains && status == GRADCL_OK;
    if (status != GRADCL_OK)
        model->current = NULL;
    return status;
}

gradcl_status gradcl_model_apply(gradcl_model *model, const gradcl_model_args *args) {
    GRC_REQUIRE(model);
    return forward(model, args, false);
}

gradcl_status gradcl_model_forward(gradcl_model *model, const gradcl_model_args *args) {
    GRC_REQUIRE(model);
    return forward(model, args, true);
}

gradcl_status gradcl_model_backward(gradcl_model *model, const gradcl_model_args *args) {
    GRC_REQUIRE(model);
    gradcl_model_args known;
    GRC_TRY(read_args(args, &known));
    if (!model->awaits_backward)
        return GRC_INVALID(
            "each backward pass needs its own gradcl_model_forward, with nothing applied or changed since");
    GRC_TRY(grc_check_bindings(model, &known, GRADCL_DY));
    GRC_TRY(grc_bind_backward(model, &known));
    model->awaits_backward = false;
    GRC_TRY(grc_start_gradients(model));
    gradcl_status status = grc_model_run_steps(model, model->current->forward_steps, model->current->plan->step_count);
    if (status != GRADCL_OK) {
        gradcl_model_clear_gradients(model); /* some hold this pass's share, and some do not */
        return status;
    }
    model->has_input_gradients = true;
    GRC_TRY(grc_copy_results(model, &known));
    return grc_model_flush(model);
}
