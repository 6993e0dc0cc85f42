#include "solvers/common/job.h"

#include "solvers/common/choose.h"

#include <stdlib.h>
#include <string.h>

/* Less than this is not worth a second core. */
enum { SMALLEST_SHARE = 2048 };

gradcl_status grc_cpu_tier_applies(const grc_device *device, const grc_problem *problem) {
    (void)problem;
    GRC_TRY(grc_require_cpu(device));
    return device->private_bytes >= 256 << 10 ? GRADCL_OK : GRC_UNSUPPORTED("its blocks do not fit in private memory");
}

double grc_guess_cpu_tier(const grc_device *device, const grc_problem *problem, grc_config *config) {
    *config = (grc_config){{grc_native_width(device), 65536}};
    return (double)grc_problem_bytes(problem) / 8;
}

double grc_guess_gpu_tier(const grc_device *device, const grc_problem *problem, grc_config *config) {
    config->values[0] = grc_gpu_group_size(device, 128);
    return grc_gpu_cost(device, (double)grc_problem_bytes(problem), device->resident_items);
}

gradcl_status grc_plan_job(grc_job_planner *planner, grc_tier tier, const grc_device *device,
                           const grc_problem *problem, const grc_config *config, grc_plan *plan) {
    grc_job job = {device, problem, plan, tier, tier == GRC_GPU_TIER ? 4 : 1, config->values[0]};
    if (tier == GRC_CPU_TIER)
        job = (grc_job){device, problem, plan, tier, config->values[0], 1, config->values[1]};
    planner(&job);
    return job.status;
}

grc_held grc_held_in(const grc_job *job, grc_slot slot) {
    return (grc_held){slot, 0, *grc_tensor(job->problem, slot)};
}

grc_held grc_scratch(grc_job *job, uint32_t type, const gradcl_tensor *model) {
    grc_held held = {GRC_WORKSPACE, 0, *model};
    int64_t order[GRADCL_MAX_RANK], elements = 1;
    grc_memory_order(model, order);
    for (uint32_t i = 0; i < model->rank; i++) {
        held.tensor.strides[order[i]] = elements;
        elements = grc_saturating_mul(elements, model->sizes[order[i]]);
    }
    held.tensor.type = type;
    held.tensor.layout = model->rank ? GRADCL_STRIDED : GRADCL_NO_AXES;
    held.offset = grc_plan_reserve(job->plan, grc_saturating_mul(elements, grc_types[type].bytes));
    return held;
}

grc_held grc_scratch_of(grc_job *job, uint32_t type, uint32_t rank, const int64_t *sizes) {
    gradcl_tensor model = {.rank = rank}; /* equal strides are in logical order */
    memcpy(model.sizes, sizes, rank * sizeof *sizes);
    return grc_scratch(job, type, &model);
}

grc_launch *grc_job_launch(grc_job *job, const char *kernel, int64_t items, int width, int64_t iterations) {
    grc_launch *launch = grc_gpu_launch(job->plan, kernel, job->problem, items, job->group);
    launch->work_items = items;
    launch->wide_indices |= grc_on_cpu(job);
    launch->item_iterations = grc_on_cpu(job) ? 0 : iterations;
    launch->item_operations = grc_saturating_mul(launch->item_iterations, 16);
    grc_define(launch, "ON_CPU", grc_on_cpu(job));
    grc_define(launch, "VEC", width);
    return launch;
}

void grc_held_buffer(grc_launch *launch, const char *name, grc_held held) {
    grc_buffer(launch, name, held.slot, held.tensor.type, held.offset);
}

int64_t grc_turns_of(const grc_job *job, int64_t count, int64_t elements) {
    int64_t share =
        grc_clamp(grc_saturating_mul(count, elements) / grc_enough_items(job->device), SMALLEST_SHARE, job->share);
    return grc_on_cpu(job) && count ? grc_even_share(count, grc_max(share / grc_max(elements, 1), 1)) : 1;
}

static uint32_t index_of(const grc_given *given, const grc_given *own) {
    uint32_t index = 0;
    for (; given < own; given++)
        index += given->role == own->role;
    return index;
}

/* A GPU's tier takes the GPU's solvers even on a CPU, so that it can be checked there. */
static gradcl_status choose_for_tier(const grc_job *job, const grc_problem *problem, grc_choice *choice) {
    grc_device device = *job->device;
    grc_solver_set excluded = {{false}};
    device.private_bytes = job->tier == GRC_GPU_TIER ? 0 : device.private_bytes;
    for (int i = 0; grc_solvers[i]; i++)
        excluded.has[i] = job->tier == GRC_GENERIC_TIER && !grc_solvers[i]->is_generic;
    return grc_choose_by_guess(&device, problem, &excluded, choice);
}

/* Takes over the launches of `step`. */
static void adopt_launches(grc_plan *plan, grc_plan *step, const grc_held places[GRC_SLOTS]) {
    for (grc_launch *launch = step->launches; launch < step->launches + step->launch_count; launch++) {
        for (grc_launch_buffer *buffer = launch->buffers; buffer < launch->buffers + launch->buffer_count; buffer++) {
            buffer->offset += places[buffer->slot].offset;
            buffer->slot = places[buffer->slot].slot;
        }
        *grc_plan_add(plan, NULL, 0, 0, false) = *launch;
        *launch = (grc_launch){0};
    }
    plan->feature = step->feature ? step->feature : plan->feature;
}

typedef struct step {
    grc_spec spec;
    grc_choice choice;
    grc_held places[GRC_SLOTS];
} step;

static gradcl_status add_step(grc_job *job, step *s, const void *desc, const grc_given *given) {
    memcpy(&s->spec.desc, desc, s->spec.op->family->desc_size);
    for (const grc_given *own = given; own->role; own++)
        *grc_spec_tensor_at(&s->spec, own->role, index_of(given, own)) = own->held.tensor;
    if (grc_spec_resolve(&s->spec) != GRADCL_OK) /* the job's own problem is valid */
        return GRC_UNSUPPORTED("%s", gradcl_last_error());
    for (const grc_given *own = given; own->role; own++) {
        int slot = grc_slot_of_index(&s->spec.problem, own->role, index_of(given, own));
        if (slot >= 0)
            s->places[slot] = own->held;
    }
    s->spec.problem.accumulate |= job->problem->accumulate && s->places[GRC_DST].slot == GRC_DST;
    GRC_TRY(choose_for_tier(job, &s->spec.problem, &s->choice));
    s->places[GRC_WORKSPACE] = (grc_held){GRC_WORKSPACE};
    if (s->choice.plan.workspace_bytes)
        s->places[GRC_WORKSPACE].offset = grc_plan_reserve(job->plan, s->choice.plan.workspace_bytes);
    adopt_launches(job->plan, &s->choice.plan, s->places);
    grc_plan_free(&s->choice.plan);
    return GRADCL_OK;
}

void grc_step(grc_job *job, const char *operator_name, const void *desc, const grc_given *given) {
    if (job->status != GRADCL_OK)
        return;
    step *s = calloc(1, sizeof *s); /* steps nest, and would fill a small stack */
    if (s)
        s->spec.op = grc_find_operator(operator_name);
    job->status = s ? grc_about(operator_name, add_step(job, s, desc, given)) : GRC_NO_MEMORY();
    free(s);
}

void grc_clear_output(grc_job *job) {
    if (!job->problem->accumulate)
        GRC_STEP(job, fill, GRADCL_FILL_DESC(), {GRADCL_Y, grc_held_in(job, GRC_DST)});
}

grc_held grc_start_totals(grc_job *job) {
    grc_held totals = grc_held_in(job, GRC_DST);
    if (totals.tensor.type == GRADCL_F32) {
        grc_clear_output(job);
        return totals;
    }
    totals = grc_scratch(job, GRADCL_F32, &totals.tensor);
    GRC_STEP(job, fill, GRADCL_FILL_DESC(), {GRADCL_Y, totals});
    return totals;
}

void grc_finish_totals(grc_job *job, grc_held totals) {
    if (totals.slot != GRC_DST)
        GRC_STEP(job, copy, GRADCL_COPY_DESC(), {GRADCL_X, totals}, {GRADCL_Y, grc_held_in(job, GRC_DST)});
}
