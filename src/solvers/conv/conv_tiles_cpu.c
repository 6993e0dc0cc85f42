/* Forward and backward-data convolution with many output channels, on a CPU. */
#include "solvers/conv/conv_patch.h"

enum { WIDTH, ROWS, VECTORS, DEPTH, PIXELS, CACHE };
enum { MAX_PIXELS = 1024, MIN_PIXELS = 48, MAX_OUTER_TAPS = 512 };

extern const grc_solver grc_solver_conv_tiles_cpu;

static gradcl_status applies(const grc_device *device, const grc_problem *problem) {
    GRC_TRY(grc_require_cpu(device));
    GRC_TRY(grc_conv_window_applies(problem));
    return grc_conv_geometry_of(problem).outer_taps <= MAX_OUTER_TAPS ? GRADCL_OK
                                                                      : GRC_UNSUPPORTED("the window is too large");
}

/* The most outer taps that one output has. */
static int64_t outer_taps_used(const grc_conv_geometry *geometry) {
    int64_t taps = 1;
    for (const grc_window *w = geometry->problem->windows; w < geometry->problem->windows + geometry->outer_rank; w++)
        taps *= geometry->axes[GRC_W].backward
                    ? grc_ceil_div(w->size, w->stride / grc_common_divisor(w->stride, w->dilation))
                    : w->size;
    return taps;
}

/* Terms in one pass over a tile. Whole pixels are read best in long passes, and planes a few at a time. Narrow vectors
 * leave room in the cache for more weights. */
static int guess_depth(const grc_conv_geometry *geometry, int width) {
    if (geometry->src_channel_stride == 1 && (geometry->phases == 1 || geometry->taps == geometry->phases))
        return 512;
    return (geometry->taps == 1 ? 64 : 128) * (width >= 16 ? 1 : 2);
}

typedef struct blocking {
    int64_t slab, slabs, panel, panels, panels_per_item;
    int64_t block[GRC_AXES];
    bool resident; /* all slabs stay staged, for the next panel or phase */
    grc_patch patch;
} blocking;

static void try_block(blocking *b, const grc_conv_geometry *geometry, const grc_config *config, int64_t pixels) {
    int rows = config->values[ROWS];
    grc_shape_block(geometry, pixels, config->values[WIDTH], b->block);
    int64_t samples = pixels / (b->block[GRC_D] * b->block[GRC_H] * b->block[GRC_W]);
    if (b->block[GRC_N] > 1 && samples >= rows && geometry->axes[GRC_N].positions > samples)
        b->block[GRC_N] = samples / rows * rows; /* whole tiles at each pixel skip the most padding */
    grc_patch_lay_out(&b->patch, geometry, b->block, false, b->slab, config->values[WIDTH]);
}

static gradcl_status choose_slabs(const grc_device *device, const grc_conv_geometry *geometry, const int *values,
                                  blocking *b) {
    int64_t taps = grc_taps_per_phase(geometry), width = values[WIDTH];
    *b = (blocking){.panel = values[VECTORS] * width};
    b->panels = grc_ceil_div(geometry->outputs, b->panel);
    int64_t slab_vectors =
        grc_even_share(grc_ceil_div(geometry->inputs, width), grc_max(values[DEPTH] / taps / width, 1));
    /* Whole slabs make loops of a fixed length, and runs of taps. */
    if (geometry->inputs % (slab_vectors * width) && geometry->inputs % ((slab_vectors + 1) * width) == 0 &&
        slab_vectors >= 4 && !device->plans_format_1)
        slab_vectors++;
    b->slab = grc_min(grc_min(slab_vectors * width, geometry->inputs), grc_max(GRC_LONGEST_SUM / 2 / taps, 1));
    if (geometry->inputs <= 4 && geometry->inputs * taps + geometry->outer_taps <= GRC_LONGEST_SUM &&
        !device->plans_format_1)
        b->slab = geometry->inputs; /* whole pixels are staged fastest */
    b->slabs = grc_ceil_div(geometry->inputs, b->slab);
    if (b->slab * taps + b->slabs * geometry->outer_taps > GRC_LONGEST_SUM)
        return GRC_UNSUPPORTED("its sums would be too long for the accuracy bound");
    return GRADCL_OK;
}

static gradcl_status choose_blocking(const grc_device *device, const grc_conv_geometry *geometry,
                                     const grc_config *config, blocking *b) {
    GRC_TRY(choose_slabs(device, geometry, config->values, b));
    int64_t budget = grc_min(config->values[CACHE] * 256LL, grc_patch_capacity(device));
    int64_t pixel_floats = geometry->axes[GRC_W].phases * b->panel;
    int64_t most = grc_min(config->values[PIXELS], (grc_sum_capacity(device) - 16) / pixel_floats - 1);
    if (most < 1)
        return GRC_UNSUPPORTED("the stride is too large");
    while (most > MIN_PIXELS &&
           geometry->groups * geometry->outer_outputs * b->panels * grc_ceil_div(geometry->positions, most) <
               grc_enough_items(device))
        most = most * 3 / 4;

    bool reused = b->panels > 1 || geometry->phases > geometry->axes[GRC_W].phases;
    b->resident = false;
    for (int64_t pixels = most; reused && !b->resident && pixels >= grc_min(most, MIN_PIXELS);
         pixels = pixels * 7 / 8) {
        try_block(b, geometry, config, pixels);
        b->resident = grc_saturating_mul(b->patch.floats, b->slabs * outer_taps_used(geometry)) <= budget;
    }
    for (int64_t pixels = most; !b->resident; pixels = pixels * 3 / 4) {
        if (pixels < 1)
            return GRC_UNSUPPORTED("one window does not fit in private memory");
        try_block(b, geometry, config, pixels);
        if (b->patch.floats <= (pixels > MIN_PIXELS ? budget : grc_patch_capacity(device)))
            break;
    }
    int64_t splits =
        grc_ceil_div(grc_enough_items(device), grc_block_count(geometry, b->block) * geometry->outer_outputs);
    b->panels_per_item = b->resident ? grc_even_share(b->panels, grc_max(b->panels / splits, 1)) : 1;
    b->patch.in_place = grc_can_read_in_place(geometry, b->block);
    return GRADCL_OK;
}

/* Forward taps along W lie one after another, in the patch and in the packed weights, if slabs are whole. */
static int64_t tap_run(const grc_conv_geometry *geometry, const blocking *b) {
    const grc_conv_axis *w = &geometry->axes[GRC_W];
    bool adjacent = b->patch.in_place ? w->src_stride == b->slab && geometry->src_channel_stride == 1
                                      : b->patch.axes[GRC_W].spacing == 1;
    return !w->backward && w->window.dilation == 1 && adjacent && geometry->inputs % b->slab == 0 ? w->window.size : 1;
}

static bool skips_padding(const grc_conv_geometry *geometry, const blocking *b) {
    return !b->patch.in_place && geometry->inputs >= 16 && grc_taps_per_phase(geometry) > 1 && geometry->taps <= 64;
}

/* Roughly, of the products that are not skipped. A tile's pixels lie along W, so half of the padding there is met. */
static double useful_share(const grc_conv_geometry *geometry, const blocking *b) {
    double share = 1;
    for (int i = GRC_D; i < GRC_AXES && skips_padding(geometry, b); i++) {
        const grc_conv_axis *axis = &geometry->axes[i];
        double inside = 0;
        for (int64_t tap = 0; tap < axis->window.size; tap++) {
            int64_t shift = grc_tap_shift(axis, tap);
            inside += (double)grc_max(grc_min(grc_ceil_div(axis->src_size - shift, axis->step), axis->positions) -
                                          grc_max(grc_ceil_div(-shift, axis->step), 0),
                                      0);
        }
        inside /= (double)(axis->window.size * axis->positions);
        share *= i == GRC_W ? (1 + inside) / 2 : inside;
    }
    return share;
}

/* Cycles for one block and one outer tap. */
static double block_cycles(const grc_conv_geometry *geometry, const int *values, const blocking *b) {
    int64_t pixels = b->block[GRC_N] * b->block[GRC_D] * b->block[GRC_H] * b->block[GRC_W];
    double vectors = (double)(b->panels * values[VECTORS]), slabs = (double)b->slabs;
    double terms = (double)geometry->taps * ((double)geometry->inputs + 2 * slabs / (double)tap_run(geometry, b)) +
                   4 * slabs * (double)geometry->phases;
    double multiplies = terms * vectors * (values[VECTORS] == 1 ? 0.7 : 0.55) *
                        ((double)grc_round_up(pixels, values[ROWS]) +
                         grc_weight_traffic(grc_tensor_bytes(grc_tensor(geometry->problem, GRC_WEIGHTS))));
    double stagings = (double)(b->resident ? grc_ceil_div(b->panels, b->panels_per_item)
                                           : b->panels * geometry->phases / geometry->axes[GRC_W].phases);
    double staged = (double)b->patch.floats / (double)b->slab * (double)grc_ceil_div(b->slab, values[WIDTH]) * slabs;
    /* With channels last, a narrow slab uses little of each cache line. */
    double each = geometry->src_channel_stride == 1                 ? (b->slabs > 1 && b->slab < 16 ? 16 : 2)
                  : b->slab <= 4 && geometry->inputs % b->slab == 0 ? 2
                                                                    : 6;
    return multiplies * useful_share(geometry, b) + stagings * staged * each;
}

static double cost_of(const grc_device *device, const grc_conv_geometry *geometry, const grc_config *config) {
    blocking b;
    if (choose_blocking(device, geometry, config, &b) != GRADCL_OK)
        return GRC_LAST_RESORT;
    double stored = (double)geometry->groups * (double)geometry->positions *
                    (double)(geometry->phases * b.panels * config->values[VECTORS]);
    double blocks = (double)grc_block_count(geometry, b.block) * (double)outer_taps_used(geometry);
    return (double)geometry->outer_outputs * (blocks * block_cycles(geometry, config->values, &b) +
                                              stored * (geometry->dst_channel_stride == 1 ? 3 : 10)) +
           grc_packing_cycles(geometry, b.panel, b.slab);
}

static double guess(const grc_device *device, const grc_problem *problem, grc_config *config) {
    const grc_parameter *parameters = grc_solver_conv_tiles_cpu.parameters;
    grc_conv_geometry geometry = grc_conv_geometry_of(problem);
    int width = grc_native_width(device), registers = grc_accumulator_registers(device);
    int64_t needed = grc_ceil_div(geometry.outputs, width);
    /* Threes are a little slower than pairs, but an odd number of pairs would idle. */
    int vectors = (int)grc_even_share(needed, grc_max(registers / 6, needed == 3 || needed == 9 ? 3 : 0));
    *config = (grc_config){{[WIDTH] = width,
                            [ROWS] = grc_candidate_at_most(&parameters[ROWS], registers / vectors),
                            [VECTORS] = vectors,
                            [DEPTH] = guess_depth(&geometry, width),
                            [PIXELS] = 256,
                            [CACHE] = width >= 16 ? 512 : 256}};
    double cost = cost_of(device, &geometry, config);
    if (geometry.positions > MIN_PIXELS * 2)
        return cost;
    /* So few pixels have no smaller blocks to fall back on, and may fill shorter tiles better. */
    grc_config other = *config;
    other.values[CACHE] = 512;
    int shorter = grc_candidate_at_most(&parameters[ROWS], config->values[ROWS] - 1);
    if (shorter * vectors >= 10 &&
        grc_round_up(geometry.positions, shorter) < grc_round_up(geometry.positions, config->values[ROWS]))
        other.values[ROWS] = shorter;
    double other_cost = cost_of(device, &geometry, &other);
    if (cost < other_cost + GRC_WORTH_A_PROGRAM)
        return cost;
    *config = other;
    return other_cost;
}

static void add_tables(grc_launch *launch, const grc_conv_geometry *geometry, const grc_tap_list *list,
                       const grc_patch *patch) {
    grc_table(launch, "taps");
    for (int64_t t = 0; t < list->count; t++) {
        grc_table_index(launch, grc_patch_tap_position(patch, &list->taps[t]));
        for (int i = GRC_D; i < GRC_AXES; i++)
            grc_table_index(launch, grc_tap_shift(&geometry->axes[i], list->taps[t].index[i]));
    }
    grc_table(launch, "phase_taps");
    for (int64_t phase = 0; phase <= list->phase_count; phase++)
        grc_table_int(launch, list->phase_starts[phase]);
}

static gradcl_status plan(const grc_device *device, const grc_problem *problem, const grc_config *config,
                          grc_plan *plan) {
    grc_conv_geometry geometry = grc_conv_geometry_of(problem);
    const int *values = config->values;
    int64_t phases = geometry.axes[GRC_W].phases;
    blocking b;
    GRC_TRY(grc_check_accumulators((int64_t)values[ROWS] * values[VECTORS]));
    GRC_TRY(choose_blocking(device, &geometry, config, &b));

    grc_tap_list list;
    GRC_TRY(grc_tap_list_create(&geometry, true, &list));
    uint32_t packed_type = grc_plan_packing(device, &geometry, &list, (grc_packing){b.panel, b.slab, phases}, plan);
    int64_t items =
        grc_block_count(&geometry, b.block) * geometry.outer_outputs * grc_ceil_div(b.panels, b.panels_per_item);
    grc_launch *launch = grc_cpu_launch(plan, "conv_tiles_cpu", device, problem, items, values[WIDTH]);
    grc_define(launch, "ROWS", values[ROWS]);
    grc_define(launch, "VECTORS", values[VECTORS]);
    grc_define(launch, "INPUTS", geometry.inputs);
    grc_define(launch, "SLAB", b.slab);
    grc_define(launch, "CHANNEL_UNROLL", b.slab <= 4 ? b.slab : 2);
    grc_define(launch, "TAP_RUN", tap_run(&geometry, &b));
    grc_define(launch, "IN_PLACE", b.patch.in_place);
    grc_define(launch, "PHASES", phases);
    grc_define(launch, "SKIP_PADDING", skips_padding(&geometry, &b));
    grc_define(launch, "MAX_PIXELS", MAX_PIXELS);
    grc_define(launch, "PATCH_FLOATS", grc_patch_capacity(device));
    grc_define(launch, "SUM_FLOATS", grc_sum_capacity(device));
    grc_define_step(launch, "dst", geometry.axes[GRC_W].dst_stride, geometry.dst_channel_stride, 1);
    grc_conv_sizes(launch, &geometry, b.block);
    grc_size(launch, "panels", b.panels);
    grc_size(launch, "panels_per_item", b.panels_per_item);
    grc_size(launch, "slab_floats", b.resident ? b.patch.floats : 0);
    grc_patch_describe(&b.patch, launch);
    add_tables(launch, &geometry, &list, &b.patch);
    grc_describe_outer_axes(launch, &geometry);
    grc_conv_buffers(launch, problem, packed_type);
    grc_tap_list_free(&list);
    return GRADCL_OK;
}

const grc_solver grc_solver_conv_tiles_cpu = {
    .name = "conv_tiles_cpu",
    .revision = 1,
    .kinds = GRC_CONV_DATA_KINDS,
    .parameters = {[WIDTH] = GRC_WIDTH_PARAMETER,
                   [ROWS] = {"rows", {2, 3, 4, 5, 6, 7, 8, 10, 12}},
                   [VECTORS] = {"vectors", {1, 2, 3, 4, 6}},
                   [DEPTH] = {"depth", {64, 128, 256, 512, 1024}},
                   [PIXELS] = {"pixels", {64, 96, 128, 192, 256, 384, 512, MAX_PIXELS}},
                   [CACHE] = {"cache_kib", {64, 128, 256, 384, 512, 640}}},
    .applies = applies,
    .guess = guess,
    .plan = plan,
    .error_bound = grc_bound_of_blocked_sums,
};
