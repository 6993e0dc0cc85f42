/* The checks and defaults that every family shares. */
#include "ops/spec.h"

#include "core/arith.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const grc_flag_choices[] = {"0", "1", NULL};
const char *const grc_arithmetic_choices[] = {
    [GRADCL_ARITHMETIC_ANY] = "any", [GRADCL_ARITHMETIC_DIRECT] = "direct", [GRADCL_ARITHMETIC_TF32] = "tf32", NULL};

const char *const grc_index_scopes[] = {[GRADCL_INDEX_TENSOR] = "tensor", [GRADCL_INDEX_PLANE] = "plane", NULL};

gradcl_tensor *grc_spec_tensor_at(const grc_spec *spec, gradcl_role role, uint32_t index) {
    size_t offset = spec->op->family->tensor_offsets[role];
    return offset ? (gradcl_tensor *)((char *)&spec->desc + offset) + index : NULL;
}

gradcl_tensor *grc_spec_tensor(const grc_spec *spec, gradcl_role role) {
    return grc_spec_tensor_at(spec, role, 0);
}

gradcl_role grc_leading_role(const grc_spec *spec) {
    gradcl_role own = spec->op->leader ? spec->op->leader : spec->op->family->own_shapes[0];
    return own ? own : GRADCL_X;
}

uint32_t grc_index_of_slot(const grc_operator *op, grc_slot slot) {
    uint32_t index = 0;
    for (grc_slot earlier = 0; earlier < slot; earlier++)
        index += op->roles[earlier] == op->roles[slot];
    return index;
}

static gradcl_status check_sizes(const grc_spec *spec, const char *name, const gradcl_tensor *tensor) {
    if (!spec->op->family->takes_any_tensor && tensor->rank <= GRADCL_MAX_RANK) {
        GRC_TRY(grc_tensor_check_only_batch_is_empty(name, tensor));
        if (tensor->layout == GRADCL_NO_AXES)
            return GRC_INVALID("%s has no axes; this operator needs some", name);
    }
    return grc_tensor_check_sizes(name, tensor);
}

gradcl_status grc_spec_set_sizes_at(grc_spec *spec, gradcl_role role, uint32_t index, uint32_t rank,
                                    const int64_t *sizes) {
    gradcl_tensor *tensor = grc_spec_tensor_at(spec, role, index), wanted = {.rank = rank};
    memcpy(wanted.sizes, sizes, rank * sizeof *sizes);
    if (grc_has_shape(tensor) && !grc_same_shape(tensor, &wanted))
        return GRC_INVALID("%s is %s but must be %s", grc_tensor_name(role, index).text, grc_tensor_shape(tensor).text,
                           grc_tensor_shape(&wanted).text);
    tensor->rank = rank;
    tensor->layout = rank ? tensor->layout : GRADCL_NO_AXES;
    memcpy(tensor->sizes, wanted.sizes, sizeof wanted.sizes);
    return check_sizes(spec, grc_tensor_name(role, index).text, tensor);
}

gradcl_status grc_spec_set_sizes(grc_spec *spec, gradcl_role role, uint32_t rank, const int64_t *sizes) {
    return grc_spec_set_sizes_at(spec, role, 0, rank, sizes);
}

static int64_t size_from_end(const gradcl_tensor *tensor, uint32_t distance) {
    return distance < tensor->rank ? tensor->sizes[tensor->rank - 1 - distance] : 1;
}

bool grc_broadcast_shapes(gradcl_tensor *shape, const gradcl_tensor *other) {
    gradcl_tensor both = {.rank = (uint32_t)grc_max(shape->rank, other->rank)};
    for (uint32_t distance = 0; distance < both.rank; distance++) {
        int64_t first = size_from_end(shape, distance), second = size_from_end(other, distance);
        if (first != second && first != 1 && second != 1)
            return false;
        both.sizes[both.rank - 1 - distance] = first == 1 ? second : first;
    }
    *shape = both;
    return true;
}

/* Fills in what `tensor` leaves open. A view passes on where its channels are, but not its gaps. */
static void follow(gradcl_tensor *tensor, const gradcl_tensor *model) {
    if (!tensor->type)
        tensor->type = model->type;
    if (!tensor->layout && model->layout != GRADCL_NO_AXES)
        tensor->layout = model->layout != GRADCL_STRIDED ? model->layout
                         : grc_channels_innermost(model) ? GRADCL_CHANNELS_LAST
                                                         : GRADCL_CHANNELS_FIRST;
}

/* x decides the type of every float tensor, and the layout of the other activations. */
static void follow_x(const grc_spec *spec, gradcl_role role, gradcl_tensor *tensor) {
    gradcl_tensor x = *grc_spec_tensor(spec, grc_leading_role(spec));
    if (grc_spec_tensor(spec, GRADCL_DX))
        follow(&x, grc_spec_tensor(spec, GRADCL_DX));
    if (!tensor->type)
        tensor->type = grc_roles[role].type ? grc_roles[role].type : x.type;
    if (grc_roles[role].has_x_layout)
        follow(tensor, &x);
}

unsigned grc_type_classes(const grc_operator *op, gradcl_role role) {
    const grc_family *family = op->family;
    bool of_gradient = op->traits & GRC_GRADIENT;
    unsigned classes = !family->takes_any_tensor ? GRC_FLOATS
                       : family->lacks_doubles   ? (of_gradient ? GRC_FLOATS : GRC_ANY_TYPE & ~GRC_DOUBLES)
                       : op->needs_reals || (of_gradient && grc_forward_role(role) != role) ? GRC_REALS
                                                                                            : GRC_ANY_TYPE;
    return classes | (grc_roles[role].may_be_boolean ? GRC_BOOLEANS : 0);
}

static gradcl_status check_type(const grc_spec *spec, gradcl_role role, const char *name, uint32_t type) {
    gradcl_type fixed = grc_roles[role].type;
    unsigned classes = grc_type_classes(spec->op, role);
    if (fixed == GRADCL_I64 ? grc_types[type].is_index : fixed ? type == fixed : grc_type_is(type, classes))
        return GRADCL_OK;
    return GRC_INVALID("%s.type is %s; it must be %s", name, grc_types[type].name,
                       fixed == GRADCL_I64 ? "i64, i32, u64 or u32"
                       : fixed             ? grc_types[fixed].name
                                           : grc_type_list(classes).text);
}

gradcl_status grc_spec_use(grc_spec *spec, grc_slot slot, gradcl_access access) {
    gradcl_role role = spec->op->roles[slot], forward = grc_forward_role(role);
    uint32_t index = grc_index_of_slot(spec->op, slot);
    grc_word own_name = grc_tensor_name(role, index);
    const char *name = own_name.text;
    const gradcl_tensor *model =
        grc_spec_tensor_at(spec, forward, role == GRADCL_DX ? spec->differentiated_index : index);
    GRC_TRY(grc_spec_set_sizes_at(spec, role, index, model->rank, model->sizes));
    gradcl_tensor tensor = *grc_spec_tensor_at(spec, role, index);
    follow(&tensor, model);
    tensor.type = tensor.type ? tensor.type : spec->inferred_types[slot];
    follow_x(spec, forward, &tensor);
    GRC_TRY(grc_tensor_complete(name, &tensor));
    GRC_TRY(check_type(spec, role, name, tensor.type));
    if (access & GRADCL_WRITE && grc_tensor_overlaps_itself(&tensor))
        return GRC_INVALID("%s.strides are %s, so its elements overlap; those of an output must not", name,
                           grc_join(tensor.strides, (int)tensor.rank, ',').text);
    if (access == GRADCL_WRITE && spec->problem.accumulate)
        access = GRADCL_READ_WRITE;
    spec->problem.operands[slot] = (gradcl_operand){.role = role, .index = index, .access = access, .tensor = tensor};
    return GRADCL_OK;
}

gradcl_status grc_spec_use_all(grc_spec *spec) {
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (spec->op->roles[slot])
            GRC_TRY(grc_spec_use(spec, slot, slot == GRC_DST ? GRADCL_WRITE : GRADCL_READ));
    return GRADCL_OK;
}

gradcl_status grc_spec_shape_as_x(grc_spec *spec, gradcl_role role) {
    const gradcl_tensor *x = grc_spec_tensor(spec, GRADCL_X);
    return grc_spec_set_sizes(spec, role, x->rank, x->sizes);
}

gradcl_status grc_spec_check_same_types(const grc_spec *spec, grc_slot model) {
    const grc_problem *problem = &spec->problem;
    uint32_t wanted = grc_tensor(problem, model)->type;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        uint32_t type = grc_tensor(problem, slot)->type;
        if (grc_has(problem, slot) && !grc_roles[problem->operands[slot].role].type && type != wanted &&
            !(grc_is_float(type) && grc_is_float(wanted)))
            return GRC_INVALID("%s.type is %s; it must be that of %s, %s", grc_slot_name(problem, slot).text,
                               grc_types[type].name, grc_slot_name(problem, model).text, grc_types[wanted].name);
    }
    return GRADCL_OK;
}

gradcl_status grc_settle_axis_of(const char *name, uint32_t rank, int64_t *axis) {
    if (*axis < -(int64_t)rank || *axis >= rank)
        return GRC_INVALID("axis is %" PRId64 ", but %s has %u axes", *axis, name, rank);
    *axis = grc_modulo(*axis, rank);
    return GRADCL_OK;
}

gradcl_status grc_check_index_room(const grc_problem *problem, grc_slot slot, int64_t count) {
    uint32_t type = grc_tensor(problem, slot)->type;
    if (!grc_has(problem, slot) || (double)count <= grc_type_highest(type))
        return GRADCL_OK;
    return GRC_INVALID("%s.type is %s, but x is too large for it: indices reach %" PRId64,
                       grc_slot_name(problem, slot).text, grc_types[type].name, count - 1);
}

void grc_default_to_packed(gradcl_tensor *tensor) {
    tensor->layout = tensor->layout ? tensor->layout : GRADCL_CHANNELS_FIRST;
}

float grc_default_parameter(const grc_function *function, int64_t number) {
    /* Lines have always left out an alpha of 0.01 that has no effect. */
    return function && number < function->arity - 1 ? (float)function->defaults[number] : number ? 0 : 0.01F;
}

static gradcl_status check_activation(grc_spec *spec, uint32_t activation) {
    spec->problem.activation.function = grc_activation_function(activation);
    return !activation || spec->problem.activation.function
               ? GRADCL_OK
               : GRC_INVALID("activation is %u, which is not a gradcl_activation", activation);
}

/* `field` is alpha or beta, in a table that has the one after the other. */
static gradcl_status check_parameter(grc_spec *spec, const grc_field *field) {
    grc_activation *activation = &spec->problem.activation;
    const grc_function *function = activation->function;
    char *desc = (char *)&spec->desc;
    float *value = (float *)(desc + field->offset);
    uint32_t *given = (uint32_t *)(desc + field->given_offset);
    if (!isfinite(*value) || *given > 1)
        return *given > 1 ? GRC_INVALID("has_parameters must be 0 or 1") : GRC_INVALID("%s must be finite", field->key);
    if (field->minimum == 0)
        *given |= *value != 0 || *(float *)(desc + field[1].offset) != 0 ||
                  (function && function->activation == GRADCL_ACTIVATION_LEAKY_RELU);
    if (!*given || !function || field->minimum >= function->arity - 1)
        *value = grc_default_parameter(function, field->minimum);
    *(field->minimum ? &activation->beta : &activation->alpha) = *value;
    return GRADCL_OK;
}

static gradcl_status check_choice(const grc_field *field, const uint32_t *value) {
    uint32_t count = 0;
    while (field->choices[count])
        count++;
    if (*value >= count)
        return GRC_INVALID("%s is %u; it must be from 0 to %u", field->key, *value, count - 1);
    return GRADCL_OK;
}

static gradcl_status check_integers(const grc_field *field, int64_t *values, int count, int capacity) {
    bool is_spatial = field->type == GRC_FIELD_SPATIAL_LIST;
    int64_t highest = field->type == GRC_FIELD_AXIS_LIST ? GRC_MAX_ELEMENTS : INT32_MAX;
    int64_t lowest = field->is_signed ? -highest : field->minimum;
    bool all_zero = true;
    for (int i = 0; i < capacity; i++) {
        if (i >= count && values[i])
            return GRC_INVALID("%s has a value at position %d, but x has %d %saxes", field->key, i, count,
                               is_spatial ? "spatial " : "");
        all_zero &= values[i] == 0;
    }
    if (all_zero && field->required)
        return GRC_INVALID("%s is missing", field->key);
    for (int i = 0; i < count; i++) {
        if (all_zero)
            values[i] = field->minimum;
        if (values[i] < lowest || values[i] > highest)
            return GRC_INVALID("%s is %s; it must be from %" PRId64 " to %" PRId64, field->key,
                               grc_join(values, count, ',').text, lowest, highest);
    }
    return GRADCL_OK;
}

static gradcl_status check_given(grc_spec *spec, const grc_field *field, bool is_set) {
    uint32_t *given = (uint32_t *)((char *)&spec->desc + field->given_offset);
    *given |= is_set;
    return *given <= 1 ? GRADCL_OK : GRC_INVALID("has_%s must be 0 or 1", field->key);
}

static gradcl_status check_floats(grc_spec *spec, const grc_field *field, const float *values, int count) {
    bool any = false;
    for (int i = 0; i < GRADCL_MAX_RANK; i++) {
        if (i >= count && values[i] != 0)
            return GRC_INVALID("%s has a value at position %d, but x has %d axes", field->key, i, count);
        any |= values[i] != 0;
    }
    for (int i = 0; i < count && any; i++)
        if (!isfinite(values[i]) || (!field->given_offset && values[i] <= 0))
            return GRC_INVALID("%s is %s on axis %d; it must be finite%s", field->key, grc_float_word(values[i]).text,
                               i, field->given_offset ? "" : " and above 0");
    return field->given_offset ? check_given(spec, field, any) : GRADCL_OK;
}

static gradcl_status check_float(grc_spec *spec, const grc_field *field, float *value) {
    if (!isfinite(*value))
        return GRC_INVALID("%s must be finite", field->key);
    if (field->given_offset)
        GRC_TRY(check_given(spec, field, *value != 0));
    bool is_left_out = field->given_offset ? !*(uint32_t *)((char *)&spec->desc + field->given_offset)
                                           : field->zero_is_default && *value == 0;
    *value = is_left_out ? field->line_default : *value;
    return GRADCL_OK;
}

static bool is_zero(const grc_field *field, const void *value) {
    static const int64_t zeros[GRADCL_MAX_RANK];
    static const size_t bytes[] = {
        [GRC_FIELD_CHOICE] = sizeof(uint32_t),     [GRC_FIELD_COUNT] = sizeof(int64_t),
        [GRC_FIELD_OPTIONAL] = sizeof(int64_t),    [GRC_FIELD_SPATIAL_LIST] = sizeof(int64_t[GRADCL_MAX_SPATIAL_RANK]),
        [GRC_FIELD_AXIS_LIST] = sizeof zeros,      [GRC_FIELD_NUMBER] = sizeof(gradcl_number),
        [GRC_FIELD_FLOAT] = sizeof(float),         [GRC_FIELD_AXIS_FLOATS] = sizeof(float[GRADCL_MAX_RANK]),
        [GRC_FIELD_AXES] = sizeof(uint32_t),       [GRC_FIELD_TEXT] = 1,
        [GRC_FIELD_ACTIVATION] = sizeof(uint32_t), [GRC_FIELD_PARAMETER] = sizeof(float)};
    return memcmp(value, zeros, bytes[field->type]) == 0;
}

static gradcl_status check_field(grc_spec *spec, const grc_field *field, int rank) {
    void *value = (char *)&spec->desc + field->offset;
    if (field->type == GRC_FIELD_PARAMETER && field->minimum == 0)
        spec->problem.activation.alpha = grc_default_parameter(NULL, 0);
    if (field->needs & ~spec->op->traits)
        return is_zero(field, value) ? GRADCL_OK : GRC_INVALID("%s does not apply to this operator", field->key);
    switch (field->type) {
    case GRC_FIELD_CHOICE:
        return check_choice(field, value);
    case GRC_FIELD_COUNT:
        return check_integers(field, value, 1, 1);
    case GRC_FIELD_SPATIAL_LIST:
        return check_integers(field, value, rank - 2, GRADCL_MAX_SPATIAL_RANK);
    case GRC_FIELD_AXIS_LIST:
        return check_integers(field, value, rank, GRADCL_MAX_RANK);
    case GRC_FIELD_NUMBER: /* its family knows the type */
        break;
    case GRC_FIELD_OPTIONAL:
        return check_given(spec, field, !is_zero(field, value));
    case GRC_FIELD_AXIS_FLOATS:
        return check_floats(spec, field, value, rank);
    case GRC_FIELD_FLOAT:
        return check_float(spec, field, value);
    case GRC_FIELD_AXES:
        return *(uint32_t *)value >> rank ? GRC_INVALID("%s names an axis past x's %d", field->key, rank) : GRADCL_OK;
    case GRC_FIELD_TEXT:
        if (!memchr(value, 0, GRADCL_MAX_FUNCTION_BYTES))
            return GRC_INVALID("%s is longer than %d bytes", field->key, GRADCL_MAX_FUNCTION_BYTES - 1);
        return *(char *)value ? GRADCL_OK : GRC_INVALID("%s is missing", field->key);
    case GRC_FIELD_ACTIVATION:
        return check_activation(spec, *(uint32_t *)value);
    case GRC_FIELD_PARAMETER:
        return check_parameter(spec, field);
    }
    return GRADCL_OK;
}

/* A gradient's sizes stand in for its forward tensor's. */
static gradcl_status share_sizes(grc_spec *spec) {
    const grc_family *family = spec->op->family;
    for (gradcl_role role = GRADCL_X; (int)role < GRC_ROLES; role++) {
        const gradcl_tensor *tensor = grc_spec_tensor(spec, role);
        gradcl_role forward = grc_forward_role(role);
        for (uint32_t index = 0; tensor && index <= family->last_indices[role]; index++)
            GRC_TRY(check_sizes(spec, grc_tensor_name(role, index).text, tensor + index));
        if (tensor && grc_has_shape(tensor) && role != forward && !family->last_indices[forward])
            GRC_TRY(grc_about(gradcl_role_name(role), grc_spec_set_sizes(spec, forward, tensor->rank, tensor->sizes)));
    }
    return GRADCL_OK;
}

gradcl_status grc_spec_resolve(grc_spec *spec) {
    const grc_family *family = spec->op->family;
    GRC_TRY(share_sizes(spec));
    const gradcl_tensor *x = grc_spec_tensor(spec, grc_leading_role(spec));
    if (!grc_has_shape(x))
        return GRC_INVALID("the shape of %s is missing", gradcl_role_name(grc_leading_role(spec)));
    if (x->rank < family->min_rank)
        return GRC_INVALID("%s is %s; it needs at least %u axes%s", gradcl_role_name(grc_leading_role(spec)),
                           grc_tensor_shape(x).text, family->min_rank,
                           family->min_rank > 2 ? " (batch, channels, spatial...)" : "");
    for (int i = 0; i < family->field_count; i++)
        GRC_TRY(check_field(spec, &family->fields[i], (int)x->rank));
    uint32_t reserved =
        family->reserved_offset ? *(const uint32_t *)((const char *)&spec->desc + family->reserved_offset) : 0;
    if (reserved)
        return GRC_INVALID("reserved is %u; it must be 0", reserved);
    spec->problem.kind = spec->op->kind;
    spec->problem.op = spec->op;
    return family->make_problem(spec);
}

gradcl_status grc_spec_from_desc(const char *operator_name, const void *desc, grc_spec *spec) {
    *spec = (grc_spec){.op = grc_find_operator(operator_name)};
    const grc_family *family = spec->op->family;
    gradcl_status status =
        grc_read_struct(family->desc_name, desc, family->first_desc_size, &spec->desc, family->desc_size);
    return grc_about(operator_name, status == GRADCL_OK ? grc_spec_resolve(spec) : status);
}

gradcl_status grc_infer(const char *operator_name, const void *desc, gradcl_tensor *y) {
    GRC_REQUIRE(y);
    grc_spec spec;
    GRC_TRY(grc_spec_from_desc(operator_name, desc, &spec));
    *y = *grc_tensor(&spec.problem, GRC_DST);
    return GRADCL_OK;
}

void grc_spec_set_arithmetic(grc_spec *spec, gradcl_arithmetic arithmetic) {
    const grc_family *family = spec->op->family;
    for (const grc_field *field = family->fields; field < family->fields + family->field_count; field++) {
        if (strcmp(field->key, "arithmetic") == 0) {
            *(uint32_t *)((char *)&spec->desc + field->offset) = arithmetic;
            spec->problem.direct_only = arithmetic == GRADCL_ARITHMETIC_DIRECT;
            spec->problem.allows_tf32 = arithmetic == GRADCL_ARITHMETIC_TF32;
        }
    }
}

/* A softmax keeps two floats for each pixel, however few its channels and whatever its strides. */
int64_t grc_pass_workspace_budget(const grc_problem *problem) {
    return 2 * grc_unbroadcast_bytes(problem) + 256;
}

int64_t grc_unlimited_workspace_budget(const grc_problem *problem) {
    (void)problem;
    return GRC_HUGE;
}
