/* A scatter on a CPU. A work-item owns a part of the slices and batches, and takes all their lookups in order. Its
 * innermost loop is along the digit `inner`. */
#include "index/lookups.cl"
#include "index/scattering.cl"

APART void scatter_row(SIZES, __global const indices_t *restrict indices, __global const src_t *restrict src,
                       __global dst_t *restrict dst, idx count) {
    idx index_stride = sz->index_stride[sz->inner], src_stride = sz->src_stride[sz->inner],
        dst_stride = sz->dst_stride[sz->inner];
    NO_UNROLL
    for (idx i = 0; i < count; i++) {
        idx target = looked_up(sz, indices + i * index_stride);
        if (target < 0)
            continue;
        __global dst_t *to = dst + target + i * dst_stride;
        PASTE(value_, dst_t) so_far = LOAD(dst, to), update = HAS_UPDATES ? LOAD(src, src + i * src_stride) : 0;
        STORE(dst, to, COMBINED(so_far, update));
    }
}

KERNEL scatter_in_order(WORK, INPUT(indices), INPUT(src), OUTPUT(dst)) {
    TAKE_WORK(item);
    int inner = sz->inner, lookups = sz->kind_start[LOOKUPS], batch = sz->kind_start[BATCH];
    for (idx unit = item * sz->turns; unit < MIN((item + 1) * sz->turns, sz->units); unit++) {
        idx rest = unit, first = take_digit(&rest, sz->pieces) * sz->own_columns;
        idx count = inner == lookups ? sz->size[inner] : MIN(sz->size[inner] - first, sz->own_columns);
        point owned = {0};
        advance(sz, &owned, inner, first);
        NO_UNROLL
        for (int digit = 0; digit < sz->rank; digit++)
            if (digit != inner && (digit < lookups || digit >= batch))
                advance(sz, &owned, digit, take_digit(&rest, sz->size[digit]));
        for (idx row = 0; row < sz->kind_count[LOOKUPS] / (inner == lookups ? count : 1); row++) {
            point p = owned;
            advance_by(sz, &p, lookups + (inner == lookups), batch, row);
            scatter_row(sz, indices + indices_offset + p.index, src + src_offset + p.src, dst + dst_offset + p.dst,
                        count);
        }
    }
}
