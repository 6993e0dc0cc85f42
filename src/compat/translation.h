/* Translating one of DirectML's descriptors into steps, which are operators made through the public API. */
#ifndef GRC_COMPAT_TRANSLATION_H
#define GRC_COMPAT_TRANSLATION_H

#include "core/arith.h"
#include "core/tensor.h"
#include "runtime/sequence.h"

#include <gradcl/directml.h>
#include <gradcl/gradcl.h>

/* Part of a descriptor's tensor, or of a temporary. Its strides are always filled in. */
typedef struct grc_dml_view {
    const char *name; /* NULL for an optional tensor that is left out */
    gradcl_tensor tensor;
    grc_location at;
} grc_dml_view;

typedef struct grc_dml_type grc_dml_type;

typedef struct grc_dml_translation {
    gradcl_context *context;
    uint32_t code; /* GRADCL_DML_GEMM and the like */
    const grc_dml_type *type;
    const void *desc;
    const grc_dml_view *in, *out; /* by position */
    int input_count, output_count;
    gradcl_op *op, *newest_step;
    gradcl_status status; /* of the first step that failed; later ones are skipped */
} grc_dml_translation;

/* Checks the members that are not tensors, and adds the steps. */
typedef gradcl_status grc_dml_translate_fn(grc_dml_translation *t);

/* ---- types.c: the table ---- */

enum {
    GRC_DML_OUTPUT = 1,
    GRC_DML_OPTIONAL = 2,
    GRC_DML_FULL = 4, /* all of these have the same sizes */
    /* All tensors have one type, but for these three kinds. */
    GRC_DML_INDEX = 8,
    GRC_DML_TRUTH = 16,
    GRC_DML_OWN_TYPE = 32
};

typedef struct grc_dml_member {
    const char *name; /* without "Tensor"; NULL ends a list */
    unsigned traits;
    gradcl_role alias;
} grc_dml_member;

enum { GRC_DML_IN_PLACE = 1, GRC_DML_SCALE_BIAS = 2, GRC_DML_ON_BITS = 4, GRC_DML_FUSABLE = 8 };

struct grc_dml_type { /* NOLINT(clang-analyzer-optin.performance.Padding): rows read best so */
    const char *name;
    grc_dml_translate_fn *translate; /* NULL: it is refused */
    const grc_dml_member *members;   /* the tensors, which follow one another in the descriptor */
    unsigned data_types;             /* 1 << gradcl_type for each */
    unsigned traits;
    const char *function; /* of `a`, which is the first input, and x1, x2...; s0 and s1 are its parameters */
    int parameter_count;  /* floats that follow the tensors */
    gradcl_activation activation;
    size_t first_member; /* its offset */
};

/* NULL if DirectML has no such type. */
const grc_dml_type *grc_dml_find_type(uint32_t code);

grc_dml_translate_fn grc_dml_function, grc_dml_copy, grc_dml_add1, grc_dml_mean, grc_dml_clip, grc_dml_pow,
    grc_dml_round, grc_dml_is_infinity, grc_dml_shrink, grc_dml_value_scale, grc_dml_adam, grc_dml_along_axes,
    grc_dml_convolution, grc_dml_gemm, grc_dml_attention, grc_dml_reduce, grc_dml_arg_extreme, grc_dml_scan,
    grc_dml_batch_norm, grc_dml_batch_norm_training, grc_dml_batch_norm_grad, grc_dml_mean_variance_norm,
    grc_dml_local_response, grc_dml_lp_norm, grc_dml_slice, grc_dml_slice1, grc_dml_join, grc_dml_padding,
    grc_dml_blocks, grc_dml_tile, grc_dml_fold, grc_dml_diagonal, grc_dml_fill, grc_dml_random, grc_dml_gather,
    grc_dml_index_elements, grc_dml_index_nd, grc_dml_one_hot, grc_dml_reverse_subsequences, grc_dml_top_k,
    grc_dml_nonzero, grc_dml_roi_pooling, grc_dml_roi_align, grc_dml_pooling, grc_dml_unpooling, grc_dml_resample,
    grc_dml_upsample;

/* ---- members.c: reading and checking ---- */

/* `types` has 1 << gradcl_type for each that is allowed. */
gradcl_status grc_dml_read_tensor(const char *name, const gradcl_dml_tensor_desc *given, unsigned types,
                                  gradcl_tensor *tensor);
/* DirectML's name for it. */
const char *grc_dml_type_name(uint32_t type);
gradcl_status grc_dml_check_range(const char *name, uint32_t value, int64_t lowest, int64_t highest);
/* In gradcl's descriptors a list of zeros means the default, so `minimum` refuses DirectML's zeros. */
gradcl_status grc_dml_read_list(const char *name, const uint32_t *given, uint32_t count, uint32_t minimum,
                                int64_t *list);
/* Gives a bit for each. */
gradcl_status grc_dml_read_axes(const uint32_t *given, uint32_t count, const grc_dml_view *x, uint32_t *axes);
/* `name` is that of the member which has `data_type`. It must be the type of `tensor`. */
gradcl_status grc_dml_read_scalar(const char *name, uint32_t data_type, gradcl_dml_scalar_union value,
                                  const grc_dml_view *tensor, gradcl_number *number);
/* As a cast would make it. */
gradcl_number grc_dml_number_of_float(float value, uint32_t type);

/* ---- views.c ---- */

grc_dml_view grc_dml_narrowed(grc_dml_view view, uint32_t axis, int64_t start, int64_t size);
/* With size 1 on the axes whose stride is 0. */
grc_dml_view grc_dml_unbroadcast(grc_dml_view view);
/* The reverse, for a view that broadcasts to `shape`. */
grc_dml_view grc_dml_stretched(grc_dml_view view, const gradcl_tensor *shape);
/* A bit for each axis along which its values may differ. */
uint32_t grc_dml_varying_axes(const grc_dml_view *view);
/* The first of its rows along an axis, with `size` elements. */
grc_dml_view grc_dml_vector(grc_dml_view view, uint32_t axis, int64_t size);
/* Adds and drops axes of size 1 to give it these sizes. */
gradcl_status grc_dml_fit(grc_dml_view *view, uint32_t rank, const int64_t *sizes);
/* Adds or drops leading axes of size 1. */
gradcl_status grc_dml_set_rank(grc_dml_view *view, uint32_t rank);
/* Passes a view that is left out. */
gradcl_status grc_dml_check_broadcast(const grc_dml_view *view, const gradcl_tensor *shape);
gradcl_status grc_dml_check_sizes(const grc_dml_view *view, const gradcl_tensor *shape);
/* With size 1 on `axes`. */
gradcl_tensor grc_dml_reduced_shape(gradcl_tensor shape, uint32_t axes);

/* ---- steps.c ---- */

typedef struct grc_dml_use { /* NOLINT(clang-analyzer-optin.performance.Padding): most leave out the index */
    gradcl_role role;        /* 0 ends a list */
    const grc_dml_view *view;
    uint32_t index;
} grc_dml_use;

/* Adds `newest_step`, which was created with this `status`. `uses` may have roles that it lacks. */
void grc_dml_add_step(grc_dml_translation *t, gradcl_status status, const grc_dml_use *uses, const double *scalars);

#define GRC_DML_CREATE(t, create, desc)                                                                                \
    ((t)->status == GRADCL_OK ? (create)((t)->context, desc, &(t)->newest_step) : (t)->status)
/* GRC_DML_STEP(t, gradcl_copy_create, &desc, {GRADCL_X, &x}, {GRADCL_Y, &y}) */
#define GRC_DML_STEP(t, create, desc, ...)                                                                             \
    grc_dml_add_step(t, GRC_DML_CREATE(t, create, desc), (grc_dml_use[]){__VA_ARGS__, {0}}, NULL)

/* An element-wise function, with the tensors and scalars that it names. */
typedef struct grc_dml_formula {
    const char *text;
    grc_dml_view x[6], y[3];
    double s[GRC_STEP_SCALARS];
} grc_dml_formula;

#define GRC_DML_FORMULA(...) (&(grc_dml_formula){__VA_ARGS__})

GRC_PRINTF(1) grc_word grc_dml_text(const char *format, ...);
/* Packed. */
grc_dml_view grc_dml_temporary(grc_dml_translation *t, uint32_t type, const gradcl_tensor *shape);
/* For a float32 value on its way to y: y itself if that loses nothing. */
grc_dml_view grc_dml_staging(grc_dml_translation *t, const grc_dml_view *y);
void grc_dml_add_formula(grc_dml_translation *t, const grc_dml_formula *formula);
/* Does nothing if they are the same view. */
void grc_dml_add_copy(grc_dml_translation *t, const grc_dml_view *x, const grc_dml_view *y);
void grc_dml_add_fill(grc_dml_translation *t, const grc_dml_view *y, gradcl_number value);
/* Uses `desc` for all but its tensors. */
void grc_dml_add_reduction(grc_dml_translation *t, gradcl_reduce_desc desc, const grc_dml_view *x,
                           const grc_dml_view *y);
/* A temporary that counts from 0 through these axes of `shape`, and has size 1 on the others. */
grc_dml_view grc_dml_counter(grc_dml_translation *t, uint32_t type, const gradcl_tensor *shape, uint32_t axes);

/* ---- activations.c ---- */

typedef struct grc_dml_activation {
    uint32_t code;
    const char *function;   /* as in a grc_dml_type; NULL for softmax and the like */
    double parameters[2];   /* in DirectML's order */
    uint32_t axes;          /* of softmax and the like */
    gradcl_activation kind; /* these three are for gradcl's descriptors */
    float alpha, beta;
} grc_dml_activation;

/* NULL is the identity. */
gradcl_status grc_dml_read_activation(const gradcl_dml_operator_desc *fused, const grc_dml_view *y,
                                      grc_dml_activation *activation);
/* Writes the activation of a formula that is one expression, and leaves s0 and s1 free. */
void grc_dml_add_activated(grc_dml_translation *t, const grc_dml_activation *activation,
                           const grc_dml_formula *formula);

/* The members of a gradcl descriptor that fuse an activation with a `function`. */
#define GRC_DML_FUSE(desc, fused)                                                                                      \
    ((desc).activation = (fused).kind, (desc).alpha = (fused).alpha, (desc).beta = (fused).beta,                       \
     (desc).has_parameters = (fused).kind != GRADCL_ACTIVATION_NONE)

#endif
