/* Aligning regions of interest. PASS says what a work-item does:
 *
 *   SAMPLES     writes `own` bins of one region
 *   BY_INPUT    adds every region's dy to its `own` rows of one image, which are float32 in `sums`
 *   BY_REGIONS  writes what `own` bins give to the gradients of their region's corners, as a part in `sums` */
#include "sampling/regions.cl"

#define SAMPLES 0
#define BY_INPUT 1
#define BY_REGIONS 2

/* One axis of a region. Sample i is at start + size * (i + lead) * pitch. */
typedef struct {
    float start, size, lead, pitch;
    int samples; /* in a bin */
    bool is_held;
} span;

INLINE span span_of(SIZES, __global const regions_t *regions, idx region, int axis) {
    float start = corner_of(sz, regions, region, axis, 0), size = corner_of(sz, regions, region, axis, 1) - start;
    float bins = sz->y_size[axis], least = SIZE_AS_FLOAT(min_size);
    span s = {start - SIZE_AS_FLOAT(input_offset)};
    s.is_held = least > 0.0f && size < least;
    s.size = s.is_held ? least : size;
    float samples = rint(fmin(fabs(s.size) / bins, (float)sz->max_samples[axis - 3])); /* a division may be inexact */
    samples += samples * bins < fabs(s.size) ? 1.0f : 0.0f;
    s.samples =
        isfinite(s.size) ? (int)fmax(fmin(samples, (float)sz->max_samples[axis - 3]), (float)sz->min_samples) : 1;
    float steps = bins * s.samples - sz->align_corners;
    s.lead = steps > 0.0f ? -SIZE_AS_FLOAT(output_offset) : 0.5f;
    s.pitch = steps > 0.0f ? 1.0f / steps : 1.0f;
    return s;
}

/* A sample's two taps along one axis. */
typedef struct {
    idx places[2];
    float weights[2], slope, fraction; /* the last is how far through its region it is */
    bool is_inside;
} taps;

INLINE taps taps_of(SIZES, span s, int axis, idx bin, int number) {
    float fraction = ((float)bin * s.samples + number + s.lead) * s.pitch, u = s.start + s.size * fraction,
          last = sz->x_size[axis] - 1;
    float inside = u > 0.0f ? (u < last ? u : last) : 0.0f;
    idx first = (idx)(NEAREST ? inside + 0.5f : inside);
    float past = NEAREST ? 0.0f : inside - first;
    return (taps){{first, MIN(first + 1, sz->x_size[axis] - 1)},
                  {1.0f - past, past},
                  !NEAREST && u == inside,
                  fraction,
                  u >= -1.0f && u <= last + 1.0f};
}

typedef struct {
    __global const x_t *x; /* at its sample and first channel, as is dx */
    __global sums_t *dx;
    idx channels, first_row, end_row;
    span down, across;
    vec corners[4]; /* their gradients */
} work;

#define EACH_TAP(i, j)                                                                                                 \
    UNROLL                                                                                                             \
    for (int i = 0; i < 2 - NEAREST; i++)                                                                              \
        UNROLL                                                                                                         \
    for (int j = 0; j < 2 - NEAREST; j++)
#define EACH_SAMPLE(i, j)                                                                                              \
    for (int i = 0; i < w->down.samples; i++)                                                                          \
        NO_UNROLL                                                                                                      \
    for (int j = 0; j < w->across.samples; j++)

INLINE vec x_at(SIZES, const work *w, idx row, idx column, int v) {
    return LOAD_APART(x, w->x + row * sz->x_stride[3] + column * sz->x_stride[4] + v * VEC * sz->x_stride[1],
                      sz->x_stride[1], COUNT_IN(v, w->channels));
}

/* The sum of a bin's samples, or the largest with its number. */
INLINE void sample_bin(SIZES, const work *w, idx row, idx column, vec *results, ints *winners) {
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        results[v] = MAXIMUM ? -INFINITY : 0.0f;
        winners[v] = 0;
    }
    EACH_SAMPLE(i, j) {
        taps down = taps_of(sz, w->down, 3, row, i), across = taps_of(sz, w->across, 4, column, j);
        EACH_VECTOR(v, w->channels) {
            vec value = 0.0f;
            EACH_TAP(a, b)
            value += down.weights[a] * across.weights[b] * x_at(sz, w, down.places[a], across.places[b], v);
            value = down.is_inside && across.is_inside ? value : (vec)SIZE_AS_FLOAT(outside_value);
            ints beats = BEATS(value, results[v]);
            winners[v] = beats ? (ints)(i * w->across.samples + j) : winners[v];
            results[v] = !MAXIMUM ? results[v] + value : beats ? value : results[v];
        }
    }
}

INLINE bool owns_row(const work *w, idx row) {
    return row >= w->first_row && row < w->end_row;
}

INLINE void pass_back(SIZES, work *w, taps down, taps across, int v, vec share) {
#if PASS == BY_INPUT
    EACH_TAP(a, b) {
        __global float *to = w->dx + down.places[a] * sz->sums_stride[2] + across.places[b] * sz->sums_stride[3] +
                             v * VEC * sz->sums_stride[1];
        if (owns_row(w, down.places[a]))
            store_apart_float(to, sz->sums_stride[1], COUNT_IN(v, w->channels),
                              load_apart_float(to, sz->sums_stride[1], COUNT_IN(v, w->channels)) +
                                  down.weights[a] * across.weights[b] * share);
    }
#else
    vec slopes[2] = {0.0f, 0.0f};
    share = LANE_FLOATS < (float)COUNT_IN(v, w->channels) ? share : (vec)0.0f;
    EACH_TAP(a, b) {
        vec value = share * x_at(sz, w, down.places[a], across.places[b], v);
        slopes[0] += (b ? across.slope : -across.slope) * down.weights[a] * value;
        slopes[1] += (a ? down.slope : -down.slope) * across.weights[b] * value;
    }
    UNROLL
    for (int i = 0; i < 2; i++) {
        float fraction = (i ? w->down : w->across).is_held ? 0.0f : (i ? down : across).fraction;
        w->corners[i] += (1.0f - fraction) * slopes[i];
        w->corners[i + 2] += fraction * slopes[i];
    }
#endif
}

/* `y` is at the region and the first channel. */
INLINE void visit_bin(SIZES, work *w, __global y_t *y, idx row, idx column, bool has_image) {
    vec results[VECTORS];
    ints winners[VECTORS];
    float share = MAXIMUM ? 1.0f : 1.0f / ((float)w->down.samples * w->across.samples);
    y += row * sz->y_stride[3] + column * sz->y_stride[4];
    if (PASS == SAMPLES || MAXIMUM)
        sample_bin(sz, w, row, column, results, winners);
    EACH_VECTOR(v, w->channels) {
        __global y_t *own = y + v * VEC * sz->y_stride[1];
        if (PASS == SAMPLES)
            STORE_APART(y, own, sz->y_stride[1], COUNT_IN(v, w->channels), has_image ? results[v] * share : (vec)0.0f);
        else
            results[v] = LOAD_APART(y, own, sz->y_stride[1], COUNT_IN(v, w->channels)) * share;
    }
    if (PASS == SAMPLES || !has_image)
        return;
    EACH_SAMPLE(i, j) {
        taps down = taps_of(sz, w->down, 3, row, i), across = taps_of(sz, w->across, 4, column, j);
        if (!down.is_inside || !across.is_inside)
            continue;
        EACH_VECTOR(v, w->channels)
        pass_back(sz, w, down, across, v,
                  !MAXIMUM                                  ? results[v]
                  : winners[v] == i * w->across.samples + j ? results[v]
                                                            : (vec)0.0f);
    }
}

/* Whether the bins from `first` to `last` down may touch its rows. */
INLINE bool may_touch(SIZES, const work *w, idx first, idx last) {
    idx a = taps_of(sz, w->down, 3, first, 0).places[0],
        b = taps_of(sz, w->down, 3, last, w->down.samples - 1).places[0];
    return MAX(a, b) + 1 >= w->first_row && MIN(a, b) < w->end_row;
}

/* Not `restrict`: x or y stands in for a buffer that a pass lacks. */
KERNEL region_align(WORK, __global y_t *y, offset_t y_offset, INPUT(regions), INPUT(batch_indices),
                    __global const x_t *x, offset_t x_offset, __global sums_t *sums, offset_t sums_offset) {
    TAKE_WORK(item);
    idx number = item, block = PASS == BY_INPUT ? take_digit(&number, sz->channel_blocks) : 0;
    idx first = take_digit(&number, sz->parts) * sz->own, bins = sz->y_size[3] * sz->y_size[4];
    idx channel = (PASS == BY_INPUT ? block : take_digit(&number, sz->channel_blocks)) * (VECTORS * VEC);
    work own = {0, 0, sz->x_size[1] - channel, first, first + sz->own}, *w = &own;
    for (idx region = PASS == BY_INPUT ? 0 : number; region < (PASS == BY_INPUT ? sz->y_size[0] : number + 1);
         region++) {
        idx sample = sample_of(sz, batch_indices + batch_indices_offset, region);
        if (PASS == BY_INPUT && sample != number)
            continue;
        w->x = x + x_offset + MAX(sample, 0) * sz->x_stride[0] + channel * sz->x_stride[1];
        w->dx =
            sums + sums_offset + (PASS == BY_INPUT ? sample * sz->sums_stride[0] + channel * sz->sums_stride[1] : 0);
        w->down = span_of(sz, regions + regions_offset, region, 3);
        w->across = span_of(sz, regions + regions_offset, region, 4);
        __global y_t *own_y = y + y_offset + region * sz->y_stride[0] + channel * sz->y_stride[1];
        if (PASS == BY_INPUT && !may_touch(sz, w, 0, sz->y_size[3] - 1))
            continue;
        for (idx bin = PASS == BY_INPUT ? 0 : first; bin < (PASS == BY_INPUT ? bins : MIN(first + sz->own, bins));
             bin++) {
            idx row = bin, column = take_digit(&row, sz->y_size[4]);
            if (PASS == BY_INPUT && column == 0 && !may_touch(sz, w, row, row))
                bin += sz->y_size[4] - 1;
            else
                visit_bin(sz, w, own_y, row, column, sample >= 0);
        }
    }
#if PASS == BY_REGIONS
    UNROLL
    for (int i = 0; i < 4; i++) {
        float each[VEC], total = 0.0f;
        unpack_lanes(w->corners[i], each);
        for (int lane = 0; lane < VEC; lane++)
            total += each[lane];
        sums[sums_offset + 4 * item + i] = total * scale_of(sz, 4 - i % 2);
    }
#endif
}
