/* Finishes private floats (accumulation, activation, rounding) and writes them to dst, in any layout. */
#include "common/vector.cl"

#define T_LANES VEC
#include "common/functions.cl"

#define LINE_ELEMENTS (64 / ELEMENT_BYTES(dst))

/* For less than a whole vector. */
#define DEFINE_SHORT_ACCESS_NOW(type, n) DEFINE_ACCESS(type, n, n)
#define DEFINE_SHORT_ACCESS(type, n) DEFINE_SHORT_ACCESS_NOW(type, n)
DEFINE_SHORT_ACCESS(dst_t, 2)
#if VEC >= 8
DEFINE_SHORT_ACCESS(dst_t, 4)
#endif
#if VEC == 16
DEFINE_SHORT_ACCESS(dst_t, 8)
#endif

#define STORE_HALVING(length, whole, rest)                                                                             \
    float##length rest = whole.lo;                                                                                     \
    if (count & length) {                                                                                              \
        PASTE(store_##length##_, dst_t)(to, rest);                                                                     \
        to += length;                                                                                                  \
        rest = whole.hi;                                                                                               \
    }

/* For a count below VEC. */
INLINE void store_first_lanes(__global dst_t *to, vec value, int count) {
#if VEC == 16
    STORE_HALVING(8, value, eight)
#elif VEC == 8
    float8 eight = value;
#endif
#if VEC >= 8
    STORE_HALVING(4, eight, four)
#else
    float4 four = value;
#endif
    STORE_HALVING(2, four, two)
    if (count & 1)
        STORE(dst, to, two.x);
}

/* Writes the first `count` lanes, from 1 to VEC. */
INLINE void store_lanes(SIZES, __global dst_t *to, vec value, int count) {
    if (count == VEC) {
        STORE_VEC(dst, to, activate(sz, ACCUMULATE ? value + LOAD_VEC(dst, to) : value));
        return;
    }
    if (ACCUMULATE) {
        float old[VEC] = {0.0f};
        NO_UNROLL
        for (int i = 0; i < count; i++)
            old[i] = LOAD(dst, to + i);
        value += load_private(old);
    }
    store_first_lanes(to, activate(sz, value), count);
}

/* May read VEC - 1 floats past `from`'s. A large output's whole cache lines bypass the cache. */
INLINE void store_row(SIZES, __global dst_t *to, const float *from, int count) {
    int i = 0, first_line = count;
    if (!ACCUMULATE && sz->stream && count >= 2 * LINE_ELEMENTS)
        first_line = (int)(-((size_t)to / ELEMENT_BYTES(dst)) % LINE_ELEMENTS);
    NO_UNROLL
    while (i < count) {
        if (i == first_line) {
            int lines_end = count - (count - i) % LINE_ELEMENTS;
            NO_UNROLL
            for (; i < lines_end; i += VEC)
                PASTE(stream_, dst_t)(to + i, activate(sz, load_private(from + i)));
            first_line = -1;
        } else {
            int lanes = MIN(VEC, (i < first_line ? first_line : count) - i);
            store_lanes(sz, to + i, load_private(from + i), lanes);
            i += lanes;
        }
    }
}

#ifdef dst_STEP

#define STRIP 256

/* Turns up to STRIP rows of VEC columns into VEC runs of `rows` floats, one after another. */
INLINE void transpose_strip(float *to, const float *from, int pitch, int rows) {
#ifdef NARROW_ROWS
    vec planes[NARROW_ROWS];
    UNROLL
    for (int r = 0; r < NARROW_ROWS; r++)
        planes[r] = load_private(from + r * pitch);
    UNROLL
    for (int r = 0; r < NARROW_ROWS; r++)
        store_private(to + r * VEC, interleave(planes, NARROW_ROWS, r));
#else
    /* Last rows first: what they spoil is then written over. */
    for (int r = (rows - 1) / VEC * VEC; r >= 0; r -= VEC) {
        vec square[VEC];
        UNROLL
        for (int i = 0; i < VEC; i++)
            square[i] = load_private(from + MIN(r + i, rows - 1) * pitch);
        transpose(square);
        UNROLL
        for (int i = 0; i < VEC; i++)
            store_private(to + i * rows + r, square[i]);
    }
#endif
}

/* to[r * row_stride + c * column_stride] = from[r * pitch + c] */
APART void store_block(SIZES, __global dst_t *to, idx row_stride, idx column_stride, const float *from, int pitch,
                       int rows, int columns) {
#if dst_STEP == 1
    if (row_stride == columns && pitch == columns) {
        columns *= rows;
        rows = 1;
    }
    if (ACTIVATION_IS_CHEAP && columns <= 64 && columns % LINE_ELEMENTS == 0) { /* a panel of channels */
        bool stream = !ACCUMULATE && sz->stream && ((size_t)to | row_stride * ELEMENT_BYTES(dst)) % 64 == 0;
        NO_UNROLL
        for (int r = 0; r < rows; r++, to += row_stride, from += pitch) {
            NO_UNROLL
            for (int c = 0; stream && c < columns; c += VEC)
                PASTE(stream_, dst_t)(to + c, activate(sz, load_private(from + c)));
            NO_UNROLL
            for (int c = 0; !stream && c < columns; c += VEC)
                store_lanes(sz, to + c, load_private(from + c), VEC);
        }
        return;
    }
    for (int r = 0; r < rows; r++)
        store_row(sz, to + r * row_stride, from + r * pitch, columns);
#elif dst_STEP == STEP_TRANSPOSED
    float strip[(STRIP + 1) * VEC] ALIGNED;
    for (int r = 0; r < rows; r += STRIP) {
        int length = MIN(rows - r, STRIP), batch = STRIP / length * VEC;
        for (int c = 0; c < columns; c += batch) {
            int count = MIN(columns - c, batch);
            for (int i = 0; i < count; i += VEC)
                transpose_strip(strip + i * length, from + r * pitch + c + i, pitch, length);
            int joined = column_stride == length ? count : 1;
            for (int i = 0; i < count; i += joined)
                store_row(sz, to + (c + i) * column_stride + r, strip + i * length, joined * length);
        }
    }
#else
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++)
            store_lanes(sz, to + r * row_stride + c * column_stride, (vec)(from[r * pitch + c]), 1);
#endif
}

#endif
