/* Random numbers and dropout. Four elements that follow in logical order have one Philox counter. A block is VEC
 * counters, one in each lane, and a work-item takes `turns` blocks. */
#include "common/prelude.cl"

#if !ON_CPU
#include "common/runs.cl"
#endif
#include "elementwise/access.cl"

#include "common/functions.cl"
#include "common/philox.cl"

/* As gradcl_distribution has them. */
#define NORMAL 1
#define BITS 2

#define SCALAR float
#define AS_FLOATS(words) AS(float, VEC, words)
#define FRACTION(words, digits)                                                                                        \
    (CONVERT(float, VEC, AS(int, VEC, (words) >> (32 - (digits)))) * (1.0f / (1 << (digits))))

/* The 128-bit sum of a counter and a number for each lane. */
INLINE void count_on(uint4 counter, WORDS low, uint high, WORDS *words) {
    words[0] = counter.x + low;
    WORDS carry = AS(uint, VEC, words[0] < low) & 1, step = high + carry;
    words[1] = counter.y + step;
    carry = AS(uint, VEC, words[1] < step) & 1;
    words[2] = counter.z + carry;
    words[3] = counter.w + (AS(uint, VEC, words[2] < carry) & 1);
}

/* Each word as the bits of what its element gets, or for dropout, is multiplied by. */
INLINE void draw(SIZES, const WORDS *words, vec *drawn) {
    float scale = SIZE_AS_FLOAT(scale), shift = SIZE_AS_FLOAT(shift);
    UNROLL
    for (int i = 0; i < 4; i++) {
#if DROPS
        drawn[i] = words[i] < (uint)sz->threshold ? (vec)0.0f : (vec)scale;
#elif DISTRIBUTION == BITS
        drawn[i] = AS_FLOATS(words[i]);
#elif DISTRIBUTION == NORMAL /* Box and Muller's method, on each pair */
        if (i % 2 == 0) {
            vec radius = scale * sqrt(-2.0f * log(FRACTION(words[i], 24) + 0x1p-24f)),
                angle = 2.0f * M_PI_F * FRACTION(words[i + 1], 24);
            drawn[i] = shift + radius * float_cos(angle);
            drawn[i + 1] = shift + radius * float_sin(angle);
        }
#else
        drawn[i] = shift + scale * FRACTION(words[i], DIGITS);
#endif
    }
}

INLINE vec in_order(const vec *drawn, int which) {
#if ON_CPU
    return interleave(drawn, 4, which);
#else
    return (vec)(COMPONENT(drawn[0], which), COMPONENT(drawn[1], which), COMPONENT(drawn[2], which),
                 COMPONENT(drawn[3], which));
#endif
}

INLINE void write_one(SIZES, __global const src_t *src, __global dst_t *dst, idx number, float drawn) {
    for (int axis = 0; axis < sz->rank; axis++) {
        idx at = take_digit(&number, sz->size[axis]);
        src += at * sz->src_stride[axis];
        dst += at * sz->dst_stride[axis];
    }
#if DROPS
    STORE(dst, dst, ACCUMULATE ? LOAD(src, src) * drawn + LOAD(dst, dst) : LOAD(src, src) * drawn);
#else
    STORE(dst, dst, AS(PASTE(value_, dst_t), , drawn));
#endif
}

INLINE void write_vector(SIZES, __global const src_t *src, __global dst_t *dst, idx first, vec drawn) {
    int count = MIN(sz->elements - first, VEC);
    if (!PACKED) {
        float each[VEC];
        unpack_lanes(drawn, each);
        NO_UNROLL
        for (int i = 0; i < count; i++)
            write_one(sz, src, dst, first + i, each[i]);
        return;
    }
#if DROPS
    drawn *= PASTE(load_lanes_, src_t)(src + first, CONTIGUOUS, 1, count);
    drawn = ACCUMULATE ? drawn + PASTE(load_lanes_, dst_t)(dst + first, CONTIGUOUS, 1, count) : drawn;
#endif
    PASTE(store_lanes_, dst_t)(dst + first, CONTIGUOUS, 1, count, AS(PASTE(value_, dst_t), VEC, drawn), sz->stream);
}

/* Not `restrict`: dropout may work in place. The hint keeps Intel's CPU compiler from vectorising across work-items. */
__attribute__((vec_type_hint(float4))) KERNEL random(WORK, __global const src_t *src, offset_t src_offset,
                                                     __global dst_t *dst, offset_t dst_offset,
#if HAS_STATE
                                                     INPUT(state), OUTPUT(next_state)
#else
                                                     ulong seed
#endif
) {
    TAKE_WORK(item);
    WORDS words[4];
#if HAS_STATE
#define STATE(i) state[state_offset + (i)*sz->state_stride[0]]
    uint4 counter = (uint4)(STATE(0), STATE(1), STATE(2), STATE(3));
    uint2 key = (uint2)(STATE(4), STATE(5));
    if (item == 0) {
        ulong used = CEIL_DIV((ulong)sz->elements, 4);
        count_on(counter, (WORDS)((uint)used), (uint)(used >> 32), words);
        UNROLL
        for (int i = 0; i < 6; i++)
            next_state[next_state_offset + i * sz->state_stride[1]] = i < 4 ? words[i % 4].s0 : STATE(i);
    }
#else
    uint4 counter = 0;
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
#endif
    for (idx block = item * sz->turns; block < (item + 1) * sz->turns && block * 4 * VEC < sz->elements; block++) {
        ulong first = (ulong)block * VEC;
        vec drawn[4];
        count_on(counter, (uint)first + CONVERT(uint, VEC, LANE_FLOATS), (uint)(first >> 32), words);
        philox(words, key);
        draw(sz, words, drawn);
        UNROLL
        for (int i = 0; i < 4; i++)
            if ((block * 4 + i) * VEC < sz->elements)
                write_vector(sz, src + src_offset, dst + dst_offset, (block * 4 + i) * VEC, in_order(drawn, i));
    }
}
