/* Operators: what all of them have in common, from problem lines to running. */
#ifndef GRADCL_OP_H
#define GRADCL_OP_H

#include <gradcl/context.h>
#include <gradcl/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An operator is immutable and may be run from many threads at once. Creating one chooses and compiles its kernels. */
typedef struct gradcl_op gradcl_op;

/* Constant weights in the order that the kernels read them. */
typedef struct gradcl_weights gradcl_weights;

/* What a tensor is to an operator. X and Y always mean the forward input and output. */
typedef enum gradcl_role {
    GRADCL_X = 1,
    GRADCL_Y = 2,
    GRADCL_W = 3,
    GRADCL_BIAS = 4,
    GRADCL_INDICES = 5,
    GRADCL_DX = 6,
    GRADCL_DY = 7,
    GRADCL_DW = 8,
    GRADCL_DBIAS = 9,
    GRADCL_OTHER = 10, /* the second operand of a sum or a product */
    GRADCL_TARGET = 11,
    GRADCL_LABELS = 12,
    GRADCL_MEAN = 13,
    GRADCL_VARIANCE = 14,
    GRADCL_RUNNING_MEAN = 15,
    GRADCL_RUNNING_VARIANCE = 16,
    GRADCL_FIRST_MOMENT = 17,
    GRADCL_SECOND_MOMENT = 18,
    GRADCL_QUERY = 19,
    GRADCL_KEY = 20,
    GRADCL_VALUE = 21,
    GRADCL_MASK = 22,
    GRADCL_LOG_SUM = 23,
    GRADCL_DQUERY = 24,
    GRADCL_DKEY = 25,
    GRADCL_DVALUE = 26,
    GRADCL_UPDATES = 27,
    GRADCL_DUPDATES = 28,
    GRADCL_GRID = 29,
    GRADCL_DGRID = 30,
    GRADCL_REGIONS = 31,
    GRADCL_DREGIONS = 32,
    GRADCL_BATCH_INDICES = 33,
    GRADCL_COUNT = 34,
    GRADCL_STATE = 35,
    GRADCL_NEXT_STATE = 36,
    GRADCL_INPUT = 37, /* these two give the positions of a DirectML descriptor's tensors */
    GRADCL_OUTPUT = 38,
    GRADCL_ROLE_MAX_ENUM = 0x7fffffff
} gradcl_role;

/* A role's name in problem lines, such as "dy"; NULL for an unknown role. A tensor with an index above 0 has that after
 * the name: "x1". */
GRADCL_API const char *gradcl_role_name(gradcl_role role);

/* ---- Problem lines: "conv_transpose x=32x128x16x16 w=128x64x4x4 stride=2 pad=1" ---- */

/* No line, with its terminator, is longer. */
#define GRADCL_MAX_PROBLEM_BYTES 4096

/* Checks a line and writes its canonical form. Needs no device. */
GRADCL_API gradcl_status gradcl_problem_canonicalize(const char *problem, char *canonical, size_t capacity);

/* The tensor that has a role in a problem, with its sizes inferred. Needs no device. */
GRADCL_API gradcl_status gradcl_problem_get_tensor(const char *problem, gradcl_role role, gradcl_tensor *tensor);

GRADCL_API gradcl_status gradcl_op_create(gradcl_context *context, const char *problem, gradcl_op **op);

/* `solver` is a name, optionally with parameters: "conv_tiles_cpu" or "conv_tiles_cpu:rows=6,vectors=4". NULL lets
 * the library choose. Solvers and their parameters may change between versions: force them to experiment. */
GRADCL_API gradcl_status gradcl_op_create_with_solver(gradcl_context *context, const char *problem, const char *solver,
                                                      gradcl_op **op);

/* The name of each solver in turn, then NULL. */
GRADCL_API const char *gradcl_solver_name(uint32_t index);

/* ---- What an operator's lines may say, for programs that write them. None of this needs a device. ---- */

/* The name of each operator in turn, then NULL. */
GRADCL_API const char *gradcl_operator_name(uint32_t index);

typedef struct gradcl_operator_info {
    uint32_t struct_size; /* set by the caller */
    uint32_t tensor_count, key_count;
    uint32_t takes_any_shape;     /* 1: a shape may be "scalar", or empty on any axis */
    uint32_t infers_output_types; /* 1: an output's type follows from the inputs', and not from `type` */
    uint32_t works_in_place;      /* 1: an output may be the very same tensor as an input */
} gradcl_operator_info;

/* A tensor that some problem of the operator has. */
typedef struct gradcl_tensor_info {
    uint32_t struct_size; /* set by the caller */
    uint32_t role, index;
    uint32_t reserved;
    uint64_t types;      /* 1 << gradcl_type for each type that it may have */
    char name[32];       /* as in NAME.type */
    char shape_key[32];  /* the key that gives its shape ("x" for dx), or empty if that is always inferred */
    char switch_key[32]; /* the key that brings it in when it is 1, or empty */
} gradcl_tensor_info;

/* Later versions may add kinds. */
typedef enum gradcl_key_kind {
    GRADCL_KEY_SHAPE = 1,    /* sizes joined by 'x' */
    GRADCL_KEY_INTEGERS = 2, /* one, or where it is for axes, several joined by ',' */
    GRADCL_KEY_REALS = 3,    /* likewise */
    GRADCL_KEY_TEXT = 4,     /* a choice, a flag's 0 or 1, or a function */
    GRADCL_KEY_KIND_MAX_ENUM = 0x7fffffff
} gradcl_key_kind;

/* A shape or an option. Every line may also have type, layout, NAME.type, NAME.layout and NAME.strides, and `pad`
 * stands for both pad_begin and pad_end. */
typedef struct gradcl_key_info {
    uint32_t struct_size; /* set by the caller */
    uint32_t kind;        /* gradcl_key_kind */
    char name[32];
} gradcl_key_info;

GRADCL_API gradcl_status gradcl_operator_get_info(const char *name, gradcl_operator_info *info);
/* `position` is below the count in gradcl_operator_info. */
GRADCL_API gradcl_status gradcl_operator_get_tensor_info(const char *name, uint32_t position, gradcl_tensor_info *info);
GRADCL_API gradcl_status gradcl_operator_get_key_info(const char *name, uint32_t position, gradcl_key_info *info);

/* ---- Looking at an operator ---- */

GRADCL_API void gradcl_op_retain(gradcl_op *op);
GRADCL_API void gradcl_op_release(gradcl_op *op);

/* Its canonical problem line, and its solver with parameters. Both live as long as the operator. One from
 * gradcl_dml_create may have several steps, and has a line in each for every step. */
GRADCL_API const char *gradcl_op_problem(const gradcl_op *op);
GRADCL_API const char *gradcl_op_solver(const gradcl_op *op);

GRADCL_API uint64_t gradcl_op_workspace_bytes(const gradcl_op *op);

typedef struct gradcl_operand {
    uint32_t role;   /* gradcl_role */
    uint32_t index;  /* among the tensors of one role */
    uint32_t access; /* gradcl_access; an output that accumulates is GRADCL_READ_WRITE */
    uint32_t reserved;
    gradcl_tensor tensor;
} gradcl_operand;

/* Each tensor that a run must bind in turn, then NULL. The results of both live as long as the operator. */
GRADCL_API const gradcl_operand *gradcl_op_operand(const gradcl_op *op, uint32_t position);
/* The (first) tensor with a role, or NULL if the operator has none. */
GRADCL_API const gradcl_tensor *gradcl_op_tensor(const gradcl_op *op, gradcl_role role);

/* ---- Running ---- */

/* Where one tensor is: {.role = GRADCL_X, .buffer = x}. This struct never grows. */
typedef struct gradcl_binding {
    uint32_t role;  /* gradcl_role */
    uint32_t index; /* among the tensors of one role */
    gradcl_buffer *buffer;
    gradcl_weights *weights; /* instead of `buffer`, for GRADCL_W of an operator with packed weights */
    uint64_t offset;         /* bytes into `buffer`; a multiple of the element size */
} gradcl_binding;

typedef enum gradcl_scalar_role {
    GRADCL_LEARNING_RATE = 1,
    GRADCL_STEP = 2, /* 1 for an optimiser's first */
    GRADCL_S0 = 3,   /* these are s0 to s7 in an element-wise function */
    GRADCL_S1 = 4,
    GRADCL_S2 = 5,
    GRADCL_S3 = 6,
    GRADCL_S4 = 7,
    GRADCL_S5 = 8,
    GRADCL_S6 = 9,
    GRADCL_S7 = 10,
    GRADCL_SEED = 11 /* of dropout and random numbers: a whole number below 2^53 */
} gradcl_scalar_role;

/* A scalar's name, such as "learning_rate"; NULL for an unknown role. */
GRADCL_API const char *gradcl_scalar_name(gradcl_scalar_role role);

/* A value that may change with each run: {.role = GRADCL_LEARNING_RATE, .value = 0.01}. This struct never grows. */
typedef struct gradcl_scalar {
    uint32_t role; /* gradcl_scalar_role */
    uint32_t reserved;
    double value;
} gradcl_scalar;

typedef struct gradcl_run_args {
    uint32_t struct_size;
    uint32_t binding_count;
    const gradcl_binding *bindings;
    /* At least gradcl_op_workspace_bytes from `workspace_offset`, a multiple of 4 (of 8 for float64 and for sorting or
     * scattering; of 64 for full speed). NULL: the stream's scratch memory, which grows as needed. */
    gradcl_buffer *workspace;
    gradcl_event **done; /* if not NULL, receives a new event that completes with the run */
    uint64_t workspace_offset;
    const gradcl_scalar *scalars; /* exactly those that the operator takes */
    uint64_t scalar_count;
    /* 1: the driver may hold the run back until a later run, a wait or gradcl_stream_flush. A GPU takes a batch of
     * short operators faster that way. */
    uint32_t defer_flush;
    uint32_t reserved;
} gradcl_run_args;

#define GRADCL_RUN_ARGS(...) ((gradcl_run_args){.struct_size = sizeof(gradcl_run_args), __VA_ARGS__})

/* Starts the operator and returns without waiting. A missing binding, a buffer that is too small, or an output that
 * overlaps another tensor is refused before anything is enqueued. Empty tensors need no binding.
 *
 * Element-wise operators, activations, add, multiply and copy, and their gradients, may work in place: an output may be
 * the very same tensor as an input. */
GRADCL_API gradcl_status gradcl_op_run(gradcl_op *op, gradcl_stream *stream, const gradcl_run_args *args);

/* Packs the weights at `offset` in `buffer`, in stream order; the buffer may then be reused or released. The result
 * serves every operator of this context whose w has the same type, sizes and strides, at any batch and image size,
 * on any stream. It holds a copy of the weights and one more for each kernel arrangement that it has been run with. */
GRADCL_API gradcl_status gradcl_weights_create(gradcl_op *op, gradcl_stream *stream, gradcl_buffer *buffer,
                                               uint64_t offset, gradcl_weights **weights);
GRADCL_API void gradcl_weights_retain(gradcl_weights *weights);
GRADCL_API void gradcl_weights_release(gradcl_weights *weights);

#ifdef __cplusplus
}
#endif

#endif
