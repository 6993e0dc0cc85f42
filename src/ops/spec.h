/* Operators as tables, and the step from a descriptor or a line to a checked problem. */
#ifndef GRC_OPS_SPEC_H
#define GRC_OPS_SPEC_H

#include "ops/problem.h"

enum { GRC_ROLES = GRADCL_DBIAS + 1 };

/* What sets operators of one family apart. */
typedef enum grc_trait {
    GRC_FORWARD = 1,
    GRC_GRADIENT = 2,
    GRC_TRANSPOSED = 4,
    GRC_MAXIMUM = 8,
    GRC_AVERAGE = 16
} grc_trait;

typedef enum grc_field_type {
    GRC_FIELD_CHOICE,       /* uint32_t, written as one of `choices` */
    GRC_FIELD_COUNT,        /* int64_t */
    GRC_FIELD_SPATIAL_LIST, /* int64_t per spatial axis */
    GRC_FIELD_FLOAT,
    GRC_FIELD_AXIS_FLOATS /* float per tensor axis */
} grc_field_type;

/* One descriptor field and its key in a problem line. */
typedef struct grc_field {
    const char *key;
    size_t offset;
    const char *const *choices; /* ended by NULL; the first is the default */
    int64_t minimum;            /* of a count or list, and its default */
    size_t given_offset;        /* of the flag that says that floats are given; with none, they must be positive */
    float line_default;         /* of a float */
    grc_field_type type;
    unsigned needs; /* traits of the operators that have it */
    bool required;
} grc_field;

typedef union grc_desc {
    gradcl_conv_desc conv;
    gradcl_pool_desc pool;
    gradcl_resample_desc resample;
} grc_desc;

typedef struct grc_spec grc_spec;

typedef struct grc_family {
    const char *desc_name;
    size_t first_desc_size, desc_size;
    size_t tensor_offsets[GRC_ROLES]; /* 0 for a role that the family lacks */
    const grc_field *fields;          /* in canonical order */
    int field_count;
    uint32_t min_rank;
    /* Given checked fields and the shapes of x and w: checks the rest, infers y, and fills in the problem. */
    gradcl_status (*reduce)(grc_spec *spec);
} grc_family;

typedef struct grc_operator {
    const char *name;
    const grc_family *family;
    unsigned traits;
    grc_kind kind;
    gradcl_role roles[GRC_TENSOR_SLOTS];
} grc_operator;

struct grc_spec {
    const grc_operator *op;
    grc_desc desc;  /* with defaults filled in, and fields that have no effect cleared */
    bool y_is_free; /* whether the other keys leave y's sizes open */
    grc_problem problem;
};

extern const char *const grc_flag_choices[];
extern const grc_family grc_conv_family, grc_pool_family, grc_resample_family;
extern const grc_operator grc_operators[];
extern const int grc_operator_count;

const grc_operator *grc_find_operator(const char *name);

gradcl_status grc_spec_from_desc(const char *operator_name, const void *desc, grc_spec *spec);
gradcl_status grc_spec_from_line(const char *line, grc_spec *spec);
void grc_spec_print(const grc_spec *spec, grc_text *line);

/* Checks a descriptor and gives its y. */
gradcl_status grc_infer(const char *operator_name, const void *desc, gradcl_tensor *y);

/* ---- For families and the line reader ---- */

gradcl_status grc_spec_resolve(grc_spec *spec);

/* A tensor of the descriptor, or NULL if the family has no such role. */
gradcl_tensor *grc_spec_tensor(const grc_spec *spec, gradcl_role role);
/* GRADCL_X for GRADCL_DX, and so on; other roles stay. */
gradcl_role grc_forward_role(gradcl_role role);

/* Gives a tensor inferred sizes, or checks those it has. */
gradcl_status grc_spec_set_sizes(grc_spec *spec, gradcl_role role, uint32_t rank, const int64_t *sizes);
/* Completes the descriptor's tensor for a slot and makes it the problem's operand. */
gradcl_status grc_spec_use(grc_spec *spec, grc_slot slot, gradcl_access access);

#endif
