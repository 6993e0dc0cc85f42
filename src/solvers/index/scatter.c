/* Scatters. Each element of the table has one writer, which takes its updates in their order.
 *
 * A scatter's digits are of three kinds. Along a slice, only the table and the list move. Along the lookups, only the
 * indices and the list do, so these may meet. Along a batch, all three move. */
#include "solvers/index/move.h"

/* A CPU sorts the lookups only if each moves this many neighbouring elements. */
enum { WIDE_SLICE = 16, CPU_VECTORS = 8 };
enum { SLICE, LOOKUPS, BATCH, KINDS };

typedef struct scatter {
    grc_held table, list, factors;
    grc_lookup lookup;
    gradcl_combine combine;
    grc_digit digits[KINDS][GRC_MOVE_DIGITS]; /* the last in logical order comes first; dst is the table */
    int ranks[KINDS];
    int64_t counts[KINDS];
} scatter;

static void classify_digits(const grc_move *gather, scatter *s) {
    for (int kind = 0; kind < KINDS; kind++)
        s->counts[kind] = 1;
    for (int i = gather->rank - 1; i >= 0; i--) {
        grc_digit digit = gather->digits[i];
        int kind = !digit.src ? LOOKUPS : digit.index ? BATCH : SLICE;
        grc_append_digit(s->digits[kind], &s->ranks[kind], (grc_digit){digit.size, digit.src, digit.dst, digit.index});
        s->counts[kind] *= digit.size;
    }
    for (int kind = 0; kind < KINDS; kind++) {
        grc_digit *digits = s->digits[kind];
        if (!s->ranks[kind])
            digits[s->ranks[kind]++] = (grc_digit){1};
        for (int i = 1; i < s->ranks[kind] && kind != LOOKUPS; i++) { /* the nearest in the table leads */
            grc_digit first = digits[0];
            digits[0] = digits[i].dst < first.dst ? digits[i] : first;
            digits[i] = digits[i].dst < first.dst ? first : digits[i];
        }
    }
}

/* Its digits go to the kernel kind after kind. */
static void describe_digits(grc_launch *launch, const scatter *s) {
    grc_digit all[GRC_MOVE_DIGITS];
    int64_t starts[KINDS + 1] = {0};
    for (int kind = 0; kind < KINDS; kind++) {
        for (int i = 0; i < s->ranks[kind]; i++)
            all[starts[kind] + i] = s->digits[kind][i];
        starts[kind + 1] = starts[kind] + s->ranks[kind];
    }
    grc_describe_digits(launch, all, (int)starts[KINDS]);
    grc_sizes(launch, "kind_start", starts, KINDS + 1);
    grc_sizes(launch, "kind_count", s->counts, KINDS);
}

/* Signed sums and products have to wrap, and what is only replaced needs only its size. */
static void describe_data(grc_launch *launch, const scatter *s) {
    uint32_t type = s->table.tensor.type, list_type = s->list.tensor.type ? s->list.tensor.type : type;
    bool is_plain = s->combine == GRADCL_COMBINE_REPLACE
                        ? list_type == type
                        : s->combine <= GRADCL_COMBINE_MULTIPLY && grc_type_is(type, GRC_SIGNED);
    grc_define(launch, "COMBINE", s->combine);
    grc_define(launch, "HAS_UPDATES", s->list.tensor.type != 0);
    grc_buffer(launch, "src", s->list.tensor.type ? s->list.slot : GRC_WORKSPACE,
               is_plain ? grc_unsigned_type(type) : list_type, s->list.offset);
    grc_buffer(launch, "dst", s->table.slot, is_plain ? grc_unsigned_type(type) : type, s->table.offset);
}

/* A work-item owns some of the slice and the batch, and goes through all of the lookups. */
static void plan_in_order(grc_job *job, scatter *s) {
    int inner = LOOKUPS;
    for (int kind = SLICE; kind < KINDS; kind += 2) {
        const grc_digit *digit = s->digits[kind];
        if (digit->size >= 8 && (digit->src < s->digits[inner]->src || s->digits[inner]->size == 1))
            inner = kind;
    }
    int64_t columns = inner == LOOKUPS ? 1 : s->digits[inner]->size,
            rows = s->counts[SLICE] * s->counts[BATCH] / columns;
    int64_t wanted = grc_ceil_div(job->device->info.compute_units, rows);
    int64_t own_columns = grc_round_up(grc_even_share(columns, grc_min(grc_ceil_div(columns, wanted), job->share)), 16);
    int64_t pieces = grc_ceil_div(columns, own_columns),
            turns = grc_turns_of(job, rows * pieces, s->counts[LOOKUPS] * grc_min(columns, own_columns));
    grc_launch *launch = grc_job_launch(job, "scatter_in_order", grc_ceil_div(rows * pieces, turns), 1, 0);
    describe_digits(launch, s);
    grc_size(launch, "inner", inner == SLICE ? 0 : s->ranks[SLICE] + (inner == BATCH ? s->ranks[LOOKUPS] : 0));
    grc_size(launch, "own_columns", own_columns);
    grc_size(launch, "pieces", pieces);
    grc_size(launch, "units", rows * pieces);
    grc_size(launch, "turns", turns);
    grc_describe_lookup(launch, &s->lookup);
    describe_data(launch, s);
}

/* Each batch's lookups are sorted by the offsets that they stand for. The first of equal ones then takes them all. */
static void plan_sorted(grc_job *job, const scatter *s) {
    const int64_t shape[] = {s->counts[BATCH], s->counts[LOOKUPS]}, lookups = shape[0] * shape[1];
    uint32_t type = grc_tensor_span(&s->table.tensor) < INT32_MAX ? GRADCL_I32 : GRADCL_I64;
    grc_held targets = grc_scratch_of(job, type, 2, shape), sorted = grc_scratch_of(job, type, 2, shape),
             order = grc_scratch_of(job, GRADCL_U32, 2, shape);
    int64_t turns = grc_turns_of(job, lookups, 8);
    grc_launch *launch = grc_job_launch(job, "list_targets", grc_ceil_div(lookups, turns), 1, GRC_MOVE_DIGITS);
    describe_digits(launch, s);
    grc_size(launch, "turns", turns);
    grc_describe_lookup(launch, &s->lookup);
    grc_held_buffer(launch, "targets", targets);

    GRC_STEP(job, sort, GRADCL_SORT_DESC(), {GRADCL_X, targets}, {GRADCL_Y, sorted}, {GRADCL_INDICES, order});

    const grc_digit *lanes = s->digits[SLICE];
    bool is_contiguous = lanes->dst == 1 && lanes->src == 1;
    int width = is_contiguous ? job->width : 1, vectors = grc_on_cpu(job) && lanes->size > 1 ? CPU_VECTORS : 1;
    int64_t pieces = grc_ceil_div(lanes->size, (int64_t)width * vectors),
            units = lookups * (s->counts[SLICE] / lanes->size) * pieces;
    turns = grc_turns_of(job, units, 8 + grc_min(lanes->size, (int64_t)width * vectors));
    launch = grc_job_launch(job, "scatter", grc_ceil_div(units, turns), width,
                            GRC_MOVE_DIGITS + shape[1] * s->ranks[LOOKUPS]);
    launch->item_operations = grc_min(launch->item_operations, 256); /* only the first of a long run is busy */
    describe_digits(launch, s);
    grc_define(launch, "VECTORS", vectors);
    grc_define(launch, "HAS_FACTORS", s->factors.tensor.type != 0);
    grc_size(launch, "pieces", pieces);
    grc_size(launch, "units", units);
    grc_size(launch, "turns", turns);
    grc_held_buffer(launch, "targets", sorted);
    grc_held_buffer(launch, "order", order);
    grc_buffer(launch, "factors", GRC_WORKSPACE, GRADCL_F32, s->factors.offset);
    describe_data(launch, s);
}

void grc_plan_scatter(grc_job *job, const grc_move *gather, gradcl_combine combine, grc_held factors) {
    scatter s = {gather->src, gather->dst, factors, gather->lookup, combine};
    classify_digits(gather, &s);
    if (s.counts[SLICE] * s.counts[LOOKUPS] * s.counts[BATCH] == 0 || !grc_tensor_elements(&s.table.tensor))
        return;
    const grc_digit *lanes = s.digits[SLICE];
    bool rounds_each_step = grc_is_float(s.table.tensor.type) && s.table.tensor.type != GRADCL_F32 &&
                            (combine == GRADCL_COMBINE_ADD || combine == GRADCL_COMBINE_MULTIPLY);
    if (grc_on_cpu(job) && !rounds_each_step && !factors.tensor.type &&
        !(lanes->size >= WIDE_SLICE && lanes->dst == 1 && lanes->src == 1))
        plan_in_order(job, &s);
    else
        plan_sorted(job, &s);
}

static void plan(grc_job *job) {
    const grc_problem *problem = job->problem;
    const grc_indexing *indexing = &problem->indexing;
    bool has_base = grc_has(problem, GRC_AUX), is_gradient = grc_writes(problem, GRC_AUX);
    grc_held src = grc_held_in(job, GRC_SRC), dst = grc_held_in(job, GRC_DST), indices = grc_held_in(job, GRC_INDICES);
    /* x must not be rounded to y's type before the updates are combined with it. */
    bool widens = has_base && !is_gradient && indexing->combine != GRADCL_COMBINE_REPLACE &&
                  src.tensor.type != dst.tensor.type && dst.tensor.type != GRADCL_F32;
    dst = widens ? grc_scratch(job, GRADCL_F32, &dst.tensor) : dst;
    grc_move gather = grc_gather_move(indexing, dst, indices, has_base ? grc_held_in(job, GRC_AUX) : src);
    if (has_base)
        GRC_STEP(job, slice, GRADCL_REMAP_DESC(), {GRADCL_X, src}, {GRADCL_Y, dst});
    else
        grc_clear_output(job);
    if (is_gradient) {
        grc_plan_move(job, grc_gather_move(indexing, src, indices, gather.dst));
        gather.dst.tensor.type = 0;
    }
    if (!is_gradient || indexing->combine == GRADCL_COMBINE_REPLACE)
        grc_plan_scatter(job, &gather, indexing->combine, (grc_held){0});
    if (widens)
        GRC_STEP(job, slice, GRADCL_REMAP_DESC(), {GRADCL_X, dst}, {GRADCL_Y, grc_held_in(job, GRC_DST)});
}

GRC_SOLVER_TIERS(scatter, plan, .kinds = GRC_KIND_BIT(GRC_SCATTERS), .error_bound = grc_bound_of_plain_sums);
