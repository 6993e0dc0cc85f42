/* Comparing a run with the reference, and looking at its guards. */
#include "verify/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WRONG(...) GRC_FAIL(GRADCL_ERROR_DRIVER, __VA_ARGS__)

/* How far the activation moves when its argument is off by `slack`. */
static double activation_slack(const grc_problem *problem, double value, double slack) {
    grc_expected middle = grc_reference_activate(problem, value);
    double below = grc_reference_activate(problem, value - slack).value,
           above = grc_reference_activate(problem, value + slack).value;
    return fmax(fabs(below - middle.value), fabs(above - middle.value)) +
           GRC_FORMULA_TERMS * 0x1p-24 * middle.magnitude;
}

/* The solver's bound, then the activation's, then the rounding to the output's type. */
static double tolerance(const grc_trial *trial, const grc_solver *solver, grc_slot slot, grc_expected sum,
                        double want) {
    const grc_problem *problem = &trial->problem;
    const grc_type *type = &grc_types[grc_tensor(problem, slot)->type];
    bool is_whole = trial->options.data == GRC_SMALL_INTEGERS || trial->options.data == GRC_NOT_FINITE;
    grc_sum_facts facts = {sum.terms, sum.magnitude, is_whole ? 3 : 1,
                           is_whole && sum.magnitude < 0x1p24 && problem->op->family->flops, sum.weighted};
    int digits = grc_types[type->computed_as].digits;
    for (const gradcl_operand *operand = problem->operands; operand < problem->operands + GRC_TENSOR_SLOTS; operand++)
        digits = grc_is_float(operand->tensor.type) ? grc_types[GRADCL_F32].digits : digits;
    double slack = isfinite(sum.value) ? ldexp(solver->error_bound(problem, &facts), -digits) : 0;
    if (problem->activation.function && slot == GRC_DST)
        slack = activation_slack(problem, sum.value, slack);
    double smallest = type->class == GRC_DOUBLES ? 0x1p-1022 : type->digits == 11 ? 0x1p-24 : 0x1p-126;
    return slack + smallest + (type->digits < digits ? ldexp(fabs(want) + slack, -type->digits) : 0);
}

static bool is_right(const grc_trial *trial, const grc_solver *solver, grc_slot slot, grc_expected sum, double want,
                     double have) {
    uint32_t type = grc_tensor(&trial->problem, slot)->type;
    if (sum.is_open || have == want || (isnan(have) && isnan(want)))
        return true;
    double slack = tolerance(trial, solver, slot, sum, want);
    bool overflows =
        isinf(have) && fabs(want) + slack > grc_type_highest(type) && (have > 0) == (want > 0) && isfinite(want);
    return overflows || (isfinite(want) && fabs(have - want) <= slack);
}

/* Whether a NaN or infinity in a convolution's inputs may have given this, though the definition does not. */
static bool is_excused(const grc_trial *trial, const grc_solver *solver, const grc_inputs *inputs, grc_slot slot,
                       const int64_t *at, double have) {
    if (trial->options.data != GRC_NOT_FINITE || trial->problem.op->family != &grc_conv_family)
        return false;
    return (isnan(have) && grc_conv_may_meet_padding(inputs, slot, at)) ||
           (solver->not_finite_reach && grc_conv_is_near_not_finite(inputs, at, solver->not_finite_reach));
}

static gradcl_status check_element(const grc_trial *trial, const grc_solver *solver, const grc_inputs *inputs,
                                   grc_slot slot, const int64_t *at, int64_t *terms) {
    const grc_problem *problem = &trial->problem;
    const gradcl_tensor *tensor = grc_tensor(problem, slot);
    const unsigned char *result = trial->tensors[slot].result + trial->tensors[slot].offset;
    int64_t offset = grc_tensor_offset(tensor, at);
    grc_expected sum = problem->op->family->reference(inputs, slot, at);
    int64_t taps = grc_window_taps(problem); /* a max-pooling gradient searches each window over the element */
    *terms += sum.terms + sum.searched + taps * (problem->kind == GRC_MAX_POOL_GRAD ? grc_min(taps, 64) : 1);
    if (!grc_type_is(tensor->type, GRC_REALS)) {
        uint64_t have = grc_load_integer(tensor->type, result, offset), want = grc_wrap_to(tensor->type, sum.whole);
        bool is_clean = tensor->type != GRADCL_BOOL || result[offset] <= 1;
        return sum.is_open || (have == want && is_clean)
                   ? GRADCL_OK
                   : WRONG("%s[%s] is %lld but should be %lld", grc_slot_name(problem, slot).text,
                           grc_join(at, (int)tensor->rank, ',').text, is_clean ? (long long)have : result[offset],
                           (long long)want);
    }
    if (problem->accumulate)
        grc_add_term(&sum, grc_input(inputs, slot, at));
    double want =
        problem->activation.function && slot == GRC_DST ? grc_reference_activate(problem, sum.value).value : sum.value;
    double have = grc_load_element(tensor->type, result, offset);
    if (is_right(trial, solver, slot, sum, want, have) || is_excused(trial, solver, inputs, slot, at, have))
        return GRADCL_OK;
    return WRONG("%s[%s] is %s but should be %s", grc_slot_name(problem, slot).text,
                 grc_join(at, (int)tensor->rank, ',').text, grc_float_word((float)have).text,
                 grc_float_word((float)want).text);
}

/* A sample can miss a fault. So wherever a result departs from an accepted one, the reference decides. */
static gradcl_status check_departures(const grc_trial *trial, const grc_solver *solver, grc_slot slot) {
    const gradcl_tensor *tensor = grc_tensor(&trial->problem, slot);
    const struct grc_trial_tensor *own = &trial->tensors[slot];
    grc_inputs inputs = grc_trial_inputs(trial);
    int64_t at[GRADCL_MAX_RANK] = {0}, terms = 0;
    for (int64_t left = grc_tensor_elements(tensor); left > 0 && terms < 100 * trial->options.term_limit; left--) {
        int64_t offset = grc_tensor_offset(tensor, at);
        double have = grc_load_element(tensor->type, own->result + own->offset, offset),
               had = grc_load_element(tensor->type, own->accepted + own->offset, offset);
        if (!(fabs(have - had) <= (!grc_type_is(tensor->type, GRC_REALS) ? 0 : 0.01 + 0.001 * fabs(had))))
            GRC_TRY(check_element(trial, solver, &inputs, slot, at, &terms));
        grc_next_index((int)tensor->rank, tensor->sizes, at);
    }
    return GRADCL_OK;
}

/* Visits elements in golden-ratio steps, so that stopping early leaves an even sample. */
static gradcl_status check_values(const grc_trial *trial, const grc_solver *solver, grc_slot slot) {
    const gradcl_tensor *tensor = grc_tensor(&trial->problem, slot);
    grc_inputs inputs = grc_trial_inputs(trial);
    int64_t count = grc_tensor_elements(tensor), step = (int64_t)(0.618 * (double)count) + 1, terms = 0, number = 0;
    while (count && grc_common_divisor(step, count) != 1)
        step++;
    for (int64_t visited = 0; visited < count && terms < trial->options.term_limit;
         visited++, number = (number + step) % count) {
        int64_t at[GRADCL_MAX_RANK] = {0};
        grc_locate_number(tensor, count - 1 - number, at);
        GRC_TRY(check_element(trial, solver, &inputs, slot, at, &terms));
    }
    return GRADCL_OK;
}

static int64_t count_guard_elements(const unsigned char *data, size_t bytes, size_t element) {
    int64_t count = 0;
    for (size_t i = 0; i < bytes; i += element) {
        size_t same = 0;
        while (same < element && data[i + same] == GRC_GUARD_BYTE)
            same++;
        count += same == element;
    }
    return count;
}

/* Counts the guard pattern in the whole buffer and in the tensor: the difference is what was never the tensor's. */
static gradcl_status check_guards(const grc_trial *trial, grc_slot slot) {
    const gradcl_tensor *tensor = grc_tensor(&trial->problem, slot);
    const struct grc_trial_tensor *own = &trial->tensors[slot];
    grc_word name = grc_slot_name(&trial->problem, slot);
    size_t element = (size_t)grc_element_bytes(tensor);
    int64_t count = grc_tensor_elements(tensor), inside = 0, at[GRADCL_MAX_RANK] = {0};
    if (tensor->layout != GRADCL_STRIDED) {
        inside = count_guard_elements(own->result + own->offset, (size_t)count * element, element);
    } else {
        do
            inside += count_guard_elements(own->result + own->offset + (size_t)grc_tensor_offset(tensor, at) * element,
                                           element, element);
        while (grc_next_index((int)tensor->rank, tensor->sizes, at));
    }
    if (count_guard_elements(own->result, own->bytes, element) - inside != (int64_t)(own->bytes / element) - count)
        return WRONG("the kernel wrote outside %s", name.text);
    if (inside && grc_is_float(tensor->type) && trial->options.data != GRC_NOT_FINITE &&
        !trial->problem.op->family->takes_any_tensor)
        return WRONG("%lld elements of %s were not written, or were made from memory outside an input",
                     (long long)inside, name.text);
    return GRADCL_OK;
}

static gradcl_status run_in_workspace(const grc_entrant *entrant, gradcl_buffer *workspace, unsigned char *bytes,
                                      size_t used) {
    memset(bytes, GRC_GUARD_BYTE, used + GRC_GUARD_BYTES);
    GRC_TRY(gradcl_buffer_upload(workspace, NULL, 0, bytes, used + GRC_GUARD_BYTES));
    GRC_TRY(grc_entrant_run(entrant, workspace));
    GRC_TRY(gradcl_buffer_download(workspace, NULL, used, bytes, GRC_GUARD_BYTES));
    return count_guard_elements(bytes, GRC_GUARD_BYTES, 1) == GRC_GUARD_BYTES
               ? GRADCL_OK
               : WRONG("the kernel wrote past its workspace");
}

static gradcl_status run_guarded(const grc_trial *trial, const grc_entrant *entrant) {
    size_t used = (size_t)gradcl_op_workspace_bytes(entrant->op);
    gradcl_buffer *workspace;
    GRC_TRY(gradcl_buffer_create(trial->context, used + GRC_GUARD_BYTES, &workspace));
    unsigned char *bytes = malloc(used + GRC_GUARD_BYTES);
    gradcl_status status = bytes ? run_in_workspace(entrant, workspace, bytes, used) : GRC_NO_MEMORY();
    free(bytes);
    gradcl_buffer_release(workspace);
    return status;
}

static gradcl_status check_result(grc_trial *trial, const grc_solver *solver, grc_slot slot) {
    struct grc_trial_tensor *own = &trial->tensors[slot];
    if (own->accepted && memcmp(own->result, own->accepted, own->bytes) == 0)
        return GRADCL_OK;
    GRC_TRY(check_values(trial, solver, slot));
    GRC_TRY(check_guards(trial, slot));
    if (own->accepted)
        return check_departures(trial, solver, slot);
    own->accepted = own->result;
    own->result = NULL;
    return GRADCL_OK;
}

/* A bundle's kernels keep to the bound of the solver that made them. */
static const grc_solver *maker_of(const grc_choice *choice) {
    const char *stored = choice->stored_solver;
    const grc_solver *maker = stored ? grc_find_solver(stored, strcspn(stored, ":")) : NULL;
    return maker ? maker : choice->solver;
}

gradcl_status grc_trial_check(grc_trial *trial, const grc_entrant *entrant) {
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        struct grc_trial_tensor *own = &trial->tensors[slot];
        if (grc_writes(&trial->problem, slot))
            GRC_TRY(gradcl_buffer_upload(own->buffer, NULL, 0, own->initial, own->bytes));
    }
    GRC_TRY(run_guarded(trial, entrant));
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        struct grc_trial_tensor *own = &trial->tensors[slot];
        if (!grc_writes(&trial->problem, slot))
            continue;
        if (!own->result)
            own->result = malloc(own->bytes);
        if (!own->result)
            return GRC_NO_MEMORY();
        GRC_TRY(gradcl_buffer_download(own->buffer, NULL, 0, own->result, own->bytes));
        GRC_TRY(check_result(trial, maker_of(&entrant->op->choice), slot));
    }
    return GRADCL_OK;
}
