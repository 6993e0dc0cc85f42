/* Sorting and top-k. Tiles of a row are sorted into runs, which rounds of merges then join in pairs. No run is longer
 * than k. */
#include "solvers/common/job.h"

/* The kernel has the first three too. */
enum { CPU_TILE = 4096, GPU_KEYS = 4, GENERIC_TILE = 8, GPU_MERGED = 8, LARGEST_ROUND = 1 << 30 };

typedef struct sorting {
    grc_copy rows; /* whose bias is the indices */
    int64_t row_count, length, kept;
    int64_t tile, tiles, row_keys;
    grc_held keys; /* two sets, which the rounds take in turns */
} sorting;

static int64_t tile_of(const grc_job *job, const sorting *s) {
    if (job->tier != GRC_CPU_TIER)
        return job->tier == GRC_GPU_TIER ? grc_min(grc_power_of_two_at_least(s->length), (int64_t)GPU_KEYS * job->group)
                                         : GENERIC_TILE;
    if (s->kept > CPU_TILE / 2)
        return CPU_TILE;
    /* A work-item keeps only the best so far, so its tile may be any length. */
    int64_t parts = grc_ceil_div(job->device->info.compute_units, s->row_count);
    return grc_max(grc_ceil_div(s->length, parts), job->share);
}

static void describe(grc_launch *launch, const grc_job *job, const sorting *s) {
    const grc_problem *problem = job->problem;
    const grc_type *type = &grc_types[grc_tensor(problem, GRC_SRC)->type];
    int axis = problem->indexing.axis;
    launch->wide_indices |= s->length > INT32_MAX / 4;
    grc_define(launch, "IS_REAL", (type->class & GRC_REALS) != 0);
    grc_define(launch, "IS_SIGNED", type->class == GRC_SIGNED);
    grc_define(launch, "DIGITS", type->digits);
    grc_define(launch, "CONVERTS", grc_tensor(problem, GRC_SRC)->type != grc_tensor(problem, GRC_DST)->type);
    grc_size(launch, "descending", problem->indexing.descending);
    grc_size(launch, "rank", s->rows.rank);
    grc_sizes(launch, "size", s->rows.sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "src_stride", s->rows.src_strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "dst_stride", s->rows.dst_strides, GRADCL_MAX_RANK);
    grc_sizes(launch, "indices_stride", s->rows.bias_strides, GRADCL_MAX_RANK);
    grc_size(launch, "src_step", grc_tensor(problem, GRC_SRC)->strides[axis]);
    grc_size(launch, "dst_step", grc_tensor(problem, GRC_DST)->strides[axis]);
    grc_size(launch, "indices_step", grc_tensor(problem, GRC_INDICES)->strides[axis]);
    grc_size(launch, "rows", s->row_count);
    grc_size(launch, "length", s->length);
    grc_size(launch, "kept", s->kept);
    grc_size(launch, "tile", s->tile);
    grc_size(launch, "tiles", s->tiles);
    grc_size(launch, "row_keys", s->row_keys);
    grc_tensor_buffer(launch, "src", problem, GRC_SRC);
    grc_tensor_buffer(launch, "dst", problem, GRC_DST);
    grc_tensor_buffer(launch, "indices", problem, GRC_INDICES);
    grc_held_buffer(launch, "keys", s->keys);
}

/* One launch, each of whose enqueues is a round. */
static void plan_merges(grc_job *job, const sorting *s) {
    int64_t piece = grc_on_cpu(job) ? job->share / 4 : GPU_MERGED, rounds = 0, row_items = 0;
    for (int64_t run = s->tile; run < s->length; run *= 2, rounds++)
        row_items =
            grc_max(row_items, grc_ceil_div(s->length, 2 * run) * grc_ceil_div(grc_min(2 * run, s->kept), piece));
    int64_t round_items = grc_round_up(s->row_count * row_items, job->group);
    if (round_items > LARGEST_ROUND) {
        job->status = GRC_UNSUPPORTED("a round of merges is too large for one launch");
        return;
    }
    grc_launch *launch = grc_job_launch(job, "merge_runs", rounds * round_items, 1, piece + 40);
    launch->items_per_enqueue = round_items;
    grc_size(launch, "round_items", round_items);
    grc_size(launch, "row_items", row_items);
    grc_size(launch, "piece", piece);
    describe(launch, job, s);
}

static void plan(grc_job *job) {
    const grc_problem *problem = job->problem;
    const gradcl_tensor *x = grc_tensor(problem, GRC_SRC), *y = grc_tensor(problem, GRC_DST);
    int axis = problem->indexing.axis;
    int64_t order[GRADCL_MAX_RANK], key_words = grc_element_bytes(x) == 8 ? 2 : 1;
    sorting s = {{(int)x->rank}, grc_tensor_elements(x) / x->sizes[axis], x->sizes[axis], y->sizes[axis]};
    grc_memory_order(x, order);
    for (int i = 0; i < s.rows.rank; i++) {
        s.rows.sizes[i] = order[i] == axis ? 1 : x->sizes[order[i]];
        s.rows.src_strides[i] = x->strides[order[i]];
        s.rows.dst_strides[i] = y->strides[order[i]];
        s.rows.bias_strides[i] = grc_tensor(problem, GRC_INDICES)->strides[order[i]];
    }
    s.rows = grc_join_axes(&s.rows);
    s.tile = tile_of(job, &s);
    s.tiles = grc_ceil_div(s.length, s.tile);
    s.row_keys = s.tiles > 1 ? grc_min(s.length, s.tiles * grc_min(s.tile, s.kept)) : 0;
    s.keys = grc_scratch_of(job, GRADCL_U64, 4, (int64_t[]){s.tiles > 2 ? 2 : 1, s.row_count, s.row_keys, key_words});

    int64_t units = s.row_count * s.tiles, turns = grc_turns_of(job, units, 8 * grc_min(s.tile, s.length));
    bool shares = job->tier == GRC_GPU_TIER;
    grc_launch *launch = grc_job_launch(
        job, "sort",
        shares ? grc_round_up(grc_ceil_div(units * s.tile, GPU_KEYS), job->group) : grc_ceil_div(units, turns), 1, 256);
    launch->local_bytes = shares ? (int64_t)GPU_KEYS * job->group * 8 * key_words : 0;
    launch->wide_indices |= units * s.tile > INT32_MAX / 2;
    grc_define(launch, "SHARES_TILES", shares);
    grc_size(launch, "turns", turns);
    describe(launch, job, &s);
    if (s.tiles > 1)
        plan_merges(job, &s);
}

GRC_SOLVER_TIERS(sort, plan, .kinds = GRC_KIND_BIT(GRC_SORTS), .error_bound = grc_bound_of_choices);
