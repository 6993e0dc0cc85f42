/* Average pooling, resampling and their gradients: any product of one sparse matrix for each axis. */
#include "common/rows.cl"

DEFINE_READ(src)

/* -0 is the sum that changes nothing, so a copied -0 keeps its sign; but an empty sum is 0. */
#define NOTHING (NEVER_EMPTY ? -0.0f : 0.0f)

/* The product of the taps along all outer axes but the last. */
typedef struct {
    int count;
    idx offsets[MAX_TAPS];
    float weights[MAX_TAPS];
} plane_taps;

APART void find_planes(SIZES, const idx *at, plane_taps *planes) {
    tap_range a = taps_at(sz, 0, at[0]), b = taps_at(sz, 1, at[1]), c = taps_at(sz, 2, at[2]);
    int count = 0;
    for (int i = 0; i < a.count; i++) {
        for (int j = 0; j < b.count; j++) {
            NO_UNROLL
            for (int k = 0; k < c.count; k++, count++) {
                planes->offsets[count] = source_of(a, i) * sz->src_stride[0] + source_of(b, j) * sz->src_stride[1] + source_of(c, k) * sz->src_stride[2];
                planes->weights[count] = a.taps[i].weight * b.taps[j].weight * c.taps[k].weight;
            }
        }
    }
    planes->count = count;
}

#define EACH_INPUT_ROW                                                                                                 \
    NO_UNROLL for (int p = 0; p < planes->count; p++) NO_UNROLL for (int t = 0; t < rows.count; t++)
#define ROW_START (from + planes->offsets[p] + source_of(rows, t) * row_stride)
#define ROW_WEIGHT ((vec)(planes->weights[p] * rows.taps[t].weight))

/* Sums `vectors` whole vectors of each input row. */
INLINE void blend_vectors(int vectors, float *to, __global const src_t *from, const plane_taps *planes, tap_range rows, idx row_stride) {
    vec sums[8];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = NOTHING;
    EACH_INPUT_ROW {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = MAD(ROW_WEIGHT, LOAD_VEC(src, ROW_START + v * VEC), sums[v]);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        store_private(to + v * VEC, sums[v]);
}

INLINE void blend_rows(float *to, __global const src_t *from, pieces cut, const plane_taps *planes, tap_range rows, idx row_stride, __global const src_t *end) {
    /* Taps ascend, so the last row is the one that could read past the end. */
    idx last = planes->count && rows.count ? planes->offsets[planes->count - 1] + source_of(rows, rows.count - 1) * row_stride : 0;
    for (int piece = 0; piece < cut.count; piece++, to += cut.length, from += cut.pitch) {
        int i = 0;
        if (src_STEP == 1 && end - from - last >= cut.length + VEC) {
            for (; i + 7 * VEC < cut.length; i += 8 * VEC)
                blend_vectors(8, to + i, from + i, planes, rows, row_stride);
            for (; i + 3 * VEC < cut.length; i += 4 * VEC)
                blend_vectors(4, to + i, from + i, planes, rows, row_stride);
            if (i + 2 * VEC < cut.length)
                blend_vectors(3, to + i, from + i, planes, rows, row_stride);
            else if (i + VEC < cut.length)
                blend_vectors(2, to + i, from + i, planes, rows, row_stride);
            else if (i < cut.length)
                blend_vectors(1, to + i, from + i, planes, rows, row_stride);
            continue;
        }
        for (; i < cut.length; i += VEC) {
            vec sum = NOTHING;
            EACH_INPUT_ROW {
                sum = MAD(ROW_WEIGHT, read_src(ROW_START + i * cut.step, cut.step, cut.length - i, end), sum);
            }
            store_private(to + i, sum);
        }
    }
}

/* Last vector first, so that what it spoils in the next row is then written over. */
APART void blend_along_rows(SIZES, float *to, int length, const float *from, int pitch, __global const int *term_starts) {
    for (int v = (length - 1) / VEC; v >= 0; v--) {
        vec sums[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++)
            sums[r] = NOTHING;
        NO_UNROLL
        for (int t = term_starts[v]; t < term_starts[v + 1]; t++) {
            term one = TABLE(term, terms)[t];
            pattern p = pattern_of(sz, one);
            UNROLL
            for (int r = 0; r < ROWS; r++)
                sums[r] = p.lanes >= 0 ? MAD(p.weights, permute(from + r * pitch + one.window, p.lanes), sums[r]) : sums[r];
        }
        UNROLL
        for (int r = 0; r < ROWS; r++)
            store_private(to + r * length + v * VEC, sums[r]);
    }
}

KERNEL separable_cpu(WORK, INPUT(src), OUTPUT(dst)) {
    TAKE_WORK(item);
    float blended[ROWS * ROW_FLOATS] ALIGNED, outputs[ROWS * ROW_FLOATS] ALIGNED;
    plane_taps planes;
    share mine = share_of(sz, item);
    idx batch_at[OUTER_AXES];
    idx row_stride = sz->src_stride[OUTER_AXES - 1];
    src += src_offset;
    locate_row(sz->size, mine.first_unit, batch_at);

    for (idx row = mine.first_unit; row < mine.end_unit; row += ROWS) {
        int count = MIN(ROWS, mine.end_unit - row);
        idx at[OUTER_AXES], starts[ROWS];
        for (idx s = mine.first_segment; s < mine.end_segment; s++) {
            segment part = TABLE(segment, segments)[s];
            pieces in = pieces_of(sz, sz->src_stride, part.inputs), out = pieces_of(sz, sz->dst_stride, part.outputs);
            int pitch = sz->row_pitch, length = part.outputs * sz->lanes;
            bool new_plane = true;
            UNROLL
            for (int axis = 0; axis < OUTER_AXES; axis++)
                at[axis] = batch_at[axis];
            for (int r = 0; r < count; r++) {
                if (new_plane)
                    find_planes(sz, at, &planes);
                blend_rows(blended + r * pitch, src + part.input * in.pitch, in, &planes, taps_at(sz, OUTER_AXES - 1, at[OUTER_AXES - 1]), row_stride, src + sz->src_span);
                starts[r] = row_offset(sz->dst_stride, at);
                new_plane = next_row(sz->size, at);
            }
            blend_along_rows(sz, outputs, length, blended, pitch, TABLE(int, term_starts) + part.first_vector);
            writer w = {0, 0, 0};
            for (int r = 0; r < count; r++)
                write_row(sz, &w, dst + dst_offset + starts[r] + part.output * out.pitch, outputs + r * length, out);
            flush(sz, &w);
        }
        UNROLL
        for (int axis = 0; axis < OUTER_AXES; axis++)
            batch_at[axis] = at[axis];
    }
}
