/* A plan's steps: adding them, folding those that read only constants, and making and enqueueing their operators. */
#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>

gradcl_status grc_plan_add_area(grc_graph_plan *plan, int64_t bytes, grc_area_use use, int *area) {
    GRC_TRY(grc_make_room(&plan->areas, plan->area_count, sizeof *plan->areas));
    GRC_TRY(grc_make_room(&plan->uses, plan->area_count, sizeof *plan->uses));
    *area = plan->area_count++;
    plan->areas[*area] = (grc_area){bytes, .first_step = INT32_MAX, .last_step = -1,
                                    .is_outside = use.bound || use.is_lent || use.is_constant};
    plan->uses[*area] = use;
    return GRADCL_OK;
}

gradcl_status grc_plan_add_spot(grc_graph_plan *plan, const gradcl_tensor *tensor, grc_area_use use, grc_spot *spot) {
    *spot = (grc_spot){*tensor};
    return grc_plan_add_area(plan, grc_tensor_bytes(tensor), use, &spot->area);
}

void grc_plan_keep_area(grc_graph_plan *plan, int area, int first_step, int last_step) {
    grc_area *own = &plan->areas[area];
    own->first_step = (int)grc_min(own->first_step, first_step);
    own->last_step = (int)grc_max(own->last_step, last_step);
}

/* A folded constant is known by how it was made, so that the plans for other sizes find it. */
static gradcl_status derive_keys(grc_graph_plan *plan, const grc_graph_step *step, grc_text *recipe) {
    for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        grc_text_printf(recipe, " %s+%" PRId64, plan->uses[step->areas[slot]].key.text, step->offsets[slot]);
    for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        if (!(step->written >> slot & 1))
            continue;
        grc_text_printf(recipe, " %d:%" PRId64, slot, plan->areas[step->areas[slot]].bytes);
        plan->uses[step->areas[slot]].key = grc_digest_of(recipe->data, recipe->length);
    }
    return grc_text_status(recipe);
}

static gradcl_status fill_step(grc_graph_plan *plan, grc_graph_step *step, const gradcl_port *ports,
                               const grc_spot *spots, uint32_t count) {
    grc_spec spec;
    GRC_TRY(grc_spec_from_line(step->line, &spec));
    for (uint32_t i = 0; i < count; i++) {
        int slot = grc_slot_of_index(&spec.problem, ports[i].role, ports[i].index);
        step->areas[slot] = spots[i].area;
        step->offsets[slot] = spots[i].offset;
    }
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        step->written |= (uint32_t)grc_writes(&spec.problem, slot) << slot;
        if (grc_has(&spec.problem, slot) && !step->areas[slot]) /* an output that is thrown away */
            GRC_TRY(grc_plan_add_area(plan, grc_tensor_bytes(grc_tensor(&spec.problem, slot)),
                                      (grc_area_use){.is_constant = step->is_constant}, &step->areas[slot]));
        if (!step->is_constant)
            grc_plan_keep_area(plan, step->areas[slot], plan->step_count - 1, plan->step_count - 1);
    }
    if (!step->is_constant)
        return GRADCL_OK;
    grc_text recipe = {0};
    grc_text_printf(&recipe, "folded %s", step->line);
    gradcl_status status = derive_keys(plan, step, &recipe);
    grc_text_free(&recipe);
    return status;
}

/* Packed weights are a second copy, which large ones have to earn. It doubles the speed of a product with 16 rows, but
 * one with many gains about 5%. */
static bool is_worth_packing(const grc_graph_plan *plan, const grc_operator *op, const gradcl_tensor *weights,
                             const gradcl_tensor *result) {
    enum { MANY_ROWS = 128, FEW_BYTES = 1 << 20, MANY_POSITIONS = 32, FEW_WINDOW_BYTES = 64 << 10 };
    int64_t bytes = grc_tensor_bytes(weights), outputs = grc_tensor_elements(result);
    if (op->family == &grc_matmul_family)
        return bytes <= FEW_BYTES || outputs < MANY_ROWS * result->sizes[result->rank - 1];
    /* A CPU transforms a window along one axis cheaply in each run. Such layers take sequences, too, and each new
     * length might want another arrangement. */
    return op->family != &grc_conv_family || !plan->is_for_cpu || weights->rank != 3 || bytes <= FEW_WINDOW_BYTES ||
           outputs < MANY_POSITIONS * result->sizes[1];
}

gradcl_status grc_plan_add_step(grc_graph_plan *plan, const grc_operator *op, const char *keys,
                                const gradcl_port *ports, const grc_spot *spots, uint32_t input_count, uint32_t count) {
    grc_port_tensor tensors[2 * GRC_TENSOR_SLOTS];
    bool is_constant = plan->uses[spots[input_count].area].is_constant, has_work = false, packs = false;
    for (uint32_t i = 0; i < count; i++) {
        bool has_elements = grc_tensor_elements(&spots[i].tensor);
        tensors[i] = (grc_port_tensor){ports[i].role, ports[i].index, &spots[i].tensor};
        has_work |= i >= input_count && has_elements;
        packs |= ports[i].role == GRADCL_W && plan->uses[spots[i].area].is_constant && has_elements &&
                 is_worth_packing(plan, op, &spots[i].tensor, &spots[input_count].tensor);
    }
    if (!has_work)
        return GRADCL_OK;
    GRC_TRY(grc_make_room(&plan->steps, plan->step_count, sizeof *plan->steps));
    grc_text line = {0};
    grc_print_port_line(op, keys, tensors, input_count, count, &line);
    if (packs && !is_constant && grc_has_key(op, "weights"))
        grc_text_printf(&line, " weights=packed");
    grc_graph_step *step = &plan->steps[plan->step_count++];
    *step = (grc_graph_step){line.data, .is_constant = is_constant};
    GRC_TRY(grc_text_status(&line));
    return fill_step(plan, step, ports, spots, count);
}

gradcl_buffer *grc_plan_locate(const grc_graph_plan *plan, const grc_commons *commons, int area, uint64_t *offset) {
    const grc_area *own = &plan->areas[area];
    bool is_elsewhere = own->is_outside || own->substitute;
    *offset += is_elsewhere ? own->substitute_offset : (uint64_t)own->offset;
    return is_elsewhere ? own->substitute : commons->arenas[own->arena];
}

gradcl_status grc_plan_enqueue(const grc_graph_plan *plan, const grc_graph_step *step, const grc_commons *commons,
                               const grc_scalars *scalars) {
    grc_place places[GRC_SLOTS] = {{0}};
    for (int slot = 0; slot <= GRC_WORKSPACE; slot++) {
        uint64_t offset = (uint64_t)step->offsets[slot];
        const gradcl_buffer *buffer = grc_plan_locate(plan, commons, step->areas[slot], &offset);
        if (plan->areas[step->areas[slot]].bytes)
            places[slot] = (grc_place){buffer->memory.handle, offset};
    }
    grc_queue queue = {commons->stream->queue.handle, step->op->watch};
    return grc_about(step->op->spec.op->name, grc_op_enqueue(step->op, queue, places, step->weights, scalars));
}

/* `made` has the plan's operators by their lines: a network repeats most of them. */
static gradcl_status make_operator(grc_graph_plan *plan, grc_graph_step *step, grc_commons *commons, json_t *made) {
    step->op = grc_json_address(json_object_get(made, step->line));
    gradcl_op_retain(step->op);
    if (!step->op)
        GRC_TRY(gradcl_op_create(commons->context, step->line, &step->op));
    if (json_object_set_new(made, step->line, grc_address_as_json(step->op)) != 0)
        return GRC_NO_MEMORY();
    int64_t bytes = (int64_t)gradcl_op_workspace_bytes(step->op);
    if (bytes)
        GRC_TRY(grc_plan_add_area(plan, bytes, (grc_area_use){.is_constant = step->is_constant},
                                  &step->areas[GRC_WORKSPACE]));
    return step->op->spec.problem.packed_weights
               ? grc_constant_pack(commons, plan->uses[step->areas[GRC_WEIGHTS]].constant, step->offsets[GRC_WEIGHTS],
                                   step->op, &step->weights)
               : GRADCL_OK;
}

/* ---- Folding ---- */

static bool is_missing(const grc_area_use *use) {
    return use->is_constant && use->is_wanted && !use->constant;
}

/* From the last step, so that what only led to a constant that the commons have is never made. Unneeded steps lose
 * their lines. */
static void find_wanted(grc_graph_plan *plan, grc_commons *commons) {
    for (int i = plan->step_count - 1; i >= 0; i--) {
        grc_graph_step *step = &plan->steps[i];
        bool is_needed = !step->is_constant;
        for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
            is_needed |= step->written >> slot & 1 && is_missing(&plan->uses[step->areas[slot]]);
        for (int slot = 0; is_needed && slot < GRC_TENSOR_SLOTS; slot++) {
            grc_area_use *use = &plan->uses[step->areas[slot]];
            if (step->written >> slot & 1) { /* it is made anew, by all its writers: siblings may be reading theirs */
                grc_constant_release(commons, use->constant);
                use->constant = NULL;
            } else if (use->is_constant && !use->is_wanted) {
                use->constant = grc_constant_find(commons, use->key);
            }
            use->is_wanted = true;
        }
        if (!is_needed) {
            free(step->line);
            step->line = NULL;
        }
    }
}

static gradcl_status fold(grc_graph_plan *plan, grc_graph_step *step, grc_commons *commons) {
    for (int slot = 0; slot <= GRC_WORKSPACE; slot++) {
        grc_area *area = &plan->areas[step->areas[slot]];
        const grc_constant *known = plan->uses[step->areas[slot]].constant;
        if (!area->bytes || area->substitute)
            continue;
        if (known) {
            area->substitute = known->buffer;
            gradcl_buffer_retain(known->buffer);
        } else {
            GRC_TRY(gradcl_buffer_create(commons->context, (uint64_t)area->bytes, &area->substitute));
        }
    }
    grc_lock_acquire(&commons->stream->lock);
    gradcl_status status = grc_plan_enqueue(plan, step, commons, NULL);
    grc_lock_release(&commons->stream->lock);
    return status;
}

static gradcl_status fold_all(grc_graph_plan *plan, grc_commons *commons, json_t *made) {
    find_wanted(plan, commons);
    for (int i = 0; i < plan->step_count; i++) {
        grc_graph_step *step = &plan->steps[i];
        if (step->is_constant && step->line) {
            GRC_TRY(make_operator(plan, step, commons, made));
            GRC_TRY(fold(plan, step, commons));
        }
    }
    for (int i = 1; i < plan->area_count; i++)
        if (is_missing(&plan->uses[i]) && plan->areas[i].last_step >= 0)
            GRC_TRY(
                grc_constant_publish(commons, plan->uses[i].key, plan->areas[i].substitute, &plan->uses[i].constant));
    return GRADCL_OK;
}

/* Only the constants that a run reads are kept. */
static void end_folding(grc_graph_plan *plan, grc_commons *commons) {
    for (int i = 1; i < plan->area_count; i++) {
        grc_area_use *use = &plan->uses[i];
        gradcl_buffer_release(plan->areas[i].substitute);
        if (plan->areas[i].last_step < 0) {
            grc_constant_release(commons, use->constant);
            use->constant = NULL;
        }
        plan->areas[i].substitute = use->constant ? use->constant->buffer : NULL;
    }
}

static void drop_folded_steps(grc_graph_plan *plan) {
    int count = 0;
    for (grc_graph_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        free(step->line);
        step->line = NULL;
        if (step->is_constant)
            gradcl_op_release(step->op);
        else
            plan->steps[count++] = *step;
    }
    plan->step_count = count;
}

gradcl_status grc_plan_finish(grc_graph_plan *plan, grc_commons *commons) {
    json_t *made = json_object();
    gradcl_status status = made ? fold_all(plan, commons, made) : GRC_NO_MEMORY();
    end_folding(plan, commons);
    for (int i = 0; status == GRADCL_OK && i < plan->step_count; i++) {
        if (plan->steps[i].is_constant)
            continue;
        status = make_operator(plan, &plan->steps[i], commons, made);
        plan->refused_step = status == GRADCL_OK ? 0 : i + 1;
        grc_plan_keep_area(plan, plan->steps[i].areas[GRC_WORKSPACE], i, i);
    }
    json_decref(made);
    drop_folded_steps(plan);
    GRC_TRY(status);
    gradcl_device_info info = {sizeof info};
    GRC_TRY(gradcl_context_get_device_info(commons->context, &info));
    return grc_arrange_areas(plan->areas, plan->area_count, (int64_t)info.max_buffer_bytes, plan->arena_bytes);
}

void grc_plan_discard(grc_graph_plan *plan, grc_commons *commons) {
    for (int i = 0; i < plan->step_count; i++) {
        free(plan->steps[i].line);
        gradcl_op_release(plan->steps[i].op);
    }
    for (int i = 0; i < plan->area_count; i++)
        grc_constant_release(commons, plan->uses[i].constant);
    free(plan->steps);
    free(plan->areas);
    free(plan->uses);
    free(plan->tensors);
    free(plan);
}
