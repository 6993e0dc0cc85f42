#include "solvers/window/axis_map.h"

#include "ops/filters.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A map is built by listing its forward taps twice: once to count each output's, and once to store them. */
typedef struct builder {
    grc_axis_map *map;
    bool adjoint;
} builder;

static void add_tap(const builder *b, int64_t output, int64_t input, double weight) {
    int32_t *starts = b->map->starts + (b->adjoint ? input : output);
    if (b->map->taps) /* a weight too small for a float still has to pass an infinity on */
        b->map->taps[starts[1]++] = (grc_map_tap){(int32_t)(b->adjoint ? output : input),
                                                  copysignf(fmaxf(fabsf((float)weight), FLT_MIN), (float)weight)};
    else
        starts[2]++;
}

static void list_pooling(const builder *b, const grc_problem *problem, int axis, int64_t inputs, int64_t outputs) {
    const grc_window *w = &problem->windows[axis - 2];
    for (int64_t o = 0; o < outputs; o++) {
        int64_t start = o * w->stride - w->pad_begin;
        int64_t first = grc_max(grc_ceil_div(-start, w->dilation), 0),
                end = grc_min(grc_ceil_div(inputs - start, w->dilation), w->size);
        int64_t divisor = problem->window.include_pad
                              ? grc_min(grc_ceil_div(inputs + w->pad_end - start, w->dilation), w->size)
                              : end - first;
        for (int64_t tap = first; tap < end; tap++)
            add_tap(b, o, start + tap * w->dilation, 1 / (double)divisor);
    }
}

static void list_resampling(const builder *b, const grc_scaling *scaling) {
    for (int64_t o = 0; o < scaling->outputs; o++) {
        grc_blend blend = grc_blend_at(scaling, o);
        for (int i = 0; i < 2 && blend.weights[i] != 0; i++)
            add_tap(b, o, blend.first + i, blend.weights[i]);
    }
}

static void list_filtering(const builder *b, const grc_scaling *scaling) {
    for (int64_t o = 0; o < scaling->outputs; o++) {
        grc_taps taps = grc_taps_at(scaling, o);
        for (int64_t i = taps.first; i < taps.end; i++) {
            double weight = grc_tap_weight(scaling, &taps, i);
            if (weight != 0)
                add_tap(b, o, i, weight);
        }
    }
}

static void list_padding(const builder *b, const grc_problem *problem, int axis, int64_t inputs, int64_t outputs) {
    for (int64_t o = 0; o < outputs; o++)
        if (grc_pad_source(problem, axis, inputs, o) >= 0)
            add_tap(b, o, grc_pad_source(problem, axis, inputs, o), 1);
}

static gradcl_status allocate_starts(grc_axis_map *map) {
    map->starts = calloc((size_t)map->outputs + 2, sizeof *map->starts);
    return map->starts ? GRADCL_OK : GRC_NO_MEMORY();
}

/* Counts sit two entries up, so that storing the taps leaves each output's start in its own entry. */
static gradcl_status allocate_taps(grc_axis_map *map) {
    map->most_taps = 0;
    for (int64_t o = 0; o < map->outputs; o++) {
        map->most_taps = grc_max(map->most_taps, map->starts[o + 2]);
        map->starts[o + 2] += map->starts[o + 1];
    }
    map->taps = calloc((size_t)map->starts[map->outputs + 1] + 1, sizeof *map->taps);
    return map->taps ? GRADCL_OK : GRC_NO_MEMORY();
}

static bool window_is_identity(const grc_problem *problem, int axis, int64_t inputs, int64_t outputs) {
    const grc_window *w = axis < 2 ? NULL : &problem->windows[axis - 2];
    return !w || (w->size == 1 && w->stride == 1 && w->pad_begin == 0 && inputs == outputs);
}

grc_axis_outline grc_outline_axis(const grc_problem *problem, int axis) {
    bool gradient = grc_is_adjoint(problem);
    int64_t inputs = grc_tensor(problem, gradient ? GRC_DST : GRC_SRC)->sizes[axis],
            outputs = grc_tensor(problem, gradient ? GRC_SRC : GRC_DST)->sizes[axis];
    if (grc_resamples(problem) ? grc_scaling_is_identity(&problem->window.scalings[axis])
                               : window_is_identity(problem, axis, inputs, outputs))
        return (grc_axis_outline){inputs, outputs, 0};
    int64_t taps = grc_filters(problem)     ? grc_min(grc_filter_width(&problem->window.scalings[axis]), inputs)
                   : grc_resamples(problem) ? 2
                                            : grc_min(problem->windows[axis - 2].size, inputs);
    return (grc_axis_outline){inputs, outputs, grc_max(inputs, grc_saturating_mul(outputs, taps))};
}

gradcl_status grc_axis_map_create(const grc_problem *problem, int axis, int64_t tap_limit, grc_axis_map *map) {
    bool resampling = grc_resamples(problem), adjoint = grc_is_adjoint(problem) && problem->kind != GRC_MAX_POOL_GRAD;
    grc_axis_outline outline = grc_outline_axis(problem, axis);
    int64_t inputs = outline.inputs, outputs = outline.outputs;
    *map = (grc_axis_map){.inputs = adjoint ? outputs : inputs, .outputs = adjoint ? inputs : outputs, .most_taps = 1};
    if (!outline.entries)
        return GRADCL_OK;
    if (outline.entries > tap_limit)
        return GRC_UNSUPPORTED("axis %d is too large for a table of coordinates", axis);
    builder b = {map, adjoint};
    for (int pass = 0; pass < 2; pass++) {
        GRC_TRY(pass ? allocate_taps(map) : allocate_starts(map));
        if (resampling)
            (grc_filters(problem) ? list_filtering : list_resampling)(&b, &problem->window.scalings[axis]);
        else if (GRC_KIND_BIT(problem->kind) & GRC_PAD_KINDS)
            list_padding(&b, problem, axis, inputs, outputs);
        else
            list_pooling(&b, problem, axis, inputs, outputs);
    }
    return GRADCL_OK;
}

gradcl_status grc_axis_map_join(const grc_axis_map *outer, const grc_axis_map *inner, grc_axis_map *map) {
    *map = (grc_axis_map){.inputs = outer->inputs * inner->inputs, .outputs = outer->outputs * inner->outputs};
    builder b = {map, false};
    for (int pass = 0; pass < 2; pass++) {
        GRC_TRY(pass ? allocate_taps(map) : allocate_starts(map));
        for (int64_t o = 0; o < map->outputs; o++) {
            for (int32_t i = 0; i < grc_tap_count(outer, o / inner->outputs); i++) {
                for (int32_t j = 0; j < grc_tap_count(inner, o % inner->outputs); j++) {
                    grc_map_tap first = grc_tap_of(outer, o / inner->outputs, i),
                                second = grc_tap_of(inner, o % inner->outputs, j);
                    add_tap(&b, o, first.source * inner->inputs + second.source, (double)first.weight * second.weight);
                }
            }
        }
    }
    return GRADCL_OK;
}

gradcl_status grc_axis_map_transpose(const grc_axis_map *forward, grc_axis_map *map) {
    *map = (grc_axis_map){.inputs = forward->outputs, .outputs = forward->inputs, .most_taps = 1};
    builder b = {map, true};
    for (int pass = 0; pass < 2 && forward->starts; pass++) {
        GRC_TRY(pass ? allocate_taps(map) : allocate_starts(map));
        for (int64_t o = 0; o < forward->outputs; o++)
            for (int32_t i = 0; i < grc_tap_count(forward, o); i++)
                add_tap(&b, o, grc_tap_of(forward, o, i).source, grc_tap_of(forward, o, i).weight);
    }
    return GRADCL_OK;
}

void grc_axis_map_free(grc_axis_map *map) {
    free(map->starts);
    free(map->taps);
    *map = (grc_axis_map){0};
}

void grc_describe_maps(grc_launch *launch, const grc_axis_map *maps, int count) {
    int64_t map_start[GRADCL_MAX_RANK] = {0}, starts = 0, taps = 1;
    grc_table(launch, "tap_starts");
    for (int i = 0; i < count; i++) {
        map_start[i] = maps[i].starts ? starts : -1;
        if (!maps[i].starts)
            continue;
        for (int64_t o = 0; o <= maps[i].outputs; o++, starts++)
            grc_table_int(launch, taps + maps[i].starts[o]);
        taps += maps[i].starts[maps[i].outputs];
    }
    grc_sizes(launch, "map_start", map_start, GRADCL_MAX_RANK);
    grc_table(launch, "taps");
    grc_text_append(&launch->tables, &(grc_map_tap){0, 1}, sizeof(grc_map_tap));
    for (int i = 0; i < count; i++)
        if (maps[i].starts)
            grc_text_append(&launch->tables, maps[i].taps,
                            (size_t)maps[i].starts[maps[i].outputs] * sizeof(grc_map_tap));
}
