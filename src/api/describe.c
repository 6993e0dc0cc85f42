/* Telling a program which tensors and keys an operator has. */
#include "core/arith.h"
#include "ops/spec.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define SET_NAME(field, text) snprintf(field, sizeof(field), "%.31s", text)
#define GIVE(type, last, found) grc_write_struct(#type, found, GRC_SIZE_THROUGH(type, last), sizeof(type), info)

const char *gradcl_operator_name(uint32_t index) {
    const grc_operator *op = index <= INT_MAX ? grc_operator_at((int)index) : NULL;
    return op ? op->name : NULL;
}

static gradcl_status find(const char *name, const grc_operator **op) {
    GRC_REQUIRE(name);
    *op = grc_find_operator(name);
    return *op ? GRADCL_OK : GRC_INVALID("unknown operator '%.80s'", name);
}

static uint64_t types_of(const grc_operator *op, gradcl_role role) {
    gradcl_type fixed = grc_roles[role].type;
    unsigned classes = grc_type_classes(op, role);
    uint64_t types = 0;
    for (uint32_t type = 1; type < grc_type_count; type++)
        if (fixed == GRADCL_I64 ? grc_types[type].is_index : fixed ? type == fixed : grc_type_is(type, classes))
            types |= UINT64_C(1) << type;
    return fixed || !op->family->only_types ? types : types & op->family->only_types;
}

/* These two fill in the one at `position`, if there is one, and return how many there are. */
static uint32_t list_tensors(const grc_operator *op, uint32_t position, gradcl_tensor_info *info) {
    uint32_t count = 0;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        if (!op->roles[slot] || count++ != position)
            continue;
        gradcl_role role = op->roles[slot], forward = grc_forward_role(role);
        bool could_be_for_several = role != forward && forward == GRADCL_X && op->family->last_indices[forward];
        *info = (gradcl_tensor_info){.role = role, .index = grc_index_of_slot(op, slot), .types = types_of(op, role)};
        SET_NAME(info->name, grc_tensor_name(role, info->index).text);
        if (grc_has_shape_key(op->family, forward) && !could_be_for_several)
            SET_NAME(info->shape_key, grc_tensor_name(forward, info->index).text);
        if (grc_has_key(op, op->family->switches[forward]))
            SET_NAME(info->switch_key, op->family->switches[forward]);
    }
    return count;
}

static gradcl_key_kind kind_of(const grc_field *field) {
    switch (field->type) {
    case GRC_FIELD_COUNT:
    case GRC_FIELD_SPATIAL_LIST:
    case GRC_FIELD_AXIS_LIST:
    case GRC_FIELD_OPTIONAL:
    case GRC_FIELD_AXES:
        return GRADCL_KEY_INTEGERS;
    case GRC_FIELD_AXIS_FLOATS:
    case GRC_FIELD_NUMBER:
    case GRC_FIELD_PARAMETER:
    case GRC_FIELD_FLOAT:
        return GRADCL_KEY_REALS;
    case GRC_FIELD_CHOICE:
    case GRC_FIELD_ACTIVATION:
    case GRC_FIELD_TEXT:
        break;
    }
    return GRADCL_KEY_TEXT;
}

static uint32_t list_keys(const grc_operator *op, uint32_t position, gradcl_key_info *info) {
    const grc_family *family = op->family;
    uint32_t count = 0;
    for (gradcl_role role = GRADCL_X; (int)role < GRC_ROLES; role++) {
        for (uint32_t index = 0; grc_has_shape_key(family, role) && index <= family->last_indices[role]; index++) {
            if (count++ == position) {
                info->kind = GRADCL_KEY_SHAPE;
                SET_NAME(info->name, grc_tensor_name(role, index).text);
            }
        }
    }
    for (const grc_field *field = family->fields; field < family->fields + family->field_count; field++) {
        if (!(field->needs & ~op->traits) && count++ == position) {
            info->kind = kind_of(field);
            SET_NAME(info->name, field->key);
        }
    }
    return count;
}

gradcl_status gradcl_operator_get_info(const char *name, gradcl_operator_info *info) {
    const grc_operator *op;
    GRC_TRY(find(name, &op));
    gradcl_operator_info found = {.tensor_count = list_tensors(op, UINT32_MAX, &(gradcl_tensor_info){0}),
                                  .key_count = list_keys(op, UINT32_MAX, &(gradcl_key_info){0}),
                                  .takes_any_shape = op->family->takes_any_tensor,
                                  .infers_output_types = op->family->infers_output_types,
                                  .works_in_place = op->family->works_in_place};
    return GIVE(gradcl_operator_info, works_in_place, &found);
}

gradcl_status gradcl_operator_get_tensor_info(const char *name, uint32_t position, gradcl_tensor_info *info) {
    const grc_operator *op;
    gradcl_tensor_info found = {0};
    GRC_TRY(find(name, &op));
    uint32_t count = list_tensors(op, position, &found);
    return position < count ? GIVE(gradcl_tensor_info, switch_key, &found)
                            : GRC_INVALID("position is %u, but %s has %u tensors", position, name, count);
}

gradcl_status gradcl_operator_get_key_info(const char *name, uint32_t position, gradcl_key_info *info) {
    const grc_operator *op;
    gradcl_key_info found = {0};
    GRC_TRY(find(name, &op));
    uint32_t count = list_keys(op, position, &found);
    return position < count ? GIVE(gradcl_key_info, name, &found)
                            : GRC_INVALID("position is %u, but %s has %u keys", position, name, count);
}
