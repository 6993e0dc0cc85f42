/* A plan: the launches that compute one problem, as plain data.
 *
 * A kernel's arguments are its range of work, its sizes buffer, and then a pointer and an element offset for each
 * buffer, and then its scalars. Sizes and tables are named here and declared for the kernel in a generated preamble, so
 * the two sides cannot disagree about their order. cl/common/prelude.cl is the other half. */
#ifndef GRC_CORE_PLAN_H
#define GRC_CORE_PLAN_H

#include "core/device.h"
#include "core/types.h"

#include <gradcl/op.h>

/* The parts that tensors play in a problem, then the memory that only plans have. */
typedef enum grc_slot {
    GRC_SRC,
    GRC_AUX, /* a second input */
    GRC_WEIGHTS,
    GRC_DST,
    GRC_BIAS,
    GRC_INDICES,
    GRC_STATE, /* the first of the rest, which each family uses in its own way */
    GRC_TENSOR_SLOTS = 16,
    GRC_WORKSPACE = GRC_TENSOR_SLOTS,
    GRC_PACKED, /* what the packing launch writes: a gradcl_weights' buffer, or the start of the workspace */
    GRC_SLOTS
} grc_slot;

enum { GRC_MAX_LAUNCHES = 10, GRC_MAX_BUFFERS = 16, GRC_MAX_SIZES = 256, GRC_MAX_LAUNCH_SCALARS = 16 };
enum { GRC_SCALAR_ROLES = GRADCL_SEED + 1 };

/* A run's, by gradcl_scalar_role. */
typedef struct grc_scalars {
    double values[GRC_SCALAR_ROLES];
} grc_scalars;

/* A kernel argument that takes one of them. */
typedef struct grc_launch_scalar {
    uint32_t role, type;
} grc_launch_scalar;

typedef struct grc_launch_buffer {
    grc_slot slot;
    uint32_t type;
    int64_t offset; /* bytes */
} grc_launch_buffer;

typedef struct grc_launch {
    const char *kernel; /* the entry point of the file of this name in cl/ */
    int64_t work_items, group_size;
    int64_t local_bytes;
    int64_t item_operations, item_iterations; /* roughly, of one work-item; 0 in kernels that only run on CPUs */
    int64_t items_per_enqueue; /* a multiple of the group size; 0 for no limit. Each waits for the last. */
    bool wide_indices;
    bool packs_weights;
    bool is_format_1;             /* it is for a kernel in a bundle of format 1: see src/runtime/bundle.h */
    bool takes_optimizer_scalars; /* such a kernel's last argument is a float4: the learning rate and the step */
    bool overflowed;              /* something did not fit its array */
    grc_text defines, size_fields;
    grc_text generated; /* functions that take the place of the kernel's `#pragma generated` */
    uint32_t types;     /* a bit for each that it uses */
    grc_text sizes;     /* of int64_t */
    int size_count;
    grc_text tables;
    grc_launch_buffer buffers[GRC_MAX_BUFFERS];
    int buffer_count;
    grc_launch_scalar scalars[GRC_MAX_LAUNCH_SCALARS];
    int scalar_count;
    const char *stored_program; /* the digest of the program that a bundle has for it */
} grc_launch;

typedef struct grc_plan {
    grc_launch launches[GRC_MAX_LAUNCHES + 1]; /* the last takes the place of any that do not fit */
    int launch_count;
    int64_t packed_bytes;
    int64_t workspace_bytes; /* packed weights included, where they are packed on every run */
    grc_feature feature;     /* that must pass its self-test first */
    bool out_of_memory, overflowed;
    bool is_format_1; /* passed on to its launches */
} grc_plan;

grc_launch *grc_plan_add(grc_plan *plan, const char *kernel, int64_t work_items, int64_t group_size, bool wide_indices);
/* Returns the new range's byte offset in the workspace. */
int64_t grc_plan_reserve(grc_plan *plan, int64_t bytes);
/* Refuses a feature whose self-test has failed, and says why. `plan` may be NULL. */
gradcl_status grc_plan_use_feature(grc_plan *plan, const grc_device *device, grc_feature feature);
/* Fails if any allocation did while the plan was built, or anything did not fit. */
gradcl_status grc_plan_status(const grc_plan *plan);
void grc_plan_free(grc_plan *plan);

/* Compile-time constants. Each distinct set costs a compilation. A list is an array initialiser. */
void grc_define(grc_launch *launch, const char *name, int64_t value);
void grc_define_list(grc_launch *launch, const char *name, const int64_t *values, int count);

/* Run-time values: members of the kernel's sizes_t. */
void grc_size(grc_launch *launch, const char *name, int64_t value);
void grc_sizes(grc_launch *launch, const char *name, const int64_t *values, int count);
void grc_size_float(grc_launch *launch, const char *name, float value);

/* Starts a run-time table, which the kernel finds with TABLE(type, name); entries are then appended in order. */
void grc_table(grc_launch *launch, const char *name);
void grc_table_index(grc_launch *launch, int64_t value);
void grc_table_int(grc_launch *launch, int64_t value);
void grc_table_float(grc_launch *launch, float value);

/* The next buffer argument. The kernel sees its element type as NAME_t. */
void grc_buffer(grc_launch *launch, const char *name, grc_slot slot, uint32_t type, int64_t offset);

/* The next argument after the buffers: a run's scalar, converted to a type that kernels compute in. */
void grc_scalar(grc_launch *launch, uint32_t role, uint32_t type);

/* What the planner tells the kernel: its constants, and the layout of its arguments. */
void grc_launch_preamble(const grc_launch *launch, const grc_device *device, grc_text *source);
/* A whole program: that, the types in use, and the kernel's `file` with the generated functions in it. */
void grc_launch_program(const grc_launch *launch, const grc_device *device, const char *file, grc_text *source);
/* The contents of its sizes buffer. */
void grc_launch_constants(const grc_launch *launch, grc_text *bytes);

#endif
