#include "verify/sample.h"

#include "ops/random_keys.h"

#include <stdio.h>
#include <string.h>

/* A slice of a larger tensor, perhaps with its axes in any order, every other element, or broadcast. */
static void add_view(grc_random *random, const gradcl_operand *operand, grc_text *line) {
    const gradcl_tensor *tensor = &operand->tensor;
    int rank = (int)tensor->rank, order[GRADCL_MAX_RANK] = {0};
    bool last = tensor->layout == GRADCL_CHANNELS_LAST, shuffled = grc_one_in(random, 4);
    bool broadcast = operand->access == GRADCL_READ && grc_one_in(random, 4), everywhere = grc_one_in(random, 2);
    for (int i = 0; i < rank; i++) { /* outermost first */
        int other = shuffled ? (int)grc_random_int(random, 0, i) : i;
        order[i] = order[other];
        order[other] = !last || i == 0 ? i : i == rank - 1 ? 1 : i + 1;
    }
    int64_t strides[GRADCL_MAX_RANK], stride = grc_one_in(random, 5) ? 2 : 1;
    for (int i = rank - 1; i >= 0; i--) {
        strides[order[i]] = broadcast && (everywhere || grc_one_in(random, 2)) ? 0 : stride;
        stride *= tensor->sizes[order[i]] + (order[i] == 1 || grc_one_in(random, 4) ? grc_random_int(random, 1, 3) : 0);
    }
    grc_text_printf(line, " %s.strides=%s", grc_tensor_name(operand->role, operand->index).text,
                    grc_join(strides, rank, ',').text);
}

/* A variant keeps its types, and a key that the line has already is left alone. */
static void add_storage(grc_random *random, const grc_problem *problem, bool changes_types, grc_text *line) {
    static const char *const index_types[] = {"i64", "i32", "u64", "u32"};
    bool unusual = grc_one_in(random, 2);
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS && unusual; slot++) {
        const gradcl_operand *operand = &problem->operands[slot];
        if (!operand->role)
            continue;
        grc_word name = grc_slot_name(problem, slot), key;
        if (operand->tensor.rank && grc_one_in(random, 2))
            add_view(random, operand, line);
        else if (grc_one_in(random, 3))
            grc_text_printf(line, " %s.layout=%s", name.text, grc_one_in(random, 2) ? "first" : "last");
        snprintf(key.text, sizeof key.text, " %.100s.type=", name.text);
        if (!changes_types || strstr(grc_text_string(line), key.text))
            continue;
        if (grc_roles[operand->role].type == GRADCL_I64)
            grc_text_printf(line, "%s%s", key.text, GRC_RANDOM_PICK(random, index_types));
        else if (!grc_roles[operand->role].type && grc_one_in(random, 5))
            grc_text_printf(line, "%s%s", key.text, grc_types[grc_random_type(random, GRC_FLOATS)].name);
    }
}

static gradcl_status read_sample(const grc_text *line, grc_spec *spec) {
    GRC_TRY(grc_text_status(line));
    return grc_spec_from_line(grc_text_string(line), spec);
}

static gradcl_status try_problem(grc_random *random, const grc_operator *op, int variant, grc_spec *spec) {
    grc_text line = {0};
    grc_text_printf(&line, "%s layout=%s", op->name, grc_one_in(random, 2) ? "first" : "last");
    if (variant < 0 && grc_one_in(random, 3))
        grc_text_printf(&line, " type=%s",
                        grc_types[grc_random_type(random, op->family->takes_any_tensor ? GRC_REALS : GRC_FLOATS)].name);
    if (op->traits & GRC_GRADIENT && grc_has_key(op, "accumulate"))
        grc_text_printf(&line, " accumulate=%d", grc_one_in(random, 3));
    op->family->random_keys(random, op, variant, &line);
    gradcl_status status = read_sample(&line, spec);
    if (status == GRADCL_OK) {
        add_storage(random, &spec->problem, variant < 0, &line);
        status = read_sample(&line, spec);
    }
    grc_text_free(&line);
    return status;
}

static double terms_of(const grc_problem *problem) {
    int64_t elements =
        grc_max(grc_tensor_span(grc_tensor(problem, GRC_SRC)), grc_tensor_span(grc_tensor(problem, GRC_DST)));
    return grc_problem_flops(problem) / 2 + (double)elements * (double)(grc_window_taps(problem) + 8);
}

static gradcl_status sample_operator(grc_random *random, const grc_operator *op, int variant, int64_t max_terms,
                                     grc_spec *spec) {
    for (;;) {
        gradcl_status status = try_problem(random, op, variant, spec);
        if (status == GRADCL_ERROR_OUT_OF_MEMORY ||
            (status == GRADCL_OK && terms_of(&spec->problem) <= (double)max_terms) || variant >= 0)
            return status;
    }
}

gradcl_status grc_sample_problem(grc_random *random, unsigned kinds, int64_t max_terms, grc_spec *spec) {
    const grc_operator *list[GRC_MAX_OPERATORS];
    int count = 0;
    for (int i = 0; i < GRC_MAX_OPERATORS && grc_operator_at(i); i++)
        if (kinds & GRC_KIND_BIT(grc_operator_at(i)->kind))
            list[count++] = grc_operator_at(i);
    if (count < 1)
        return GRC_UNSUPPORTED("no operator is of the kinds asked for");
    return sample_operator(random, list[grc_random_int(random, 0, count - 1)], -1, max_terms, spec);
}

static int list_operators(const grc_solver *solver, const grc_operator **list) {
    int count = 0;
    for (int i = 0; i < GRC_MAX_OPERATORS && grc_operator_at(i); i++)
        if (grc_solver_serves(solver, grc_operator_at(i)))
            list[count++] = grc_operator_at(i);
    return count;
}

int grc_solver_operator_count(const grc_solver *solver) {
    return list_operators(solver, (const grc_operator *[GRC_MAX_OPERATORS]){0});
}

static int variants_of(const grc_operator *op) {
    return op == op->family->operators && op->family->variant_count ? op->family->variant_count() : 0;
}

int grc_solver_variant_count(const grc_solver *solver) {
    const grc_operator *list[GRC_MAX_OPERATORS];
    int count = 0;
    for (int i = list_operators(solver, list) - 1; i >= 0; i--)
        count += variants_of(list[i]);
    return count;
}

/* The values of its first parameter that the device has, if those are back ends. */
static int list_back_ends(const grc_device *device, const grc_solver *solver, int *values) {
    int count = 0;
    for (int i = 0; solver->has_back_end && i < grc_candidate_count(solver->parameters); i++)
        if (solver->has_back_end(device, solver->parameters->candidates[i]))
            values[count++] = solver->parameters->candidates[i];
    return count;
}

int grc_solver_back_end_count(const grc_device *device, const grc_solver *solver) {
    return list_back_ends(device, solver, (int[GRC_MAX_CANDIDATES]){0});
}

/* Whole tiles for each of many groups and phases can be far more work than the problem itself. */
#define PADDING_ALLOWED 12

static double operations_of(const grc_plan *plan) {
    double operations = 0;
    for (int i = 0; i < plan->launch_count; i++)
        operations += (double)plan->launches[i].work_items * (double)plan->launches[i].item_operations;
    return operations;
}

gradcl_status grc_sample_for_solver(grc_random *random, const grc_device *device, const grc_solver *solver, int number,
                                    int64_t max_terms, grc_spec *spec, grc_text *request) {
    enum { ROUNDS = 10, ROUND_ATTEMPTS = 500, MOST_ROUNDS = 200 };
    const grc_operator *list[GRC_MAX_OPERATORS];
    int count = list_operators(solver, list);
    if (count < 1)
        return GRC_UNSUPPORTED("it serves no operator");
    /* An operator that had the guess in one round has random parameters in the next. */
    int period = count + grc_solver_variant_count(solver),
        turn = (number + (period % 2 ? 0 : number / period)) % period;
    int variant = turn - count;
    for (turn = variant < 0 ? turn : 0; turn < count - 1 && variant >= variants_of(list[turn]);)
        variant -= variants_of(list[turn++]);
    bool vary = number % 2;
    int back_ends[GRC_MAX_CANDIDATES], back_end_count = list_back_ends(device, solver, back_ends);
    gradcl_status status = GRADCL_ERROR_UNSUPPORTED;
    /* One refusal that never changes is about the device. Any other is worth a longer search. */
    char first_refusal[128] = "";
    int rounds = ROUNDS;
    for (int attempt = 0; attempt < rounds * ROUND_ATTEMPTS && status == GRADCL_ERROR_UNSUPPORTED; attempt++) {
        if (attempt == 1)
            snprintf(first_refusal, sizeof first_refusal, "%s", gradcl_last_error());
        else if (attempt > 1 && strncmp(first_refusal, gradcl_last_error(), sizeof first_refusal - 1) != 0)
            rounds = MOST_ROUNDS;
        grc_choice choice = {.solver = solver};
        double cost;
        /* Some solvers take hardly any small problem, so the limit gives way. */
        int round = attempt / ROUND_ATTEMPTS;
        GRC_TRY(sample_operator(random, list[(turn + round) % count], round || variant < 0 ? -1 : variant,
                                max_terms * (1 + round % ROUNDS), spec));
        status = grc_solver_guess(device, &spec->problem, solver, &choice.config, &cost);
        if (status != GRADCL_OK)
            continue;
        int back_end = back_end_count ? back_ends[number % back_end_count] : choice.config.values[0];
        /* A guess is for one back end. */
        bool is_random = vary || back_end != choice.config.values[0];
        for (int i = 0; is_random && i < grc_parameter_count(solver); i++) {
            const grc_parameter *parameter = &solver->parameters[i];
            choice.config.values[i] =
                parameter->candidates[grc_random_int(random, 0, grc_candidate_count(parameter) - 1)];
        }
        choice.config.values[0] = back_end_count ? back_end : choice.config.values[0];
        status = grc_choice_plan(device, &spec->problem, &choice);
        if (status == GRADCL_OK && operations_of(&choice.plan) > PADDING_ALLOWED * (double)(max_terms * (1 + round)))
            status = GRC_UNSUPPORTED("its tiles are too large for the sample");
        grc_plan_free(&choice.plan);
        if (status == GRADCL_OK)
            grc_config_print(solver, &choice.config, request);
    }
    return status == GRADCL_OK ? grc_text_status(request) : status;
}
