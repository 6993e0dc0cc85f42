/* A model keeps no kernels or memory for an optional GRADCL_DY until it is given its first. That comes after a forward
 * pass, which has let go of values that the new gradients need, so the pass is run again on a fuller schedule. */
#include "model/instance.h"

static void keep_where_it_is(const gradcl_model *model, const grc_spot *old, grc_schedule *schedule,
                             const grc_spot *view) {
    gradcl_model_tensor at = grc_model_locate(model, &(grc_spot){.area = old->area});
    grc_substitute(&schedule->plan->areas[view->area], at.buffer, at.offset);
}

/* Until the next pass, the inputs and whatever the caller may have found stay where they are. */
static void move_to(gradcl_model *model, grc_schedule *schedule) {
    for (int i = 0; i < model->graph.count; i++) {
        const grc_scheduled_layer *old = &model->current->layers[i];
        grc_scheduled_layer *own = &schedule->layers[i];
        if (old->is_wanted || model->current->plan->areas[old->value.area].is_outside)
            keep_where_it_is(model, &old->value, schedule, &own->value);
        if (old->takes_dy)
            keep_where_it_is(model, &old->dy, schedule, &own->dy);
        own->has_dy = old->has_dy;
    }
    grc_model_drop_arenas(model);
    grc_schedule_free(model->current);
    model->current = model->schedules[true] = schedule;
    model->summary.length = 0; /* its memory figures are out of date */
}

static gradcl_status substitute_copy(const gradcl_model *model, grc_area *area) {
    gradcl_buffer *copy;
    GRC_TRY(gradcl_buffer_create(model->context, (uint64_t)area->bytes, &copy));
    gradcl_status status = gradcl_buffer_copy(copy, model->stream, 0, area->substitute, 0, (uint64_t)area->bytes);
    grc_substitute(area, copy, 0);
    gradcl_buffer_release(copy);
    return status;
}

/* The running statistics have counted this batch already, so copies take the second update. */
static gradcl_status repeat_forward(gradcl_model *model) {
    const grc_schedule *schedule = model->current;
    GRC_TRY(grc_commons_grow_arenas(model->commons, schedule->plan->arena_bytes));
    for (const grc_scheduled_layer *own = schedule->layers; own < schedule->layers + model->graph.count; own++)
        for (int kind = GRC_TRAINED_KINDS; kind < GRC_WEIGHT_KINDS && own->weight_areas[kind][0]; kind++)
            GRC_TRY(substitute_copy(model, &schedule->plan->areas[own->weight_areas[kind][0]]));
    GRC_TRY(grc_model_run_steps(model, 0, schedule->forward_steps));
    /* The caller may go on to fill the dy from another stream, and the pass has used that memory. */
    GRC_TRY(grc_model_flush(model));
    return gradcl_stream_finish(model->stream);
}

gradcl_status grc_make_room_for_dy(gradcl_model *model, int layer) {
    const grc_scheduled_layer *layers = model->current->layers;
    if (layers[layer].takes_dy || !layers[layer].could_take_dy)
        return GRADCL_OK;
    bool wanted[GRC_MAX_LAYERS];
    for (int i = 0; i < model->graph.count; i++)
        wanted[i] = layers[i].is_wanted;
    grc_schedule *schedule;
    model->takes_optional_dys = true;
    gradcl_status status = grc_model_make_schedule(model, true, wanted, &schedule);
    model->takes_optional_dys = status == GRADCL_OK;
    GRC_TRY(status);
    move_to(model, schedule);
    status = repeat_forward(model);
    grc_bind_states(model, schedule);
    if (status != GRADCL_OK) {
        model->current = NULL;
        model->awaits_backward = false;
    }
    return status;
}
