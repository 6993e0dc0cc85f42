#include "solvers/common/choose.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const grc_solver *grc_find_solver(const char *name, size_t length) {
    for (const grc_solver *const *solver = grc_solvers; *solver; solver++)
        if (grc_is_word((*solver)->name, name, length))
            return *solver;
    return NULL;
}

int grc_solver_index(const grc_solver *solver) {
    int index = 0;
    while (grc_solvers[index] != solver)
        index++;
    return index;
}

const char *gradcl_solver_name(uint32_t index) {
    for (const grc_solver *const *solver = grc_solvers; *solver; solver++)
        if (index-- == 0)
            return (*solver)->name;
    return NULL;
}

int grc_parameter_count(const grc_solver *solver) {
    int count = 0;
    while (count < GRC_MAX_PARAMETERS && solver->parameters[count].name)
        count++;
    return count;
}

int grc_candidate_count(const grc_parameter *parameter) {
    int count = 0;
    while (count < GRC_MAX_CANDIDATES && parameter->candidates[count])
        count++;
    return count;
}

void grc_config_print(const grc_solver *solver, const grc_config *config, grc_text *text) {
    grc_text_printf(text, "%s", solver->name);
    for (int i = 0; i < grc_parameter_count(solver); i++)
        grc_text_printf(text, "%c%s=%d", i ? ',' : ':', solver->parameters[i].name, config->values[i]);
}

bool grc_solver_serves(const grc_solver *solver, const grc_operator *op) {
    for (const grc_solver *const *listed = op->family->solvers; !solver->kinds && listed && *listed; listed++)
        if (*listed == solver)
            return true;
    return (solver->kinds & GRC_KIND_BIT(op->kind)) != 0;
}

static gradcl_status check_applies(const grc_device *device, const grc_problem *problem, const grc_solver *solver) {
    if (!grc_solver_serves(solver, problem->op))
        return GRC_UNSUPPORTED("it is for other operators");
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS && !solver->is_generic; slot++)
        if (grc_has(problem, slot) && grc_tensor_elements(grc_tensor(problem, slot)) == 0)
            return GRC_UNSUPPORTED("%s is empty", grc_slot_name(problem, slot).text);
    return solver->applies ? solver->applies(device, problem) : GRADCL_OK;
}

gradcl_status grc_solver_guess(const grc_device *device, const grc_problem *problem, const grc_solver *solver,
                               grc_config *config, double *cost) {
    GRC_TRY(check_applies(device, problem, solver));
    *config = (grc_config){{0}};
    *cost = solver->guess(device, problem, config);
    return GRADCL_OK;
}

static gradcl_status check_value(const grc_parameter *parameter, int64_t value) {
    int64_t candidates[GRC_MAX_CANDIDATES];
    int count = grc_candidate_count(parameter);
    for (int i = 0; i < count; i++) {
        candidates[i] = parameter->candidates[i];
        if (candidates[i] == value)
            return GRADCL_OK;
    }
    return GRC_INVALID("%s is %" PRId64 "; it must be one of %s", parameter->name, value,
                       grc_join(candidates, count, ',').text);
}

static gradcl_status fit_launch(const grc_device *device, grc_launch *launch) {
    if (launch->group_size > device->max_group_size)
        return GRC_UNSUPPORTED("the device's work-groups have at most %" PRId64 " items", device->max_group_size);
    if (launch->local_bytes > device->local_bytes)
        return GRC_UNSUPPORTED("it needs %" PRId64 " bytes of local memory and the device has %" PRId64,
                               launch->local_bytes, device->local_bytes);
    for (uint32_t type = 1; type < grc_type_count; type++)
        if (launch->types >> type & 1 && grc_types[type].bytes == 8 &&
            !(grc_type_is(type, GRC_DOUBLES) ? device->has_float64 : device->has_int64))
            return GRC_UNSUPPORTED("the device has no type %s", grc_types[type].name);
    if (launch->wide_indices && !device->has_int64)
        return GRC_UNSUPPORTED("the problem is too large for a device without 64-bit integers");
    if (device->iteration_limit && launch->item_iterations > device->iteration_limit)
        return GRC_UNSUPPORTED("its sums are too long for this driver, which ends loops after %" PRId64 " turns",
                               device->iteration_limit);
    if (device->enqueue_limit && launch->item_operations && !launch->items_per_enqueue)
        launch->items_per_enqueue = grc_round_up(
            grc_max(device->enqueue_limit / launch->item_operations, device->resident_items), launch->group_size);
    return GRADCL_OK;
}

static bool writes_nothing(const grc_problem *problem) {
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_writes(problem, slot) && grc_tensor_elements(grc_tensor(problem, slot)))
            return false;
    return true;
}

/* The library's own budget only chooses between solvers, so it does not bind the last resort. */
static gradcl_status check_workspace(const grc_device *device, const grc_problem *problem, const grc_solver *solver,
                                     int64_t bytes) {
    const struct {
        int64_t bytes;
        const char *name;
    } limits[] = {
        {device->workspace_limit, "the context's workspace limit"},
        {(int64_t)device->info.max_buffer_bytes, "the device's largest buffer"},
        {solver->is_generic ? GRC_HUGE : grc_workspace_budget(device, problem), "the budget for its tensors"}};
    for (int i = 0; i < GRC_COUNT(limits); i++)
        if (bytes > limits[i].bytes)
            return GRC_UNSUPPORTED("it needs %" PRId64 " bytes of workspace and %s is %" PRId64, bytes, limits[i].name,
                                   limits[i].bytes);
    return GRADCL_OK;
}

static gradcl_status plan_and_check(const grc_device *device, const grc_problem *problem, grc_choice *choice) {
    const grc_solver *solver = choice->solver;
    grc_plan *plan = &choice->plan;
    GRC_TRY(check_applies(device, problem, solver));
    for (int i = 0; i < grc_parameter_count(solver); i++)
        GRC_TRY(check_value(&solver->parameters[i], choice->config.values[i]));
    if (writes_nothing(problem))
        return GRADCL_OK;
    GRC_TRY(solver->plan(device, problem, &choice->config, plan));
    GRC_TRY(grc_plan_status(plan));
    plan->workspace_bytes = grc_round_up(plan->workspace_bytes, sizeof(float));
    GRC_TRY(check_workspace(device, problem, solver, plan->workspace_bytes));
    if ((uint64_t)plan->packed_bytes > device->info.max_buffer_bytes)
        return GRC_UNSUPPORTED("its packed weights are larger than the device's largest buffer");
    for (int i = 0; i < plan->launch_count; i++)
        GRC_TRY(fit_launch(device, &plan->launches[i]));
    return GRADCL_OK;
}

gradcl_status grc_choice_plan(const grc_device *device, const grc_problem *problem, grc_choice *choice) {
    memset(&choice->plan, 0, sizeof choice->plan);
    choice->plan.is_format_1 = device->plans_format_1;
    gradcl_status status = plan_and_check(device, problem, choice);
    if (status != GRADCL_OK)
        grc_plan_free(&choice->plan);
    return status;
}

gradcl_status grc_choose_by_guess(const grc_device *device, const grc_problem *problem, const grc_solver_set *excluded,
                                  grc_choice *choice) {
    grc_solver_set passed_over = excluded ? *excluded : (grc_solver_set){{false}};
    gradcl_status status = GRC_UNSUPPORTED("no solver applies");
    choice->source = "guess";
    while (status == GRADCL_ERROR_UNSUPPORTED) {
        double lowest = INFINITY, cost;
        int best = -1;
        for (int i = 0; grc_solvers[i]; i++) {
            grc_config config;
            if (passed_over.has[i])
                continue;
            if (grc_solver_guess(device, problem, grc_solvers[i], &config, &cost) != GRADCL_OK) {
                passed_over.has[i] = true;
            } else if (cost < lowest) {
                lowest = cost;
                best = i;
                choice->config = config;
            }
        }
        if (best < 0)
            break;
        passed_over.has[best] = true;
        choice->solver = grc_solvers[best];
        status = grc_choice_plan(device, problem, choice);
    }
    return status;
}

static gradcl_status read_parameters(const grc_solver *solver, const char *text, grc_config *config) {
    while (*text) {
        text++; /* the ':' or ',' */
        size_t length = strcspn(text, ","), name_length = strcspn(text, "=,");
        int count = grc_parameter_count(solver), i = 0;
        int64_t value;
        while (i < count && !grc_is_word(solver->parameters[i].name, text, name_length))
            i++;
        if (i == count)
            return GRC_INVALID("it has no parameter '%.*s'", (int)grc_min((int64_t)name_length, 80), text);
        if (name_length == length || !grc_parse_int(text + name_length + 1, length - name_length - 1, &value))
            return GRC_INVALID("%s needs a whole number", solver->parameters[i].name);
        GRC_TRY(check_value(&solver->parameters[i], value));
        config->values[i] = (int)value;
        text += length;
    }
    return GRADCL_OK;
}

gradcl_status grc_choose_named(const grc_device *device, const grc_problem *problem, const char *request,
                               grc_choice *choice) {
    size_t length = strcspn(request, ":");
    const grc_solver *solver = grc_find_solver(request, length);
    if (!solver) {
        char known[GRC_MESSAGE_BYTES] = "";
        for (int i = 0; grc_solvers[i]; i++)
            if (grc_solver_serves(grc_solvers[i], problem->op))
                snprintf(known + strlen(known), sizeof known - strlen(known), " %s", grc_solvers[i]->name);
        return GRC_INVALID("unknown solver '%.80s'; this operator has:%s", request, known);
    }
    double cost;
    choice->solver = solver;
    choice->source = "forced";
    GRC_TRY(grc_about(solver->name, grc_solver_guess(device, problem, solver, &choice->config, &cost)));
    GRC_TRY(grc_about(solver->name, read_parameters(solver, request + length, &choice->config)));
    return grc_about(solver->name, grc_choice_plan(device, problem, choice));
}
