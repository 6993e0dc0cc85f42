#include "core/types.h"

#include "core/arith.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NARROW_INTEGER(type, unsigned_type, wide_type)                                                                 \
#type, #type, "CONVERT(" #wide_type ", n, a)", "AS(" #type ", n, CONVERT(" #unsigned_type ", n, a))"

const grc_type grc_types[] = {
    [GRADCL_TYPE_DEFAULT] = {""},
    [GRADCL_F32] = {"f32", GRC_FLOATS, 4, 24, GRADCL_F32, "float", "float"},
    [GRADCL_F16] = {"f16", GRC_FLOATS, 2, 11, GRADCL_F32, "half", "ushort", "vload_half##n(0, (const half *)&a)",
                    "(vstore_half##n##_rte(a, 0, (half *)&bits), bits)"},
    [GRADCL_BF16] = {"bf16", GRC_FLOATS, 2, 8, GRADCL_F32, "bfloat", "ushort",
                     "AS(float, n, CONVERT(uint, n, a) << 16)",
                     "CONVERT(ushort, n, (a != a ? AS(uint, n, a) | 0x400000u"
                     " : AS(uint, n, a) + 0x7fffu + (AS(uint, n, a) >> 16 & 1u)) >> 16)"},
    [GRADCL_F64] = {"f64", GRC_DOUBLES, 8, 53, GRADCL_F64, "double", "double"},
    [GRADCL_BOOL] = {"bool", GRC_BOOLEANS, 1, 1, GRADCL_I32, "boolean", "uchar", "(CONVERT(int, n, a) != 0) & 1",
                     "CONVERT(uchar, n, (a != 0) & 1)"},
    [GRADCL_I8] = {"i8", GRC_SIGNED, 1, 7, GRADCL_I32, NARROW_INTEGER(char, uchar, int)},
    [GRADCL_U8] = {"u8", GRC_UNSIGNED, 1, 8, GRADCL_U32, NARROW_INTEGER(uchar, uchar, uint)},
    [GRADCL_I16] = {"i16", GRC_SIGNED, 2, 15, GRADCL_I32, NARROW_INTEGER(short, ushort, int)},
    [GRADCL_U16] = {"u16", GRC_UNSIGNED, 2, 16, GRADCL_U32, NARROW_INTEGER(ushort, ushort, uint)},
    [GRADCL_I32] = {"i32", GRC_SIGNED, 4, 31, GRADCL_I32, "int", "int", .is_index = true},
    [GRADCL_U32] = {"u32", GRC_UNSIGNED, 4, 32, GRADCL_U32, "uint", "uint", .is_index = true},
    [GRADCL_I64] = {"i64", GRC_SIGNED, 8, 63, GRADCL_I64, "long", "long", .is_index = true},
    [GRADCL_U64] = {"u64", GRC_UNSIGNED, 8, 64, GRADCL_U64, "ulong", "ulong", .is_index = true},
};

const uint32_t grc_type_count = GRC_COUNT(grc_types);
_Static_assert(GRC_COUNT(grc_types) <= 32, "sets of types are 32 bits");

const char *gradcl_type_name(gradcl_type type) {
    return type && (uint32_t)type < grc_type_count ? grc_types[type].name : NULL;
}

size_t gradcl_type_bytes(gradcl_type type) {
    return (uint32_t)type < grc_type_count ? (size_t)grc_types[type].bytes : 0;
}

gradcl_type grc_find_type(const char *name, size_t length) {
    for (uint32_t type = 1; type < grc_type_count; type++)
        if (grc_is_word(grc_types[type].name, name, length))
            return (gradcl_type)type;
    return GRADCL_TYPE_DEFAULT;
}

grc_word grc_type_list(unsigned classes) {
    grc_word list = {""};
    int left = 0;
    for (uint32_t type = 0; type < grc_type_count; type++)
        left += grc_type_is(type, classes);
    for (uint32_t type = 0; type < grc_type_count; type++) {
        size_t length = strlen(list.text);
        if (grc_type_is(type, classes))
            snprintf(list.text + length, sizeof list.text - length, "%s%s",
                     !length    ? ""
                     : left > 1 ? ", "
                                : " or ",
                     grc_types[type].name);
        left -= grc_type_is(type, classes);
    }
    return list;
}

gradcl_type grc_unsigned_type(uint32_t type) {
    uint32_t found = 1;
    while (grc_types[found].class != GRC_UNSIGNED || grc_types[found].bytes != grc_types[type].bytes)
        found++;
    return (gradcl_type)found;
}

/* Of a real type: also the exponent of its largest value. */
static int exponent_bias(const grc_type *type) {
    return (1 << (8 * type->bytes - type->digits - 1)) - 1;
}

double grc_type_highest(uint32_t type) {
    const grc_type *t = &grc_types[type];
    return t->class & GRC_REALS ? ldexp(2 - ldexp(1, 1 - t->digits), exponent_bias(t)) : ldexp(1, t->digits) - 1;
}

double grc_type_lowest(uint32_t type) {
    return grc_type_is(type, GRC_REALS)    ? -grc_type_highest(type)
           : grc_type_is(type, GRC_SIGNED) ? -ldexp(1, grc_types[type].digits)
                                           : 0;
}

/* These two serve any IEEE-like format below 32 bits. */
static double from_small_float(const grc_type *type, uint64_t bits) {
    int bias = exponent_bias(type), places = type->digits - 1;
    int exponent = (int)(bits >> places) & (2 * bias + 1), fraction = (int)bits & ((1 << places) - 1);
    double magnitude = exponent > 2 * bias ? (fraction ? NAN : INFINITY)
                       : exponent == 0     ? ldexp(fraction, 1 - bias - places)
                                           : ldexp(fraction + (1 << places), exponent - bias - places);
    return bits >> (8 * type->bytes - 1) ? -magnitude : magnitude;
}

static uint64_t to_small_float(const grc_type *type, double value) {
    int bias = exponent_bias(type), places = type->digits - 1, exponent;
    int64_t sign = signbit(value) ? 1 << (8 * type->bytes - 1) : 0, infinity = (2 * bias + 1) << places;
    if (!isfinite(value))
        return (uint64_t)(isnan(value) ? infinity | 1 << (places - 1) : sign | infinity);
    frexp(fmax(fabs(value), ldexp(1, 1 - bias)), &exponent);
    /* A significand that rounds up to the next power of two carries into the exponent by itself. */
    int64_t significand = (int64_t)nearbyint(ldexp(fabs(value), type->digits - exponent));
    return (uint64_t)(sign | grc_min(((int64_t)(exponent + bias - 2) << places) + significand, infinity));
}

/* The host is little-endian, as the device is. */
typedef union element {
    float f32;
    double f64;
    uint64_t bits;
} element;

static element element_at(uint32_t type, const void *data, int64_t offset) {
    element e = {.bits = 0};
    memcpy(&e, (const char *)data + offset * grc_types[type].bytes, (size_t)grc_types[type].bytes);
    return e;
}

static void put_element(uint32_t type, void *data, int64_t offset, element e) {
    memcpy((char *)data + offset * grc_types[type].bytes, &e, (size_t)grc_types[type].bytes);
}

uint64_t grc_wrap_to(uint32_t type, uint64_t value) {
    uint64_t mask = UINT64_MAX >> (64 - 8 * grc_types[type].bytes), sign = mask / 2 + 1;
    if (grc_type_is(type, GRC_BOOLEANS))
        return value != 0;
    return grc_type_is(type, GRC_SIGNED) && value & sign ? value | ~mask : value & mask;
}

uint64_t grc_bits_of_whole(double value) {
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

uint64_t grc_load_integer(uint32_t type, const void *data, int64_t offset) {
    return grc_wrap_to(type, element_at(type, data, offset).bits);
}

void grc_store_integer(uint32_t type, void *data, int64_t offset, uint64_t value) {
    put_element(type, data, offset, (element){.bits = grc_wrap_to(type, value)});
}

double grc_load_element(uint32_t type, const void *data, int64_t offset) {
    if (type == GRADCL_F32) { /* a copy of constant size is inlined, and this is the reference's inner loop */
        float value;
        memcpy(&value, (const char *)data + offset * 4, 4);
        return value;
    }
    if (grc_type_is(type, GRC_REALS)) {
        element e = element_at(type, data, offset);
        return type == GRADCL_F64 ? e.f64 : from_small_float(&grc_types[type], e.bits);
    }
    uint64_t value = grc_load_integer(type, data, offset);
    return grc_type_is(type, GRC_SIGNED) ? (double)(int64_t)value : (double)value;
}

void grc_store_element(uint32_t type, void *data, int64_t offset, double value) {
    if (!grc_type_is(type, GRC_REALS))
        grc_store_integer(type, data, offset, grc_bits_of_whole(value));
    else
        put_element(type, data, offset,
                    type == GRADCL_F32   ? (element){.f32 = (float)value}
                    : type == GRADCL_F64 ? (element){.f64 = value}
                                         : (element){.bits = to_small_float(&grc_types[type], value)});
}

double grc_round_to(uint32_t type, double value) {
    element e;
    grc_store_element(type, &e, 0, value);
    return grc_load_element(type, &e, 0);
}
