/* Printing the canonical problem line: fixed key order, no defaults. */
#include "core/number.h"
#include "ops/spec.h"

#include <string.h>

static void print_list(grc_text *line, const char *key, const int64_t *values, int count, int64_t fallback) {
    bool uniform = true;
    for (int i = 1; i < count; i++)
        uniform &= values[i] == values[0];
    if (!uniform || values[0] != fallback)
        grc_text_printf(line, " %s=%s", key, grc_join(values, uniform ? 1 : count, ',').text);
}

static void print_floats(grc_text *line, const grc_spec *spec, const grc_field *field, const float *values) {
    uint32_t count = grc_spec_tensor(spec, GRADCL_X)->rank;
    bool uniform = true;
    if (field->given_offset ? !*(const uint32_t *)((const char *)&spec->desc + field->given_offset) : values[0] == 0)
        return;
    for (uint32_t i = 1; i < count; i++)
        uniform &= values[i] == values[0];
    grc_text_printf(line, " %s", field->key);
    for (uint32_t i = 0; i < (uniform ? 1 : count); i++)
        grc_text_printf(line, "%c%s", i ? ',' : '=', grc_float_word(values[i] + 0.0F).text);
}

static void print_axes(grc_text *line, const char *key, uint32_t mask) {
    int64_t axes[GRADCL_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < GRADCL_MAX_RANK; axis++)
        if (mask >> axis & 1)
            axes[count++] = axis;
    if (count)
        grc_text_printf(line, " %s=%s", key, grc_join(axes, count, ',').text);
}

static bool pads_are_symmetric(const grc_problem *problem) {
    for (int axis = 0; axis < problem->spatial_rank; axis++)
        if (problem->windows[axis].pad_begin != problem->windows[axis].pad_end)
            return false;
    return true;
}

static float default_of(const grc_spec *spec, const grc_field *field) {
    if (field->type != GRC_FIELD_PARAMETER)
        return field->line_default;
    const uint32_t *activation = (const uint32_t *)((const char *)&spec->desc + field[-1 - field->minimum].offset);
    return grc_default_parameter(grc_activation_function(*activation), field->minimum);
}

static void print_field(grc_text *line, const grc_spec *spec, const grc_field *field) {
    const void *value = (const char *)&spec->desc + field->offset;
    const char *key = field->key;
    if (field->needs & ~spec->op->traits)
        return;
    if (strncmp(key, "pad_", 4) == 0 && pads_are_symmetric(&spec->problem)) {
        if (strcmp(key, "pad_end") == 0)
            return;
        key = "pad";
    }
    switch (field->type) {
    case GRC_FIELD_CHOICE:
        if (*(const uint32_t *)value)
            grc_text_printf(line, " %s=%s", key, field->choices[*(const uint32_t *)value]);
        break;
    case GRC_FIELD_COUNT:
        print_list(line, key, value, 1, field->required ? -1 : field->minimum);
        break;
    case GRC_FIELD_OPTIONAL:
        if (*(const uint32_t *)((const char *)&spec->desc + field->given_offset))
            grc_text_printf(line, " %s=%s", key, grc_join(value, 1, ',').text);
        break;
    case GRC_FIELD_SPATIAL_LIST:
        print_list(line, key, value, spec->problem.spatial_rank, field->required ? -1 : field->minimum);
        break;
    case GRC_FIELD_AXIS_LIST:
        if (grc_spec_tensor(spec, GRADCL_X)->rank)
            print_list(line, key, value, (int)grc_spec_tensor(spec, GRADCL_X)->rank, field->minimum);
        break;
    case GRC_FIELD_NUMBER:
        if (strcmp(grc_number_word(*(const gradcl_number *)value).text, grc_float_word(field->line_default).text) != 0)
            grc_text_printf(line, " %s=%s", key, grc_number_word(*(const gradcl_number *)value).text);
        break;
    case GRC_FIELD_AXIS_FLOATS:
        print_floats(line, spec, field, value);
        break;
    case GRC_FIELD_AXES:
        print_axes(line, key, *(const uint32_t *)value);
        break;
    case GRC_FIELD_TEXT:
        grc_text_printf(line, " %s=%s", key, (const char *)value);
        break;
    case GRC_FIELD_ACTIVATION:
        if (*(const uint32_t *)value)
            grc_text_printf(line, " %s=%s", key, grc_activation_function(*(const uint32_t *)value)->name);
        break;
    case GRC_FIELD_PARAMETER:
    case GRC_FIELD_FLOAT:
        if (*(const float *)value != default_of(spec, field))
            grc_text_printf(line, " %s=%s", key, grc_float_word(*(const float *)value).text);
        break;
    }
}

/* The tensor whose type and layout `type` and `layout` stand for. */
static const gradcl_tensor *first_tensor(const grc_spec *spec) {
    return grc_tensor(&spec->problem, grc_has(&spec->problem, GRC_SRC) ? GRC_SRC : GRC_DST);
}

static void print_tensor_storage(grc_text *line, const grc_spec *spec, grc_slot slot, bool last) {
    const gradcl_tensor *tensor = grc_tensor(&spec->problem, slot);
    const grc_role *role = &grc_roles[spec->problem.operands[slot].role];
    grc_word name = grc_slot_name(&spec->problem, slot);
    uint32_t usual = role->type                   ? role->type
                     : spec->inferred_types[slot] ? spec->inferred_types[slot]
                                                  : first_tensor(spec)->type;
    if (tensor->type != usual)
        grc_text_printf(line, " %s.type=%s", name.text, grc_types[tensor->type].name);
    if (tensor->layout == GRADCL_STRIDED)
        grc_text_printf(line, " %s.strides=%s", name.text, grc_join(tensor->strides, (int)tensor->rank, ',').text);
    else if (tensor->rank > 2 && (tensor->layout == GRADCL_CHANNELS_LAST) != (last && role->has_x_layout))
        grc_text_printf(line, " %s.layout=%s", name.text, grc_layout_names[tensor->layout]);
}

static void print_storage(grc_text *line, const grc_spec *spec) {
    const gradcl_tensor *first = first_tensor(spec);
    bool last = first->layout == GRADCL_STRIDED ? grc_channels_innermost(first) : first->layout == GRADCL_CHANNELS_LAST;
    if (first->type != GRADCL_F32)
        grc_text_printf(line, " type=%s", grc_types[first->type].name);
    if (last)
        grc_text_printf(line, " layout=last");
    for (uint32_t role = GRADCL_X; role < GRC_ROLES; role++)
        for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
            if (spec->problem.operands[slot].role == role)
                print_tensor_storage(line, spec, slot, last);
}

static void print_shape(grc_text *line, const grc_spec *spec, gradcl_role role) {
    grc_text_printf(line, " %s=%s", gradcl_role_name(role), grc_tensor_shape(grc_spec_tensor(spec, role)).text);
}

static void print_later_shapes(grc_text *line, const grc_spec *spec, gradcl_role role) {
    for (uint32_t index = 1; grc_slot_of_index(&spec->problem, role, index) >= 0; index++) {
        const gradcl_tensor *tensor = grc_spec_tensor_at(spec, role, index);
        if (spec->op->family->lists_its_tensors || !grc_same_shape(tensor, grc_spec_tensor(spec, role)))
            grc_text_printf(line, " %s=%s", grc_tensor_name(role, index).text, grc_tensor_shape(tensor).text);
    }
}

void grc_spec_print(const grc_spec *spec, grc_text *line) {
    gradcl_role second = spec->op->family->second_shape;
    grc_text_printf(line, "%s", spec->op->name);
    print_shape(line, spec, grc_leading_role(spec));
    for (int i = 1; i < GRC_OWN_SHAPES; i++)
        if (grc_tensor_in_role(&spec->problem, spec->op->family->own_shapes[i]))
            print_shape(line, spec, spec->op->family->own_shapes[i]);
    print_later_shapes(line, spec, GRADCL_X);
    if (second)
        print_shape(line, spec, second);
    if (spec->y_is_free)
        print_shape(line, spec, GRADCL_Y);
    if (spec->op->family->lists_its_tensors)
        print_later_shapes(line, spec, GRADCL_Y);
    for (int i = 0; i < spec->op->family->field_count; i++)
        print_field(line, spec, &spec->op->family->fields[i]);
    print_storage(line, spec);
}

gradcl_status gradcl_problem_canonicalize(const char *problem, char *canonical, size_t capacity) {
    GRC_REQUIRE(problem);
    GRC_REQUIRE(canonical);
    grc_spec spec;
    GRC_TRY(grc_spec_from_line(problem, &spec));
    grc_text line = {0};
    grc_spec_print(&spec, &line);
    gradcl_status status = grc_text_status(&line);
    if (status == GRADCL_OK && line.length >= capacity)
        status = GRC_INVALID("the canonical line needs %zu bytes but capacity is %zu", line.length + 1, capacity);
    if (status == GRADCL_OK)
        memcpy(canonical, grc_text_string(&line), line.length + 1);
    grc_text_free(&line);
    return status;
}
