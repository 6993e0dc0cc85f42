/* Forward and backward-data convolution by Winograd's method, on a CPU. */
#include "solvers/conv/winograd.h"

#include <math.h>

enum { WIDTH, ROWS, VECTORS, SLAB, SET, SQUARES, POINTS, PACKING };
enum { USUAL_POSITIONS = 1 << 16 };
enum { TRANSFORMED = 1, PLAIN = 2 };
enum { FEWEST_KEPT_TILES = 24, MAX_PLANES = GRC_WINOGRAD_STRIDE * 80 };

extern const grc_solver grc_solver_conv_winograd_cpu;

typedef struct blocking {
    int64_t slab, slabs, panel, set, sets, planes;
    int64_t most_tiles, stages_kept; /* these and the above do not depend on the image */
    int64_t tiles, passes_per_item, items;
    bool is_plain;
} blocking;

static int64_t tiles_that_fit(const grc_device *device, const grc_winograd *w, const int *values, const blocking *b,
                              int64_t stages) {
    int64_t matrices = stages * w->axes[GRC_W].pieces * w->points;
    int64_t room =
        (grc_winograd_arena_floats(device) - 32 * (matrices + b->planes)) / (matrices * b->slab + b->planes * b->set);
    return grc_min(grc_round_up(values[SQUARES], values[ROWS]), room / values[ROWS] * values[ROWS]);
}

static int64_t packed_bytes(const grc_winograd *w, const blocking *b, bool is_plain) {
    return grc_saturating_mul(w->geometry.groups * b->sets * b->set,
                              b->slabs * b->slab * (is_plain ? w->geometry.taps : w->products) * 4);
}

/* Rough cycles for a pass's steps on a block. A step's weights cost about as much as four more tiles. */
static double pass_cycles(const grc_winograd *w, const int *values, const blocking *b, int64_t tiles) {
    double weights = b->is_plain ? 4 + 2.0 * (double)w->terms / (double)w->products
                                 : fmax(grc_weight_traffic(packed_bytes(w, b, false)), 4);
    double products = (double)w->products / (double)w->outer_phases * (double)(w->geometry.inputs + 4 * b->slabs);
    return products * (double)b->set / values[WIDTH] * ((double)grc_padded_rows(tiles, values[ROWS]) + weights) *
           (values[VECTORS] == 1 ? 0.7 : 0.55);
}

/* Rough cycles of all cores together. */
static double try_tiles(const grc_device *device, const grc_winograd *w, const int *values, int64_t tiles,
                        blocking *b) {
    const grc_conv_geometry *geometry = &w->geometry;
    int64_t blocks = geometry->groups * grc_ceil_div(w->tiles, tiles), passes = b->sets * w->outer_phases,
            cores = device->info.compute_units;
    b->tiles = tiles;
    b->passes_per_item = b->stages_kept ? grc_even_share(passes, grc_max(passes * blocks / (2 * cores), 1)) : 1;
    b->items = blocks * grc_ceil_div(passes, b->passes_per_item);
    double inputs =
        grc_winograd_input_cycles(w) * (double)(w->outer_pieces * grc_ceil_div(geometry->inputs, values[WIDTH]));
    double outputs =
        (double)(geometry->axes[GRC_W].phases * grc_ceil_div(grc_min(b->set, geometry->outputs), values[WIDTH])) *
        (double)(3 * w->points + w->outputs * (geometry->dst_channel_stride == 1 ? 3 : 7));
    double item = (double)tiles * inputs * (grc_winograd_cuts_lines(w, tiles) ? 0.7 : 0.55) +
                  (double)b->passes_per_item * (pass_cycles(w, values, b, tiles) + (double)tiles * outputs);
    return item * (double)grc_round_up(b->items, cores);
}

/* Returns the cost, or infinity if no register tile's points fit. */
static double choose_blocking(const grc_device *device, const grc_winograd *w, const int *values, blocking *b) {
    const grc_conv_geometry *geometry = &w->geometry;
    int64_t strips = grc_ceil_div(geometry->inputs, GRC_WINOGRAD_STRIP);
    *b = (blocking){.panel = (int64_t)values[VECTORS] * values[WIDTH],
                    .slab = grc_even_share(strips, values[SLAB] / GRC_WINOGRAD_STRIP) * GRC_WINOGRAD_STRIP,
                    .planes = 1 + w->most_planes};
    b->slabs = grc_ceil_div(geometry->inputs, b->slab);
    b->set = grc_even_share(grc_ceil_div(geometry->outputs, b->panel), grc_max(values[SET] / b->panel, 1)) * b->panel;
    b->sets = grc_ceil_div(geometry->outputs, b->set);
    b->most_tiles = tiles_that_fit(device, w, values, b, b->slabs * w->outer_pieces);
    if (b->sets * w->outer_phases > 1 && b->most_tiles >= grc_min(FEWEST_KEPT_TILES, values[SQUARES]))
        b->stages_kept = b->slabs * w->outer_pieces;
    else
        b->most_tiles = tiles_that_fit(device, w, values, b, 1);
    bool is_packed = geometry->problem->packed_weights;
    b->is_plain = values[PACKING] == PLAIN ||
                  packed_bytes(w, b, false) > (is_packed ? (int64_t)device->info.max_buffer_bytes
                                                         : grc_packing_room(device, geometry->problem));
    double lowest = INFINITY;
    int64_t best = 1;
    for (int64_t tiles = grc_min(b->most_tiles, w->tiles); tiles >= 1; tiles--) {
        double cost = try_tiles(device, w, values, tiles, b);
        best = cost < lowest ? tiles : best;
        lowest = fmin(cost, lowest);
    }
    try_tiles(device, w, values, best, b);
    double vectors = (double)(geometry->groups * geometry->inputs * b->sets * b->set) / values[WIDTH];
    double packing = is_packed || b->is_plain ? 0 : vectors * (double)(w->terms + 4 * w->products);
    return lowest + packing + 0.7 * grc_packing_cycles(geometry, b->set, b->slab);
}

/* With `at_any_size`, for a large image with no edges. */
static double search(const grc_device *device, const grc_problem *problem, bool at_any_size, grc_config *config) {
    const grc_parameter *parameters = grc_solver_conv_winograd_cpu.parameters;
    int width = grc_native_width(device), registers = grc_accumulator_registers(device);
    double lowest = INFINITY;
    for (const int *points = parameters[POINTS].candidates; *points; points++) {
        grc_winograd w = grc_winograd_of(problem, *points);
        if (at_any_size)
            w.axes[GRC_W].tiles = w.tiles = USUAL_POSITIONS / w.outputs;
        int vectors = (int)grc_even_share(grc_ceil_div(w.geometry.outputs, width), registers / 6);
        for (int i = 0; i < 2 * 3 * 2; i++) {
            grc_config tried = {{[WIDTH] = width,
                                 [ROWS] = grc_candidate_at_most(&parameters[ROWS], registers / vectors),
                                 [VECTORS] = vectors,
                                 [SLAB] = 64 >> i / 6,
                                 [SET] = 128 >> i / 2 % 3,
                                 [SQUARES] = 36,
                                 [POINTS] = *points,
                                 [PACKING] = TRANSFORMED + i % 2}};
            double cost = choose_blocking(device, &w, tried.values, &(blocking){0});
            if (cost < lowest || !config->values[WIDTH]) {
                lowest = cost;
                *config = tried;
            }
        }
    }
    return lowest;
}

/* Packed weights are kept, and come from memory in each run. A small image may be as fast with far fewer of them. */
static void spare_weights(const grc_device *device, const grc_problem *problem, grc_config *config, double cost) {
    enum { WORTHWHILE_BYTES = 2 << 20 };
    grc_config fewer = *config;
    fewer.values[POINTS] =
        grc_candidate_at_most(&grc_solver_conv_winograd_cpu.parameters[POINTS], config->values[POINTS] - 1);
    grc_winograd w = grc_winograd_of(problem, config->values[POINTS]),
                 other = grc_winograd_of(problem, fewer.values[POINTS]);
    blocking b, other_b;
    choose_blocking(device, &w, config->values, &b);
    if (choose_blocking(device, &other, fewer.values, &other_b) <= 1.05 * cost &&
        packed_bytes(&other, &other_b, other_b.is_plain) + WORTHWHILE_BYTES <= packed_bytes(&w, &b, b.is_plain))
        *config = fewer;
}

static double guess(const grc_device *device, const grc_problem *problem, grc_config *config) {
    grc_config usual = {{0}};
    search(device, problem, true, &usual);
    grc_winograd w = grc_winograd_of(problem, usual.values[POINTS]);
    double lowest = search(device, problem, false, config),
           cost = choose_blocking(device, &w, usual.values, &(blocking){0});
    if (cost > 1.05 * lowest + GRC_WORTH_A_PROGRAM)
        cost = lowest;
    else
        *config = usual;
    if (problem->packed_weights)
        spare_weights(device, problem, config, cost);
    return cost;
}

static int entries_of(const grc_winograd_steps *list, const blocking *b, int stage) {
    return b->is_plain ? list->tap_counts[stage] : list->stage_starts[stage + 1] - list->stage_starts[stage];
}

/* Where a stage's entries lie among a set's packed weights. */
typedef struct stage_place {
    int phase_start, phase_entries, entries_before;
} stage_place;

static stage_place place_of(const grc_winograd *w, const grc_winograd_steps *list, const blocking *b, int stage) {
    stage_place place = {0};
    for (int other = 0, first = stage - stage % (int)w->outer_pieces; other < first + w->outer_pieces; other++) {
        *(other < first ? &place.phase_start : &place.phase_entries) += entries_of(list, b, other);
        place.entries_before += other >= first && other < stage ? entries_of(list, b, other) : 0;
    }
    return place;
}

static void add_entry(grc_launch *launch, const blocking *b, stage_place place, int entry, int end_term) {
    grc_table_int(launch, place.phase_start * b->slabs + place.entries_before + entry);
    grc_table_int(launch, place.phase_entries);
    grc_table_int(launch, end_term);
}

static void add_packing(const grc_winograd *w, const grc_winograd_steps *list, const blocking *b, int width,
                        grc_plan *plan) {
    const grc_conv_geometry *geometry = &w->geometry;
    grc_launch *launch =
        grc_plan_add(plan, "conv_winograd_pack", geometry->groups * b->sets * b->slabs * b->set / width, 1, true);
    launch->packs_weights = true;
    grc_define(launch, "VEC", width);
    grc_define(launch, "MAX_TAPS", GRC_WINOGRAD_TAPS);
    grc_size(launch, "inputs", geometry->inputs);
    grc_size(launch, "outputs", geometry->outputs);
    grc_size(launch, "slab", b->slab);
    grc_size(launch, "slabs", b->slabs);
    grc_size(launch, "panel", b->panel);
    grc_size(launch, "set", b->set);
    grc_size(launch, "sets", b->sets);
    grc_size(launch, "group_stride", geometry->weight_group_stride);
    grc_size(launch, "input_stride", geometry->weight_input_stride);
    grc_size(launch, "output_stride", geometry->weight_output_stride);
    grc_size(launch, "span", grc_tensor_span(grc_tensor(geometry->problem, GRC_WEIGHTS)));
    grc_size(launch, "tap_count", geometry->taps);
    grc_size(launch, "entry_count", b->is_plain ? geometry->taps : w->products);
    bool taps_are_adjacent = true;
    grc_table(launch, "tap_offsets");
    for (int tap = 0; tap < geometry->taps; tap++) {
        grc_table_index(launch, grc_winograd_tap_offset(w, tap));
        taps_are_adjacent &= grc_winograd_tap_offset(w, tap) == tap;
    }
    grc_size(launch, "taps_are_adjacent", taps_are_adjacent);
    grc_table(launch, "entries");
    for (int tap = 0; b->is_plain && tap < geometry->taps; tap++)
        add_entry(launch, b, place_of(w, list, b, list->stage_of_tap[tap]), list->place_of_tap[tap], tap + 1);
    for (int stage = 0; !b->is_plain && stage < list->stage_count; stage++)
        for (int i = list->stage_starts[stage]; i < list->stage_starts[stage + 1]; i++)
            add_entry(launch, b, place_of(w, list, b, stage), i - list->stage_starts[stage], list->steps[i].end_term);
    grc_table(launch, "terms");
    for (int t = 0; t < (b->is_plain ? geometry->taps : w->terms); t++) {
        grc_table_int(launch, b->is_plain ? t : list->terms[t].tap);
        grc_table_float(launch, b->is_plain ? 1 : list->terms[t].factor);
    }
    grc_tensor_buffer(launch, "weights", geometry->problem, GRC_WEIGHTS);
    grc_buffer(launch, "packed", GRC_PACKED, GRADCL_F32, 0);
}

/* Numbers an outer phase's planes of products from 1, as its steps first meet them. Adds the steps' rows to the table
 * if there is a launch. */
static void number_planes(const grc_winograd *w, const grc_winograd_steps *list, const blocking *b, int64_t phase,
                          int *planes, grc_launch *launch) {
    const int *starts = list->stage_starts + phase * w->outer_pieces;
    int count = 0;
    for (const grc_winograd_step *step = list->steps + starts[0]; step < list->steps + starts[w->outer_pieces];
         step++) {
        int *plane = &planes[step->w_phase * w->points + step->point], is_first = !*plane;
        *plane = is_first ? ++count : *plane;
        int64_t row[] = {(step->w_piece * w->points + step->point) * grc_winograd_pitch(b->most_tiles * b->slab),
                         *plane * grc_winograd_pitch(b->most_tiles * b->set), is_first, step->first_term,
                         step->end_term};
        for (int i = 0; launch && i < GRC_COUNT(row); i++)
            grc_table_int(launch, row[i]);
    }
}

static void add_tables(const grc_winograd *w, const grc_winograd_steps *list, const blocking *b, grc_launch *launch) {
    grc_table(launch, "stages");
    for (int stage = 0; stage < list->stage_count; stage++) {
        stage_place place = place_of(w, list, b, stage);
        int row[] = {list->stage_starts[stage], list->stage_starts[stage + 1],
                     place.entries_before,      entries_of(list, b, stage),
                     place.phase_start,         place.phase_entries};
        for (int i = 0; i < GRC_COUNT(row); i++)
            grc_table_int(launch, row[i]);
    }
    grc_table(launch, "steps");
    for (int64_t phase = 0; phase < w->outer_phases; phase++)
        number_planes(w, list, b, phase, (int[MAX_PLANES]){0}, launch);
    grc_table(launch, "planes");
    for (int64_t phase = 0; phase < w->outer_phases; phase++) {
        int planes[MAX_PLANES] = {0};
        number_planes(w, list, b, phase, planes, NULL);
        for (int i = 0; i < w->geometry.axes[GRC_W].phases * w->points; i++)
            grc_table_int(launch, planes[i] * grc_winograd_pitch(b->most_tiles * b->set));
    }
    grc_table(launch, "terms");
    for (int t = 0; b->is_plain && t < w->terms; t++) {
        grc_table_int(launch, list->place_of_tap[list->terms[t].tap]);
        grc_table_float(launch, list->terms[t].factor);
    }
}

static gradcl_status plan(const grc_device *device, const grc_problem *problem, const grc_config *config,
                          grc_plan *plan) {
    const int *values = config->values;
    GRC_TRY(grc_check_accumulators((int64_t)values[ROWS] * values[VECTORS]));
    if (plan->is_format_1)
        return grc_plan_winograd_format_1(device, problem, config, plan);
    grc_winograd w = grc_winograd_of(problem, values[POINTS]);
    const grc_conv_geometry *geometry = &w.geometry;
    blocking b;
    if (isinf(choose_blocking(device, &w, values, &b)) || geometry->axes[GRC_W].phases * w.points > MAX_PLANES)
        return GRC_UNSUPPORTED("one tile does not fit in private memory");
    if (b.slab + b.slabs * w.outer_pieces * w.axes[GRC_W].pieces > GRC_LONGEST_SUM)
        return GRC_UNSUPPORTED("its sums would be too long for the accuracy bound");
    plan->packed_bytes = packed_bytes(&w, &b, b.is_plain);
    if (!problem->packed_weights)
        grc_plan_reserve(plan, plan->packed_bytes);

    grc_winograd_steps list;
    GRC_TRY(grc_winograd_steps_create(&w, &list));
    add_packing(&w, &list, &b, values[WIDTH], plan);
    grc_launch *launch = grc_cpu_launch(plan, "conv_winograd_cpu", device, problem, b.items, values[WIDTH]);
    grc_define(launch, "ROWS", values[ROWS]);
    grc_define(launch, "VECTORS", values[VECTORS]);
    grc_define(launch, "PANELS", b.set / b.panel);
    grc_define(launch, "INPUTS", geometry->inputs);
    grc_define(launch, "SLAB", b.slab);
    grc_define(launch, "PHASES", geometry->axes[GRC_W].phases);
    grc_define(launch, "MAX_TILES", b.most_tiles);
    grc_define(launch, "STAGES_KEPT", b.stages_kept);
    grc_define(launch, "PLANES", b.planes);
    grc_define(launch, "INPUT_PITCH", grc_winograd_pitch(b.most_tiles * b.slab));
    grc_define(launch, "PRODUCT_PITCH", grc_winograd_pitch(b.most_tiles * b.set));
    grc_define_step(launch, "dst", geometry->axes[GRC_W].dst_stride, geometry->dst_channel_stride, 1);
    grc_winograd_describe(&w, b.tiles, launch);
    grc_size(launch, "sets", b.sets);
    grc_size(launch, "passes_per_item", b.passes_per_item);
    grc_size(launch, "is_plain", b.is_plain);
    grc_size(launch, "entries", b.is_plain ? geometry->taps : w.products);
    add_tables(&w, &list, &b, launch);
    grc_conv_buffers(launch, problem, GRADCL_F32);
    grc_winograd_steps_free(&list);
    return GRADCL_OK;
}

const grc_solver grc_solver_conv_winograd_cpu = {
    .name = "conv_winograd_cpu",
    .revision = 1,
    .kinds = GRC_CONV_DATA_KINDS,
    .parameters = {[WIDTH] = GRC_WIDTH_PARAMETER,
                   [ROWS] = {"rows", {2, 3, 4, 5, 6, 7, 8, 10, 12, 14}},
                   [VECTORS] = {"vectors", {1, 2, 3, 4, 6}},
                   [SLAB] = {"slab", {16, 32, 64, 128}},
                   [SET] = {"set", {32, 64, 128, 256}},
                   [SQUARES] = {"squares", {12, 18, 24, 30, 36, 48, 72}},
                   [POINTS] = GRC_POINTS_PARAMETER,
                   [PACKING] = {"packing", {TRANSFORMED, PLAIN}}},
    .applies = grc_winograd_applies,
    .guess = guess,
    .plan = plan,
    .error_bound = grc_bound_of_winograd,
    .not_finite_reach = GRC_MAX_POINTS - 1,
    .is_winograd = true,
};
