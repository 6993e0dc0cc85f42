/* Finding a model's tensors, and moving them to and from the host. */
#include "core/types.h"
#include "model/instance.h"

#include <inttypes.h>
#include <math.h>

gradcl_model_tensor grc_model_locate(const gradcl_model *model, const grc_spot *spot) {
    gradcl_model_tensor found = {.offset = (uint64_t)spot->offset, .tensor = spot->tensor};
    found.buffer = grc_plan_locate(model->current->plan, model->commons, spot->area, &found.offset);
    return found;
}

static gradcl_status find_weight(const gradcl_model *model, int i, gradcl_role role, gradcl_model_tensor *found) {
    for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++) {
        int owner = model->graph.nodes[i].owners[kind];
        const struct grc_weight_state *state = &model->states[owner].weights[kind];
        bool is_gradient = role && role == grc_weight_kinds[kind].gradient;
        if (!state->value || (role != grc_weight_kinds[kind].role && !is_gradient))
            continue;
        found->tensor = model->graph.nodes[owner].weights[kind];
        found->buffer = is_gradient ? state->gradient : state->value;
        return !is_gradient || state->has_gradient
                   ? GRADCL_OK
                   : GRC_INVALID("it has no gradients: it is frozen, or no backward pass has reached it");
    }
    return GRC_INVALID("it has no tensor %s", gradcl_role_name(role) ? gradcl_role_name(role) : "of that role");
}

gradcl_status grc_no_dy(void) {
    return GRC_INVALID("it has no GRADCL_DY now. Before the backward pass, a layer takes one if the forward pass kept "
                       "its output, it is no loss, and a gradient flows through it. After the pass, an input with "
                       "needs_gradient has one if the pass reached it");
}

/* Handing out an output's gradient is the caller's chance to fill it. */
static gradcl_status find_gradient(gradcl_model *model, int i, gradcl_model_tensor *found) {
    if (model->awaits_backward)
        GRC_TRY(grc_make_room_for_dy(model, i));
    grc_scheduled_layer *own = model->current ? &model->current->layers[i] : NULL;
    if (own && model->awaits_backward && own->takes_dy) {
        own->has_dy = true;
        *found = grc_model_locate(model, &own->dy);
    } else if (own && model->has_input_gradients && own->is_reached &&
               model->graph.nodes[i].type->kind == GRC_INPUT_LAYER) {
        *found = grc_model_locate(model, &own->gradient);
    } else {
        return grc_no_dy();
    }
    return GRADCL_OK;
}

static gradcl_status find_tensor(gradcl_model *model, int i, gradcl_role role, gradcl_model_tensor *found) {
    const grc_node *node = &model->graph.nodes[i];
    if (role != GRADCL_Y)
        return role == GRADCL_DY ? find_gradient(model, i, found) : find_weight(model, i, role, found);
    if (node->type->kind == GRC_INPUT_LAYER) {
        found->tensor = grc_model_layout(&model->graph, node);
        GRC_TRY(grc_model_require_buffer(model, &found->tensor, &model->states[i].data));
        found->buffer = model->states[i].data;
        return GRADCL_OK;
    }
    if (!model->current || !model->current->layers[i].is_wanted)
        return GRC_INVALID(
            "the last run did not keep its output; name it in the run's outputs, or set is_inference_output");
    const grc_spot *value = &model->current->layers[i].value;
    *found = grc_model_locate(model, value);
    if (!model->current->trains && model->current->plan->areas[value->area].substitute)
        return GRC_INVALID("the last run wrote its output to the caller's buffer");
    return GRADCL_OK;
}

gradcl_status gradcl_model_find(gradcl_model *model, const char *layer, gradcl_role role, gradcl_model_tensor *found) {
    GRC_REQUIRE(model);
    GRC_REQUIRE(found);
    int position;
    gradcl_model_tensor own = {0};
    GRC_TRY(grc_graph_find(&model->graph, layer, &position));
    GRC_TRY(grc_about_layer(layer, find_tensor(model, position, role, &own)));
    *found = own;
    found->layer = model->graph.nodes[position].name;
    found->role = role;
    return GRADCL_OK;
}

static gradcl_status check_labels(const gradcl_tensor *tensor, const float *values, uint64_t count) {
    for (uint64_t i = 0; i < count && !grc_is_float(tensor->type); i++)
        if (values[i] != rintf(values[i]) || fabsf(values[i]) >= 0x1p31F ||
            (values[i] < 0 && tensor->type == GRADCL_U32) ||
            (tensor->type == GRADCL_BOOL && values[i] != 0 && values[i] != 1))
            return GRC_INVALID("value %" PRIu64 " is %s, which is not a label of type %s", i,
                               grc_float_word(values[i]).text, grc_types[tensor->type].name);
    return GRADCL_OK;
}

/* One of `from` and `to` is NULL. */
static void convert(const gradcl_tensor *tensor, void *data, const float *from, float *to) {
    int64_t at[GRADCL_MAX_RANK] = {0}, row = tensor->sizes[tensor->rank - 1], step = tensor->strides[tensor->rank - 1];
    do {
        int64_t offset = grc_tensor_offset(tensor, at);
        for (int64_t i = 0; i < row; i++, offset += step) {
            if (from)
                grc_store_element(tensor->type, data, offset, *from++);
            else
                *to++ = (float)grc_load_element(tensor->type, data, offset);
        }
    } while (grc_next_index((int)tensor->rank - 1, tensor->sizes, at));
}

static bool is_unwritten(const gradcl_model *model, int i, gradcl_role role) {
    if (model->graph.nodes[i].type->kind == GRC_INPUT_LAYER)
        return role == GRADCL_Y && !model->states[i].data;
    return role == GRADCL_DY && model->awaits_backward && !model->current->layers[i].has_dy;
}

static gradcl_status transfer(gradcl_model *model, const char *layer, gradcl_role role, const float *from, float *to,
                              uint64_t count) {
    int position;
    GRC_TRY(grc_graph_find(&model->graph, layer, &position));
    const grc_node *node = &model->graph.nodes[position];
    if (from && role == GRADCL_Y && node->type->kind != GRC_INPUT_LAYER)
        return GRC_INVALID("layer '%s' is not an input, so its output cannot be written", layer);
    gradcl_model_tensor found = {.tensor = node->shape};
    if (role != GRADCL_Y &&
        role != GRADCL_DY) /* finding one of those two marks it as given, so it waits for the checks */
        GRC_TRY(gradcl_model_find(model, layer, role, &found));
    const gradcl_tensor *tensor = &found.tensor;
    if (count != (uint64_t)grc_tensor_elements(tensor))
        return GRC_INVALID("layer '%s': its %s is %s, but count is %" PRIu64, layer, gradcl_role_name(role),
                           grc_tensor_shape(tensor).text, count);
    if (to && is_unwritten(model, position, role))
        return GRC_INVALID("layer '%s': nothing has been written to its %s", layer, gradcl_role_name(role));
    if (from)
        GRC_TRY(grc_about_layer(layer, check_labels(tensor, from, count)));
    GRC_TRY(gradcl_model_find(model, layer, role, &found));
    model->awaits_backward &= !from || role == GRADCL_DY || role == GRADCL_DW || role == GRADCL_DBIAS;
    size_t bytes = (size_t)grc_tensor_bytes(tensor);
    if (tensor->type == GRADCL_F32 && tensor->layout == GRADCL_CHANNELS_FIRST)
        return from ? gradcl_buffer_upload(found.buffer, model->stream, found.offset, from, bytes)
                    : gradcl_buffer_download(found.buffer, model->stream, found.offset, to, bytes);
    void *data;
    GRC_TRY(
        gradcl_buffer_map(found.buffer, model->stream, found.offset, bytes, from ? GRADCL_WRITE : GRADCL_READ, &data));
    convert(tensor, data, from, to);
    return gradcl_buffer_unmap(found.buffer, model->stream, data);
}

gradcl_status gradcl_model_write(gradcl_model *model, const char *layer, gradcl_role role, const float *values,
                                 uint64_t count) {
    GRC_REQUIRE(model);
    GRC_REQUIRE(values);
    return transfer(model, layer, role, values, NULL, count);
}

gradcl_status gradcl_model_read(gradcl_model *model, const char *layer, gradcl_role role, float *values,
                                uint64_t count) {
    GRC_REQUIRE(model);
    GRC_REQUIRE(values);
    return transfer(model, layer, role, NULL, values, count);
}
