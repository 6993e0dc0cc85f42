/* A scatter's digits, and what it does with an update: see src/solvers/index/scatter.c. */
#include "common/prelude.cl"

#define SLICE 0
#define LOOKUPS 1
#define BATCH 2

/* As gradcl_combine has them. Neither a minimum nor a maximum loses a NaN. */
#define ADDS (COMBINE == 1)
#define COMBINED(a, b)                                                                                                 \
    (COMBINE == 0                                           ? (b)                                                      \
     : ADDS                                                 ? (a) + (b)                                                \
     : COMBINE == 2                                         ? (a) * (b)                                                \
     : (COMBINE == 3 ? (b) < (a) : (b) > (a)) || (b) != (b) ? (b)                                                      \
                                                            : (a))

typedef struct {
    idx dst, src, index;
} point;

INLINE void advance(SIZES, point *p, int digit, idx count) {
    p->dst += count * sz->dst_stride[digit];
    p->src += count * sz->src_stride[digit];
    p->index += count * sz->index_stride[digit];
}

/* By a number whose digits are those from `first` up to `end`. */
INLINE void advance_by(SIZES, point *p, int first, int end, idx number) {
    NO_UNROLL
    for (int digit = first; digit < end; digit++)
        advance(sz, p, digit, digit + 1 < end ? take_digit(&number, sz->size[digit]) : number);
}

INLINE void advance_in(SIZES, point *p, int kind, idx number) {
    advance_by(sz, p, sz->kind_start[kind], sz->kind_start[kind + 1], number);
}
