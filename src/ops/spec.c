/* The checks and defaults that every family shares. */
#include "ops/spec.h"

#include "core/arith.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const grc_flag_choices[] = {"0", "1", NULL};
const char *const grc_activation_choices[] = {"none", "relu", "leaky_relu", "sigmoid", "tanh", "silu", NULL};

gradcl_tensor *grc_spec_tensor(const grc_spec *spec, gradcl_role role) {
    size_t offset = spec->op->family->tensor_offsets[role];
    return offset ? (gradcl_tensor *)((char *)&spec->desc + offset) : NULL;
}

gradcl_status grc_spec_set_sizes(grc_spec *spec, gradcl_role role, uint32_t rank, const int64_t *sizes) {
    gradcl_tensor *tensor = grc_spec_tensor(spec, role), wanted = {.rank = rank};
    memcpy(wanted.sizes, sizes, rank * sizeof *sizes);
    if (tensor->rank && !grc_same_shape(tensor, &wanted))
        return GRC_INVALID("%s is %s but must be %s", gradcl_role_name(role), grc_tensor_shape(tensor).text,
                           grc_tensor_shape(&wanted).text);
    tensor->rank = rank;
    memcpy(tensor->sizes, wanted.sizes, sizeof wanted.sizes);
    return grc_tensor_check_sizes(gradcl_role_name(role), tensor);
}

/* Fills in what `tensor` leaves open. A view passes on where its channels are, but not its gaps. */
static void follow(gradcl_tensor *tensor, const gradcl_tensor *model) {
    if (!tensor->type)
        tensor->type = model->type;
    if (!tensor->layout)
        tensor->layout = model->layout != GRADCL_STRIDED ? model->layout
                         : grc_channels_innermost(model) ? GRADCL_CHANNELS_LAST
                                                         : GRADCL_CHANNELS_FIRST;
}

/* x decides the type of every float tensor, and the layout of the other activations. */
static void follow_x(const grc_spec *spec, gradcl_role role, gradcl_tensor *tensor) {
    gradcl_tensor x = *grc_spec_tensor(spec, GRADCL_X);
    follow(&x, grc_spec_tensor(spec, GRADCL_DX));
    if (!tensor->type)
        tensor->type = grc_roles[role].type ? grc_roles[role].type : x.type;
    if (grc_roles[role].has_x_layout)
        follow(tensor, &x);
}

gradcl_status grc_spec_use(grc_spec *spec, grc_slot slot, gradcl_access access) {
    gradcl_role role = spec->op->roles[slot], forward = grc_forward_role(role);
    const char *name = gradcl_role_name(role);
    const gradcl_tensor *model = grc_spec_tensor(spec, forward);
    GRC_TRY(grc_spec_set_sizes(spec, role, model->rank, model->sizes));
    gradcl_tensor tensor = *grc_spec_tensor(spec, role);
    follow(&tensor, model);
    follow_x(spec, forward, &tensor);
    GRC_TRY(grc_tensor_complete(name, &tensor));
    gradcl_type fixed = grc_roles[role].type;
    if (grc_is_float(tensor.type) == (fixed == GRADCL_I64) || (fixed == GRADCL_F32 && tensor.type != fixed))
        return GRC_INVALID("%s.type is %s; it must be %s", name, grc_type_names[tensor.type],
                           fixed == GRADCL_I64 ? "i64, i32 or u32"
                           : fixed             ? "f32"
                                               : "f32 or f16");
    if (access & GRADCL_WRITE && grc_tensor_overlaps_itself(&tensor))
        return GRC_INVALID("%s.strides are %s, so its elements overlap; those of an output must not", name,
                           grc_join(tensor.strides, (int)tensor.rank, ',').text);
    if (access == GRADCL_WRITE && spec->problem.accumulate)
        access = GRADCL_READ_WRITE;
    spec->problem.operands[slot] = (gradcl_operand){.role = role, .access = access, .tensor = tensor};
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

void grc_spec_set_activation(grc_spec *spec, uint32_t activation, float *alpha) {
    if (activation != GRADCL_ACTIVATION_LEAKY_RELU)
        *alpha = GRC_DEFAULT_ALPHA;
    spec->problem.activation = (gradcl_activation)activation;
    spec->problem.alpha = *alpha;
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
    int64_t lowest = field->is_signed ? -INT32_MAX : field->minimum;
    bool all_zero = true;
    for (int i = 0; i < capacity; i++) {
        if (i >= count && values[i])
            return GRC_INVALID("%s has a value at position %d, but x has %d spatial axes", field->key, i, count);
        all_zero &= values[i] == 0;
    }
    if (all_zero && field->required)
        return GRC_INVALID("%s is missing", field->key);
    for (int i = 0; i < count; i++) {
        if (all_zero)
            values[i] = field->minimum;
        if (values[i] < lowest || values[i] > INT32_MAX)
            return GRC_INVALID("%s is %s; it must be from %" PRId64 " to %d", field->key,
                               grc_join(values, count, ',').text, lowest, INT32_MAX);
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

static bool is_zero(const grc_field *field, const void *value) {
    static const int64_t zeros[GRADCL_MAX_SPATIAL_RANK];
    static const size_t bytes[] = {
        [GRC_FIELD_CHOICE] = sizeof(uint32_t),  [GRC_FIELD_COUNT] = sizeof(int64_t),
        [GRC_FIELD_OPTIONAL] = sizeof(int64_t), [GRC_FIELD_SPATIAL_LIST] = sizeof zeros,
        [GRC_FIELD_FLOAT] = sizeof(float),      [GRC_FIELD_AXIS_FLOATS] = sizeof(float[GRADCL_MAX_RANK])};
    return memcmp(value, zeros, bytes[field->type]) == 0;
}

static gradcl_status check_field(grc_spec *spec, const grc_field *field, int rank) {
    void *value = (char *)&spec->desc + field->offset;
    if (field->needs & ~spec->op->traits)
        return is_zero(field, value) ? GRADCL_OK : GRC_INVALID("%s does not apply to this operator", field->key);
    switch (field->type) {
    case GRC_FIELD_CHOICE:
        return check_choice(field, value);
    case GRC_FIELD_COUNT:
        return check_integers(field, value, 1, 1);
    case GRC_FIELD_SPATIAL_LIST:
        return check_integers(field, value, rank - 2, GRADCL_MAX_SPATIAL_RANK);
    case GRC_FIELD_OPTIONAL:
        return check_given(spec, field, !is_zero(field, value));
    case GRC_FIELD_AXIS_FLOATS:
        return check_floats(spec, field, value, rank);
    case GRC_FIELD_FLOAT:
        return isfinite(*(float *)value) ? GRADCL_OK : GRC_INVALID("%s must be finite", field->key);
    }
    return GRADCL_OK;
}

/* A gradient's sizes stand in for its forward tensor's. */
static gradcl_status gather_sizes(grc_spec *spec) {
    for (gradcl_role role = GRADCL_X; (int)role < GRC_ROLES; role++) {
        const gradcl_tensor *tensor = grc_spec_tensor(spec, role);
        if (!tensor)
            continue;
        GRC_TRY(grc_tensor_check_sizes(gradcl_role_name(role), tensor));
        if (tensor->rank && role != grc_forward_role(role))
            GRC_TRY(grc_about(gradcl_role_name(role),
                              grc_spec_set_sizes(spec, grc_forward_role(role), tensor->rank, tensor->sizes)));
    }
    return GRADCL_OK;
}

gradcl_status grc_spec_resolve(grc_spec *spec) {
    const grc_family *family = spec->op->family;
    GRC_TRY(gather_sizes(spec));
    const gradcl_tensor *x = grc_spec_tensor(spec, GRADCL_X);
    if (!x->rank)
        return GRC_INVALID("the shape of x is missing");
    if (x->rank < family->min_rank)
        return GRC_INVALID("x is %s; it needs at least %u axes (batch, channels, spatial...)", grc_tensor_shape(x).text,
                           family->min_rank);
    for (int i = 0; i < family->field_count; i++)
        GRC_TRY(check_field(spec, &family->fields[i], (int)x->rank));
    uint32_t reserved =
        family->reserved_offset ? *(const uint32_t *)((const char *)&spec->desc + family->reserved_offset) : 0;
    if (reserved)
        return GRC_INVALID("reserved is %u; it must be 0", reserved);
    spec->problem.kind = spec->op->kind;
    spec->problem.pointwise.operation = spec->op->operation;
    return family->reduce(spec);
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
