/* Lanes of float elements that may be any distance apart. */
#include "elementwise/access.cl"

typedef VECTOR(int, T_LANES) ints;

/* A whole vector is built in registers. Lanes past `count` repeat the last one. */
#if VEC == 1
#define DEFINE_SPREAD_ACCESS(type)                                                                                     \
    INLINE vec load_apart_##type(__global const type *from, idx stride, int count) {                                   \
        return load_##type(from);                                                                                      \
    }                                                                                                                  \
    INLINE void store_apart_##type(__global type *to, idx stride, int count, vec value) {                              \
        store_##type(to, value);                                                                                       \
    }
#else
#define DEFINE_SPREAD_ACCESS(type)                                                                                     \
    INLINE vec load_apart_##type(__global const type *from, idx stride, int count) {                                   \
        if (count < VEC || stride == 1)                                                                                \
            return load_lanes_##type(from, count < VEC ? STRIDED : CONTIGUOUS, stride, count);                         \
        float each[VEC];                                                                                               \
        UNROLL                                                                                                         \
        for (int i = 0; i < VEC; i++)                                                                                  \
            each[i] = load_##type(from + i * stride);                                                                  \
        return pack_lanes(each);                                                                                       \
    }                                                                                                                  \
    INLINE void store_apart_##type(__global type *to, idx stride, int count, vec value) {                              \
        store_lanes_##type(to, stride == 1 ? CONTIGUOUS : STRIDED, stride, count, value, false);                       \
    }
#endif

EACH_FLOAT_TYPE(DEFINE_SPREAD_ACCESS)

#define LOAD_APART(name, pointer, stride, count) PASTE(load_apart_, name##_t)(pointer, stride, count)
#define STORE_APART(name, pointer, stride, count, value) PASTE(store_apart_, name##_t)(pointer, stride, count, value)

/* A NaN or infinity counts only where its weight is not 0. */
INLINE vec weighed(vec weight, vec value) {
    return weight == 0.0f ? (vec)0.0f : weight * value;
}
