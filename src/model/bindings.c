/* The caller's buffers. One that is laid out as the model would be is used as it is, and any other is copied. */
#include "model/instance.h"

#include <inttypes.h>
#include <string.h>

typedef struct binding {
    int layer;
    bool is_input;
    gradcl_model_tensor given; /* with its tensor completed */
} binding;

static gradcl_status resolve(const gradcl_model *model, const gradcl_model_tensor *given, binding *b) {
    GRC_TRY(grc_graph_find(&model->graph, given->layer, &b->layer));
    const gradcl_tensor *shape = &model->graph.nodes[b->layer].shape;
    gradcl_tensor *tensor = &b->given.tensor;
    b->is_input = model->graph.nodes[b->layer].type->kind == GRC_INPUT_LAYER;
    b->given = *given;
    if (!tensor->rank) {
        tensor->rank = shape->rank;
        memcpy(tensor->sizes, shape->sizes, sizeof tensor->sizes);
    }
    if (!tensor->type && !grc_is_float(shape->type))
        tensor->type = shape->type;
    GRC_TRY(grc_tensor_complete(given->layer, tensor));
    if (!grc_same_shape(tensor, shape))
        return GRC_INVALID("'%s' is bound as %s, but the layer is %s; see gradcl_model_resize", given->layer,
                           grc_tensor_shape(tensor).text, grc_tensor_shape(shape).text);
    if (grc_is_float(shape->type) ? !grc_is_float(tensor->type)
                                  : tensor->type != shape->type || tensor->layout == GRADCL_STRIDED)
        return GRC_INVALID("'%s' is bound as %s; it must be %s%s", given->layer, grc_types[tensor->type].name,
                           grc_is_float(shape->type) ? "" : "packed ",
                           grc_is_float(shape->type) ? grc_type_list(GRC_FLOATS).text : grc_types[shape->type].name);
    uint64_t bytes = gradcl_buffer_bytes(given->buffer), needed = (uint64_t)grc_tensor_bytes(tensor);
    if (given->offset > bytes || needed > bytes - given->offset)
        return GRC_INVALID("the buffer of '%s' has %" PRIu64 " bytes but needs %" PRIu64 " from offset %" PRIu64,
                           given->layer, bytes, needed, given->offset);
    return GRADCL_OK;
}

static bool is_written(const binding *b) {
    return b->is_input == (b->given.role == GRADCL_DY);
}

static gradcl_status check_apart(const binding *a, const binding *b) {
    if (a->layer == b->layer)
        return GRC_INVALID("'%s' is bound twice", a->given.layer);
    if ((is_written(a) || is_written(b)) && a->given.buffer == b->given.buffer &&
        grc_tensors_overlap(&a->given.tensor, (int64_t)a->given.offset, &b->given.tensor, (int64_t)b->given.offset))
        return GRC_INVALID("'%s' overlaps '%s'; what a run writes must overlap nothing", a->given.layer,
                           b->given.layer);
    return GRADCL_OK;
}

gradcl_status grc_check_bindings(const gradcl_model *model, const gradcl_model_args *args, gradcl_role role) {
    for (uint32_t i = 0; i < args->binding_count; i++) {
        const gradcl_model_tensor *given = &args->bindings[i];
        binding b;
        GRC_TRY(resolve(model, given, &b));
        if (given->role != role || given->reserved)
            return GRC_INVALID("'%s' is bound with role %u and reserved %u; here they must be %s and 0", given->layer,
                               given->role, given->reserved, role == GRADCL_Y ? "GRADCL_Y" : "GRADCL_DY");
        for (int arena = 0; arena < GRC_MAX_ARENAS; arena++)
            if (given->buffer == model->commons->arenas[arena])
                return GRC_INVALID("'%s' is bound to the model's own memory, which the run reuses", given->layer);
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            binding other;
            GRC_TRY(resolve(model, &args->bindings[earlier], &other));
            GRC_TRY(check_apart(&b, &other));
        }
    }
    return GRADCL_OK;
}

static gradcl_status copy(gradcl_model *model, const binding *b, const gradcl_model_tensor *from,
                          const gradcl_model_tensor *to) {
    grc_layer_state *state = &model->states[b->layer];
    int which = b->given.role == GRADCL_DY;
    const gradcl_tensor *x = gradcl_op_tensor(state->copies[which], GRADCL_X),
                        *y = gradcl_op_tensor(state->copies[which], GRADCL_Y);
    if (!x || !y || !grc_same_storage(x, &from->tensor) || !grc_same_storage(y, &to->tensor)) {
        grc_text line = {0};
        grc_port_tensor ports[] = {{GRADCL_X, 0, &from->tensor}, {GRADCL_Y, 0, &to->tensor}};
        grc_print_port_line(grc_find_operator("copy"), "", ports, 1, 2, &line);
        gradcl_op_release(state->copies[which]);
        state->copies[which] = NULL;
        GRC_TRY(grc_about(b->given.layer, grc_model_require_op(model, &line, &state->copies[which])));
    }
    gradcl_binding ends[] = {{GRADCL_X, .buffer = from->buffer, .offset = from->offset},
                             {GRADCL_Y, .buffer = to->buffer, .offset = to->offset}};
    return grc_about(b->given.layer,
                     grc_model_run(model, state->copies[which], GRADCL_RUN_ARGS(.bindings = ends, .binding_count = 2)));
}

void grc_substitute(grc_area *area, gradcl_buffer *buffer, uint64_t offset) {
    gradcl_buffer_retain(buffer);
    gradcl_buffer_release(area->substitute);
    area->substitute = buffer;
    area->substitute_offset = offset;
}

/* In training, the backward pass reads outputs after the caller may have changed them. */
static bool can_stand_in(const gradcl_model *model, const binding *b) {
    const grc_scheduled_layer *own = &model->current->layers[b->layer];
    return grc_same_storage(&b->given.tensor, &own->value.tensor) &&
           (b->is_input || (!model->current->trains && !own->concat));
}

static gradcl_status bind_value(gradcl_model *model, const binding *b) {
    const grc_spot *view = &model->current->layers[b->layer].value;
    grc_area *area = &model->current->plan->areas[view->area];
    grc_layer_state *state = &model->states[b->layer];
    if (can_stand_in(model, b)) {
        grc_substitute(area, b->given.buffer, b->given.offset);
    } else if (b->is_input) {
        GRC_TRY(grc_model_require_buffer(model, &view->tensor, &state->converted));
        grc_substitute(area, state->converted, 0);
        gradcl_model_tensor own = grc_model_locate(model, view);
        return copy(model, b, &b->given, &own);
    }
    return GRADCL_OK;
}

static gradcl_status check_slot(const gradcl_model *model, const grc_graph_step *step, grc_slot slot) {
    const gradcl_buffer *buffers[GRC_SLOTS] = {0};
    grc_place places[GRC_SLOTS] = {{0}};
    for (grc_slot other = 0; other < GRC_TENSOR_SLOTS; other++) {
        places[other].offset = (uint64_t)step->offsets[other];
        if (model->current->plan->areas[step->areas[other]].bytes)
            buffers[other] =
                grc_plan_locate(model->current->plan, model->commons, step->areas[other], &places[other].offset);
    }
    GRC_TRY(grc_check_binding(step->op, slot, buffers[slot], places[slot].offset));
    return grc_check_overlaps(step->op, buffers, places);
}

/* Steps run unchecked, so those that use a caller's buffer get the checks of gradcl_op_run first. */
static gradcl_status check_steps(const gradcl_model *model, const binding *b) {
    const grc_graph_plan *plan = model->current->plan;
    int area = model->current->layers[b->layer].value.area;
    const grc_area *own = &plan->areas[area];
    if (own->substitute != b->given.buffer || !own->bytes)
        return GRADCL_OK;
    for (int i = own->first_step; i <= own->last_step && i < plan->step_count; i++)
        for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
            if (plan->steps[i].areas[slot] == area)
                GRC_TRY(grc_about(b->given.layer, check_slot(model, &plan->steps[i], slot)));
    return GRADCL_OK;
}

gradcl_status grc_bind_forward(gradcl_model *model, const gradcl_model_args *args) {
    grc_schedule *schedule = model->current;
    for (int i = 0; i < model->graph.count; i++) {
        grc_area *area = &schedule->plan->areas[schedule->layers[i].value.area];
        grc_substitute(&schedule->plan->areas[schedule->layers[i].dy.area], NULL, 0);
        grc_substitute(area, area->is_outside ? model->states[i].data : NULL, 0);
        schedule->layers[i].has_dy = false;
    }
    for (uint32_t i = 0; i < args->binding_count; i++) {
        binding b;
        GRC_TRY(resolve(model, &args->bindings[i], &b));
        if (schedule->layers[b.layer].is_needed)
            GRC_TRY(bind_value(model, &b));
    }
    for (int i = 0; i < model->graph.count; i++) {
        const grc_area *area = &schedule->plan->areas[schedule->layers[i].value.area];
        if (area->is_outside && !area->substitute)
            return GRC_INVALID("the input '%s' has no data: bind it, or use gradcl_model_write",
                               model->graph.nodes[i].name);
    }
    for (uint32_t i = 0; i < args->binding_count; i++) {
        binding b;
        GRC_TRY(resolve(model, &args->bindings[i], &b));
        GRC_TRY(check_steps(model, &b));
    }
    return GRADCL_OK;
}

static gradcl_status check_starts(const gradcl_model *model, const bool *given) {
    bool starts = false;
    for (int i = 0; i < model->graph.count; i++) {
        const grc_scheduled_layer *own = &model->current->layers[i];
        starts |= own->is_reached;
        if (own->is_root && own->takes_dy && !given[i])
            return GRC_INVALID(
                "the model has no loss, so its output '%s' needs a GRADCL_DY: bind it, or use gradcl_model_write",
                model->graph.nodes[i].name);
    }
    return starts ? GRADCL_OK
                  : GRC_INVALID("no gradient is wanted: behind the losses and each GRADCL_DY, every layer is frozen, "
                                "and no input has needs_gradient");
}

/* Also settles which layers the pass reaches. */
static gradcl_status check_backward(const gradcl_model *model, const gradcl_model_args *args) {
    grc_scheduled_layer *layers = model->current->layers;
    bool given[GRC_MAX_LAYERS] = {0};
    int at;
    for (int i = 0; i < model->graph.count; i++)
        given[i] = layers[i].has_dy;
    for (uint32_t i = 0; i < args->binding_count; i++) {
        GRC_TRY(grc_graph_find(&model->graph, args->bindings[i].layer, &at));
        given[at] = layers[at].takes_dy;
    }
    grc_find_reached(&model->graph, given, layers);
    for (uint32_t i = 0; i < args->binding_count; i++) {
        GRC_TRY(grc_graph_find(&model->graph, args->bindings[i].layer, &at));
        const grc_node *node = &model->graph.nodes[at];
        /* A frozen output ignores its dy, so that freezing a layer needs no change to the caller's loop. */
        if (node->type->kind == GRC_INPUT_LAYER
                ? !layers[at].is_reached
                : !layers[at].takes_dy && (!node->is_output || node->type->kind == GRC_LOSS_LAYER))
            return grc_about_layer(node->name, grc_no_dy());
    }
    return check_starts(model, given);
}

gradcl_status grc_bind_backward(gradcl_model *model, const gradcl_model_args *args) {
    for (uint32_t i = 0; i < args->binding_count; i++) {
        int layer;
        GRC_TRY(grc_graph_find(&model->graph, args->bindings[i].layer, &layer));
        GRC_TRY(grc_make_room_for_dy(model, layer));
    }
    GRC_TRY(check_backward(model, args));
    for (uint32_t i = 0; i < args->binding_count; i++) {
        binding b;
        GRC_TRY(resolve(model, &args->bindings[i], &b));
        grc_scheduled_layer *layer = &model->current->layers[b.layer];
        if (!layer->takes_dy)
            continue;
        gradcl_model_tensor own = grc_model_locate(model, &layer->dy);
        GRC_TRY(copy(model, &b, &b.given, &own));
        layer->has_dy = true;
    }
    return GRADCL_OK;
}

gradcl_status grc_copy_results(gradcl_model *model, const gradcl_model_args *args) {
    for (uint32_t i = 0; i < args->binding_count; i++) {
        binding b;
        GRC_TRY(resolve(model, &args->bindings[i], &b));
        const grc_scheduled_layer *layer = &model->current->layers[b.layer];
        bool backward = b.given.role == GRADCL_DY;
        if (backward ? !b.is_input || layer->is_root : b.is_input || can_stand_in(model, &b))
            continue;
        gradcl_model_tensor own = grc_model_locate(model, backward ? &layer->gradient : &layer->value);
        GRC_TRY(copy(model, &b, &own, &b.given));
    }
    return GRADCL_OK;
}
