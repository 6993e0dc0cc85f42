/* Fold, and the gradients of slices, tiles and pads: see src/solvers/index/add_up.c. A work-item adds up stretches of
 * COLUMNS along axis 0, from every combination of what lands on its place along the other axes. */
#include "elementwise/access.cl"

#define COLUMNS (ON_CPU ? 1024 : 1)
#define BLOCK_TERMS 4096

typedef PASTE(value_, dst_t) total;

typedef struct {
    idx first, step, count, pitch, repeats, src, src_step, src_pitch;
} lattice;

/* For a numerator that is not negative. */
INLINE idx quotient(idx a, idx b) {
    return b == 1 ? a : a / b;
}

/* Those that may land from `low` to `high`. Returns the end. */
INLINE idx repeats_within(__global const lattice *l, idx low, idx high, idx *first) {
    idx before = low - l->first - (l->count - 1) * l->step, within = high - l->first;
    *first = before <= 0 ? 0 : l->pitch ? quotient(before + l->pitch - 1, l->pitch) : l->repeats;
    return within < 0 ? 0 : l->pitch ? MIN(quotient(within, l->pitch) + 1, l->repeats) : l->repeats;
}

typedef struct {
    idx lattice, repeat, end, src;
} cursor;

INLINE cursor before_first(SIZES, int axis) {
    return (cursor){sz->lattice_start[axis] - 1};
}

/* Moves to the next element that lands on `at`; false if there is none. */
INLINE bool find_next(SIZES, int axis, idx at, cursor *c) {
    for (c->repeat++;; c->repeat++) {
        while (c->repeat >= c->end) {
            if (++c->lattice >= sz->lattice_start[axis + 1])
                return false;
            c->end = repeats_within(TABLE(lattice, lattices) + c->lattice, at, at, &c->repeat);
        }
        __global const lattice *l = TABLE(lattice, lattices) + c->lattice;
        idx distance = at - l->first - c->repeat * l->pitch, i = quotient(distance, l->step);
        c->src = l->src + i * l->src_step + c->repeat * l->src_pitch;
        if (i * l->step == distance)
            return true;
        c->repeat = l->pitch ? c->repeat : c->end;
    }
}

/* Rounding errors grow with a block of terms, and not with all of them. */
typedef struct {
    total block[COLUMNS + VEC], earlier[COLUMNS];
    idx terms;
} sums;

INLINE void add_stretch(total *to, idx to_step, __global const src_t *from, idx from_step, idx count) {
    idx i = 0;
#if VEC > 1
    NO_UNROLL
    for (; to_step == 1 && from_step == 1 && i + VEC <= count; i += VEC)
        unpack_lanes(pack_lanes(to + i) + LOAD_VEC(src, from + i), to + i);
#endif
    NO_UNROLL
    for (; i < count; i++)
        to[ON_CPU ? i * to_step : 0] += LOAD(src, from + i * from_step);
}

INLINE void add_row(SIZES, __global const src_t *src, idx low, idx columns, sums *s) {
    for (idx number = 0; number < sz->lattice_start[1]; number++) {
        __global const lattice *l = TABLE(lattice, lattices) + number;
        for (idx repeat, end = repeats_within(l, low, low + columns - 1, &repeat); repeat < end; repeat++) {
            idx start = l->first + repeat * l->pitch - low,
                first = start < 0 ? quotient(l->step - 1 - start, l->step) : 0;
            idx count = MIN(quotient(columns - 1 - start, l->step) + 1, l->count) - first;
            add_stretch(s->block + (ON_CPU ? start + first * l->step : 0), l->step,
                        src + (l->src + repeat * l->src_pitch + first * l->src_step), l->src_step, count);
            if (++s->terms % BLOCK_TERMS)
                continue;
            NO_UNROLL
            for (idx i = 0; i < (ON_CPU ? columns : 1); i++) {
                s->earlier[i] = (s->terms > BLOCK_TERMS ? s->earlier[i] : 0) + s->block[i];
                s->block[i] = 0;
            }
        }
    }
}

INLINE void add_rows(SIZES, __global const src_t *src, const idx *at, idx columns, sums *s) {
    cursor cursors[RANK], firsts[RANK];
    bool more = true;
    UNROLL
    for (int axis = 1; axis < RANK; axis++) {
        firsts[axis] = before_first(sz, axis);
        more &= find_next(sz, axis, at[axis], &firsts[axis]);
        cursors[axis] = firsts[axis];
    }
    while (more) {
        idx offset = 0;
        UNROLL
        for (int axis = 1; axis < RANK; axis++)
            offset += cursors[axis].src;
        add_row(sz, src + offset, at[0], columns, s);
        more = false;
        UNROLL
        for (int axis = 1; axis < RANK; axis++) {
            if (!more && !(more = find_next(sz, axis, at[axis], &cursors[axis])))
                cursors[axis] = firsts[axis];
        }
    }
}

KERNEL add_up(WORK, INPUT(src), OUTPUT(dst)) {
    TAKE_WORK(item);
    idx at[RANK], first = item * sz->turns, rest = first;
    UNROLL
    for (int axis = 0; axis < RANK; axis++)
        at[axis] = axis ? take_digit(&rest, sz->size[axis]) : take_digit(&rest, sz->pieces) * COLUMNS;
    for (idx left = MIN(sz->turns, sz->units - first); left > 0; left--) {
        idx columns = ON_CPU ? MIN(sz->size[0] - at[0], COLUMNS) : 1, stride = sz->dst_stride[0];
        sums s;
        s.terms = 0;
        NO_UNROLL
        for (idx i = 0; i < columns; i += VEC)
            unpack_lanes((LANES_OF(PASTE(value_, dst_t)))0, s.block + i);
        add_rows(sz, src + src_offset, at, columns, &s);
        __global dst_t *to = dst + dst_offset;
        UNROLL
        for (int axis = 0; axis < RANK; axis++)
            to += at[axis] * sz->dst_stride[axis];
        idx i = 0;
#if VEC > 1
        NO_UNROLL
        for (; stride == 1 && s.terms < BLOCK_TERMS && i + VEC <= columns; i += VEC)
            STORE_VEC(dst, to + i,
                      ACCUMULATE ? pack_lanes(s.block + i) + LOAD_VEC(dst, to + i) : pack_lanes(s.block + i));
#endif
        NO_UNROLL
        for (; i < columns; i++) {
            total sum = s.block[i] + (s.terms >= BLOCK_TERMS ? s.earlier[i] : 0);
            STORE(dst, to + i * stride, ACCUMULATE ? sum + LOAD(dst, to + i * stride) : sum);
        }
        bool carries = true;
        UNROLL
        for (int axis = 0; axis < RANK; axis++) {
            at[axis] += carries ? (axis ? 1 : COLUMNS) : 0;
            carries = at[axis] >= sz->size[axis];
            at[axis] = carries ? 0 : at[axis];
        }
    }
}
