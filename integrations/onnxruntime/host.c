#include "host.h"

#include <math.h>
#include <string.h>

#define SHAPE_TYPES (TYPE(GRADCL_I64) | TYPE(GRADCL_I32) | TYPE(GRADCL_BOOL))

bool fits_on_host(value y, const value *sources, int count) {
    for (int i = 0; i < count; i++)
        if (!sources[i].host && count_of(sources[i]))
            return false;
    return y.type && count_of(y) <= HOST_LIMIT;
}

void *host_elements(tracer *t, value *y) {
    void *data = take(t, count_of(*y), gradcl_type_bytes(y->type));
    y->host = data;
    if (!data)
        *y = (value){0};
    return data;
}

list packed_strides(value x) {
    list strides = repeated(x.rank, 1);
    for (int axis = 0; axis < x.rank; axis++)
        strides.at[axis] = product_of(sizes_between(x, axis + 1, x.rank));
    return strides;
}

value host_view(tracer *t, value y, value x, int64_t first, list strides) {
    char *data = host_elements(t, &y);
    size_t bytes = gradcl_type_bytes(x.type);
    for (int64_t i = 0; data && i < count_of(y); i++) {
        int64_t at = first, rest = i;
        for (int axis = y.rank - 1; axis >= 0; rest /= y.sizes[axis--])
            at += rest % y.sizes[axis] * strides.at[axis];
        memcpy(data + i * bytes, (const char *)x.host + at * bytes, bytes);
    }
    return y;
}

value host_broadcast(tracer *t, value y, value x) {
    list strides = packed_strides(x);
    for (int axis = 0; axis < x.rank; axis++)
        strides.at[axis] *= x.sizes[axis] != 1;
    return host_view(t, y, x, 0, chained(repeated(y.rank - x.rank, 0), strides));
}

value host_join(tracer *t, value y, const value *parts, int count, int axis) {
    int64_t rows = product_of(sizes_between(y, 0, axis));
    char *data = host_elements(t, &y);
    for (int64_t row = 0; data && row < rows; row++)
        for (int i = 0; i < count; i++) {
            size_t bytes = bytes_of(parts[i]) / rows;
            memcpy(data, (const char *)parts[i].host + row * bytes, bytes);
            data += bytes;
        }
    return y;
}

value host_gather(tracer *t, value y, value x, value indices, int axis) {
    int64_t rows = product_of(sizes_between(x, 0, axis)), size = x.sizes[axis];
    size_t bytes = product_of(sizes_between(x, axis + 1, x.rank)) * gradcl_type_bytes(x.type);
    char *data = host_elements(t, &y);
    for (int64_t row = 0; data && row < rows; row++)
        for (int64_t i = 0; i < count_of(indices); i++, data += bytes)
            memcpy(data, (const char *)x.host + (row * size + (whole_at(indices, i) + size) % size) * bytes, bytes);
    return y;
}

value host_cast(tracer *t, value x, gradcl_type type) {
    value y = shaped(t, type, sizes_of(x));
    /* The device knows where the narrower integers stop. */
    bool saturates = is_real(x.type) && (TYPE(type) & INTEGERS) && type != GRADCL_I64;
    if (saturates || !fits_on_host(y, &x, 1))
        return (value){0};
    void *data = host_elements(t, &y);
    for (int64_t i = 0; data && i < count_of(y); i++)
        store_element(type, data, i, real_at(x, i), type == GRADCL_BOOL ? real_at(x, i) != 0 : whole_at(x, i));
    return y;
}

/* clang-format off */
typedef enum function_id {
    ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, ABS, MINIMUM, MAXIMUM, FLOOR, CEIL, WHERE,
    SQRT, RECIPROCAL, POW,                                    /* of reals only */
    FMOD, REMAINDER,                                          /* of integers only */
    EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, NOT, AND, OR, /* these give bool */
    FUNCTION_COUNT
} function_id;

static const char *const function_names[FUNCTION_COUNT] = {
    "add", "subtract", "multiply", "divide", "negate", "abs", "minimum", "maximum", "floor", "ceil", "where",
    "sqrt", "reciprocal", "pow",
    "fmod", "remainder",
    "equal", "less", "less_equal", "greater", "greater_equal", "logical_not", "logical_and", "logical_or",
};

static double real_result(function_id f, double a, double b, double c) {
    switch (f) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case NEGATE: return -a;
    case ABS: return fabs(a);
    case MINIMUM: return a < b || isnan(a) ? a : b;
    case MAXIMUM: return a > b || isnan(a) ? a : b;
    case FLOOR: return floor(a);
    case CEIL: return ceil(a);
    case WHERE: return a != 0 ? b : c;
    case SQRT: return sqrt(a);
    case RECIPROCAL: return 1 / a;
    default: return pow(a, b);
    }
}

/* Wraps and divides by 0 as the device does. */
static int64_t whole_result(function_id f, int64_t a, int64_t b, int64_t c) {
    int64_t negated = (int64_t)(0 - (uint64_t)a), rest = b == 0 || b == -1 ? 0 : a % b;
    switch (f) {
    case ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
    case SUBTRACT: return (int64_t)((uint64_t)a - (uint64_t)b);
    case MULTIPLY: return (int64_t)((uint64_t)a * (uint64_t)b);
    case DIVIDE: return b == 0 ? 0 : b == -1 ? negated : a / b;
    case NEGATE: return negated;
    case ABS: return a < 0 ? negated : a;
    case MINIMUM: return smaller(a, b);
    case MAXIMUM: return larger(a, b);
    case WHERE: return a ? b : c;
    case FMOD: return rest;
    case REMAINDER: return rest && (rest < 0) != (b < 0) ? rest + b : rest;
    case EQUAL: return a == b;
    case LESS: return a < b;
    case LESS_EQUAL: return a <= b;
    case GREATER: return a > b;
    case GREATER_EQUAL: return a >= b;
    case NOT: return !a;
    case AND: return a && b;
    case OR: return a || b;
    default: return a;
    }
}
/* clang-format on */

value host_elementwise(tracer *t, const char *function, list sizes, const value *arguments, int count) {
    function_id f = ADD;
    while (f < FUNCTION_COUNT && strcmp(function_names[f], function) != 0)
        f++;
    gradcl_type type = arguments[count - 1].type;
    bool real = is_real(type), is_done = real ? f <= POW : (TYPE(type) & SHAPE_TYPES) && (f < SQRT || f > POW);
    value y = shaped(t, f >= EQUAL ? GRADCL_BOOL : type, sizes), spread[3] = {{0}};
    if (f == FUNCTION_COUNT || !is_done || count > COUNT(spread) || (f != WHERE && arguments[0].type != type) ||
        !fits_on_host(y, arguments, count))
        return (value){0};
    for (int k = 0; k < count; k++)
        spread[k] = host_broadcast(t, shaped(t, arguments[k].type, sizes), arguments[k]);
    void *data = host_elements(t, &y);
    for (int64_t i = 0; data && i < count_of(y); i++)
        store_element(y.type, data, i,
                      real ? real_result(f, real_at(spread[0], i), real_at(spread[1], i), real_at(spread[2], i)) : 0,
                      whole_result(f, whole_at(spread[0], i), whole_at(spread[1], i), whole_at(spread[2], i)));
    return y;
}
