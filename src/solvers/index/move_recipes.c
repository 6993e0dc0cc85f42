/* Each operator of the kind GRC_MOVES as moves. */
#include "solvers/index/move.h"

static grc_move between(const grc_job *job, grc_slot src, grc_slot dst) {
    return (grc_move){grc_held_in(job, src), grc_held_in(job, dst)};
}

/* The axes before `end`, which src and dst have alike. */
static void add_plain_axes(grc_move *move, uint32_t end) {
    for (uint32_t axis = 0; axis < end; axis++)
        grc_add_digit(move, (grc_digit){move->dst.tensor.sizes[axis], move->dst.tensor.strides[axis],
                                        move->src.tensor.strides[axis]});
}

static int add_rule(grc_move *move, grc_rule rule) {
    move->rules[move->rule_count] = rule;
    return move->rule_count++;
}

static void plan_remap(grc_job *job) {
    const grc_movement *movement = &job->problem->movement;
    grc_move move = between(job, GRC_SRC, GRC_DST);
    const gradcl_tensor *x = &move.src.tensor, *y = &move.dst.tensor;
    move.edge = movement->edge;
    move.outer = movement->value;
    for (uint32_t axis = 0; axis < y->rank; axis++) {
        int64_t size = x->sizes[axis];
        if (movement->edge == GRADCL_EDGE_WRAP && !movement->start[axis] && y->sizes[axis] % size == 0) {
            grc_add_digit(&move, (grc_digit){size, y->strides[axis], x->strides[axis]});
            grc_add_digit(&move, (grc_digit){y->sizes[axis] / size, size * y->strides[axis]});
        } else {
            int rule = add_rule(&move, (grc_rule){movement->start[axis], size, x->strides[axis]});
            grc_add_digit(&move,
                          (grc_digit){y->sizes[axis], y->strides[axis], .step = movement->step[axis], .rule = rule});
        }
    }
    grc_plan_move(job, move);
}

static void plan_join(grc_job *job) {
    bool splits = grc_has_trait(job->problem, GRC_SPLITS);
    int axis = job->problem->movement.axis;
    int64_t start = 0;
    for (int part = 0; part < GRADCL_MAX_JOINED_TENSORS && grc_has(job->problem, grc_part_slot(splits, part)); part++) {
        grc_slot slot = grc_part_slot(splits, part);
        grc_move move = between(job, splits ? GRC_SRC : slot, splits ? slot : GRC_DST);
        gradcl_tensor *whole = splits ? &move.src.tensor : &move.dst.tensor;
        *(splits ? &move.src_start : &move.dst_start) = start * whole->strides[axis];
        start += whole->sizes[axis] = grc_tensor(job->problem, slot)->sizes[axis];
        add_plain_axes(&move, whole->rank);
        grc_plan_move(job, move);
    }
}

static void add_block_digit(grc_move *move, bool to_depth, int64_t size, int64_t deep, int64_t wide) {
    grc_add_digit(move, (grc_digit){size, to_depth ? deep : wide, to_depth ? wide : deep});
}

static void plan_blocks(grc_job *job) {
    const grc_movement *movement = &job->problem->movement;
    bool to_depth = grc_has_trait(job->problem, GRC_TO_DEPTH);
    grc_move move = between(job, GRC_SRC, GRC_DST);
    const gradcl_tensor *deep = to_depth ? &move.dst.tensor : &move.src.tensor,
                        *wide = to_depth ? &move.src.tensor : &move.dst.tensor;
    int64_t pixel_stride = deep->strides[1] * (movement->is_channel_major ? 1 : wide->sizes[1]);
    for (uint32_t axis = wide->rank - 1; axis >= 2; axis--, pixel_stride *= movement->factor) {
        add_block_digit(&move, to_depth, movement->factor, pixel_stride, wide->strides[axis]);
        add_block_digit(&move, to_depth, deep->sizes[axis], deep->strides[axis],
                        movement->factor * wide->strides[axis]);
    }
    add_block_digit(&move, to_depth, wide->sizes[1], movement->is_channel_major ? pixel_stride : deep->strides[1],
                    wide->strides[1]);
    add_block_digit(&move, to_depth, wide->sizes[0], deep->strides[0], wide->strides[0]);
    grc_plan_move(job, move);
}

static void plan_unfold(grc_job *job) {
    grc_move move = between(job, GRC_SRC, GRC_DST);
    const gradcl_tensor *x = &move.src.tensor, *y = &move.dst.tensor;
    int64_t tap_stride = y->strides[1], window_stride = y->strides[2];
    for (uint32_t axis = x->rank - 1; axis >= 2; axis--) {
        const grc_window *w = &job->problem->windows[axis - 2];
        int64_t windows = grc_window_count(w, x->sizes[axis]);
        int rule = add_rule(&move, (grc_rule){-w->pad_begin, x->sizes[axis], x->strides[axis]});
        grc_add_digit(&move, (grc_digit){w->size, tap_stride, .step = w->dilation, .rule = rule});
        grc_add_digit(&move, (grc_digit){windows, window_stride, .step = w->stride, .rule = rule});
        tap_stride *= w->size;
        window_stride *= windows;
    }
    grc_add_digit(&move, (grc_digit){x->sizes[1], tap_stride, x->strides[1]});
    add_plain_axes(&move, 1);
    grc_plan_move(job, move);
}

/* Makes the last two digits, which are the rows and columns, move along the problem's diagonals. */
static void add_band(const grc_job *job, grc_move *move) {
    const grc_movement *movement = &job->problem->movement;
    add_rule(move, (grc_rule){-movement->lowest, grc_max(movement->highest - movement->lowest + 1, 0)});
    move->digits[move->rank - 2].step = -1;
    move->digits[move->rank - 1].step = 1;
}

static void plan_band(grc_job *job) {
    const grc_movement *movement = &job->problem->movement;
    grc_move move = between(job, GRC_SRC, GRC_DST);
    uint32_t last = move.dst.tensor.rank - 1;
    add_plain_axes(&move, last + 1);
    if (grc_has_trait(job->problem, GRC_OF_BAND)) {
        add_band(job, &move);
        move.inverts = movement->inverts;
        move.outer = movement->value;
    } else if (grc_has_trait(job->problem, GRC_FORWARD)) {
        const int64_t *strides = move.src.tensor.strides + last;
        move.digits[last].src = strides[0] + strides[1];
        move.src_start = movement->lowest < 0 ? -movement->lowest * strides[0] : movement->lowest * strides[1];
    } else {
        add_band(job, &move);
        move.src_start = grc_min(movement->lowest, 0) * move.digits[last - 1].src;
    }
    grc_plan_move(job, move);
}

static void plan_fill(grc_job *job) {
    grc_move move = between(job, GRC_SRC, GRC_DST);
    add_plain_axes(&move, move.dst.tensor.rank);
    move.inner = job->problem->movement.value;
    move.increment = job->problem->movement.increment;
    move.counts = grc_has_trait(job->problem, GRC_OF_RANGE);
    for (int64_t axis = move.rank - 1, stride = 1; move.counts && axis >= 0; stride *= move.digits[axis--].size)
        move.digits[axis].src = stride;
    if (grc_has_trait(job->problem, GRC_OF_DIAGONAL)) {
        add_band(job, &move);
        move.inner = (gradcl_number){1, 1};
    }
    grc_plan_move(job, move);
}

static void plan_one_hot(grc_job *job) {
    int classes = job->problem->movement.axis;
    grc_move move = between(job, GRC_SRC, GRC_DST);
    add_plain_axes(&move, move.dst.tensor.rank);
    move.lookup = (grc_lookup){
        grc_held_in(job, GRC_INDICES), 1, {move.digits[classes].size}, {1}, .skipped = -1, .moves_rule = true};
    for (int axis = 0; axis < move.rank; axis++)
        move.digits[axis].index = axis == classes ? 0 : move.lookup.indices.tensor.strides[axis - (axis > classes)];
    add_rule(&move, (grc_rule){0, 1});
    move.digits[classes].step = 1;
    move.inner = (gradcl_number){1, 1};
    grc_plan_move(job, move);
}

grc_move grc_gather_move(const grc_indexing *indexing, grc_held table, grc_held indices, grc_held list) {
    grc_move move = {table, list,
                     .lookup = {indices, indexing->tuple, .is_flat = indexing->is_flat, .clamps = indexing->clamps}};
    int first = indexing->axis, rank = (int)list.tensor.rank, later = (int)table.tensor.rank - first - indexing->tuple;
    bool picks_slices = !indexing->is_flat && indexing->form != GRADCL_FORM_ELEMENTS;
    int unindexed = picks_slices && indexing->form == GRADCL_FORM_AXIS ? first : 0;
    for (int axis = 0; axis < rank; axis++) {
        bool is_later = axis >= rank - later;
        grc_digit digit = {list.tensor.sizes[axis], list.tensor.strides[axis]};
        if (axis < first || is_later)
            digit.src = table.tensor.strides[is_later ? axis - rank + (int)table.tensor.rank : axis];
        if (axis >= unindexed && !(is_later && picks_slices))
            digit.index = indices.tensor.strides[axis - unindexed];
        grc_add_digit(&move, digit);
    }
    for (int i = 0; i < indexing->tuple; i++) {
        move.lookup.sizes[i] = table.tensor.sizes[first + i];
        move.lookup.strides[i] = table.tensor.strides[first + i];
    }
    move.lookup.pitch = indexing->form == GRADCL_FORM_ND ? indices.tensor.strides[indices.tensor.rank - 1] : 0;
    move.lookup.skipped = indexing->skips ? indexing->skipped * move.lookup.strides[0] : -1;
    return move;
}

static void plan_gather(grc_job *job) {
    grc_plan_move(job, grc_gather_move(&job->problem->indexing, grc_held_in(job, GRC_SRC),
                                       grc_held_in(job, GRC_INDICES), grc_held_in(job, GRC_DST)));
}

/* Adds dy to dx's diagonal, as a view. */
static void accumulate_diagonal(grc_job *job) {
    grc_held dy = grc_held_in(job, GRC_SRC), view = grc_held_in(job, GRC_DST);
    int64_t offset = job->problem->movement.lowest, *strides = view.tensor.strides + dy.tensor.rank - 1;
    view.offset = (offset < 0 ? -offset * strides[0] : offset * strides[1]) * grc_element_bytes(&view.tensor);
    strides[0] += strides[1];
    view.tensor.rank = dy.tensor.rank;
    view.tensor.sizes[dy.tensor.rank - 1] = dy.tensor.sizes[dy.tensor.rank - 1];
    view.tensor.layout = GRADCL_STRIDED;
    GRC_STEP(job, copy, GRADCL_COPY_DESC(), {GRADCL_X, dy}, {GRADCL_Y, view});
}

void grc_plan_movement(grc_job *job) {
    static const struct {
        const grc_family *family;
        grc_job_planner *planner;
    } recipes[] = {{&grc_remap_family, plan_remap},    {&grc_join_family, plan_join}, {&grc_blocks_family, plan_blocks},
                   {&grc_unfold_family, plan_unfold},  {&grc_band_family, plan_band}, {&grc_fill_family, plan_fill},
                   {&grc_one_hot_family, plan_one_hot}};
    const grc_problem *problem = job->problem;
    const grc_family *family = problem->op->family;
    grc_job_planner *planner = plan_gather;
    for (int i = 0; i < GRC_COUNT(recipes); i++)
        planner = recipes[i].family == family ? recipes[i].planner : planner;
    if (family == &grc_remap_family ? grc_has_trait(problem, GRC_GRADIENT)
                                    : family == &grc_unfold_family && grc_has_trait(problem, GRC_FOLDS))
        planner = grc_plan_adding_up;
    (family == &grc_band_family && problem->accumulate ? accumulate_diagonal : planner)(job);
}
