/* Large matrix products on a CPU, in the register tiles that convolution has. */
#include "solvers/matmul/products.h"

#include <math.h>

enum { WIDTH, ROWS, VECTORS, DEPTH, CACHE };
enum { STRIP_TILES = 8, MOST_COLUMNS = 1024 };

static gradcl_status applies(const grc_device *device, const grc_problem *problem) {
    (void)problem;
    return grc_require_cpu(device);
}

static double guess(const grc_device *device, const grc_problem *problem, grc_config *config) {
    grc_products products = grc_products_of(problem);
    int width = grc_native_width(device), registers = grc_accumulator_registers(device), vectors = registers / 6;
    /* Packed weights keep one arrangement whatever the rows, so the tile follows from the columns alone. */
    while (vectors > 1 && products.columns.size <= (int64_t)vectors / 2 * width)
        vectors /= 2;
    int rows = (int)grc_min(registers / vectors, 12);
    /* Eight accumulators still keep the multipliers busy, so a shorter tile pays wherever it pads much less. */
    int shorter = rows * 2 / 3;
    if (shorter * vectors >= 8 &&
        8 * grc_round_up(products.rows.size, shorter) < 7 * grc_padded_rows(products.rows.size, rows))
        rows = shorter;
    *config = (grc_config){
        {[WIDTH] = width, [ROWS] = rows, [VECTORS] = vectors, [DEPTH] = 1024, [CACHE] = width >= 16 ? 384 : 256}};
    double row_count = (double)grc_round_up(products.rows.size, rows),
           terms = (double)(products.passes * products.terms.size);
    double row_vectors = (double)grc_round_up(products.columns.size, (int64_t)vectors * width) / width;
    double staging = problem->packed_weights ? 2 : 6;
    return (double)products.count * (row_vectors * (terms * (0.52 * row_count + staging) + 4 * row_count) + 200);
}

typedef struct blocking {
    bool in_place; /* A is read where it lies */
    int64_t panel, depth, pass_steps, block_rows, block_columns, strip_rows;
} blocking;

static int64_t panel_capacity(const grc_device *device) {
    return device->private_bytes / 32 * 3;
}

static int64_t sum_capacity(const grc_device *device) {
    return device->private_bytes / 32 * 3;
}

static int64_t strip_capacity(const grc_device *device) {
    return device->private_bytes / 32;
}

static int64_t block_count(const grc_products *products, const blocking *b) {
    return products->count * grc_ceil_div(products->rows.size, b->block_rows) *
           grc_ceil_div(products->columns.size, b->block_columns);
}

/* In tile-terms of the busiest core. A block pays for bringing in its share of B and of A. */
static double cost_of(const grc_device *device, const grc_products *products, const blocking *b) {
    double rows = (double)b->block_rows, columns = (double)b->block_columns;
    int64_t cores = device->info.compute_units, blocks = block_count(products, b);
    /* Cores do not keep in step, so one may be left with some of a block more. Staging wants wide blocks all the same.
     */
    double lag = products->problem.packed_weights ? 1 : 0.25;
    return ((double)grc_ceil_div(blocks, cores) + (cores > 1 ? lag : 0)) *
           (rows * columns + 12 * columns + (b->in_place ? 2 : 12) * rows + 200);
}

static gradcl_status choose_blocking(const grc_device *device, const grc_products *products, const int *values,
                                     blocking *b) {
    int64_t rows = values[ROWS], tiles = grc_ceil_div(products->rows.size, rows),
            panels = grc_ceil_div(products->columns.size, b->panel);
    int64_t budget = grc_min(values[CACHE] * INT64_C(256), panel_capacity(device) - 16);
    int64_t deepest = grc_min(grc_min(values[DEPTH], budget / b->panel),
                              b->in_place ? GRC_HUGE : strip_capacity(device) / (rows * STRIP_TILES) - 32);
    if (deepest < 16)
        return GRC_UNSUPPORTED("one tile does not fit in private memory");
    b->depth = grc_even_share(products->terms.size, deepest);
    b->pass_steps = grc_ceil_div(products->terms.size, b->depth);
    b->strip_rows = rows * (b->in_place ? 1 : STRIP_TILES);
    int64_t widest =
        grc_min(grc_min(budget / b->depth, MOST_COLUMNS), (sum_capacity(device) - 16) / b->strip_rows) / b->panel;
    double lowest = INFINITY;
    blocking tried = *b;
    for (int64_t block_panels = grc_min(widest, panels); block_panels >= 1; block_panels--) {
        tried.block_columns = block_panels * b->panel;
        /* A sum of several steps is kept for the whole block. */
        int64_t most_tiles =
            products->passes * b->pass_steps > 1 ? (sum_capacity(device) - 16) / tried.block_columns / rows : tiles;
        for (int64_t splits = 1; splits <= 2 * grc_enough_items(device); splits += splits / 4 + 1) {
            tried.block_rows = grc_ceil_div(tiles, splits * grc_ceil_div(tiles, most_tiles)) * rows;
            if (cost_of(device, products, &tried) < lowest) {
                lowest = cost_of(device, products, &tried);
                *b = tried;
            }
        }
    }
    return lowest < INFINITY ? GRADCL_OK : GRC_UNSUPPORTED("one tile does not fit in private memory");
}

/* Each of w's matrices becomes panels of floats, with zeros past the last column. Returns the floats in one. */
static int64_t add_packing(const grc_problem *problem, int64_t panel, grc_plan *plan) {
    const gradcl_tensor *w = grc_tensor(problem, GRC_WEIGHTS);
    int rank = (int)w->rank, turned = grc_has_trait(problem, GRC_GRADIENT), terms = rank - 2 + turned,
        columns = rank - 1 - turned;
    int64_t matrices = grc_tensor_elements(w) / w->sizes[terms] / w->sizes[columns],
            panels = grc_ceil_div(w->sizes[columns], panel);
    int64_t floats = panels * panel * w->sizes[terms];
    plan->packed_bytes = grc_saturating_mul(matrices, floats * (int64_t)sizeof(float));
    grc_launch *launch = grc_plan_add(plan, "matmul_pack", matrices * panels, 1, true);
    launch->packs_weights = true;
    grc_define(launch, "PANEL", panel);
    grc_size(launch, "batch_axes", rank - 2);
    grc_sizes(launch, "size", w->sizes, GRC_BATCH_AXES);
    grc_sizes(launch, "stride", w->strides, GRC_BATCH_AXES);
    grc_size(launch, "terms", w->sizes[terms]);
    grc_size(launch, "columns", w->sizes[columns]);
    grc_size(launch, "term_stride", w->strides[terms]);
    grc_size(launch, "column_stride", w->strides[columns]);
    grc_tensor_buffer(launch, "weights", problem, GRC_WEIGHTS);
    grc_buffer(launch, "packed", GRC_PACKED, GRADCL_F32, 0);
    return floats;
}

static gradcl_status plan(const grc_device *device, const grc_problem *problem, const grc_config *config,
                          grc_plan *plan) {
    grc_products products = grc_products_of(problem);
    const int *values = config->values;
    blocking b = {grc_tensor(problem, GRC_SRC)->type == GRADCL_F32 && products.terms.a == 1,
                  (int64_t)values[VECTORS] * values[WIDTH]};
    GRC_TRY(grc_check_accumulators((int64_t)values[ROWS] * values[VECTORS]));
    GRC_TRY(choose_blocking(device, &products, values, &b));
    int64_t packed_floats = problem->packed_weights ? add_packing(problem, b.panel, plan) : 0;
    GRC_TRY(grc_plan_product_bias(device, problem, "pointwise_cpu", plan));
    int64_t blocks = block_count(&products, &b);
    grc_split split = grc_split_products(device, &products, b.pass_steps,
                                         grc_cpu_parts_wanted(device, &products, blocks, b.pass_steps), plan);
    GRC_TRY(grc_check_sum_length(&split));
    grc_launch *launch =
        grc_cpu_launch(plan, "matmul_tiles_cpu", device, &split.problem, blocks * split.parts, values[WIDTH]);
    grc_define(launch, "ROWS", values[ROWS]);
    grc_define(launch, "VECTORS", values[VECTORS]);
    grc_define(launch, "IN_PLACE", b.in_place);
    grc_define(launch, "PACKED", packed_floats != 0);
    grc_define(launch, "MOST_COLUMNS", MOST_COLUMNS);
    grc_define(launch, "PANEL_FLOATS", packed_floats ? 16 : panel_capacity(device));
    grc_define(launch, "SUM_FLOATS", sum_capacity(device));
    grc_define(launch, "STRIP_FLOATS", b.in_place ? 16 : strip_capacity(device));
    grc_define_step(launch, "b", products.terms.b, packed_floats ? 1 : products.columns.b, 1);
    grc_size(launch, "depth", b.depth);
    grc_size(launch, "block_rows", b.block_rows);
    grc_size(launch, "block_columns", b.block_columns);
    grc_size(launch, "strip_rows", b.strip_rows);
    grc_describe_cpu_products(launch, &products, &split, b.pass_steps, packed_floats);
    grc_split_finish(device, &products.problem, &split, plan);
    return GRADCL_OK;
}

const grc_solver grc_solver_matmul_tiles_cpu = {
    .name = "matmul_tiles_cpu",
    .revision = 1,
    .parameters = {[WIDTH] = GRC_WIDTH_PARAMETER,
                   [ROWS] = {"rows", {2, 3, 4, 5, 6, 7, 8, 12, 14}},
                   [VECTORS] = {"vectors", {1, 2, 3, 4}},
                   [DEPTH] = {"depth", {128, 256, 384, 512, 768, 1024, 2048}},
                   [CACHE] = {"cache_kib", {32, 64, 128, 192, 256, 384}}},
    .applies = applies,
    .guess = guess,
    .plan = plan,
    .error_bound = grc_bound_of_products,
};
