/* Reading a descriptor's members, with messages that name them. */
#include "compat/translation.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    gradcl_type type;
} data_types[] = {
    [GRADCL_DML_FLOAT32] = {"FLOAT32", GRADCL_F32}, [GRADCL_DML_FLOAT16] = {"FLOAT16", GRADCL_F16},
    [GRADCL_DML_UINT32] = {"UINT32", GRADCL_U32},   [GRADCL_DML_UINT16] = {"UINT16", GRADCL_U16},
    [GRADCL_DML_UINT8] = {"UINT8", GRADCL_U8},      [GRADCL_DML_INT32] = {"INT32", GRADCL_I32},
    [GRADCL_DML_INT16] = {"INT16", GRADCL_I16},     [GRADCL_DML_INT8] = {"INT8", GRADCL_I8},
    [GRADCL_DML_FLOAT64] = {"FLOAT64", GRADCL_F64}, [GRADCL_DML_UINT64] = {"UINT64", GRADCL_U64},
    [GRADCL_DML_INT64] = {"INT64", GRADCL_I64},
};

static gradcl_type type_of(uint32_t data_type) {
    return data_type < (uint32_t)GRC_COUNT(data_types) ? data_types[data_type].type : GRADCL_TYPE_DEFAULT;
}

const char *grc_dml_type_name(uint32_t type) {
    for (int i = 1; i < GRC_COUNT(data_types); i++)
        if (data_types[i].type == type)
            return data_types[i].name;
    return "unknown";
}

static grc_word type_list(unsigned types) {
    grc_word list = {""};
    for (int i = 1; i < GRC_COUNT(data_types); i++)
        if (types >> data_types[i].type & 1)
            snprintf(list.text + strlen(list.text), sizeof list.text - strlen(list.text), "%s%s",
                     *list.text ? ", " : "", data_types[i].name);
    return list;
}

gradcl_status grc_dml_read_tensor(const char *name, const gradcl_dml_tensor_desc *given, unsigned types,
                                  gradcl_tensor *tensor) {
    if (!given || !given->Desc)
        return GRC_INVALID("%s%s is NULL", name, given ? "'s Desc" : "");
    if (given->Type != GRADCL_DML_TENSOR_TYPE_BUFFER)
        return GRC_INVALID("%s's Type is %u; it must be a buffer (1)", name, given->Type);
    const gradcl_dml_buffer_tensor_desc *buffer = given->Desc;
    gradcl_type type = type_of(buffer->DataType);
    if (!type || !(types >> type & 1))
        return GRC_INVALID("%s's DataType is %u (%s); it must be one of %s", name, buffer->DataType,
                           grc_dml_type_name(type), type_list(types).text);
    GRC_TRY(grc_dml_check_range(grc_dml_text("%s's DimensionCount", name).text, buffer->DimensionCount, 1,
                                GRADCL_MAX_RANK));
    if (!buffer->Sizes)
        return GRC_INVALID("%s's Sizes is NULL", name);
    *tensor = (gradcl_tensor){type, buffer->Strides ? GRADCL_STRIDED : GRADCL_CHANNELS_FIRST, buffer->DimensionCount};
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        tensor->sizes[axis] = buffer->Sizes[axis];
        tensor->strides[axis] = buffer->Strides ? buffer->Strides[axis] : 0;
    }
    GRC_TRY(grc_tensor_complete(name, tensor));
    if (buffer->TotalTensorSizeInBytes < gradcl_tensor_bytes(tensor))
        return GRC_INVALID("%s's TotalTensorSizeInBytes is %" PRIu64 " but its sizes and strides need %" PRIu64, name,
                           buffer->TotalTensorSizeInBytes, gradcl_tensor_bytes(tensor));
    return GRADCL_OK;
}

gradcl_status grc_dml_check_range(const char *name, uint32_t value, int64_t lowest, int64_t highest) {
    if (value >= lowest && value <= highest)
        return GRADCL_OK;
    return lowest == highest
               ? GRC_INVALID("%s is %u; here it must be %" PRId64, name, value, lowest)
               : GRC_INVALID("%s is %u; it must be from %" PRId64 " to %" PRId64, name, value, lowest, highest);
}

gradcl_status grc_dml_read_list(const char *name, const uint32_t *given, uint32_t count, uint32_t minimum,
                                int64_t *list) {
    if (!given)
        return GRC_INVALID("%s is NULL", name);
    for (uint32_t i = 0; i < count; i++) {
        if (given[i] < minimum)
            return GRC_INVALID("%s[%u] is %u; it must be at least %u", name, i, given[i], minimum);
        list[i] = given[i];
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_read_axes(const uint32_t *given, uint32_t count, const grc_dml_view *x, uint32_t *axes) {
    GRC_TRY(grc_dml_check_range("AxisCount", count, 1, x->tensor.rank));
    if (!given)
        return GRC_INVALID("Axes is NULL");
    *axes = 0;
    for (uint32_t i = 0; i < count; i++) {
        GRC_TRY(grc_dml_check_range(grc_dml_text("Axes[%u]", i).text, given[i], 0, x->tensor.rank - 1));
        if (*axes >> given[i] & 1)
            return GRC_INVALID("Axes has %u twice", given[i]);
        *axes |= 1U << given[i];
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_read_scalar(const char *name, uint32_t data_type, gradcl_dml_scalar_union value,
                                  const grc_dml_view *tensor, gradcl_number *number) {
    uint32_t type = tensor->tensor.type;
    if (type_of(data_type) != type)
        return GRC_INVALID("%s is %u (%s); it must be that of %s, %s", name, data_type,
                           grc_dml_type_name(type_of(data_type)), tensor->name, grc_dml_type_name(type));
    *number = grc_type_is(type, GRC_REALS) ? (gradcl_number){grc_load_element(type, &value, 0)}
                                           : (gradcl_number){0, (int64_t)grc_load_integer(type, &value, 0)};
    return GRADCL_OK;
}

gradcl_number grc_dml_number_of_float(float value, uint32_t type) {
    if (grc_type_is(type, GRC_REALS))
        return (gradcl_number){value};
    int digits = grc_types[type].digits;
    double whole = isnan(value) ? 0 : fmax(trunc((double)value), grc_type_lowest(type));
    return (gradcl_number){
        0, (int64_t)(whole >= ldexp(1, digits) ? UINT64_MAX >> (64 - digits) : grc_bits_of_whole(whole))};
}
