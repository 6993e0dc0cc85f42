/* A pointwise problem as a few passes, which all run on one kernel skeleton: cl/elementwise/pointwise.cl.
 *
 * A pass applies a formula at every point of a space. Each operand has a stride along each axis. An input whose stride
 * is 0 is broadcast, and an output whose stride is 0 is summed along that axis. */
#ifndef GRC_SOLVERS_PASS_H
#define GRC_SOLVERS_PASS_H

#include "solvers/common/solver.h"

/* Group normalisation splits the channels in two. */
enum {
    GRC_PASS_RANK = GRADCL_MAX_RANK + 1,
    GRC_PASS_OPERANDS = GRC_MAX_BUFFERS,
    GRC_PASS_NUMBERS = 12,
    GRC_MAX_PASSES = 6
};

typedef struct grc_pass_operand {
    char name[24];      /* in the formula */
    uint32_t access;    /* gradcl_access; 0 if it is absent, or is a coordinate */
    bool is_coordinate; /* its value is its offset */
    grc_slot slot;
    uint32_t type;
    int64_t offset; /* bytes */
    int64_t strides[GRC_PASS_RANK];
} grc_pass_operand;

/* A float that is the same at every point. */
typedef struct grc_pass_number {
    const char *name;
    float value;         /* given at run time, unless there is a formula */
    const char *formula; /* of constants, the run's scalars, and earlier numbers as p.NAME */
} grc_pass_number;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are a few, and fields are grouped by meaning. */
typedef struct grc_pass {
    const char *name;    /* of its step in a recipe */
    const char *formula; /* statements that set the outputs, with the functions of cl/elementwise/formulas.cl.
                            NULL: the problem's expression. */
    float scale;         /* of the outputs */
    bool takes_maximum, accumulates;
    int rank;
    int64_t sizes[GRC_PASS_RANK];
    grc_pass_operand operands[GRC_PASS_OPERANDS]; /* the last is an output, and says which axes are summed */
    int operand_count;
    grc_pass_number numbers[GRC_PASS_NUMBERS];
    int number_count;
    int variant; /* only in format 1 */
} grc_pass;

static inline const grc_pass_operand *grc_pass_result(const grc_pass *pass) {
    return &pass->operands[pass->operand_count - 1];
}

/* ---- recipes.c ---- */

/* Returns how many there are, and reserves the workspace that they share. */
int grc_list_passes(const grc_device *device, const grc_problem *problem, grc_plan *plan,
                    grc_pass passes[GRC_MAX_PASSES]);

/* ---- pass.c ---- */

/* How a solver walks a pass. Vectors run along axis 0. A spot is one unit of every kept axis, and a step is one unit
 * of every summed axis. */
typedef struct grc_walk {
    grc_pass pass;
    int width;
    int64_t units[GRC_PASS_RANK];
    int64_t parts, part_stride;
} grc_walk;

typedef struct grc_walker {
    /* Gets the axes in memory order and units of 1. It may reorder them, and sets the width, the units and the parts
     * that it would like. */
    void (*shape)(const grc_device *device, const grc_config *config, grc_walk *walk);
    /* Adds a launch, with what only its own kernel needs. */
    grc_launch *(*launch)(const grc_problem *problem, const grc_config *config, const grc_walk *walk, grc_plan *plan);
} grc_walker;

void grc_plan_passes(const grc_device *device, const grc_problem *problem, const grc_config *config,
                     const grc_walker *walker, grc_plan *plan);

bool grc_is_summed(const grc_pass *pass, int axis);
bool grc_has_sums(const grc_pass *pass);
/* Moves an axis to an earlier position. */
void grc_move_axis(grc_pass *pass, int from, int to);
/* The steps, or the spots. */
int64_t grc_walk_count(const grc_walk *walk, bool summed);

int grc_pass_output_count(const grc_pass *pass);
/* The sizes that say how to walk, which both describers share. */
void grc_describe_walk(grc_launch *launch, const grc_walk *walk);

/* ---- describe.c ---- */

void grc_describe_pass(grc_launch *launch, const grc_device *device, const grc_problem *problem, const grc_walk *walk);

/* ---- format_1.c ---- */

/* Rewrites a pass for the kernels in a bundle of format 1. One that they lack is left with no elements, and one that
 * they cannot do gets a formula that they do not have. */
void grc_pass_to_format_1(const grc_problem *problem, grc_pass *pass);
void grc_describe_format_1_pass(grc_launch *launch, const grc_problem *problem, const grc_walk *walk);

/* ---- pointwise_gpu.c ---- */

/* With a run and a team of one, it is the generic solver. */
void grc_shape_teams(const grc_device *device, int run, int team, int fill, grc_walk *walk);
grc_launch *grc_launch_teams(const char *kernel, const grc_problem *problem, int group, int team, const grc_walk *walk,
                             grc_plan *plan);

#endif
