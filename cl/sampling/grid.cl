/* Grid sampling. Lanes are pixels of y, and a block is VECTORS vectors of them along a row. A work-item works out a
 * block's taps once, and uses them for all its channels. PASS says for what:
 *
 *   SAMPLES  y, from the image x
 *   BY_GRID  dgrid, from dy and x
 *   SPREADS  adds dy to the image dx, whose planes are its own
 *   LISTS    writes the taps, for a scatter */
#include "sampling/lanes.cl"

#define SAMPLES 0
#define BY_GRID 1
#define SPREADS 2
#define LISTS 3

/* As gradcl_interpolation and gradcl_outside have them. */
#define LINEAR 0
#define CUBIC 2
#define ZERO 0
#define REFLECT 2

#define REACH (MODE == CUBIC ? 4 : MODE == LINEAR ? 2 : 1)
#define TAPS (REACH * (RANK > 1 ? REACH : 1) * (RANK > 2 ? REACH : 1))
/* Which of an axis's taps is part of a tap; the last axis goes fastest. */
#define PART(tap, axis) ((tap) / ((axis) == RANK - 1 ? 1 : (axis) == RANK - 2 ? REACH : REACH * REACH) % REACH)
#define FAR 0x1p30f

typedef VECTOR(place_t, T_LANES) places;

/* A tap outside the image has a weight and a slope of 0, and the offset of the nearest that is inside. */
typedef struct {
    vec weights[REACH], slopes[REACH];
    places offsets[REACH];
} axis_taps;

/* Returns the derivative of what it does. */
INLINE vec bring_inside(SIZES, float size, vec *u) {
    float low = sz->align_corners ? 0.0f : -0.5f, span = size - sz->align_corners;
    vec slope = 1.0f;
    if (OUTSIDE == REFLECT && span > 0.0f) {
        vec rest = *u - low - 2.0f * span * floor((*u - low) * (0.5f / span));
        slope = rest < span ? (vec)1.0f : (vec)-1.0f;
        *u = low + (rest < span ? rest : 2.0f * span - rest);
    }
    if (OUTSIDE != ZERO) {
        slope = *u > 0.0f && *u < size - 1.0f ? slope : (vec)0.0f;
        *u = *u > 0.0f ? (*u < size - 1.0f ? *u : (vec)(size - 1.0f)) : (vec)0.0f;
    }
    return slope;
}

INLINE axis_taps taps_along(SIZES, int axis, vec coordinate) {
    const float a = -0.75f, size = sz->image_size[axis + 2], scale = 0.5f * (size - sz->align_corners);
    vec u = coordinate * scale + 0.5f * (size - 1.0f), slope = scale;
    u = u > -FAR ? (u < FAR ? u : (vec)FAR) : (vec)-FAR;
    if (MODE != CUBIC)
        slope *= bring_inside(sz, size, &u);
    vec first = MODE == CUBIC || MODE == LINEAR ? floor(u) : rint(u), t = u - first;
    axis_taps taps;
    UNROLL
    for (int i = 0; i < REACH; i++) {
        vec source = first + (float)(i - (MODE == CUBIC)), weight = MODE != LINEAR ? (vec)1.0f : i ? t : 1.0f - t;
        vec change = MODE != LINEAR ? 0.0f : i ? 1.0f : -1.0f;
        if (MODE == CUBIC) {
            vec d = fabs(t - (float)(i - 1));
            weight = i == 1 || i == 2 ? ((a + 2.0f) * d - (a + 3.0f)) * d * d + 1.0f
                                      : a * (d - 1.0f) * (d - 2.0f) * (d - 2.0f);
            change = (i < 2 ? 1.0f : -1.0f) * (i == 1 || i == 2 ? (3.0f * (a + 2.0f) * d - 2.0f * (a + 3.0f)) * d
                                                                : a * ((3.0f * d - 10.0f) * d + 8.0f));
            bring_inside(sz, size, &source);
        }
        ints is_inside = source >= 0.0f && source < size && coordinate == coordinate;
        source = source > 0.0f ? (source < size ? source : (vec)(size - 1.0f)) : (vec)0.0f;
        taps.weights[i] = is_inside ? weight : (vec)0.0f;
        taps.slopes[i] = is_inside ? change * slope : (vec)0.0f;
        taps.offsets[i] = CONVERT(place_t, T_LANES, source) * (place_t)sz->image_stride[axis + 2];
    }
    return taps;
}

INLINE void find_taps(SIZES, __global const grid_t *grid, int count, axis_taps *axes) {
    UNROLL
    for (int axis = 0; axis < RANK; axis++)
        axes[axis] = taps_along(
            sz, axis, LOAD_APART(grid, grid + (RANK - 1 - axis) * sz->grid_stride[1], sz->pixel_grid_stride[0], count));
}

/* Or its derivative along the axis `by`. */
INLINE vec weight_of(const axis_taps *axes, int tap, int by) {
    vec weight = 1.0f;
    UNROLL
    for (int axis = 0; axis < RANK; axis++)
        weight *= axis == by ? axes[axis].slopes[PART(tap, axis)] : axes[axis].weights[PART(tap, axis)];
    return weight;
}

typedef struct {
    idx grid, y, dgrid, pixel; /* offsets, and the first pixel's number */
    int count;
    place_t offsets[VECTORS][TAPS][VEC];
    float weights[VECTORS][TAPS][VEC];
} block;

#if VECTORS == 1
#define EACH_VECTOR(v) for (int v = 0; v < 1; v++)
#else
#define EACH_VECTOR(v)                                                                                                 \
    NO_UNROLL                                                                                                          \
    for (int v = 0; v * VEC < b->count; v++)
#endif
#define COUNT_IN(v) MIN(b->count - (v)*VEC, VEC)
#define GRID_AT(v) (grid + b->grid + (v)*VEC * sz->pixel_grid_stride[0])
#define Y_AT(channel, v)                                                                                               \
    (y + b->y + (channel)*sz->y_stride[1] + (v)*VEC * sz->pixel_y_stride[0]), sz->pixel_y_stride[0], COUNT_IN(v)
#define LOAD_Y(channel, v) PASTE(load_apart_, y_t)(Y_AT(channel, v))

INLINE void start_block(SIZES, __global const grid_t *grid, idx sample, idx number, block *b) {
    idx first = take_digit(&number, sz->pieces) * (VECTORS * VEC);
    b->pixel = (sample * (sz->blocks / sz->pieces) + number) * sz->pixel_size[0] + first;
    b->count = MIN(sz->pixel_size[0] - first, VECTORS * VEC);
    b->grid = sample * sz->grid_stride[0];
    b->y = sample * sz->y_stride[0];
    b->dgrid = sample * sz->dgrid_stride[0];
    for (int axis = 0; axis < sz->pixel_rank; axis++) {
        idx at = axis ? take_digit(&number, sz->pixel_size[axis]) : first;
        b->grid += at * sz->pixel_grid_stride[axis];
        b->y += at * sz->pixel_y_stride[axis];
        b->dgrid += at * sz->pixel_dgrid_stride[axis];
    }
    EACH_VECTOR(v) {
        axis_taps axes[RANK];
        find_taps(sz, GRID_AT(v), COUNT_IN(v), axes);
        UNROLL
        for (int tap = 0; tap < TAPS; tap++) {
            places offset = 0;
            UNROLL
            for (int axis = 0; axis < RANK; axis++)
                offset += axes[axis].offsets[PART(tap, axis)];
            unpack_lanes(offset, b->offsets[v][tap]);
            unpack_lanes(weight_of(axes, tap, -1), b->weights[v][tap]);
        }
    }
}

#if ON_CPU && TAPS > 8
#define OVER_TAPS NO_UNROLL
#else
#define OVER_TAPS UNROLL
#endif

INLINE vec gathered(__global const image_t *plane, const place_t *offsets) {
    float each[VEC];
    UNROLL
    for (int i = 0; i < VEC; i++)
        each[i] = LOAD(image, plane + offsets[i]);
    return pack_lanes(each);
}

KERNEL grid(WORK, INPUT(grid), OUTPUT(image), OUTPUT(y)
#if PASS == BY_GRID
                                                  ,
            OUTPUT(dgrid)
#elif PASS == LISTS
                                                  ,
            OUTPUT(indices), OUTPUT(weights)
#endif
) {
    TAKE_WORK(item);
    idx first = take_digit(&item, CEIL_DIV(sz->blocks, sz->own_blocks)) * sz->own_blocks;
    idx first_channel = take_digit(&item, CEIL_DIV(sz->image_size[1], sz->own_channels)) * sz->own_channels,
        sample = item;
    idx end_channel = MIN(first_channel + sz->own_channels, sz->image_size[1]);
    grid += grid_offset;
    image += image_offset + sample * sz->image_stride[0];
    y += y_offset;
    for (idx number = first; number < MIN(first + sz->own_blocks, sz->blocks); number++) {
        block own, *b = &own;
        start_block(sz, grid, sample, number, b);
#if PASS == LISTS
        UNROLL
        for (int tap = 0; tap < TAPS; tap++) {
            indices[indices_offset + b->pixel * TAPS + tap] =
                b->weights[0][tap][0] == 0.0f ? -1 : b->offsets[0][tap][0];
            weights[weights_offset + b->pixel * TAPS + tap] = b->weights[0][tap][0];
        }
#else
        vec sums[PASS == BY_GRID ? VECTORS : 1][TAPS] = {{0}};
        for (idx channel = first_channel; channel < end_channel; channel++) {
            __global image_t *plane = image + channel * sz->image_stride[1];
            EACH_VECTOR(v) {
#if PASS == SAMPLES
                vec sum = 0.0f;
                OVER_TAPS
                for (int tap = 0; tap < TAPS; tap++)
                    sum += weighed(pack_lanes(b->weights[v][tap]), gathered(plane, b->offsets[v][tap]));
                PASTE(store_apart_, y_t)(Y_AT(channel, v), sum);
#elif PASS == BY_GRID
                vec dy = LOAD_Y(channel, v);
                OVER_TAPS
                for (int tap = 0; tap < TAPS; tap++)
                    sums[v][tap] += dy * gathered(plane, b->offsets[v][tap]);
#else
                float shares[TAPS][VEC];
                vec dy = LOAD_Y(channel, v);
                OVER_TAPS
                for (int tap = 0; tap < TAPS; tap++)
                    unpack_lanes(weighed(pack_lanes(b->weights[v][tap]), dy), shares[tap]);
                NO_UNROLL
                for (int i = 0; i < COUNT_IN(v); i++) {
                    OVER_TAPS
                    for (int tap = 0; tap < TAPS; tap++)
                        plane[b->offsets[v][tap][i]] += shares[tap][i];
                }
#endif
            }
        }
#endif
#if PASS == BY_GRID
        EACH_VECTOR(v) {
            axis_taps axes[RANK];
            find_taps(sz, GRID_AT(v), COUNT_IN(v), axes);
            UNROLL
            for (int by = 0; by < RANK; by++) {
                idx stride = sz->pixel_dgrid_stride[0];
                __global dgrid_t *to =
                    dgrid + dgrid_offset + b->dgrid + (RANK - 1 - by) * sz->dgrid_stride[1] + v * VEC * stride;
                vec sum = ACCUMULATE ? LOAD_APART(dgrid, to, stride, COUNT_IN(v)) : (vec)0.0f;
                OVER_TAPS
                for (int tap = 0; tap < TAPS; tap++)
                    sum += weighed(weight_of(axes, tap, by), sums[v][tap]);
                STORE_APART(dgrid, to, stride, COUNT_IN(v), sum);
            }
        }
#endif
    }
}
