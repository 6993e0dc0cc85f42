/* Setting a trial up, and timing on it. */
#include "verify/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const grc_scalars grc_trial_scalars = {
    {[GRADCL_LEARNING_RATE] = 0.25, [GRADCL_STEP] = 3, [GRADCL_S0] = 2, 3, 1, 5, 4, 7, 6, 8}};

static double draw(grc_random *random, grc_data data) {
    if (data == GRC_SMALL_INTEGERS || data == GRC_NOT_FINITE)
        return (double)grc_random_int(random, -3, 3);
    static const double extremes[] = {NAN, INFINITY, 0,   0.5,   1,   1.5,  2.5,  6,    20,
                                      100, 127,      256, 40000, 3e9, 1e19, 1e30, 1e-30};
    if (data == GRC_EXTREMES)
        return (grc_random_int(random, 0, 2) ? GRC_RANDOM_PICK(random, extremes) : 8 * grc_random_unit(random)) *
               (grc_random_int(random, 0, 1) ? 1 : -1);
    if (data == GRC_LARGE_MEAN)
        return 1000.1 + 0.02 * grc_random_unit(random);
    return data == GRC_POSITIVE_REALS ? 0.5 + 0.5 * grc_random_unit(random) : 2 * grc_random_unit(random) - 1;
}

/* Extremes are near 0, near a power of two, or any bits. Storing wraps them. */
static uint64_t draw_integer(grc_random *random, const grc_type *type, grc_data data) {
    uint64_t near = (uint64_t)grc_random_int(random, -3, 3);
    int64_t choice = data == GRC_SMALL_INTEGERS || type->class == GRC_BOOLEANS ? 0 : grc_random_int(random, 0, 4);
    if (type->class == GRC_BOOLEANS)
        return near & 1;
    return choice == 0   ? near
           : choice == 1 ? (uint64_t)grc_random_int(random, 0, 70)
           : choice == 2 ? (near & 1) - 1 + (UINT64_C(1) << (8 * type->bytes - 1))
           : choice == 3 ? near + (UINT64_C(1) << grc_random_int(random, 0, 8 * type->bytes - 1))
                         : grc_random_bits(random);
}

static void fill(const gradcl_tensor *tensor, void *data, grc_data kind, grc_random *random) {
    int64_t count = grc_tensor_elements(tensor), at[GRADCL_MAX_RANK] = {0};
    bool packed = tensor->layout != GRADCL_STRIDED;
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = packed ? i : grc_tensor_offset(tensor, at);
        if (grc_type_is(tensor->type, GRC_REALS))
            grc_store_element(tensor->type, data, offset, draw(random, kind));
        else
            grc_store_integer(tensor->type, data, offset, draw_integer(random, &grc_types[tensor->type], kind));
        if (!packed)
            grc_next_index((int)tensor->rank, tensor->sizes, at);
    }
}

/* Mostly a tap of the index's own window; sometimes -1 or any element, which a gradient has to ignore. */
static int64_t random_pooling_index(const grc_problem *problem, const int64_t *at, grc_random *random) {
    const gradcl_tensor *dx = grc_tensor(problem, GRC_DST);
    int64_t position[GRADCL_MAX_RANK] = {at[0], at[1]}, tap[GRADCL_MAX_RANK] = {0};
    for (int axis = 0; axis < problem->spatial_rank; axis++)
        tap[axis + 2] = grc_random_int(random, 0, problem->windows[axis].size - 1);
    int64_t index =
        grc_tap_position(problem, at, tap, dx->sizes, position) ? grc_logical_index(problem, dx->sizes, position) : -1;
    return grc_random_int(random, 0, 15) ? index : grc_max(index + grc_random_int(random, -40, 40), -1);
}

/* Benchmarks run on real numbers, and get the indices that a network would have. */
static void fill_indices(const grc_problem *problem, void *data, grc_data kind, grc_random *random) {
    const gradcl_tensor *indices = grc_tensor(problem, GRC_INDICES);
    const grc_family *family = problem->op->family;
    grc_box box = grc_whole_box(indices);
    GRC_EACH_IN_BOX(box) {
        int64_t index = family->random_index ? family->random_index(problem, box.at, kind != GRC_SIGNED_REALS, random)
                                             : random_pooling_index(problem, box.at, random);
        grc_store_element(indices->type, data, grc_tensor_offset(indices, box.at), (double)index);
    }
}

/* Classes, and now and then the ignored label if the type can hold it. */
static void fill_labels(const grc_problem *problem, void *data, grc_random *random) {
    const gradcl_tensor *labels = grc_tensor(problem, GRC_INDICES);
    int64_t classes = grc_tensor(problem, GRC_SRC)->sizes[1], ignored = problem->loss.ignored_label;
    grc_box box = grc_whole_box(labels);
    GRC_EACH_IN_BOX(box) {
        bool ignore = grc_random_int(random, 0, 4) == 0 && (ignored >= 0 || grc_type_is(labels->type, GRC_SIGNED));
        grc_store_element(labels->type, data, grc_tensor_offset(labels, box.at),
                          (double)(ignore ? ignored : grc_random_int(random, 0, classes - 1)));
    }
}

static void fill_coordinates(const grc_problem *problem, const gradcl_operand *operand, void *data,
                             grc_random *random) {
    grc_box box = grc_whole_box(&operand->tensor);
    GRC_EACH_IN_BOX(box) {
        grc_store_element(operand->tensor.type, data, grc_tensor_offset(&operand->tensor, box.at),
                          problem->op->family->random_coordinate(problem, operand->role, box.at, random));
    }
}

static bool is_never_negative(const grc_problem *problem, gradcl_role role) {
    if (role == GRADCL_W)
        return problem->op->family == &grc_loss_family;
    return role == GRADCL_VARIANCE || role == GRADCL_RUNNING_VARIANCE || role == GRADCL_SECOND_MOMENT;
}

grc_inputs grc_trial_inputs(const grc_trial *trial) {
    grc_inputs inputs = {&trial->problem, .scalars = grc_trial_scalars};
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_has(&trial->problem, slot))
            inputs.data[slot] = trial->tensors[slot].initial + trial->tensors[slot].offset;
    return inputs;
}

static int64_t terms_of_middle_output(const grc_trial *trial) {
    const gradcl_tensor *output = grc_tensor(&trial->problem, GRC_DST);
    grc_inputs inputs = grc_trial_inputs(trial);
    int64_t at[GRADCL_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis < output->rank; axis++)
        at[axis] = output->sizes[axis] / 2;
    return grc_tensor_elements(output) ? trial->problem.op->family->reference(&inputs, GRC_DST, at).terms : 0;
}

/* About one sum in eight meets a NaN or infinity from each tensor, so that most outputs still have a value to check.
 * The first input always has one, and a small tensor sometimes. */
static void scatter_not_finite(grc_trial *trial, grc_random *random) {
    static const double special[] = {NAN, INFINITY, -INFINITY, -INFINITY};
    int64_t spacing = 8 * grc_max(terms_of_middle_output(trial), 1);
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        const gradcl_operand *operand = &trial->problem.operands[slot];
        const gradcl_tensor *tensor = &operand->tensor;
        if (!(operand->access & GRADCL_READ) || !grc_type_is(tensor->type, GRC_REALS) ||
            is_never_negative(&trial->problem, operand->role) || grc_roles[operand->role].is_coordinate ||
            !grc_tensor_elements(tensor))
            continue;
        int64_t elements = grc_min(grc_tensor_elements(tensor), grc_tensor_span(tensor)), at[GRADCL_MAX_RANK] = {0};
        /* Winograd's method may spread so many over a whole image, which would leave nothing to check. */
        bool spares_a_sample = slot == GRC_SRC && trial->problem.op->family == &grc_conv_family;
        for (int64_t left = grc_max(elements / spacing, slot == GRC_SRC || grc_random_int(random, 0, 3) == 0); left > 0;
             left--) {
            for (uint32_t axis = 0; axis < tensor->rank; axis++)
                at[axis] =
                    grc_random_int(random, !axis && spares_a_sample && tensor->sizes[0] > 1, tensor->sizes[axis] - 1);
            grc_store_element(tensor->type, trial->tensors[slot].initial + trial->tensors[slot].offset,
                              grc_tensor_offset(tensor, at), GRC_RANDOM_PICK(random, special));
        }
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
        gradcl_role role = problem->operands[slot].role;
        if (role == GRADCL_LABELS)
            fill_labels(problem, own->initial + own->offset, &random);
        else if (grc_roles[role].is_coordinate)
            fill_coordinates(problem, &problem->operands[slot], own->initial + own->offset, &random);
        else if (role == GRADCL_INDICES && !grc_writes(problem, slot))
            fill_indices(problem, own->initial + own->offset, options.data, &random);
        else if (problem->operands[slot].access & GRADCL_READ)
            fill(tensor, own->initial + own->offset,
                 is_never_negative(problem, role) ? GRC_POSITIVE_REALS : options.data, &random);
    }
    if (options.data == GRC_NOT_FINITE)
        scatter_not_finite(trial, &random);
    for (const struct grc_trial_tensor *own = trial->tensors; own < trial->tensors + GRC_TENSOR_SLOTS; own++)
        if (own->buffer)
            GRC_TRY(gradcl_buffer_upload(own->buffer, NULL, 0, own->initial, own->bytes));
    return GRADCL_OK;
}

void grc_trial_destroy(grc_trial *trial) {
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        free(trial->tensors[slot].initial);
        free(trial->tensors[slot].result);
        free(trial->tensors[slot].accepted);
        gradcl_buffer_release(trial->tensors[slot].buffer);
    }
}

gradcl_status grc_entrant_create(const grc_trial *trial, const grc_spec *spec, const char *solver,
                                 grc_entrant *entrant) {
    *entrant = (grc_entrant){0};
    GRC_TRY(grc_op_create(trial->context, spec, solver, !solver, &entrant->op));
    entrant->watch = malloc(sizeof *entrant->watch);
    if (!entrant->watch)
        return GRC_NO_MEMORY();
    grc_watch_init(entrant->watch, GRADCL_ERROR_DRIVER);
    entrant->op->watch = entrant->watch;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        const struct grc_trial_tensor *own = &trial->tensors[slot];
        gradcl_binding binding = {.role = trial->problem.operands[slot].role,
                                  .index = trial->problem.operands[slot].index,
                                  .buffer = own->buffer,
                                  .offset = own->offset};
        if (slot == GRC_WEIGHTS && trial->problem.packed_weights) {
            GRC_TRY(gradcl_weights_create(entrant->op, NULL, own->buffer, own->offset, &entrant->weights));
            binding = (gradcl_binding){.role = GRADCL_W, .weights = entrant->weights};
        }
        if (binding.role)
            entrant->bindings[entrant->binding_count++] = binding;
    }
    for (uint32_t role = 1; role < GRC_SCALAR_ROLES; role++)
        if (trial->problem.scalar_types[role])
            entrant->scalars[entrant->scalar_count++] = (gradcl_scalar){role, .value = grc_trial_scalars.values[role]};
    return GRADCL_OK;
}

void grc_entrant_destroy(grc_entrant *entrant) {
    gradcl_weights_release(entrant->weights);
    if (entrant->watch)
        grc_watch_destroy(entrant->watch);
    free(entrant->watch);
    gradcl_op_release(entrant->op);
    *entrant = (grc_entrant){0};
}

static gradcl_status run_and_wait(const grc_entrant *entrant, gradcl_buffer *workspace, int runs) {
    gradcl_run_args args =
        GRADCL_RUN_ARGS(.bindings = entrant->bindings, .binding_count = entrant->binding_count, .workspace = workspace,
                        .scalars = entrant->scalars, .scalar_count = entrant->scalar_count, .defer_flush = 1);
    for (int i = 0; i < runs; i++)
        GRC_TRY(gradcl_op_run(entrant->op, NULL, &args));
    return grc_watch_check(entrant->watch, gradcl_stream_finish(&entrant->op->context->stream));
}

gradcl_status grc_entrant_run(const grc_entrant *entrant, gradcl_buffer *workspace) {
    return run_and_wait(entrant, workspace, 1);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double grc_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

gradcl_status grc_entrant_time(const grc_entrant *entrant, double seconds, int queued, double *median) {
    enum { MIN_RUNS = 3, MAX_RUNS = 2000 };
    double times[MAX_RUNS], start = grc_seconds();
    do
        GRC_TRY(grc_entrant_run(entrant, NULL));
    while (grc_seconds() - start < seconds / 4);
    int count = 0;
    for (start = grc_seconds(); count < MIN_RUNS || (count < MAX_RUNS && grc_seconds() - start < seconds); count++) {
        double before = grc_seconds();
        GRC_TRY(run_and_wait(entrant, NULL, queued));
        times[count] = (grc_seconds() - before) / queued;
    }
    *median = grc_median(times, count);
    return GRADCL_OK;
}
