/* The adjoint of a move without a lookup. Along each axis, the elements of src that land on dst are a few lattices. */
#include "solvers/index/move.h"

/* The second is also in the kernel. */
enum { MOST_LATTICES = 8, CPU_COLUMNS = 1024 };

/* Element i of repeat r lands at first + i * step + r * pitch, from src + i * src_step + r * src_pitch. The step is
 * positive, and the pitch is not negative. */
typedef struct lattice {
    int64_t first, step, count, pitch, repeats, src, src_step, src_pitch;
} lattice;

typedef struct axis_map {
    int64_t size, stride; /* in dst */
    int count;
    lattice lattices[MOST_LATTICES];
} axis_map;

static void add_lattice(axis_map *map, lattice l) {
    if (l.step < 0) {
        l.first += (l.count - 1) * l.step;
        l.src += (l.count - 1) * l.src_step;
        l.step = -l.step;
        l.src_step = -l.src_step;
    }
    if (l.count > 0 && l.repeats > 0)
        map->lattices[map->count++] = l;
}

/* The unpadded places from `begin` up to `end`, which dy has from `src` on, fall into periods. In each, `count` of them
 * from `phase` on land from `first` on, in the direction `step`. */
typedef struct sweep {
    int64_t period, phase, count, first, step;
} sweep;

static void add_periods(axis_map *map, sweep s, int64_t begin, int64_t end, int64_t stride) {
    int64_t whole = grc_ceil_div(begin - s.phase, s.period),
            past = grc_max(grc_floor_div(end - s.phase - s.count, s.period) + 1, whole);
    const int64_t turns[][2] = {{whole - 1, 1}, {whole, past - whole}, {past, 1}};
    for (int i = 0; i < GRC_COUNT(turns); i++) {
        int64_t start = turns[i][0] * s.period + s.phase, from = grc_max(start, begin),
                to = grc_min(start + s.count, end);
        add_lattice(map, (lattice){s.first + (from - start) * s.step, s.step, to - from, 0, turns[i][1],
                                   (from - begin) * stride, stride, s.period * stride});
    }
}

static void map_remap_axis(const grc_problem *problem, int axis, axis_map *map) {
    gradcl_edge edge = map->size == 1 && problem->movement.edge ? GRADCL_EDGE_REPLICATE : problem->movement.edge;
    int64_t count = grc_tensor(problem, GRC_SRC)->sizes[axis], stride = grc_tensor(problem, GRC_SRC)->strides[axis];
    int64_t begin = problem->movement.start[axis], end = begin + count, size = map->size;
    if (edge == GRADCL_EDGE_CONSTANT || edge == GRADCL_EDGE_REPLICATE) {
        int64_t before = grc_clamp(-begin, 0, count),
                after = problem->movement.step[axis] == 1 ? grc_clamp(end - size, 0, count) : 0;
        add_lattice(map, (lattice){0, 1, edge == GRADCL_EDGE_REPLICATE, 0, before, 0, 0, stride});
        add_lattice(map, (lattice){begin + before, problem->movement.step[axis], count - before - after, 0, 1,
                                   before * stride, stride});
        add_lattice(
            map, (lattice){size - 1, 1, edge == GRADCL_EDGE_REPLICATE, 0, after, (count - after) * stride, 0, stride});
        return;
    }
    int64_t back = edge == GRADCL_EDGE_WRAP ? 0 : edge == GRADCL_EDGE_REFLECT ? size - 2 : size;
    add_periods(map, (sweep){size + back, 0, size, 0, 1}, begin, end, stride);
    if (back)
        add_periods(map, (sweep){size + back, size, back, edge == GRADCL_EDGE_REFLECT ? size - 2 : size - 1, -1}, begin,
                    end, stride);
}

/* A work-item takes the windows of one tap at a time along its row. Elsewhere, it goes through the repeats that can
 * reach it, so those have the larger spacing. */
static void map_fold_axes(const grc_job *job, int row_axis, axis_map *maps) {
    const gradcl_tensor *columns = grc_tensor(job->problem, GRC_SRC);
    int64_t tap_stride = columns->strides[1], window_stride = columns->strides[2];
    for (int axis = job->problem->spatial_rank + 1; axis >= 2; axis--) {
        const grc_window *w = &job->problem->windows[axis - 2];
        int64_t windows = grc_window_count(w, maps[axis].size);
        bool by_taps = grc_on_cpu(job) && axis == row_axis ? w->size <= grc_max(CPU_COLUMNS / w->stride, 4)
                                                           : w->dilation >= w->stride;
        add_lattice(
            &maps[axis],
            by_taps ? (lattice){-w->pad_begin, w->stride, windows, w->dilation, w->size, 0, window_stride, tap_stride}
                    : (lattice){-w->pad_begin, w->dilation, w->size, w->stride, windows, 0, tap_stride, window_stride});
        tap_stride *= w->size;
        window_stride *= windows;
    }
    for (int axis = 0; axis < 2; axis++)
        add_lattice(&maps[axis], (lattice){0, 1, maps[axis].size, 0, 1, 0, axis ? tap_stride : columns->strides[0]});
}

static bool is_plain(const axis_map *map) {
    const lattice *l = map->lattices;
    return map->count == 1 && l->first == 0 && l->count == map->size && l->repeats == 1 &&
           (l->step == 1 || l->count == 1) && !l->src;
}

/* Returns how many there are, in dst's memory order. */
static int list_axes(const grc_job *job, axis_map *sorted) {
    const gradcl_tensor *dst = grc_tensor(job->problem, GRC_DST);
    axis_map maps[GRADCL_MAX_RANK] = {{0}};
    int64_t order[GRADCL_MAX_RANK] = {0};
    grc_memory_order(dst, order);
    for (int axis = 0; axis < (int)dst->rank; axis++) {
        maps[axis] = (axis_map){dst->sizes[axis], dst->strides[axis]};
        if (!job->problem->spatial_rank)
            map_remap_axis(job->problem, axis, &maps[axis]);
    }
    if (job->problem->spatial_rank)
        map_fold_axes(job, (int)order[0], maps);
    int count = 0;
    for (uint32_t i = 0; i < dst->rank; i++) {
        axis_map *map = &maps[order[i]], *last = &sorted[count ? count - 1 : 0];
        if (is_plain(map) && map->size == 1)
            continue;
        if (count && is_plain(last) && is_plain(map) && map->stride == last->size * last->stride &&
            map->lattices->src_step == last->size * last->lattices->src_step)
            last->lattices->count = last->size *= map->size;
        else
            sorted[count++] = *map;
    }
    if (!count)
        sorted[count++] = (axis_map){1, 1, 1, {{0, 1, 1, 0, 1}}};
    return count;
}

static int64_t most_terms(const axis_map *map) {
    int64_t terms = 0;
    for (const lattice *l = map->lattices; l < map->lattices + map->count; l++)
        terms += 1 + (l->pitch ? grc_min(l->repeats, l->count * l->step / l->pitch + 1) : l->repeats);
    return terms;
}

void grc_plan_adding_up(grc_job *job) {
    const gradcl_tensor *dst = grc_tensor(job->problem, GRC_DST);
    if (!grc_tensor_elements(grc_tensor(job->problem, GRC_SRC))) {
        grc_clear_output(job);
        return;
    }
    axis_map maps[GRADCL_MAX_RANK];
    int rank = list_axes(job, maps);
    int64_t sizes[GRADCL_MAX_RANK] = {0}, strides[GRADCL_MAX_RANK] = {0}, starts[GRADCL_MAX_RANK + 1] = {0}, terms = 1,
            tries = rank;
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = maps[axis].size;
        strides[axis] = maps[axis].stride;
        starts[axis + 1] = starts[axis] + maps[axis].count;
        tries = grc_saturating_add(tries, grc_saturating_mul(terms, 2 * most_terms(&maps[axis])));
        terms = grc_saturating_mul(terms, most_terms(&maps[axis]) - maps[axis].count);
    }
    int64_t columns = grc_on_cpu(job) ? grc_min(sizes[0], CPU_COLUMNS) : 1, pieces = grc_ceil_div(sizes[0], columns);
    int64_t units = grc_tensor_elements(dst) / grc_max(sizes[0], 1) * pieces;
    int64_t turns = grc_turns_of(
        job, units,
        columns * grc_ceil_div(grc_tensor_elements(grc_tensor(job->problem, GRC_SRC)), grc_tensor_elements(dst)));
    grc_launch *launch =
        grc_job_launch(job, "add_up", grc_ceil_div(units, turns), grc_on_cpu(job) ? job->width : 1, tries);
    grc_define(launch, "RANK", rank);
    grc_define(launch, "ACCUMULATE", job->problem->accumulate);
    grc_size(launch, "units", units);
    grc_size(launch, "turns", turns);
    grc_size(launch, "pieces", pieces);
    grc_sizes(launch, "size", sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_stride", strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "lattice_start", starts, GRADCL_MAX_RANK + 1);
    grc_table(launch, "lattices");
    for (const axis_map *map = maps; map < maps + rank; map++) {
        for (const lattice *l = map->lattices; l < map->lattices + map->count; l++) {
            const int64_t fields[] = {l->first,   l->step, l->count,    l->pitch,
                                      l->repeats, l->src,  l->src_step, l->src_pitch};
            for (int i = 0; i < GRC_COUNT(fields); i++)
                grc_table_index(launch, fields[i]);
        }
    }
    grc_tensor_buffer(launch, "src", job->problem, GRC_SRC);
    grc_tensor_buffer(launch, "dst", job->problem, GRC_DST);
}
