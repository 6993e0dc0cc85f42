/* From a move to a launch: ordering and joining its digits, and sharing them out. */
#include "solvers/index/move.h"

#include "core/number.h"

#include <string.h>

/* The first two are also in the kernel. */
enum { CHUNK_BYTES = 4096, MOST_WAYS = 4, LONGEST_CELL = 31, AHEAD_BYTES = 4096, LINE_BYTES = 64 };

void grc_append_digit(grc_digit *digits, int *count, grc_digit digit) {
    grc_digit *last = &digits[*count ? *count - 1 : 0];
    if (digit.size == 1)
        return;
    if (*count && digit.dst == last->size * last->dst && digit.src == last->size * last->src &&
        digit.index == last->size * last->index && digit.step == last->size * last->step &&
        (!digit.step || digit.rule == last->rule))
        last->size *= digit.size;
    else
        digits[(*count)++] = digit;
}

void grc_describe_digits(grc_launch *launch, const grc_digit *digits, int count) {
    int64_t sizes[GRC_MOVE_DIGITS] = {0}, dst[GRC_MOVE_DIGITS] = {0}, src[GRC_MOVE_DIGITS] = {0},
            index[GRC_MOVE_DIGITS] = {0};
    for (int i = 0; i < count; i++) {
        sizes[i] = digits[i].size;
        dst[i] = digits[i].dst;
        src[i] = digits[i].src;
        index[i] = digits[i].index;
    }
    grc_size(launch, "rank", count);
    grc_sizes(launch, "size", sizes, GRC_MOVE_DIGITS);
    grc_sizes(launch, "dst_stride", dst, GRC_MOVE_DIGITS);
    grc_sizes(launch, "src_stride", src, GRC_MOVE_DIGITS);
    grc_sizes(launch, "index_stride", index, GRC_MOVE_DIGITS);
}

void grc_describe_lookup(grc_launch *launch, const grc_lookup *given) {
    grc_lookup lookup = *given;
    while (lookup.is_flat && lookup.tuple > 1 &&
           lookup.strides[lookup.tuple - 2] == lookup.sizes[lookup.tuple - 1] * lookup.strides[lookup.tuple - 1]) {
        lookup.tuple--;
        lookup.sizes[lookup.tuple - 1] *= lookup.sizes[lookup.tuple];
        lookup.strides[lookup.tuple - 1] = lookup.strides[lookup.tuple];
    }
    int64_t places = 1;
    for (int i = 0; i < lookup.tuple; i++)
        places *= lookup.sizes[i];
    grc_define(launch, "TUPLE", lookup.tuple);
    if (!lookup.tuple)
        return;
    grc_define(launch, "IS_FLAT", lookup.is_flat);
    grc_define(launch, "CLAMPS", lookup.clamps);
    grc_define(launch, "SIGNED_INDICES", grc_type_is(lookup.indices.tensor.type, GRC_SIGNED));
    grc_define(launch, "WIDE_INDICES", launch->wide_indices || grc_element_bytes(&lookup.indices.tensor) == 8);
    grc_sizes(launch, "table_size", lookup.sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "table_stride", lookup.strides, GRADCL_MAX_RANK);
    grc_size(launch, "table_places", places);
    grc_size(launch, "tuple_pitch", lookup.pitch);
    grc_size(launch, "skipped", lookup.skipped);
    grc_held_buffer(launch, "indices", lookup.indices);
}

static bool stays_inside(const grc_move *move, int rule) {
    int64_t lowest = move->rules[rule].start, highest = lowest;
    for (const grc_digit *digit = move->digits; digit < move->digits + move->rank; digit++)
        if (digit->rule == rule)
            *(digit->step < 0 ? &lowest : &highest) += (digit->size - 1) * digit->step;
    return lowest >= 0 && highest < move->rules[rule].size && !move->inverts && !move->lookup.moves_rule;
}

static void exchange_rules(grc_move *move, int first, int second) {
    grc_rule held = move->rules[first];
    move->rules[first] = move->rules[second];
    move->rules[second] = held;
    for (grc_digit *digit = move->digits; digit < move->digits + move->rank; digit++)
        digit->rule = digit->rule == first ? second : digit->rule == second ? first : digit->rule;
}

/* A rule whose coordinate never leaves its axis is only strides. */
static void dissolve_rules(grc_move *move) {
    for (int rule = move->rule_count - 1; rule >= 0; rule--) {
        if (!stays_inside(move, rule))
            continue;
        move->src_start += move->rules[rule].start * move->rules[rule].src;
        for (grc_digit *digit = move->digits; digit < move->digits + move->rank; digit++) {
            digit->src += digit->rule == rule ? digit->step * move->rules[rule].src : 0;
            digit->step = digit->rule == rule ? 0 : digit->step;
        }
        exchange_rules(move, rule, --move->rule_count);
    }
}

/* Into dst's memory order, the nearest first. There is always one. */
static void order_digits(grc_move *move) {
    grc_digit sorted[GRC_MOVE_DIGITS];
    int count = move->rank;
    for (int i = 0; i < count; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1].dst > move->digits[i].dst; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = move->digits[i];
    }
    move->rank = 0;
    for (int i = 0; i < count; i++)
        grc_append_digit(move->digits, &move->rank, sorted[i]);
    if (!move->rank)
        grc_add_digit(move, (grc_digit){1, 1, 1});
}

/* On a CPU, a short first digit makes each column a cell of several elements, so that rows are long. */
static grc_digit take_cell(grc_move *move) {
    grc_digit first = move->digits[0];
    if (move->rank < 2 || first.size > LONGEST_CELL || first.step || first.index || first.dst != 1 ||
        move->digits[1].dst != first.size)
        return (grc_digit){1, first.dst, 1};
    memmove(move->digits, move->digits + 1, (size_t)--move->rank * sizeof first);
    return first;
}

static int64_t src_step_of(const grc_move *move, const grc_digit *digit) {
    return digit->src + digit->step * move->rules[digit->rule].src;
}

/* Rows of whole cache lines may be written in any order, so they follow src, and read each of its lines once. */
static void order_rows_by_src(grc_move *move) {
    for (int i = 2; i < move->rank; i++) {
        grc_digit *digit = move->digits + i;
        for (; digit > move->digits + 1 && digit->src > 0 && !digit->index && digit->src < digit[-1].src; digit--) {
            grc_digit held = digit[-1];
            digit[-1] = *digit;
            *digit = held;
        }
    }
}

/* From an element of src to one that is read a little later. */
static int64_t distance_ahead(const grc_move *move, int64_t row_elements) {
    int64_t wanted = AHEAD_BYTES / grc_element_bytes(&move->dst.tensor), step = src_step_of(move, move->digits);
    for (const grc_digit *digit = move->digits + 1; digit < move->digits + move->rank && row_elements < 2 * wanted;
         digit++) {
        if (digit->index)
            return 0;
        if (digit->size * row_elements > wanted && src_step_of(move, digit))
            return grc_ceil_div(wanted, row_elements) * src_step_of(move, digit);
        row_elements *= src_step_of(move, digit) ? digit->size : 1;
    }
    return step < 0 ? -wanted : wanted;
}

/* Rows go together if they follow each other in dst, and differ in nothing but their place in src. */
static int64_t rows_in_block(const grc_move *move, grc_digit cell) {
    const grc_digit *column = move->digits, *row = column + 1;
    bool are_alike = move->rank > 1 && !column->index && !row->index && row->step >= 0 &&
                     !(row->step && column->step && row->rule == column->rule) &&
                     row->dst == column->size * column->dst;
    return are_alike ? grc_max(CHUNK_BYTES / (column->size * cell.size * grc_element_bytes(&move->dst.tensor)), 1) : 1;
}

static void describe_rules(grc_launch *launch, const grc_move *move) {
    int64_t rules[GRC_MOVE_DIGITS] = {0}, steps[GRC_MOVE_DIGITS] = {0};
    int64_t starts[GRADCL_MAX_RANK] = {0}, sizes[GRADCL_MAX_RANK] = {0}, strides[GRADCL_MAX_RANK] = {0};
    for (int i = 0; i < move->rank; i++) {
        rules[i] = move->digits[i].rule;
        steps[i] = move->digits[i].step;
    }
    for (int i = 0; i < move->rule_count; i++) {
        starts[i] = move->rules[i].start;
        sizes[i] = move->rules[i].size;
        strides[i] = move->rules[i].src;
        launch->wide_indices |= sizes[i] > INT32_MAX / 4 || starts[i] < -INT32_MAX / 4; /* a period is twice the size */
    }
    grc_define(launch, "RULES", move->rule_count);
    grc_define(launch, "EDGE", move->rule_count ? move->edge : GRADCL_EDGE_CONSTANT);
    grc_define(launch, "INVERTS", move->inverts);
    grc_define(launch, "LOOKUP_MOVES_RULE", move->lookup.moves_rule);
    grc_sizes(launch, "rule", rules, GRC_MOVE_DIGITS);
    grc_sizes(launch, "rule_step", steps, GRC_MOVE_DIGITS);
    grc_sizes(launch, "rule_start", starts, GRADCL_MAX_RANK);
    grc_sizes(launch, "rule_size", sizes, GRADCL_MAX_RANK);
    grc_sizes(launch, "rule_stride", strides, GRADCL_MAX_RANK);
}

static void describe_bits(grc_launch *launch, const char *name, uint32_t type, gradcl_number number) {
    uint64_t bits = grc_number_bits(type, number);
    grc_sizes(launch, name, (int64_t[]){(int32_t)bits, (int32_t)(bits >> 32)}, 2);
}

/* Types of one size share their programs, unless values are converted or counted. */
static void describe_values(grc_launch *launch, const grc_move *move) {
    uint32_t type = move->dst.tensor.type, plain = grc_unsigned_type(type);
    uint32_t counted = grc_type_is(type, GRC_REALS) ? type : plain;
    bool reads = move->src.tensor.type != 0, converts = reads && move->src.tensor.type != type;
    grc_define(launch, "READS", reads);
    grc_define(launch, "CONVERTS", converts);
    grc_define(launch, "COUNTS", move->counts);
    grc_text_printf(&launch->defines, "#define counter_t %s\n",
                    move->counts && grc_tensor_elements(&move->dst.tensor) > INT32_MAX / 2 ? "long" : "int");
    describe_bits(launch, "outer", type, move->outer);
    describe_bits(launch, "inner", move->counts ? grc_types[counted].computed_as : type, move->inner);
    describe_bits(launch, "increment", grc_types[counted].computed_as, move->increment);
    grc_size(launch, "src_start", move->src_start);
    grc_size(launch, "dst_start", move->dst_start);
    if (reads)
        grc_buffer(launch, "src", move->src.slot, converts ? move->src.tensor.type : plain, move->src.offset);
    grc_buffer(launch, "dst", move->dst.slot, converts ? type : move->counts ? counted : plain, move->dst.offset);
}

void grc_plan_move(grc_job *job, grc_move move) {
    int64_t elements = 1, bytes = grc_element_bytes(&move.dst.tensor);
    for (int i = 0; i < move.rank; i++)
        elements *= move.digits[i].size;
    if (!elements)
        return;
    if (move.src.tensor.type && !grc_tensor_elements(&move.src.tensor)) { /* there is nothing to be inside of */
        move.src.tensor.type = 0;
        move.lookup.tuple = 0;
        move.inner = move.outer;
    }
    dissolve_rules(&move);
    order_digits(&move);
    grc_digit cell = grc_on_cpu(job) ? take_cell(&move) : (grc_digit){1}, column = move.digits[0];
    int64_t row_bytes = column.size * cell.size * bytes;
    if (grc_on_cpu(job) && !move.counts && row_bytes % LINE_BYTES == 0 && row_bytes >= 4 * LINE_BYTES)
        order_rows_by_src(&move);
    if (column.step)
        exchange_rules(&move, 0, column.rule);
    int64_t rows = elements / cell.size / column.size, step = src_step_of(&move, move.digits);
    int64_t own_columns = grc_on_cpu(job)
                              ? grc_round_up(grc_even_share(column.size, grc_max(job->share / cell.size, 1)), 64)
                              : job->width;
    int64_t pieces = grc_ceil_div(column.size, own_columns),
            own_rows = pieces > 1 ? 1 : grc_turns_of(job, rows, column.size * cell.size);
    grc_launch *launch = grc_job_launch(job, "move", pieces * grc_ceil_div(rows, own_rows),
                                        grc_on_cpu(job) ? (int)grc_clamp(job->width * 4 / bytes, 4, 16) : job->width,
                                        move.rank + job->width * (1 + move.rule_count + move.lookup.tuple));
    describe_rules(launch, &move);
    grc_describe_digits(launch, move.digits, move.rank);
    grc_define(launch, "COLUMNS_LOOK_UP", column.index != 0);
    grc_define(launch, "COLUMNS_HAVE_RULE", column.step != 0);
    grc_size(launch, "pieces", pieces);
    if (grc_on_cpu(job)) {
        grc_define(launch, "STEP", cell.size == 1 && (step == -1 || (step > 1 && step <= MOST_WAYS)) ? step : 1);
        grc_define(launch, "WAYS", cell.src != 1 && step == 1 && cell.size <= MOST_WAYS ? cell.size : 1);
        grc_size(launch, "is_dense", cell.src == 1 && cell.dst == 1 && step == cell.size);
        grc_size(launch, "cell", cell.size);
        grc_size(launch, "cell_src_stride", cell.src);
        grc_size(launch, "element_dst_stride", cell.dst);
        grc_size(launch, "chunk", CHUNK_BYTES / bytes / cell.size);
        grc_size(launch, "ahead", distance_ahead(&move, column.size * cell.size));
        grc_size(launch, "block_rows", pieces > 1 ? 1 : rows_in_block(&move, cell));
        grc_size(launch, "rows", rows);
        grc_size(launch, "own_rows", own_rows);
        grc_size(launch, "own_columns", own_columns);
        grc_size(launch, "stream", grc_streams_output(job->device, job->problem));
    }
    grc_describe_lookup(launch, &move.lookup);
    describe_values(launch, &move);
}

GRC_SOLVER_TIERS(move, grc_plan_movement, .kinds = GRC_KIND_BIT(GRC_MOVES), .error_bound = grc_bound_of_blocked_sums);
