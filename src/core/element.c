#include "core/element.h"

#include <math.h>
#include <string.h>

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t to_half(double value) {
    int sign = signbit(value) ? 0x8000 : 0, exponent;
    if (isnan(value))
        return 0x7e00;
    if (fabs(value) >= 65520)
        return (uint16_t)(sign | 0x7c00);
    frexp(fmax(fabs(value), 0x1p-14), &exponent);
    /* A significand that rounds up to 2048 carries into the exponent by itself. */
    int significand = (int)nearbyint(ldexp(fabs(value), 11 - exponent));
    return (uint16_t)(sign | (((exponent + 13) << 10) + significand));
}

typedef union element {
    float f32;
    uint16_t f16;
    int64_t i64;
    int32_t i32;
    uint32_t u32;
} element;

double grc_load_element(uint32_t type, const void *data, int64_t offset) {
    element e = {.i64 = 0};
    if (type == GRADCL_F32) { /* a copy of constant size is inlined, and this is the reference's inner loop */
        memcpy(&e, (const char *)data + offset * 4, 4);
        return e.f32;
    }
    size_t bytes = gradcl_type_bytes((gradcl_type)type);
    memcpy(&e, (const char *)data + (size_t)offset * bytes, bytes);
    if (type == GRADCL_F16)
        return from_half(e.f16);
    if (type == GRADCL_I64)
        return (double)e.i64;
    return type == GRADCL_I32 || e.u32 == UINT32_MAX ? (double)e.i32 : (double)e.u32;
}

void grc_store_element(uint32_t type, void *data, int64_t offset, double value) {
    element e;
    if (type == GRADCL_F32)
        e.f32 = (float)value;
    else if (type == GRADCL_F16)
        e.f16 = to_half(value);
    else if (type == GRADCL_I64)
        e.i64 = (int64_t)value;
    else
        e.u32 = (uint32_t)(int64_t)value;
    size_t bytes = gradcl_type_bytes((gradcl_type)type);
    memcpy((char *)data + (size_t)offset * bytes, &e, bytes);
}
