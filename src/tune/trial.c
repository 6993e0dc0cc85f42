/* Setting a trial up, and timing on it. */
#include "tune/trial.h"

#include <stdlib.h>
#include <string.h>

static double draw(grc_random *random, grc_data data) {
    if (data == GRC_SMALL_INTEGERS)
        return (double)grc_random_int(random, -3, 3);
    return data == GRC_POSITIVE_REALS ? 0.5 + 0.5 * grc_random_unit(random) : 2 * grc_random_unit(random) - 1;
}

static void fill(const gradcl_tensor *tensor, void *data, grc_data kind, grc_random *random) {
    int64_t count = grc_tensor_elements(tensor), at[GRADCL_MAX_RANK] = {0};
    bool packed = tensor->layout != GRADCL_STRIDED;
    for (int64_t i = 0; i < count; i++) {
        grc_store_element(tensor->type, data, packed ? i : grc_tensor_offset(tensor, at), draw(random, kind));
        if (!packed)
            grc_next_index((int)tensor->rank, tensor->sizes, at);
    }
}

gradcl_status grc_trial_create(gradcl_context *context, const grc_problem *problem, grc_trial_options options,
                               grc_trial *trial) {
    *trial = (grc_trial){.context = context, .problem = *problem, .options = options};
    grc_random random = {options.seed}, offsets = {~options.seed};
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        if (!grc_has(problem, slot))
            continue;
        const gradcl_tensor *tensor = grc_tensor(problem, slot);
        struct grc_trial_tensor *own = &trial->tensors[slot];
        own->offset = GRC_GUARD_BYTES +
                      (size_t)(options.misaligned ? grc_random_int(&offsets, 1, 15) * grc_element_bytes(tensor) : 0);
        own->bytes = own->offset + (size_t)grc_tensor_bytes(tensor) + GRC_GUARD_BYTES;
        GRC_TRY(gradcl_buffer_create(context, own->bytes, &own->buffer));
        own->initial = malloc(own->bytes);
        if (!own->initial)
            return GRC_NO_MEMORY();
        memset(own->initial, GRC_GUARD_BYTE, own->bytes);
        if (problem->operands[slot].access & GRADCL_READ)
            fill(tensor, own->initial + own->offset, options.data, &random);
        GRC_TRY(gradcl_buffer_upload(own->buffer, NULL, 0, own->initial, own->bytes));
    }
    return GRADCL_OK;
}

void grc_trial_destroy(grc_trial *trial) {
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        free(trial->tensors[slot].initial);
        free(trial->tensors[slot].result);
        gradcl_buffer_release(trial->tensors[slot].buffer);
    }
}

gradcl_status grc_entrant_create(const grc_trial *trial, const grc_spec *spec, const char *solver,
                                 grc_entrant *entrant) {
    *entrant = (grc_entrant){0};
    GRC_TRY(grc_op_create(trial->context, spec, solver, &entrant->op));
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        const struct grc_trial_tensor *own = &trial->tensors[slot];
        gradcl_binding binding = {
            .role = trial->problem.operands[slot].role, .buffer = own->buffer, .offset = own->offset};
        if (slot == GRC_WEIGHTS && trial->problem.packed_weights) {
            GRC_TRY(gradcl_weights_create(entrant->op, NULL, own->buffer, own->offset, &entrant->weights));
            binding = (gradcl_binding){.role = GRADCL_W, .weights = entrant->weights};
        }
        if (binding.role)
            entrant->bindings[entrant->binding_count++] = binding;
    }
    return GRADCL_OK;
}

void grc_entrant_destroy(grc_entrant *entrant) {
    gradcl_weights_release(entrant->weights);
    gradcl_op_release(entrant->op);
    *entrant = (grc_entrant){0};
}

gradcl_status grc_entrant_run(const grc_entrant *entrant, gradcl_buffer *workspace) {
    GRC_TRY(gradcl_op_run(entrant->op, NULL,
                          &GRADCL_RUN_ARGS(.bindings = entrant->bindings, .binding_count = entrant->binding_count,
                                           .workspace = workspace)));
    return gradcl_stream_finish(&entrant->op->context->stream);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double grc_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

gradcl_status grc_entrant_time(const grc_entrant *entrant, double seconds, double *median) {
    enum { MIN_RUNS = 3, MAX_RUNS = 2000 };
    double times[MAX_RUNS], start = grc_seconds();
    do
        GRC_TRY(grc_entrant_run(entrant, NULL));
    while (grc_seconds() - start < seconds / 4);
    int count = 0;
    for (start = grc_seconds(); count < MIN_RUNS || (count < MAX_RUNS && grc_seconds() - start < seconds); count++) {
        double before = grc_seconds();
        GRC_TRY(grc_entrant_run(entrant, NULL));
        times[count] = grc_seconds() - before;
    }
    *median = grc_median(times, count);
    return GRADCL_OK;
}
