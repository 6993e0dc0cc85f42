/* Solvers in tiers: one planner serves NAME_cpu, NAME_gpu and NAME_generic, and may have other operators do steps.
 *
 *   `width`  VEC         on a CPU, the floats in a vector. It is 4 on a GPU, and 1 in the generic solver.
 *   `share`              on a CPU, about how many elements a work-item takes
 *   `group`  GROUP_SIZE  elsewhere, the work-items in a work-group */
#ifndef GRC_SOLVERS_COMMON_JOB_H
#define GRC_SOLVERS_COMMON_JOB_H

#include "solvers/common/gpu.h"

typedef enum grc_tier { GRC_CPU_TIER, GRC_GPU_TIER, GRC_GENERIC_TIER } grc_tier;

/* A plan in the making. Its first failure stays in `status`, and later steps do nothing. */
typedef struct grc_job {
    const grc_device *device;
    const grc_problem *problem;
    grc_plan *plan;
    grc_tier tier;
    int width, group;
    int64_t share;
    gradcl_status status;
} grc_job;

static inline bool grc_on_cpu(const grc_job *job) {
    return job->tier == GRC_CPU_TIER;
}

/* A tensor, and where it starts. Its type is 0 if it is absent. */
typedef struct grc_held {
    grc_slot slot;
    int64_t offset; /* bytes */
    gradcl_tensor tensor;
} grc_held;

grc_held grc_held_in(const grc_job *job, grc_slot slot);
/* In the workspace, with the shape of `model`, and packed in the order in which that lies. */
grc_held grc_scratch(grc_job *job, uint32_t type, const gradcl_tensor *model);
/* The same, in logical order. */
grc_held grc_scratch_of(grc_job *job, uint32_t type, uint32_t rank, const int64_t *sizes);

/* It defines ON_CPU and VEC. Each work-item does about `iterations` turns of all its loops. */
grc_launch *grc_job_launch(grc_job *job, const char *kernel, int64_t items, int width, int64_t iterations);
void grc_held_buffer(grc_launch *launch, const char *name, grc_held held);
/* How many of `count` units of that many elements a work-item takes: 1, but on a CPU. */
int64_t grc_turns_of(const grc_job *job, int64_t count, int64_t elements);

/* A tensor of a step. Those of one role are numbered in their order. */
typedef struct grc_given {
    gradcl_role role;
    grc_held held;
} grc_given;

/* Adds the launches of another operator, whose descriptor has no tensors yet. If it writes the job's GRC_DST, it
 * accumulates as the job does. `given` ends with a role of 0. */
void grc_step(grc_job *job, const char *operator_name, const void *desc, const grc_given *given);
#define GRC_STEP(job, name, desc, ...) grc_step(job, #name, &(desc), (const grc_given[]){__VA_ARGS__, {0}})
/* Sets GRC_DST to zeros, unless the job accumulates. */
void grc_clear_output(grc_job *job);
/* Float32 zeros to add up GRC_DST in: itself, if it can be. The second brings them there. */
grc_held grc_start_totals(grc_job *job);
void grc_finish_totals(grc_job *job, grc_held totals);

/* ---- For GRC_SOLVER_TIERS ---- */

typedef void grc_job_planner(grc_job *job);
gradcl_status grc_plan_job(grc_job_planner *planner, grc_tier tier, const grc_device *device,
                           const grc_problem *problem, const grc_config *config, grc_plan *plan);
gradcl_status grc_cpu_tier_applies(const grc_device *device, const grc_problem *problem);
double grc_guess_cpu_tier(const grc_device *device, const grc_problem *problem, grc_config *config);
double grc_guess_gpu_tier(const grc_device *device, const grc_problem *problem, grc_config *config);

#define GRC_ONE_TIER(solver, tier, planner, ...)                                                                       \
    static gradcl_status plan_as_##solver(const grc_device *device, const grc_problem *problem,                        \
                                          const grc_config *config, grc_plan *made) {                                  \
        return grc_plan_job(planner, tier, device, problem, config, made);                                             \
    }                                                                                                                  \
    const grc_solver grc_solver_##solver = {.name = #solver, .revision = 1, .plan = plan_as_##solver, __VA_ARGS__}

/* The rest of the arguments are members of all three. */
#define GRC_SOLVER_TIERS(name, planner, ...)                                                                           \
    GRC_ONE_TIER(name##_cpu, GRC_CPU_TIER, planner, .applies = grc_cpu_tier_applies, .guess = grc_guess_cpu_tier,      \
                 .parameters = {GRC_WIDTH_PARAMETER, {"share", {4096, 16384, 65536, 262144}}}, __VA_ARGS__);           \
    GRC_ONE_TIER(name##_gpu, GRC_GPU_TIER, planner, .guess = grc_guess_gpu_tier,                                       \
                 .parameters = {GRC_GPU_GROUP_PARAMETER}, __VA_ARGS__);                                                \
    GRC_ONE_TIER(name##_generic, GRC_GENERIC_TIER, planner, .is_generic = true, .guess = grc_guess_generic,            \
                 .parameters = {GRC_GROUP_SIZE_PARAMETER}, __VA_ARGS__)

#endif
