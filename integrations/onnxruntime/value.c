#include "value.h"

#include <math.h>
#include <string.h>

list repeated(int count, int64_t each) {
    list made = {0};
    while (made.count < count && made.count < COUNT(made.at))
        made.at[made.count++] = each;
    return made;
}

list counting(int first, int end) {
    list made = repeated(end - first, first);
    for (int i = 0; i < made.count; i++)
        made.at[i] += i;
    return made;
}

list sizes_between(value x, int first, int end) {
    list made = {0};
    for (int axis = first < 0 ? 0 : first; axis < end && axis < x.rank; axis++)
        made.at[made.count++] = x.sizes[axis];
    return made;
}

list sizes_of(value x) {
    return sizes_between(x, 0, x.rank);
}

list chained(list a, list b) {
    for (int i = 0; i < b.count && a.count < COUNT(a.at); i++)
        a.at[a.count++] = b.at[i];
    return a;
}

bool contains(list numbers, int64_t number) {
    for (int i = 0; i < numbers.count; i++)
        if (numbers.at[i] == number)
            return true;
    return false;
}

bool lists_equal(list a, list b) {
    return a.count == b.count && !memcmp(a.at, b.at, a.count * sizeof a.at[0]);
}

int64_t product_of(list sizes) {
    int64_t product = 1;
    for (int i = 0; i < sizes.count; i++) {
        if (sizes.at[i] <= 0)
            return 0;
        product = product > MAX_ELEMENTS / sizes.at[i] ? MAX_ELEMENTS + 1 : product * sizes.at[i];
    }
    return product;
}

int64_t count_of(value x) {
    return product_of(sizes_of(x));
}

size_t bytes_of(value x) {
    return (size_t)count_of(x) * gradcl_type_bytes(x.type);
}

gradcl_tensor tensor_of(value x) {
    gradcl_tensor tensor = {.type = x.type, .layout = x.rank ? GRADCL_CHANNELS_FIRST : GRADCL_NO_AXES, .rank = x.rank};
    memcpy(tensor.sizes, x.sizes, x.rank * sizeof x.sizes[0]);
    return tensor;
}

/* float16 and bfloat16 differ only in how many of their 15 bits are the fraction. */
static int fraction_bits(gradcl_type type) {
    return type == GRADCL_F16 ? 10 : 7;
}

static double from_half(uint16_t bits, int digits) {
    int top = 0x7fff >> digits, exponent = (bits & 0x7fff) >> digits, fraction = bits & ((1 << digits) - 1);
    double size = fraction ? NAN : INFINITY;
    if (exponent < top)
        size = ldexp(exponent ? fraction + (1 << digits) : fraction, (exponent ? exponent : 1) - top / 2 - digits);
    return bits >> 15 ? -size : size;
}

static uint16_t to_half(double real, int digits) {
    int top = 0x7fff >> digits, infinity = top << digits, sign = signbit(real) ? 0x8000 : 0;
    if (!isfinite(real))
        return (uint16_t)(isnan(real) ? 0x7fff : sign | infinity);
    int exponent = real == 0 ? 1 : (int)larger(ilogb(real) + top / 2, 1);
    /* The leading 1, and a carry from rounding, add themselves to the exponent. */
    int bits = ((exponent - 1) << digits) + (int)nearbyint(ldexp(fabs(real), digits + top / 2 - exponent));
    return (uint16_t)(sign | smaller(bits, infinity));
}

static bool has_element(value x, int64_t i) {
    return x.host && i >= 0 && i < count_of(x);
}

static double stored_real(value x, int64_t i) {
    if (x.type == GRADCL_F32)
        return ((const float *)x.host)[i];
    if (x.type == GRADCL_F64)
        return ((const double *)x.host)[i];
    return from_half(((const uint16_t *)x.host)[i], fraction_bits(x.type));
}

static int64_t stored_whole(value x, int64_t i) {
    switch (x.type) {
    case GRADCL_BOOL:
        return ((const uint8_t *)x.host)[i] != 0;
    case GRADCL_I8:
        return ((const int8_t *)x.host)[i];
    case GRADCL_U8:
        return ((const uint8_t *)x.host)[i];
    case GRADCL_I16:
        return ((const int16_t *)x.host)[i];
    case GRADCL_U16:
        return ((const uint16_t *)x.host)[i];
    case GRADCL_I32:
        return ((const int32_t *)x.host)[i];
    case GRADCL_U32:
        return ((const uint32_t *)x.host)[i];
    default:
        return ((const int64_t *)x.host)[i];
    }
}

double real_at(value x, int64_t i) {
    if (!has_element(x, i))
        return 0;
    if (is_real(x.type))
        return stored_real(x, i);
    return x.type == GRADCL_U64 ? (double)(uint64_t)stored_whole(x, i) : (double)stored_whole(x, i);
}

int64_t whole_at(value x, int64_t i) {
    if (!has_element(x, i))
        return 0;
    if (!is_real(x.type))
        return stored_whole(x, i);
    double real = stored_real(x, i);
    return isnan(real) ? 0 : real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

void store_element(gradcl_type type, void *data, int64_t i, double real, int64_t whole) {
    size_t bytes = gradcl_type_bytes(type);
    if (type == GRADCL_F32)
        ((float *)data)[i] = (float)real;
    else if (type == GRADCL_F64)
        ((double *)data)[i] = real;
    else if (bytes == 1)
        ((uint8_t *)data)[i] = type == GRADCL_BOOL ? whole != 0 : (uint8_t)whole;
    else if (bytes == 2)
        ((uint16_t *)data)[i] = is_real(type) ? to_half(real, fraction_bits(type)) : (uint16_t)whole;
    else if (bytes == 4)
        ((uint32_t *)data)[i] = (uint32_t)whole;
    else
        ((int64_t *)data)[i] = whole;
}
