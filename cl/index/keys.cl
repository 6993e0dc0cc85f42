/* Sorting's keys: an element's order, which is an unsigned number, and then its position. No two are equal. */
#include "common/prelude.cl"

typedef UNSIGNED_OF(src) stored;

#if ELEMENT_BYTES(src) == 8
typedef ulong word;
typedef struct {
    ulong order, position;
} key;
#define KEY(order, position) ((key){order, position})
#define ORDER_OF(k) ((k).order)
#define POSITION_OF(k) ((uint)(k).position)
#define IS_BEFORE(a, b) ((a).order < (b).order || ((a).order == (b).order && (a).position < (b).position))
#else
typedef uint word;
typedef ulong key;
#define KEY(order, position) upsample((uint)(order), (uint)(position))
#define ORDER_OF(k) ((uint)((k) >> 32))
#define POSITION_OF(k) ((uint)(k))
#define IS_BEFORE(a, b) ((a) < (b))
#endif

#define LAST_KEY KEY(~(word)0, ~0U)
#define SIGN ((word)1 << (8 * ELEMENT_BYTES(src) - 1))
#define ALL_BITS (SIGN - 1 + SIGN)
#define INFINITE (SIGN - ((word)1 << (DIGITS - 1)))

#define SORT_PARAMETERS INPUT(src), OUTPUT(dst), OUTPUT(indices), __global ulong *keys, offset_t keys_offset
#define TENSORS                                                                                                        \
    ((row){(__global const stored *)(src + src_offset), dst + dst_offset, indices + indices_offset,                    \
           (__global key *)(keys + keys_offset)})

typedef struct {
    __global const stored *src;
    __global dst_t *dst;
    __global indices_t *indices;
    __global key *keys;
} row;

INLINE row row_at(SIZES, row r, idx number) {
    r.keys += number * sz->row_keys;
    NO_UNROLL
    for (int axis = 0; axis < sz->rank; axis++) {
        idx at = axis + 1 < sz->rank ? take_digit(&number, sz->size[axis]) : number;
        r.src += at * sz->src_stride[axis];
        r.dst += at * sz->dst_stride[axis];
        r.indices += at * sz->indices_stride[axis];
    }
    return r;
}

INLINE word flip_of(SIZES) {
    return sz->descending ? ALL_BITS : 0;
}

/* Both zeros have one order, and so do all NaNs. */
INLINE word order_of(stored element, word flip) {
    word bits = (word)element & ALL_BITS, size = bits & (SIGN - 1);
    return flip ^ (!IS_REAL          ? (IS_SIGNED ? bits ^ SIGN : bits)
                   : size > INFINITE ? ALL_BITS
                   : bits & SIGN     ? SIGN - size
                                     : SIGN + size);
}

INLINE key key_at(SIZES, row r, idx position) {
    return KEY(order_of(r.src[position * sz->src_step], flip_of(sz)), position);
}

/* Its order gives most elements back without a scattered read. */
INLINE void write_result(SIZES, row r, idx rank, key k) {
    word order = ORDER_OF(k) ^ flip_of(sz);
    stored element = (stored)(!IS_REAL       ? (IS_SIGNED ? order ^ SIGN : order)
                              : order > SIGN ? order - SIGN
                                             : SIGN - order + SIGN);
    if (IS_REAL && (order == SIGN || order == ALL_BITS))
        element = r.src[POSITION_OF(k) * sz->src_step];
#if CONVERTS
    STORE(dst, r.dst + rank * sz->dst_step, PASTE(decode_, src_t)(AS(PASTE(bits_, src_t), , element)));
#else
    ((__global stored *)r.dst)[rank * sz->dst_step] = element;
#endif
    r.indices[rank * sz->indices_step] = POSITION_OF(k);
}

/* Of a tile's run. A row of one tile is then done. */
INLINE void write_key(SIZES, row r, idx tile, idx rank, key k) {
    if (sz->tiles == 1)
        write_result(sz, r, rank, k);
    else
        r.keys[tile * MIN(sz->tile, sz->kept) + rank] = k;
}
