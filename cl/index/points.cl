/* A point of a move, and the element that dst gets there: see src/solvers/index/move.h. Elements are bits. */
#include "common/prelude.cl"

#if TUPLE
#include "index/lookups.cl"
#endif

/* As gradcl_edge has them. */
#define CONSTANT 0
#define REPLICATE 1
#define REFLECT 2
#define SYMMETRIC 3
#define WRAP 4

typedef UNSIGNED_OF(dst) element;
#define VALUE PASTE(value_, dst_t)
#define ENCODE(n, value) AS(UNSIGNED_OF(dst), n, PASTE(PASTE(encode, n), PASTE(_, dst_t))(value))

#if ELEMENT_BYTES(dst) == 8
#define BITS_IN(name) upsample((uint)sz->name[1], (uint)sz->name[0])
#else
#define BITS_IN(name) ((uint)sz->name[0])
#endif
#define COUNTED(n, number)                                                                                             \
    ENCODE(n, AS(VALUE, , BITS_IN(inner)) + AS(VALUE, , BITS_IN(increment)) * CONVERT(VALUE, n, number))

typedef struct {
#if TUPLE
    __global const indices_t *indices;
#endif
#if READS
    __global const src_t *src;
#endif
    __global element *dst;
} tensors;

typedef struct {
    idx dst, src, index, along[RULES + 1];
} point;

INLINE point origin(SIZES) {
    point p = {sz->dst_start, sz->src_start};
    UNROLL
    for (int r = 0; r < RULES; r++)
        p.along[r] = sz->rule_start[r];
    return p;
}

INLINE void advance(SIZES, point *p, int digit, idx count) {
    p->dst += count * sz->dst_stride[digit];
    p->src += count * sz->src_stride[digit];
    p->index += TUPLE ? count * sz->index_stride[digit] : 0;
    UNROLL
    for (int r = 0; r < RULES; r++)
        p->along[r] += RULES == 1 || sz->rule[digit] == r ? count * sz->rule_step[digit] : 0;
}

INLINE element read_at(SIZES, tensors t, idx offset) {
#if COUNTS
    return COUNTED(, (counter_t)offset);
#elif CONVERTS
    return ENCODE(, LOAD(src, t.src + offset));
#elif READS
    return t.src[offset];
#else
    return (element)BITS_IN(inner);
#endif
}

/* Places of an axis that follow each other in a direction of 1, 0 or -1. */
typedef struct {
    idx first, direction, length;
} stretch;

/* What a coordinate outside its axis reads, and the next ones, where the edge is not constant. */
INLINE stretch beyond_edge(idx coordinate, idx size) {
    if (EDGE == REPLICATE || size == 1)
        return (stretch){coordinate < 0 ? 0 : size - 1, 0, coordinate < 0 ? -coordinate : INT_MAX};
    idx period = EDGE == WRAP ? size : EDGE == REFLECT ? 2 * size - 2 : 2 * size;
    idx phase = coordinate < -period || coordinate >= 2 * period ? coordinate % period : coordinate;
    phase += phase < 0 ? period : phase >= period ? -period : 0;
    return phase < size ? (stretch){phase, 1, size - phase}
                        : (stretch){period - (EDGE == SYMMETRIC) - phase, -1, period - phase};
}

/* Adds the lookup and the rules from `first_rule` on to the point's src. Gives whether it is inside them all. */
INLINE bool settle(SIZES, tensors t, point *p, int first_rule) {
    bool is_inside = true;
#if TUPLE
    idx found = looked_up(sz, t.indices + p->index);
    is_inside = found >= 0;
    p->along[0] -= LOOKUP_MOVES_RULE ? found : 0;
    p->src += LOOKUP_MOVES_RULE ? 0 : found;
#endif
    UNROLL
    for (int r = first_rule; r < RULES; r++) {
        idx coordinate = p->along[r];
        if (coordinate < 0 || coordinate >= sz->rule_size[r]) {
            coordinate = EDGE == CONSTANT ? 0 : beyond_edge(coordinate, sz->rule_size[r]).first;
            is_inside &= EDGE != CONSTANT;
        }
        p->src += coordinate * sz->rule_stride[r];
    }
    return is_inside;
}

/* Some drivers execute a guarded load anyway, so the address is made safe too. */
INLINE element element_at(SIZES, tensors t, point p) {
    bool is_inside = settle(sz, t, &p, 0) != INVERTS;
    element value = read_at(sz, t, is_inside ? p.src : 0);
    return is_inside ? value : (element)BITS_IN(outer);
}
