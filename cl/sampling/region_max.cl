/* The largest element of each bin, and where it is. A work-item takes `own_bins` of one region. */
#include "sampling/regions.cl"

#define FAR 0x1p25f
typedef VECTOR(place_t, T_LANES) places;

/* size * bin / bins, rounded down or up, with no product as large as that. */
INLINE idx edge_of(idx size, idx bin, idx bins, bool up) {
    return size / bins * bin + (size % bins * bin + (up ? bins - 1 : 0)) / bins;
}

KERNEL region_max(WORK, REGION_PARAMETERS, INPUT(x)
#if HAS_INDICES
                                               ,
                  OUTPUT(indices)
#endif
) {
    TAKE_WORK(item);
    idx bins = sz->y_size[2] * sz->y_size[3] * sz->y_size[4],
        first_bin = take_digit(&item, CEIL_DIV(bins, sz->own_bins)) * sz->own_bins;
    idx channel = take_digit(&item, sz->channel_blocks) * (VECTORS * VEC), channels = sz->x_size[1] - channel,
        region = item;
    idx sample = sample_of(sz, batch_indices + batch_indices_offset, region), starts[5], sizes[5];
    UNROLL
    for (int axis = 2; axis < 5; axis++) {
        starts[axis] = 0;
        sizes[axis] = sz->x_size[axis];
        if (HAS_REGIONS && axis > 2) {
            starts[axis] = (idx)round(fmin(fmax(corner_of(sz, regions + regions_offset, region, axis, 0), -FAR), FAR));
            sizes[axis] = (idx)round(fmin(fmax(corner_of(sz, regions + regions_offset, region, axis, 1), -FAR), FAR)) -
                          starts[axis] + 1;
            sizes[axis] = MAX(sizes[axis], 1);
        }
    }
    x += x_offset + MAX(sample, 0) * sz->x_stride[0] + channel * sz->x_stride[1];
    for (idx bin = first_bin; bin < MIN(first_bin + sz->own_bins, bins); bin++) {
        idx rest = bin, first[5], end[5];
        idx to = region * sz->y_stride[0] + channel * sz->y_stride[1],
            to_index = region * sz->indices_stride[0] + channel * sz->indices_stride[1];
        bool is_empty = sample < 0;
        UNROLL
        for (int axis = 4; axis >= 2; axis--) {
            idx at = take_digit(&rest, sz->y_size[axis]);
            first[axis] = max(starts[axis] + edge_of(sizes[axis], at, sz->y_size[axis], false), (idx)0);
            end[axis] = min(starts[axis] + edge_of(sizes[axis], at + 1, sz->y_size[axis], true), sz->x_size[axis]);
            is_empty |= first[axis] >= end[axis];
            to += at * sz->y_stride[axis];
            to_index += at * sz->indices_stride[axis];
        }
        vec best[VECTORS];
        places winners[VECTORS];
        EACH_VECTOR(v, channels) {
            best[v] = is_empty ? 0.0f : -INFINITY;
            winners[v] = (place_t)((first[2] * sz->x_size[3] + first[3]) * sz->x_size[4] + first[4]);
        }
        for (idx i = first[2]; i < end[2] && !is_empty; i++) {
            for (idx j = first[3]; j < end[3]; j++) {
                NO_UNROLL
                for (idx k = first[4]; k < end[4]; k++) {
                    __global const x_t *from = x + i * sz->x_stride[2] + j * sz->x_stride[3] + k * sz->x_stride[4];
                    EACH_VECTOR(v, channels) {
                        vec value =
                            LOAD_APART(x, from + v * VEC * sz->x_stride[1], sz->x_stride[1], COUNT_IN(v, channels));
                        ints beats = BEATS(value, best[v]);
                        best[v] = beats ? value : best[v];
                        winners[v] = CONVERT(place_t, T_LANES, beats)
                                         ? (places)((place_t)((i * sz->x_size[3] + j) * sz->x_size[4] + k))
                                         : winners[v];
                    }
                }
            }
        }
        EACH_VECTOR(v, channels) {
            STORE_APART(y, y + y_offset + to + v * VEC * sz->y_stride[1], sz->y_stride[1], COUNT_IN(v, channels),
                        best[v]);
#if HAS_INDICES
            place_t each[VEC];
            unpack_lanes(winners[v], each);
            NO_UNROLL
            for (int lane = 0, own = v * VEC; lane < COUNT_IN(v, channels); lane++, own++)
                indices[indices_offset + to_index + own * sz->indices_stride[1]] =
                    is_empty ? -1
                             : sample * sz->logical_stride[0] + (channel + own) * sz->logical_stride[1] + each[lane];
#endif
        }
    }
}
