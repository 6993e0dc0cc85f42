/* The contract between a kernel strategy and the rest of the library, and what solvers share. */
#ifndef GRC_SOLVERS_SOLVER_H
#define GRC_SOLVERS_SOLVER_H

#include "ops/spec.h"
#include "solvers/common/generate.h"

enum { GRC_MAX_PARAMETERS = 8, GRC_MAX_CANDIDATES = 16 };

/* Parameters do not depend on batch or image size, so a tuned configuration carries over to other sizes. */
typedef struct grc_parameter {
    const char *name;
    int candidates[GRC_MAX_CANDIDATES]; /* ascending, ended by 0; no other value is valid */
} grc_parameter;

typedef struct grc_config {
    int values[GRC_MAX_PARAMETERS];
} grc_config;

/* What is known of one output's sum. */
typedef struct grc_sum_facts {
    int64_t terms;
    double magnitude; /* the sum of the terms' absolute values */
    double peak;      /* the largest absolute value in the inputs */
    bool is_exact;    /* the terms and all sums of them are whole numbers that a float holds */
    double weighted;  /* as in grc_expected */
} grc_sum_facts;

/* How far the sum may be from the true one, in roundings: multiples of 2^-24, or of 2^-53 for float64. */
typedef double grc_bound_fn(const grc_problem *problem, const grc_sum_facts *sum);

typedef struct grc_solver {
    const char *name;
    int revision;   /* raise it when stored parameters stop meaning what they did */
    unsigned kinds; /* GRC_KIND_BITs; 0 for every operator of the families that list it */
    bool is_generic;
    bool is_winograd; /* it changes the arithmetic, so a user can rule it out */
    grc_bound_fn *error_bound;
    int not_finite_reach; /* a NaN or infinity this many positions outside a convolution's window may spoil it too */
    grc_parameter parameters[GRC_MAX_PARAMETERS]; /* ended by a NULL name */
    /* Where the first parameter chooses a back end, which `gradcl verify` tries each of: whether a device has one. */
    bool (*has_back_end)(const grc_device *device, int value);

    /* These refuse with GRC_UNSUPPORTED and a reason. `applies` may be NULL. Only generic solvers see an empty input.
     */
    gradcl_status (*applies)(const grc_device *device, const grc_problem *problem);
    /* Fills in a configuration and returns its rough cost: cycles of one CPU core, or see grc_gpu_cost. */
    double (*guess)(const grc_device *device, const grc_problem *problem, grc_config *config);
    gradcl_status (*plan)(const grc_device *device, const grc_problem *problem, const grc_config *config,
                          grc_plan *plan);
} grc_solver;

/* Generated from the list in meson.build; ended by NULL. */
extern const grc_solver *const grc_solvers[];

/* ---- shared.c ---- */

enum { GRC_LONGEST_SUM = 4096 };
/* For sums in blocks of at most that many terms, and for results that are one of the inputs. */
grc_bound_fn grc_bound_of_blocked_sums, grc_bound_of_choices;
/* For sums of one term after another. */
grc_bound_fn grc_bound_of_plain_sums;

/* The cost of every generic solver: any other that applies is preferred. */
#define GRC_LAST_RESORT 1e30

/* Compiling takes a second, so a layer keeps the kernels that it has at other sizes unless new ones save these cycles.
 */
#define GRC_WORTH_A_PROGRAM 5e5

#define GRC_GROUP_SIZE_PARAMETER                                                                                       \
    {                                                                                                                  \
        "group", {                                                                                                     \
            1, 16, 32, 64, 128, 256                                                                                    \
        }                                                                                                              \
    }
#define GRC_WIDTH_PARAMETER                                                                                            \
    {                                                                                                                  \
        "width", {                                                                                                     \
            4, 8, 16                                                                                                   \
        }                                                                                                              \
    }

/* The largest candidate that is at most `limit`, else the smallest. */
int grc_candidate_at_most(const grc_parameter *parameter, int64_t limit);

/* For generic solvers, whose one parameter is GRC_GROUP_SIZE_PARAMETER. */
double grc_guess_generic(const grc_device *device, const grc_problem *problem, grc_config *config);
/* A launch with one work-item for each element of a tensor, in memory order: see cl/common/generic.cl. */
grc_launch *grc_launch_per_element(grc_plan *plan, const char *kernel, const grc_problem *problem, grc_slot slot,
                                   int group_size);
/* The most taps that one window has inside the dense tensor, or with `of_element`, windows over one of its elements. */
int64_t grc_meeting_count(const grc_problem *problem, bool of_element);
/* For such a launch: each output sums `rows` rows of `row_terms` terms, and finding a row walks the `rank` axes. */
void grc_count_generic_work(grc_launch *launch, int64_t rows, int64_t row_terms, int64_t rank);
/* The window's size, stride, dilation and padding for each tensor axis; axes 0 and 1 get a window of one. */
void grc_window_sizes(grc_launch *launch, const grc_problem *problem);

/* A tensor's axes, from the innermost in memory. */
void grc_memory_order(const gradcl_tensor *tensor, int64_t order[GRADCL_MAX_RANK]);
/* What a step along each axis of x adds to a max-pooling index. */
void grc_logical_strides(const grc_problem *problem, const gradcl_tensor *x, int64_t strides[GRADCL_MAX_RANK]);
bool grc_needs_wide_indices(const grc_problem *problem);
void grc_tensor_buffer(grc_launch *launch, const char *name, const grc_problem *problem, grc_slot slot);
/* The most workspace that a plan may ask for: its family's budget, or less if the user says so. */
int64_t grc_workspace_budget(const grc_device *device, const grc_problem *problem);

/* CPU solvers need a device with native vectors and room for large private arrays. */
gradcl_status grc_require_cpu(const grc_device *device);
int grc_native_width(const grc_device *device);
/* Calls `planner` for a solver whose first parameter is the width, with at most 4 lanes if a kernel has doubles. On
 * AVX-512, PoCL 3's pow and fmod of 8 doubles give wrong values, or never end. */
gradcl_status grc_plan_narrow_doubles(const grc_device *device, const grc_problem *problem, const grc_config *config,
                                      gradcl_status (*planner)(const grc_device *, const grc_problem *,
                                                               const grc_config *, grc_plan *),
                                      grc_plan *plan);
/* For vectors across channels. Where registers are half a cache line, pairs of them load and store faster. */
int grc_channel_width(const grc_device *device, int64_t channels);
/* Vector registers that can hold accumulators, leaving some for operands. */
int grc_accumulator_registers(const grc_device *device);
/* Refuses a register tile of more vectors than any CPU has. */
gradcl_status grc_check_accumulators(int64_t count);
/* The rows that register tiles of that height multiply, where any tile may be one row short. */
int64_t grc_padded_rows(int64_t rows, int height);
/* Enough work-items to keep every core busy to the end. */
int64_t grc_enough_items(const grc_device *device);
/* Whether the output should bypass the cache, which it would only flush. */
bool grc_streams_output(const grc_device *device, const grc_problem *problem);
/* A launch of single work-items with `width`-float vectors, which writes GRC_DST through cl/common/store.cl. */
grc_launch *grc_cpu_launch(grc_plan *plan, const char *kernel, const grc_device *device, const grc_problem *problem,
                           int64_t items, int width);
/* Defines NAME_STEP: how a block of rows and columns lies in a tensor, for cl/common/stage.cl and store.cl. A stride
 * between columns is compiled in if it is at most `max_step`. */
void grc_define_step(grc_launch *launch, const char *name, int64_t row_stride, int64_t column_stride, int max_step);

#endif
