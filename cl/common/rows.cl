/* What the CPU pooling and resampling kernels share: src/solvers/row_plan.h describes their tables.
 *
 * A work-item takes one segment of many rows. It first combines whole input rows, which is vectorised as they lie in
 * memory. It then combines along the row, where each vector of outputs is a few terms: a permutation of one window of
 * the combined row, with a weight for each lane. Privately a row is packed [pixel][lane]. */
#include "store.cl"
#include "taps.cl"

#define OUTER_AXES 4

typedef struct {
    int output, outputs; /* pixels */
    int input, inputs;
    int owned, owned_count; /* the input pixels that a max-pooling gradient writes */
    int first_vector;
} segment;

typedef struct {
    int window, pattern;
} term;

typedef struct {
    ivec lanes; /* negative where the term adds nothing */
    vec weights;
} pattern;

INLINE pattern pattern_of(SIZES, term t) {
    __global const int *words = TABLE(int, patterns) + t.pattern * (2 * VEC);
    pattern p = {load_ivec(words), load_vec_float((__global const float *)words + VEC)};
    return p;
}

#define AS_VEC PASTE(as_float, VEC)
#define AS_IVEC PASTE(as_int, VEC)

INLINE vec permute_one(vec from, ivec lanes) {
#if VEC == 16 && defined(__AVX512F__)
    return __builtin_ia32_permvarsf512(from, lanes);
#elif VEC == 8 && defined(__AVX2__)
    return __builtin_ia32_permvarsf256(from, lanes);
#else
    return shuffle(from, PASTE(as_uint, VEC)(lanes));
#endif
}

/* Picks lanes from a window of SOURCES vectors. */
INLINE vec permute(const float *window, ivec lanes) {
#if SOURCES == 1
    return permute_one(load_private(window), lanes);
#elif VEC == 16 && defined(__AVX512F__)
    return __builtin_ia32_vpermi2varps512(load_private(window), lanes, load_private(window + VEC));
#else
    return lanes < VEC ? permute_one(load_private(window), lanes) : permute_one(load_private(window + VEC), lanes);
#endif
}

/* A row in a tensor is `count` pieces of `length` elements: one if its pixels follow each other, else one a pixel. */
typedef struct {
    int count, length;
    idx pitch, step;
} pieces;

INLINE pieces pieces_of(SIZES, __global const idx *strides, int pixels) {
    idx pixel = strides[OUTER_AXES], lane = strides[OUTER_AXES + 1];
    bool joined = pixel == sz->lanes * lane;
    pieces p = {joined ? 1 : pixels, (joined ? pixels : 1) * sz->lanes, pixel, lane};
    return p;
}

/* read_NAME loads the first `count` lanes; the rest are unspecified. It reads nothing at or past `end`. */
#define DEFINE_READ(name)                                                                                              \
    APART void read_slowly_##name(float *to, __global const name##_t *from, idx step, int count) {                     \
        NO_UNROLL                                                                                                      \
        for (int i = 0; i < VEC; i++)                                                                                  \
            to[i] = i < count ? LOAD(name, from + i * step) : 0.0f;                                                    \
    }                                                                                                                  \
                                                                                                                       \
    INLINE vec read_##name(__global const name##_t *from, idx step, int count, __global const name##_t *end) {         \
        if (name##_STEP == 0)                                                                                          \
            return (vec)(LOAD(name, from));                                                                            \
        if (name##_STEP == 1 && end - from >= VEC)                                                                     \
            return LOAD_VEC(name, from);                                                                               \
        float lanes[VEC];                                                                                              \
        read_slowly_##name(lanes, from, step, count);                                                                  \
        return load_private(lanes);                                                                                    \
    }

/* Collects rows that follow each other both privately and in dst, to write them as one. */
typedef struct {
    __global dst_t *to;
    const float *from;
    int count;
} writer;

APART void write_elements(SIZES, __global dst_t *to, const float *from, int count) {
    if (UNIT_DST) {
        store_row(sz, to, from, count);
        return;
    }
    for (int i = 0; i < count; i++)
        store_lanes(sz, to + i * sz->dst_stride[OUTER_AXES + 1], (vec)(from[i]), 1);
}

INLINE void flush(SIZES, writer *w) {
    if (w->count)
        write_elements(sz, w->to, w->from, w->count);
    w->count = 0;
}

INLINE void write_row(SIZES, writer *w, __global dst_t *to, const float *from, pieces p) {
    for (int i = 0; i < p.count; i++, to += p.pitch, from += p.length) {
        if (!UNIT_DST || to != w->to + w->count || from != w->from + w->count) {
            flush(sz, w);
            w->to = to;
            w->from = from;
        }
        w->count += p.length;
    }
}

INLINE idx row_offset(__global const idx *strides, const idx *at) {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3];
}

INLINE void locate_row(__global const idx *sizes, idx row, idx *at) {
    UNROLL
    for (int axis = OUTER_AXES - 1; axis >= 0; axis--)
        at[axis] = take_digit(&row, sizes[axis]);
}

/* True if more than the last axis moved. */
INLINE bool next_row(__global const idx *sizes, idx *at) {
    UNROLL
    for (int axis = OUTER_AXES - 1; axis >= 0; axis--) {
        if (++at[axis] < sizes[axis])
            return axis < OUTER_AXES - 1;
        at[axis] = 0;
    }
    return true;
}

/* A work-item's segments, and its rows or blocks. */
typedef struct {
    idx first_segment, end_segment, first_unit, end_unit;
} share;

INLINE share share_of(SIZES, idx item) {
    idx segment = take_digit(&item, CEIL_DIV(sz->segment_count, sz->segments_per_item)) * sz->segments_per_item, unit = item * sz->units_per_item;
    share s = {segment, MIN(segment + sz->segments_per_item, sz->segment_count), unit, MIN(unit + sz->units_per_item, sz->unit_count)};
    return s;
}
