/* Operators as tables, and the step from a descriptor or a line to a checked problem. */
#ifndef GRC_OPS_SPEC_H
#define GRC_OPS_SPEC_H

#include "core/arith.h"
#include "ops/problem.h"

enum { GRC_ROLES = GRADCL_OUTPUT + 1 };
enum { GRC_OWN_SHAPES = 4 };

typedef struct grc_role {
    const char *name;
    gradcl_type type;    /* 0 for a float tensor that follows x's. Any integer type may stand in for i64. */
    bool has_x_layout;   /* by default; the others are channels first */
    bool is_per_channel; /* where it is broadcast, its first axis is x's second */
    gradcl_role forward; /* of a gradient */
    bool may_be_boolean;
    bool is_coordinate; /* so its family says what it is checked on */
} grc_role;

extern const grc_role grc_roles[GRC_ROLES];

typedef enum grc_field_type {
    GRC_FIELD_CHOICE,       /* uint32_t, written as one of `choices` */
    GRC_FIELD_COUNT,        /* int64_t */
    GRC_FIELD_SPATIAL_LIST, /* int64_t per spatial axis */
    GRC_FIELD_AXIS_LIST,    /* int64_t per axis of x */
    GRC_FIELD_NUMBER,       /* gradcl_number */
    GRC_FIELD_OPTIONAL,     /* int64_t of either sign, with a flag that says that it is given */
    GRC_FIELD_FLOAT,
    GRC_FIELD_AXIS_FLOATS, /* float per tensor axis */
    GRC_FIELD_AXES,        /* uint32_t with a bit for each axis of x, written as a list that may count from the end */
    GRC_FIELD_TEXT,        /* GRADCL_MAX_FUNCTION_BYTES characters */
    GRC_FIELD_ACTIVATION,  /* uint32_t, written as the name of its function */
    GRC_FIELD_PARAMETER    /* float: alpha (`minimum` 0) or beta (1) of the activation before it */
} grc_field_type;

/* One descriptor field and its key in a problem line. */
typedef struct grc_field {
    const char *key;
    size_t offset;
    const char *const *choices; /* ended by NULL; the first is the default */
    int64_t minimum;            /* of a count or list, and its default */
    size_t given_offset;        /* of the flag that says that it is given; floats with none must be positive */
    float line_default;         /* of a float */
    grc_field_type type;
    unsigned needs; /* traits of the operators that have it */
    bool required;
    bool zero_is_default; /* of a float in a descriptor, so a line may not say 0 */
    bool is_signed;       /* a count or list that may be negative; then `minimum` is only its default */
} grc_field;

#define GRC_DESC_MEMBER(name) gradcl_##name##_desc name;
typedef union grc_desc {
    GRC_EACH_FAMILY(GRC_DESC_MEMBER)
} grc_desc;

typedef struct grc_spec grc_spec;

/* All that the rest of the library knows of a family. */
typedef struct grc_family {
    const grc_operator *operators;
    int operator_count;

    /* ---- Its descriptor and lines ---- */
    const char *desc_name;
    size_t first_desc_size, desc_size;
    size_t tensor_offsets[GRC_ROLES]; /* 0 for a role that the family lacks */
    uint32_t last_indices[GRC_ROLES]; /* above 0 where the descriptor has an array of them */
    const grc_field *fields;          /* in canonical order */
    int field_count;
    uint32_t min_rank;
    gradcl_role second_shape; /* the tensor besides x and y whose shape a line gives, or 0 */
    /* Where there is no x: the tensors whose shapes a line gives. The first leads, as x does elsewhere. */
    gradcl_role own_shapes[GRC_OWN_SHAPES];
    const char *switches[GRC_ROLES]; /* the flag that brings in each optional tensor */
    size_t reserved_offset;          /* of a uint32_t that must be 0; 0 for none */
    bool takes_any_tensor;           /* of any type, of rank 0, or empty on any axis */
    uint32_t only_types;             /* if not 0, a bit for each type that it takes even so */
    bool lacks_doubles;              /* even so; and then its gradients take floats alone */
    bool infers_output_types;        /* so that a line's `type` does not speak for y */
    bool lists_its_tensors;          /* a line gives the shape of every x and y that it has several of */
    bool works_in_place;             /* each element is read before it is written, and by its writer alone */

    /* ---- Its shape rule ---- */
    /* The rank that a tensor will have, before a line's fields are checked. It is asked of a gradient's forward role,
     * unless there are several of those. NULL: that of x. */
    uint32_t (*rank_of)(const grc_spec *spec, gradcl_role role, uint32_t index);
    /* Given checked fields and the shapes of x and w: checks the rest, infers y, and fills in the problem. */
    gradcl_status (*make_problem)(grc_spec *spec);

    /* ---- Checking it ---- */
    grc_reference_fn *reference;
    grc_random_keys_fn *random_keys;
    /* For an element of its input indices. NULL: they are max pooling's. Unless it `may_stray`, it is in range. */
    int64_t (*random_index)(const grc_problem *problem, const int64_t *at, bool may_stray, grc_random *random);
    /* For an element of an input that holds coordinates or batch indices. */
    double (*random_coordinate)(const grc_problem *problem, gradcl_role role, const int64_t *at, grc_random *random);
    int (*variant_count)(void); /* of its first operator's problems, each of which `gradcl verify` tries; may be NULL */
    unsigned extra_data;        /* a bit for each grc_data that it is checked on, besides small integers and reals */

    /* ---- Solving it ---- */
    double (*flops)(const grc_problem *problem);             /* NULL where memory sets the cost */
    int64_t (*workspace_budget)(const grc_problem *problem); /* NULL: the bytes of its tensors */
    const struct grc_solver *const *solvers; /* ended by NULL; NULL if all that serve it name its kinds */
} grc_family;

/* What tensors are filled with for a check. */
typedef enum grc_data {
    GRC_SMALL_INTEGERS, /* sums are exact, so any slip in indexing shows */
    GRC_SIGNED_REALS,
    GRC_NOT_FINITE,     /* small integers, NaNs and infinities */
    GRC_POSITIVE_REALS, /* rounding errors do not cancel */
    GRC_LARGE_MEAN,     /* a hundred thousand times the spread */
    GRC_EXTREMES,       /* the edges of each type, halves, and signed zeros */
    GRC_DATA_KINDS
} grc_data;

/* One for each folder of solvers, generated from the list in meson.build. */
#define GRC_SOLVERS_IN(folder) extern const struct grc_solver *const grc_##folder##_solvers[]

struct grc_spec {
    const grc_operator *op;
    grc_desc desc;                             /* with defaults filled in, and fields that have no effect cleared */
    uint32_t differentiated_index;             /* of the x that dx is for */
    bool is_self_test;                         /* so it needs none itself */
    bool y_is_free;                            /* whether the other keys leave y's sizes open */
    uint32_t inferred_types[GRC_TENSOR_SLOTS]; /* where the family, and not `type`, gives a tensor its default */
    grc_problem problem;
};

#define GRC_AT(family, field) offsetof(gradcl_##family##_desc, field)
#define GRC_TENSOR_AT(family, role, field) [GRADCL_##role] = GRC_AT(family, field)
#define GRC_X_AND_Y_OFFSETS(family)                                                                                    \
    GRC_TENSOR_AT(family, X, x), GRC_TENSOR_AT(family, Y, y), GRC_TENSOR_AT(family, DX, dx),                           \
        GRC_TENSOR_AT(family, DY, dy)
#define GRC_FORWARD_ROLES [GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y
#define GRC_GRADIENT_ROLES [GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX
#define GRC_FLAG_FIELD(family, name, traits)                                                                           \
    { #name, GRC_AT(family, name), .choices = grc_flag_choices, .needs = (traits) }
#define GRC_AXIS_FIELD(family)                                                                                         \
    { "axis", GRC_AT(family, axis), .type = GRC_FIELD_OPTIONAL, .given_offset = GRC_AT(family, has_axis) }
#define GRC_WINDOW_FIELDS(family)                                                                                      \
    {"window", GRC_AT(family, window), .type = GRC_FIELD_SPATIAL_LIST, .minimum = 1, .required = true},                \
        {"stride", GRC_AT(family, stride), .type = GRC_FIELD_SPATIAL_LIST, .minimum = 1},                              \
        {"pad_begin", GRC_AT(family, pad_begin), .type = GRC_FIELD_SPATIAL_LIST},                                      \
        {"pad_end", GRC_AT(family, pad_end), .type = GRC_FIELD_SPATIAL_LIST}, {                                        \
        "dilation", GRC_AT(family, dilation), .type = GRC_FIELD_SPATIAL_LIST, .minimum = 1                             \
    }
#define GRC_WINDOW_OF(desc, axis)                                                                                      \
    ((grc_window){(desc)->window[axis], (desc)->stride[axis], (desc)->dilation[axis], (desc)->pad_begin[axis],         \
                  (desc)->pad_end[axis]})
#define GRC_ACCUMULATE_FIELD(family)                                                                                   \
    { "accumulate", GRC_AT(family, accumulate), .choices = grc_flag_choices, .needs = GRC_GRADIENT }
#define GRC_PARAMETER_FIELD(family, name, number, traits)                                                              \
    {                                                                                                                  \
#name, GRC_AT(family, name), .type = GRC_FIELD_PARAMETER, .minimum = (number),                                 \
                                     .given_offset = GRC_AT(family, has_parameters), .needs = (traits)                 \
    }
#define GRC_ACTIVATION_FIELDS(family, traits)                                                                          \
    {"activation", GRC_AT(family, activation), .type = GRC_FIELD_ACTIVATION, .needs = (traits)},                       \
        GRC_PARAMETER_FIELD(family, alpha, 0, traits), GRC_PARAMETER_FIELD(family, beta, 1, traits)
#define GRC_FAMILY_TABLES(operator_table, field_table)                                                                 \
    .operators = (operator_table), .operator_count = GRC_COUNT(operator_table), .fields = (field_table),               \
    .field_count = GRC_COUNT(field_table)
/* `last` is the last field that it had when it was first released. */
#define GRC_FAMILY_DESC(name, last)                                                                                    \
    .desc_name = "gradcl_" #name "_desc", .first_desc_size = GRC_SIZE_THROUGH(gradcl_##name##_desc, last),             \
    .desc_size = sizeof(gradcl_##name##_desc)

extern const char *const grc_flag_choices[], *const grc_arithmetic_choices[], *const grc_index_scopes[];

#define GRC_DECLARE_FAMILY(name) extern const grc_family grc_##name##_family;
GRC_EACH_FAMILY(GRC_DECLARE_FAMILY)

enum { GRC_MAX_OPERATORS = 256 };

/* Each in turn, then NULL. */
const grc_operator *grc_operator_at(int index);
const grc_operator *grc_find_operator(const char *name);
/* Whether its lines have that option. `key` may be NULL. */
bool grc_has_key(const grc_operator *op, const char *key);
/* Whether its lines give the shape of a tensor with that forward role. */
bool grc_has_shape_key(const grc_family *family, gradcl_role role);
/* Twice the multiply-adds of its definition; 0 where memory sets the cost. */
double grc_problem_flops(const grc_problem *problem);

gradcl_status grc_spec_from_desc(const char *operator_name, const void *desc, grc_spec *spec);
gradcl_status grc_spec_from_line(const char *line, grc_spec *spec);
void grc_spec_print(const grc_spec *spec, grc_text *line);

/* As if it had said so, if it has that key. */
void grc_spec_set_arithmetic(grc_spec *spec, gradcl_arithmetic arithmetic);

/* Checks a descriptor and gives its y. */
gradcl_status grc_infer(const char *operator_name, const void *desc, gradcl_tensor *y);

/* ---- For families and the line reader ---- */

gradcl_status grc_spec_resolve(grc_spec *spec);

/* A tensor of the descriptor, or NULL if the family has no such role. */
gradcl_tensor *grc_spec_tensor(const grc_spec *spec, gradcl_role role);
gradcl_tensor *grc_spec_tensor_at(const grc_spec *spec, gradcl_role role, uint32_t index);
/* The tensor that others take their type and layout from: x, unless the family has none. */
gradcl_role grc_leading_role(const grc_spec *spec);
/* The index of the tensor in a slot, among those of its role. */
uint32_t grc_index_of_slot(const grc_operator *op, grc_slot slot);
/* Those that a tensor may have, unless its role has a type of its own. */
unsigned grc_type_classes(const grc_operator *op, gradcl_role role);
/* GRADCL_X for GRADCL_DX, and so on; other roles stay. */
gradcl_role grc_forward_role(gradcl_role role);

/* Gives a tensor inferred sizes, or checks those it has. */
gradcl_status grc_spec_set_sizes(grc_spec *spec, gradcl_role role, uint32_t rank, const int64_t *sizes);
gradcl_status grc_spec_set_sizes_at(grc_spec *spec, gradcl_role role, uint32_t index, uint32_t rank,
                                    const int64_t *sizes);
/* Makes `shape` what it and `other` broadcast to, from their last axes; false if they do not. */
bool grc_broadcast_shapes(gradcl_tensor *shape, const gradcl_tensor *other);
/* Completes the descriptor's tensor for a slot and makes it the problem's operand. */
gradcl_status grc_spec_use(grc_spec *spec, grc_slot slot, gradcl_access access);
/* The same for all of the operator's slots. GRC_DST is written, and the rest are read. */
gradcl_status grc_spec_use_all(grc_spec *spec);
/* Gives a tensor x's sizes, or checks that it has them. */
gradcl_status grc_spec_shape_as_x(grc_spec *spec, gradcl_role role);
/* Refuses a tensor of the problem whose type is not that of the one in `model`, unless both are floats. */
gradcl_status grc_spec_check_same_types(const grc_spec *spec, grc_slot model);
/* Checks an axis of a tensor of that rank, and makes it count from the start. */
gradcl_status grc_settle_axis_of(const char *name, uint32_t rank, int64_t *axis);
/* Refuses indices of a type that cannot hold `count` different ones. */
gradcl_status grc_check_index_room(const grc_problem *problem, grc_slot slot, int64_t count);
/* For a tensor with no channels, which should not follow the way that x lies. */
void grc_default_to_packed(gradcl_tensor *tensor);
/* What alpha (0) or beta (1) is unless it is given. `function` may be NULL. */
float grc_default_parameter(const grc_function *function, int64_t number);
/* The budget of the families that are solved in passes. */
int64_t grc_pass_workspace_budget(const grc_problem *problem);
/* That of the families whose solvers all need the same workspace, so that a budget has nothing to choose between. */
int64_t grc_unlimited_workspace_budget(const grc_problem *problem);

#endif
