/* The table of element types, and single elements of host memory at any alignment. */
#ifndef GRC_CORE_TYPES_H
#define GRC_CORE_TYPES_H

#include "core/text.h"

#include <gradcl/tensor.h>

/* Bits, so that a set of them says which types something takes. */
typedef enum grc_type_class {
    GRC_FLOATS = 1, /* computed in float32 */
    GRC_DOUBLES = 2,
    GRC_SIGNED = 4,
    GRC_UNSIGNED = 8,
    GRC_BOOLEANS = 16,
    GRC_REALS = GRC_FLOATS | GRC_DOUBLES,
    GRC_INTEGERS_OF_ANY_SIGN = GRC_SIGNED | GRC_UNSIGNED,
    GRC_ANY_TYPE = GRC_REALS | GRC_INTEGERS_OF_ANY_SIGN | GRC_BOOLEANS
} grc_type_class;

typedef struct grc_type {
    const char *name;
    grc_type_class class;
    int bytes;
    int digits;              /* binary ones, without the sign; of the significand in a real type */
    gradcl_type computed_as; /* the type of its values in a kernel's registers */
    const char *kernel_name; /* OpenCL's own, if it has the type */
    const char *kernel_bits; /* the OpenCL type of its size that holds it */
    /* In OpenCL C, from `a` to a value and back, for `n` lanes: see cl/common/types.cl. NULL: nothing to do. */
    const char *decode, *encode;
    bool is_index; /* indices and labels may have it */
} grc_type;

/* Indexed by gradcl_type. The first has no name. */
extern const grc_type grc_types[];
extern const uint32_t grc_type_count;

static inline bool grc_type_is(uint32_t type, unsigned classes) {
    return (grc_types[type].class & classes) != 0;
}

static inline bool grc_is_float(uint32_t type) {
    return grc_type_is(type, GRC_FLOATS);
}

/* GRADCL_TYPE_DEFAULT if there is none. */
gradcl_type grc_find_type(const char *name, size_t length);
/* "f32, f16 or bf16" */
grc_word grc_type_list(unsigned classes);

/* The one of the same size. */
gradcl_type grc_unsigned_type(uint32_t type);

/* The largest finite value and the lowest. Those of a 64-bit integer type are rounded. */
double grc_type_highest(uint32_t type);
double grc_type_lowest(uint32_t type);

double grc_load_element(uint32_t type, const void *data, int64_t offset);
/* A real type rounds to the nearest, ties to even. An integer type needs a whole number, and wraps it. */
void grc_store_element(uint32_t type, void *data, int64_t offset, double value);
double grc_round_to(uint32_t type, double value);

/* For types that are not real. A negative value is extended to 64 bits; storing wraps, or for bool tests for 0. */
uint64_t grc_load_integer(uint32_t type, const void *data, int64_t offset);
void grc_store_integer(uint32_t type, void *data, int64_t offset, uint64_t value);
uint64_t grc_wrap_to(uint32_t type, uint64_t value);
/* The 64 bits of a whole number from -2^63 to below 2^64. */
uint64_t grc_bits_of_whole(double value);

#endif
