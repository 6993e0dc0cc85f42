/* A work-item takes a chunk of elements in logical order. It counts those that are not 0, or with `writes`, writes
 * their coordinates from the row that `counts` then gives. */
#include "common/prelude.cl"

#define LAST (RANK - 1)
#define BLOCK (ON_CPU ? 256 : 1)
#define IS_SET(pointer) (LOAD(src, pointer) != 0)

INLINE idx count_stretch(__global const src_t *from, idx step, idx length) {
    int found = 0;
    if (step == 1) {
        for (idx i = 0; i < length; i++)
            found += IS_SET(from + i);
    } else {
        NO_UNROLL
        for (idx i = 0; i < length; i++)
            found += IS_SET(from + i * step);
    }
    return found;
}

/* A block's places are listed first, which takes no branch that depends on the data. */
INLINE idx write_stretch(SIZES, __global const src_t *from, __global dst_t *dst, const idx *at, idx length) {
    idx row = 0;
    for (idx first = 0; first < length; first += BLOCK) {
        int places[BLOCK], found = 0;
        for (int i = 0; i < MIN(length - first, BLOCK); i++) {
            places[ON_CPU ? found : 0] = i;
            found += IS_SET(from + (first + i) * sz->src_stride[LAST]);
        }
        NO_UNROLL
        for (int i = 0; i < found; i++, row++) {
            UNROLL
            for (int axis = 0; axis < RANK; axis++)
                dst[row * sz->dst_stride[0] + axis * sz->dst_stride[1]] =
                    at[axis] + (axis == LAST ? first + places[i] : 0);
        }
    }
    return row;
}

KERNEL nonzero(WORK, INPUT(src), OUTPUT(dst), OUTPUT(count), OUTPUT(counts)) {
    TAKE_WORK(item);
    idx number = item * sz->chunk, end = MIN(number + sz->chunk, sz->elements), rest = number, at[RANK];
    idx found = sz->writes ? counts[counts_offset + item] : 0;
    UNROLL
    for (int axis = LAST; axis >= 0; axis--)
        at[axis] = take_digit(&rest, sz->size[axis]);
    for (idx length; number < end; number += length) {
        __global const src_t *from = src + src_offset;
        UNROLL
        for (int axis = 0; axis < RANK; axis++)
            from += at[axis] * sz->src_stride[axis];
        length = MIN(end - number, sz->size[LAST] - at[LAST]);
        found += sz->writes ? write_stretch(sz, from, dst + dst_offset + found * sz->dst_stride[0], at, length)
                            : count_stretch(from, sz->src_stride[LAST], length);
        bool carries = true;
        UNROLL
        for (int axis = LAST; axis >= 0; axis--) {
            at[axis] += axis == LAST ? length : carries;
            carries = at[axis] == sz->size[axis];
            at[axis] = carries ? 0 : at[axis];
        }
    }
    if (!sz->writes)
        counts[counts_offset + item] = found;
    else if (end == sz->elements)
        count[count_offset] = found;
}
