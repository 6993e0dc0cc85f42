/* Operators that read or write indices. docs/indexing.md defines each.
 *
 * Data may have any type, and gradients have real ones. Indices are GRADCL_I64 (the default), GRADCL_I32, GRADCL_U64 or
 * GRADCL_U32. A negative index counts from the end. One that is out of range reads 0, and writes nothing. */
#ifndef GRADCL_INDEXING_H
#define GRADCL_INDEXING_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Gather and scatter ---- */

/* Which element of x an element of the gathered y, or of a scatter's updates, stands for. */
typedef enum gradcl_index_form {
    GRADCL_FORM_AXIS = 0,     /* [a..., i..., b...] is x[a..., indices[i...], b...] */
    GRADCL_FORM_ELEMENTS = 1, /* [a..., i, b...] is x[a..., indices[a..., i, b...], b...] */
    GRADCL_FORM_ND = 2, /* [a..., i..., b...] is x[a..., indices[a..., i..., 0], indices[a..., i..., 1]..., b...] */
    GRADCL_FORM_MAX_ENUM = 0x7fffffff
} gradcl_index_form;

/* What a scatter does with each update. Those of one element come in their logical order. */
typedef enum gradcl_combine {
    GRADCL_COMBINE_REPLACE = 0,
    GRADCL_COMBINE_ADD = 1,
    GRADCL_COMBINE_MULTIPLY = 2,
    GRADCL_COMBINE_MIN = 3,
    GRADCL_COMBINE_MAX = 4,
    GRADCL_COMBINE_MAX_ENUM = 0x7fffffff
} gradcl_combine;

typedef struct gradcl_gather_desc {
    uint32_t struct_size;
    uint32_t form;                        /* gradcl_index_form */
    gradcl_tensor x, indices, updates, y; /* x (or dx) and indices need sizes */
    gradcl_tensor dx, dupdates, dy;
    int64_t axis;        /* the first that is indexed; a negative one counts from the end */
    uint32_t combine;    /* scatter only; gradcl_combine */
    uint32_t clamp;      /* 1: an index out of range stands for the nearest end */
    uint32_t accumulate; /* gather only; 1: the gradient adds to dx */
    uint32_t reserved;
} gradcl_gather_desc;

#define GRADCL_GATHER_DESC(...) ((gradcl_gather_desc){.struct_size = sizeof(gradcl_gather_desc), __VA_ARGS__})

/* Reads x and indices; writes y. */
GRADCL_API gradcl_status gradcl_gather_create(gradcl_context *context, const gradcl_gather_desc *desc, gradcl_op **op);
/* Reads dy and indices; writes dx. */
GRADCL_API gradcl_status gradcl_gather_grad_create(gradcl_context *context, const gradcl_gather_desc *desc,
                                                   gradcl_op **op);
/* Reads x, indices and updates; writes y, which has x's shape. */
GRADCL_API gradcl_status gradcl_scatter_create(gradcl_context *context, const gradcl_gather_desc *desc, gradcl_op **op);
/* For a scatter that replaces or adds. Reads dy and indices; writes dx and dupdates. */
GRADCL_API gradcl_status gradcl_scatter_grad_create(gradcl_context *context, const gradcl_gather_desc *desc,
                                                    gradcl_op **op);

/* ---- One-hot: y has a new axis of classes, and is 1 at each index and 0 elsewhere ---- */

typedef struct gradcl_one_hot_desc {
    uint32_t struct_size;
    uint32_t has_axis;        /* 1: an axis of 0 is the first, and not the last */
    gradcl_tensor indices, y; /* indices needs sizes */
    int64_t classes;
    int64_t axis; /* of y */
} gradcl_one_hot_desc;

#define GRADCL_ONE_HOT_DESC(...) ((gradcl_one_hot_desc){.struct_size = sizeof(gradcl_one_hot_desc), __VA_ARGS__})

/* Reads indices; writes y. */
GRADCL_API gradcl_status gradcl_one_hot_create(gradcl_context *context, const gradcl_one_hot_desc *desc,
                                               gradcl_op **op);

/* ---- Sorting along an axis. Equal values keep their order, and NaN is the largest. ---- */

typedef struct gradcl_sort_desc {
    uint32_t struct_size;
    uint32_t has_axis;           /* 1: an axis of 0 is the first, and not the last */
    gradcl_tensor x, y, indices; /* x needs sizes */
    int64_t axis;
    int64_t k;           /* top_k: how many to keep */
    uint32_t smallest;   /* top_k; 1: the smallest come first, and not the largest */
    uint32_t descending; /* sort; 1: the largest come first */
} gradcl_sort_desc;

#define GRADCL_SORT_DESC(...) ((gradcl_sort_desc){.struct_size = sizeof(gradcl_sort_desc), __VA_ARGS__})

/* Read x; write y, and the indices that it came from. The gradient is that of a gather of elements. */
GRADCL_API gradcl_status gradcl_sort_create(gradcl_context *context, const gradcl_sort_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_top_k_create(gradcl_context *context, const gradcl_sort_desc *desc, gradcl_op **op);

/* ---- The coordinates of the elements that are not 0, in logical order ---- */

typedef struct gradcl_nonzero_desc {
    uint32_t struct_size;
    uint32_t reserved;
    gradcl_tensor x;       /* needs sizes */
    gradcl_tensor indices; /* x's elements x its axes; the rows from `count` on are left as they were */
    gradcl_tensor count;   /* one element, of an index's type */
} gradcl_nonzero_desc;

#define GRADCL_NONZERO_DESC(...) ((gradcl_nonzero_desc){.struct_size = sizeof(gradcl_nonzero_desc), __VA_ARGS__})

/* Reads x; writes indices and count. */
GRADCL_API gradcl_status gradcl_nonzero_create(gradcl_context *context, const gradcl_nonzero_desc *desc,
                                               gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
