/* Slices, pads, joins, gathers, fills and every other move. Off a CPU, a work-item writes VEC elements along digit 0.
 */
#include "index/points.cl"

#if ON_CPU
#include "index/move_rows.cl"
#else
#define IS_ALIGNED(pointer) (((uint)(size_t)(pointer) & (4 * ELEMENT_BYTES(dst) - 1)) == 0)
typedef VECTOR(UNSIGNED_OF(dst), 4) run;

INLINE run run_at(SIZES, tensors t, point p) {
#if READS && !CONVERTS && !COLUMNS_LOOK_UP && !COLUMNS_HAVE_RULE
    point settled = p;
    if (settle(sz, t, &settled, 0) != INVERTS && sz->src_stride[0] == 1 && IS_ALIGNED(t.src + settled.src))
        return *(__global const run *)(t.src + settled.src);
#endif
    element each[4];
    UNROLL
    for (int i = 0; i < 4; i++, advance(sz, &p, 0, 1))
        each[i] = element_at(sz, t, p);
    return (run)(each[0], each[1], each[2], each[3]);
}

INLINE void move_rows(SIZES, tensors t, idx item) {
    point p = origin(sz);
    idx first = take_digit(&item, sz->pieces) * VEC, count = MIN(sz->size[0] - first, VEC);
    advance(sz, &p, 0, first);
    for (int digit = 1; digit < sz->rank; digit++)
        advance(sz, &p, digit, digit + 1 < sz->rank ? take_digit(&item, sz->size[digit]) : item);
    if (count == 4 && sz->dst_stride[0] == 1 && IS_ALIGNED(t.dst + p.dst)) {
        *(__global run *)(t.dst + p.dst) = run_at(sz, t, p);
        return;
    }
    for (; count > 0; count--, advance(sz, &p, 0, 1))
        t.dst[p.dst] = element_at(sz, t, p);
}
#endif

/* The hint keeps Intel's CPU compiler from vectorising across work-items. */
__attribute__((vec_type_hint(float4))) KERNEL move(WORK,
#if TUPLE
                                                   INPUT(indices),
#endif
#if READS
                                                   INPUT(src),
#endif
                                                   OUTPUT(dst)) {
    TAKE_WORK(item);
    tensors t;
#if TUPLE
    t.indices = indices + indices_offset;
#endif
#if READS
    t.src = src + src_offset;
#endif
    t.dst = (__global element *)(dst + dst_offset);
    move_rows(sz, t, item);
}
