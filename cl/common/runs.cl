/* Runs of four elements in global memory, for GPU kernels. */
#include "common/prelude.cl"

/* The hint keeps Intel's CPU compiler from vectorising across work-items, which gets a float4's lanes wrong. */
#define RUNS_KERNEL __attribute__((vec_type_hint(float4))) KERNEL

/* How a run lies, known at compile time. A single element is a run's first component. */
#define RUN_SINGLE 0
#define RUN_CONTIGUOUS 1
#define RUN_STRIDED 2
#define RUN_LENGTH(kind) ((kind) == RUN_SINGLE ? 1 : 4)

/* vload4 promises only an element's alignment, so GPU compilers make four loads of it. */
#define IS_ALIGNED(type, pointer) (((uint)(size_t)(pointer) & (4 * bytes_##type - 1)) == 0)
#define DEFINE_RUN_CODEC(type) DEFINE_CODEC(type, 4)
#define DEFINE_ALIGNED_ACCESS(type)                                                                                    \
    INLINE VECTOR(value_##type, 4) load4_##type(__global const type *from) {                                           \
        return decode4_##type(*(__global const VECTOR(bits_##type, 4) *)from);                                         \
    }                                                                                                                  \
    INLINE void store4_##type(__global type *to, VECTOR(value_##type, 4) value) {                                      \
        *(__global VECTOR(bits_##type, 4) *)to = encode4_##type(value);                                                \
    }

EACH_TYPE(DEFINE_RUN_CODEC)
EACH_TYPE_BUT_HALF(DEFINE_ALIGNED_ACCESS)
#define load4_half(pointer) vloada_half4(0, pointer)
#define store4_half(pointer, value) vstorea_half4_rte(value, 0, pointer)

/* Some drivers execute a guarded load anyway, so the address is made safe too. That has a price: choosing the value
 * waits for the load, where other work could have gone on. */
#ifdef OBEYS_LOAD_GUARDS
#define GUARDS_SUFFICE true
#else
#define GUARDS_SUFFICE false
#endif

#define DEFINE_RUNS(type)                                                                                              \
    INLINE float load_if_##type(__global const type *data, idx offset, bool wanted) {                                  \
        if (GUARDS_SUFFICE)                                                                                            \
            return wanted ? load_##type(data + offset) : 0.0f;                                                         \
        float value = load_##type(data + (wanted ? offset : 0));                                                       \
        return wanted ? value : 0.0f;                                                                                  \
    }                                                                                                                  \
    INLINE float4 load_run_##type(__global const type *data, int kind, idx offset, idx stride, idx first, idx end) {   \
        if (kind == RUN_CONTIGUOUS && first <= 0 && end >= 4 && IS_ALIGNED(type, data + offset))                       \
            return load4_##type(data + offset);                                                                        \
        float4 run = (float4)(load_if_##type(data, offset, first <= 0 && end > 0), 0.0f, 0.0f, 0.0f);                  \
        stride = kind == RUN_CONTIGUOUS ? 1 : stride;                                                                  \
        if (kind != RUN_SINGLE) {                                                                                      \
            run.y = load_if_##type(data, offset + stride, first <= 1 && end > 1);                                      \
            run.z = load_if_##type(data, offset + 2 * stride, first <= 2 && end > 2);                                  \
            run.w = load_if_##type(data, offset + 3 * stride, first <= 3 && end > 3);                                  \
        }                                                                                                              \
        return run;                                                                                                    \
    }                                                                                                                  \
    INLINE float4 load_clamped_run_##type(__global const type *data, int kind, idx offset, idx stride, idx end) {      \
        if (kind == RUN_CONTIGUOUS && end >= 4 && IS_ALIGNED(type, data + offset))                                     \
            return load4_##type(data + offset);                                                                        \
        if (kind == RUN_SINGLE)                                                                                        \
            return (float4)load_##type(data + offset);                                                                 \
        stride = kind == RUN_CONTIGUOUS ? 1 : stride;                                                                  \
        return (float4)(load_##type(data + offset), load_##type(data + (offset + MIN(1, end - 1) * stride)),           \
                        load_##type(data + (offset + MIN(2, end - 1) * stride)),                                       \
                        load_##type(data + (offset + MIN(3, end - 1) * stride)));                                      \
    }                                                                                                                  \
    INLINE void store_one_##type(__global type *to, float value, bool accumulate) {                                    \
        store_##type(to, accumulate ? value + load_##type(to) : value);                                                \
    }                                                                                                                  \
    INLINE void store_run_##type(__global type *data, int kind, idx offset, idx stride, idx end, float4 run,           \
                                 bool accumulate) {                                                                    \
        if (kind == RUN_CONTIGUOUS && end >= 4 && IS_ALIGNED(type, data + offset)) {                                   \
            store4_##type(data + offset, accumulate ? run + load4_##type(data + offset) : run);                        \
            return;                                                                                                    \
        }                                                                                                              \
        if (end > 0)                                                                                                   \
            store_one_##type(data + offset, run.x, accumulate);                                                        \
        if (kind != RUN_SINGLE && end > 1)                                                                             \
            store_one_##type(data + (offset + stride), run.y, accumulate);                                             \
        if (kind != RUN_SINGLE && end > 2)                                                                             \
            store_one_##type(data + (offset + 2 * stride), run.z, accumulate);                                         \
        if (kind != RUN_SINGLE && end > 3)                                                                             \
            store_one_##type(data + (offset + 3 * stride), run.w, accumulate);                                         \
    }

EACH_FLOAT_TYPE(DEFINE_RUNS)

/* `data` is the tensor's first element. Components outside [first, end) read as 0, and are not written. */
#define LOAD_RUN(name, data, kind, offset, stride, first, end)                                                         \
    PASTE(load_run_, name##_t)(data, kind, offset, stride, first, end)
#define STORE_RUN(name, data, kind, offset, stride, end, run, accumulate)                                              \
    PASTE(store_run_, name##_t)(data, kind, offset, stride, end, run, accumulate)
/* Adds what dst holds if it accumulates, and then activates. It reads no element that another work-item writes. */
#define FINISH_RUN(data, offset, stride, end, run, accumulate)                                                         \
    do {                                                                                                               \
        float4 finished = (run);                                                                                       \
        if ((accumulate) && (end) > 0)                                                                                 \
            finished += LOAD_CLAMPED_RUN(dst, data, DST_RUN, offset, stride, end);                                     \
        STORE_RUN(dst, data, DST_RUN, offset, stride, end, activate(sz, finished), false);                             \
    } while (0)
/* For a run whose components past `end` are dropped: they repeat its last one, which needs no guards. */
#define LOAD_CLAMPED_RUN(name, data, kind, offset, stride, end)                                                        \
    PASTE(load_clamped_run_, name##_t)(data, kind, offset, stride, end)
#define LOAD_IF(name, data, offset, wanted) PASTE(load_if_, name##_t)(data, offset, wanted)

#define COMPONENT(run, i) ((i) == 0 ? (run).x : (i) == 1 ? (run).y : (i) == 2 ? (run).z : (run).w)

/* A workspace need only be aligned to 4 bytes. Its users reserve 12 more, and skip this many words. */
#define WORDS_TO_ALIGN(pointer) (-((uint)(size_t)(pointer) / 4) % 4)
