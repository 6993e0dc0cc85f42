/* Native vectors for CPU kernels: VEC floats, at any alignment. */
#include "common/prelude.cl"

typedef PASTE(float, VEC) vec;
typedef PASTE(int, VEC) ivec;

#define ALIGNED __attribute__((aligned(64)))

/* How a block lies in a tensor, where it is not a small stride between columns: see grc_define_step. */
#define STEP_TRANSPOSED (-1)
#define STEP_ANY (-2)
#define MAX_STEP 8

#ifdef __clang__
/* PoCL builds vloadN from scalar loads, which overlapping windows turn into shuffles. Its vload_halfN and vstore_halfN
 * crash unless the whole vector is aligned, so halves too are moved as bits, and converted in private memory. */
#define DEFINE_LOOSE(type, n)                                                                                          \
    typedef VECTOR(bits_##type, n) __attribute__((aligned(bytes_##type), may_alias)) loose_##n##_##type;
#define LOAD_BITS(type, n, pointer) (*(__global const loose_##n##_##type *)(pointer))
#define STORE_BITS(type, n, pointer, value) (*(__global loose_##n##_##type *)(pointer) = (value))
typedef vec __attribute__((aligned(4), may_alias)) loose_vec;
typedef ivec __attribute__((aligned(4), may_alias)) loose_ivec;
#define load_ivec(pointer) (*(__global const loose_ivec *)(pointer))
#define load_private(pointer) (*(const loose_vec *)(pointer))
#define store_private(pointer, value) (*(loose_vec *)(pointer) = (value))
#else
#define DEFINE_LOOSE(type, n)
#define LOAD_BITS(type, n, pointer) vload##n(0, (__global const bits_##type *)(pointer))
#define STORE_BITS(type, n, pointer, value) vstore##n(value, 0, (__global bits_##type *)(pointer))
#define load_ivec(pointer) PASTE(vload, VEC)(0, pointer)
#define load_private(pointer) PASTE(vload, VEC)(0, pointer)
#define store_private(pointer, value) PASTE(vstore, VEC)(value, 0, pointer)
#endif

/* Cache hints, where the compiler targets a real CPU and has them. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer), 0, 2)
#define PREFETCH_NEAR(pointer) __builtin_prefetch((const void *)(size_t)(pointer), 0, 3)
#define STREAM(type, pointer, value) __builtin_nontemporal_store(value, (__global type *)(pointer))
#else
#define PREFETCH(pointer) (void)(pointer)
#define PREFETCH_NEAR(pointer) (void)(pointer)
#define STREAM(type, pointer, value) (*(__global type *)(pointer) = (value))
#endif

/* Takes a line from the other cores' caches, which a store would wait for. For a CPU that it does not know, LLVM turns
 * its own such hint into a plain one, though every x86-64 accepts this instruction. */
#if defined(__clang__) && defined(__x86_64__)
#define PREFETCH_TO_WRITE(pointer) __asm__ volatile("prefetchw (%0)" : : "r"((size_t)(pointer)))
#elif defined(__clang__) && defined(__aarch64__)
#define PREFETCH_TO_WRITE(pointer) __builtin_prefetch((const void *)(size_t)(pointer), 1, 3)
#else
#define PREFETCH_TO_WRITE(pointer) (void)(pointer)
#endif

/* load_VERB_TYPE and store_VERB_TYPE, for n elements. */
#define DEFINE_ACCESS(type, n, verb)                                                                                   \
    DEFINE_CODEC(type, n)                                                                                              \
    DEFINE_LOOSE(type, n)                                                                                              \
    INLINE VECTOR(value_##type, n) load_##verb##_##type(__global const type *from) {                                   \
        return decode##n##_##type(LOAD_BITS(type, n, from));                                                           \
    }                                                                                                                  \
    INLINE void store_##verb##_##type(__global type *to, VECTOR(value_##type, n) value) {                              \
        STORE_BITS(type, n, to, encode##n##_##type(value));                                                            \
    }

/* stream_TYPE stores an aligned vector past the cache. */
#define DEFINE_WHOLE_ACCESS_NOW(type, n)                                                                               \
    DEFINE_ACCESS(type, n, vec)                                                                                        \
    INLINE void stream_##type(__global type *to, VECTOR(value_##type, n) value) {                                      \
        STREAM(VECTOR(bits_##type, n), to, encode##n##_##type(value));                                                 \
    }
#define DEFINE_WHOLE_ACCESS_OF(type, n) DEFINE_WHOLE_ACCESS_NOW(type, n)
#define DEFINE_WHOLE_ACCESS(type) DEFINE_WHOLE_ACCESS_OF(type, VEC)

EACH_TYPE(DEFINE_WHOLE_ACCESS)

#define LOAD_VEC(name, pointer) PASTE(load_vec_, name##_t)(pointer)
#define STORE_VEC(name, pointer, value) PASTE(store_vec_, name##_t)(pointer, value)

#define LANES_4(f, i) f(i), f(i + 1), f(i + 2), f(i + 3)
#define LANES_8(f, i) LANES_4(f, i), LANES_4(f, i + 4)
#define LANES_16(f, i) LANES_8(f, i), LANES_8(f, i + 8)
/* f(0), f(1), ... for each lane. */
#define EACH_LANE(f) PASTE(LANES_, VEC)(f, 0)

/* With a constant i, vectors built from lanes compile to shuffles. */
INLINE float lane(vec v, int i) {
#ifdef __clang__
    return v[i];
#else
    float lanes[VEC];
    store_private(lanes, v);
    return lanes[i];
#endif
}

/* Vector `which` of the sequence that takes one element from each of `ways` vectors in turn. */
INLINE vec interleave(const vec *from, int ways, int which) {
#define PICK(i) lane(from[(which * VEC + (i)) % ways], (which * VEC + (i)) / ways)
    return (vec)(EACH_LANE(PICK));
#undef PICK
}

/* Every `step`th element of consecutive vectors, from element `first`. */
INLINE vec every_nth(const vec *from, int step, int first) {
#define PICK(i) lane(from[(first + (i)*step) / VEC], (first + (i)*step) % VEC)
    return (vec)(EACH_LANE(PICK));
#undef PICK
}

#if VEC == 8
/* AVX2 shuffles are cheap only within a half, so the four quarters are transposed first and then swapped. */
INLINE void transpose(vec *rows) {
    vec zipped[VEC], quarters[VEC];
    UNROLL
    for (int i = 0; i < VEC; i += 2) {
        vec a = rows[i], b = rows[i + 1];
        zipped[i] = (vec)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5);
        zipped[i + 1] = (vec)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7);
    }
    UNROLL
    for (int i = 0; i < VEC; i += 2) {
        vec a = zipped[i - i % 4 / 2], b = zipped[i - i % 4 / 2 + 2];
        quarters[i] = (vec)(a.s0, a.s1, b.s0, b.s1, a.s4, a.s5, b.s4, b.s5);
        quarters[i + 1] = (vec)(a.s2, a.s3, b.s2, b.s3, a.s6, a.s7, b.s6, b.s7);
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        rows[i] = (vec)(quarters[i].lo, quarters[i + 4].lo);
        rows[i + 4] = (vec)(quarters[i].hi, quarters[i + 4].hi);
    }
}
#else
INLINE void transpose(vec *rows) {
    UNROLL
    for (int round = 1; round < VEC; round *= 2) {
        vec next[VEC];
        UNROLL
        for (int i = 0; i < VEC / 2; i++) {
            next[i] = (vec)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + VEC / 2] = (vec)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
        UNROLL
        for (int i = 0; i < VEC; i++)
            rows[i] = next[i];
    }
}
#endif

#define AS_VEC PASTE(as_float, VEC)
#define AS_IVEC PASTE(as_int, VEC)
#define CONSECUTIVE(i) (i)
#define LANE_NUMBERS ((ivec)(EACH_LANE(CONSECUTIVE)))

INLINE vec permute_one(vec from, ivec lanes) {
#if VEC == 16 && defined(__AVX512F__)
    return __builtin_ia32_permvarsf512(from, lanes);
#elif VEC == 8 && defined(__AVX2__)
    return __builtin_ia32_permvarsf256(from, lanes);
#else
    return shuffle(from, PASTE(as_uint, VEC)(lanes));
#endif
}

INLINE ivec ints_at(const int *from) {
    return AS_IVEC(load_private((const float *)from));
}

INLINE void store_ints(int *to, ivec value) {
    store_private((float *)to, AS_VEC(value));
}

/* Both may write up to VEC - 1 floats too many. */
INLINE void fill_private(float *to, int count, float value) {
    NO_UNROLL
    for (int i = 0; i < count; i += VEC)
        store_private(to + i, (vec)(value));
}

INLINE void copy_private(float *to, const float *from, int count) {
    NO_UNROLL
    for (int i = 0; i < count; i += VEC)
        store_private(to + i, load_private(from + i));
}
