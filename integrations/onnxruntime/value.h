/* A tensor as a trace sees it, and its elements where the host knows them. */
#ifndef GRADCL_VALUE_H
#define GRADCL_VALUE_H

#include "ort.h"

/* The host keeps constants, and computes results, of up to this many elements. */
#define HOST_LIMIT 128
#define MAX_ELEMENTS ((int64_t)1 << 48)

/* Sets of types. */
#define TYPE(type) (1u << (type))
#define FLOATS (TYPE(GRADCL_F32) | TYPE(GRADCL_F16) | TYPE(GRADCL_BF16))
#define REALS (FLOATS | TYPE(GRADCL_F64))
#define BYTES (TYPE(GRADCL_I8) | TYPE(GRADCL_U8))
#define INTEGERS                                                                                                       \
    (BYTES | TYPE(GRADCL_I16) | TYPE(GRADCL_U16) | TYPE(GRADCL_I32) | TYPE(GRADCL_U32) | TYPE(GRADCL_I64) |            \
     TYPE(GRADCL_U64))
#define NUMBERS (REALS | INTEGERS)
#define ANY_TYPE (NUMBERS | TYPE(GRADCL_BOOL))

/* Zeroed, it is an optional tensor that was left out, or the result of a call that failed. */
typedef struct value {
    gradcl_type type;
    int rank;
    int64_t sizes[GRADCL_MAX_RANK];
    const void *host; /* its packed elements, if they are known */
    gradcl_value id;  /* if an operator of the current graph computes it */
    int slot;         /* if it comes from outside that graph: a constant, an input, or an earlier segment's result */
} value;

/* Sizes, axes, or pads, of which an axis has two. */
typedef struct list {
    int count;
    int64_t at[2 * GRADCL_MAX_RANK];
} list;

#define LIST(...) ((list){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

static inline bool is_real(gradcl_type type) {
    return TYPE(type) & REALS;
}

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

list repeated(int count, int64_t each);
/* From `first` to below `end`. */
list counting(int first, int end);
list sizes_of(value x);
/* Of the axes from `first` to below `end`. */
list sizes_between(value x, int first, int end);
list chained(list a, list b);
bool contains(list numbers, int64_t number);
bool lists_equal(list a, list b);
/* Stops just past MAX_ELEMENTS. */
int64_t product_of(list sizes);

int64_t count_of(value x);
size_t bytes_of(value x);
gradcl_tensor tensor_of(value x);

/* Element i, converted as a cast would. They are 0 if it is unknown or there is none. */
double real_at(value x, int64_t i);
int64_t whole_at(value x, int64_t i);
/* A real type takes `real`, and any other `whole`. */
void store_element(gradcl_type type, void *data, int64_t i, double real, int64_t whole);

#endif
