/* Reading a problem line into a descriptor. */
#include "core/arith.h"
#include "core/number.h"
#include "ops/spec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PAIRS = 96 };

typedef struct pair {
    const char *key, *value;
    bool used;
} pair;

typedef struct words {
    char text[GRADCL_MAX_PROBLEM_BYTES];
    const char *operator_name;
    pair pairs[MAX_PAIRS];
    int count;
} words;

static const char *take(words *line, const char *key) {
    for (int i = 0; i < line->count; i++) {
        if (*line->pairs[i].key == *key && strcmp(line->pairs[i].key, key) == 0) {
            line->pairs[i].used = true;
            return line->pairs[i].value;
        }
    }
    return NULL;
}

static gradcl_status split(const char *text, words *line) {
    static const char blanks[] = " \t\r\n";
    if (strlen(text) >= sizeof line->text)
        return GRC_INVALID("the problem line is longer than %zu bytes", sizeof line->text - 1);
    memcpy(line->text, text, strlen(text) + 1);
    line->operator_name = NULL;
    line->count = 0;
    for (char *next = line->text + strspn(line->text, blanks); *next; next += strspn(next, blanks)) {
        char *word = next;
        next += strcspn(next, blanks);
        if (*next)
            *next++ = '\0';
        if (!line->operator_name) {
            line->operator_name = word;
            continue;
        }
        char *equals = strchr(word, '=');
        if (!equals || equals == word || !equals[1])
            return GRC_INVALID("'%.80s' is not of the form key=value", word);
        *equals = '\0';
        if (take(line, word))
            return GRC_INVALID("%.80s is given twice", word);
        if (line->count == MAX_PAIRS)
            return GRC_INVALID("the problem line has more than %d keys", MAX_PAIRS);
        line->pairs[line->count++] = (pair){word, equals + 1, false};
    }
    return line->operator_name ? GRADCL_OK : GRC_INVALID("the problem line is empty");
}

static gradcl_status read_choice(const char *key, const char *text, const char *const *choices, uint32_t *value) {
    char known[256] = "";
    for (uint32_t i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            *value = i;
            return GRADCL_OK;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", *known ? ", " : "", choices[i]);
    }
    return GRC_INVALID("%s is '%.80s'; it must be one of %s", key, text, known);
}

static gradcl_status read_type(const char *key, const char *text, unsigned classes, uint32_t *type) {
    *type = grc_find_type(text, strlen(text));
    return grc_type_is(*type, classes)
               ? GRADCL_OK
               : GRC_INVALID("%s is '%.80s'; it must be %s", key, text, grc_type_list(classes).text);
}

static gradcl_status read_activation(grc_spec *spec, const char *text, uint32_t *value) {
    const grc_function *function = spec->problem.activation.function = grc_find_function(text, strlen(text));
    *value = function ? function->activation : GRADCL_ACTIVATION_NONE;
    return *value || strcmp(text, "none") == 0
               ? GRADCL_OK
               : GRC_INVALID("activation is '%.80s'; it must be one of none, %s", text, grc_activation_list().text);
}

static gradcl_status read_integers(const char *key, const char *text, const char *separator, int64_t *values,
                                   int *count) {
    *count = 0;
    for (const char *item = text;; item++) {
        size_t length = strcspn(item, separator);
        if (*count == GRADCL_MAX_RANK)
            return GRC_INVALID("%s has too many values; a tensor has at most %d axes", key, GRADCL_MAX_RANK);
        if (!grc_parse_int(item, length, &values[(*count)++]))
            return GRC_INVALID("%s is '%.80s'; it must be 64-bit whole numbers joined by '%s'", key, text, separator);
        item += length;
        if (!*item)
            return GRADCL_OK;
    }
}

/* One value stands for every axis. */
static gradcl_status read_list(const char *key, const char *text, int64_t minimum, int64_t *values, int wanted) {
    int64_t given[GRADCL_MAX_RANK];
    int count;
    GRC_TRY(read_integers(key, text, ",", given, &count));
    if (count != 1 && count != wanted)
        return GRC_INVALID("%s has %d values; it needs %s%d", key, count, wanted > 1 ? "1 or " : "", wanted);
    for (int i = 0; i < wanted; i++) {
        values[i] = given[count == 1 ? 0 : i];
        if (values[i] < minimum)
            return GRC_INVALID("%s is %.80s; it must be at least %" PRId64, key, text, minimum);
    }
    return GRADCL_OK;
}

static gradcl_status read_axes(const char *key, const char *text, int rank, uint32_t *mask) {
    int64_t axes[GRADCL_MAX_RANK];
    int count;
    GRC_TRY(read_integers(key, text, ",", axes, &count));
    for (int i = 0; i < count; i++) {
        if (axes[i] < -rank || axes[i] >= rank)
            return GRC_INVALID("%s has %" PRId64 ", but x has %d axes", key, axes[i], rank);
        uint32_t bit = 1U << grc_modulo(axes[i], rank);
        if (*mask & bit)
            return GRC_INVALID("%s is %.80s, which names an axis twice", key, text);
        *mask |= bit;
    }
    return GRADCL_OK;
}

static gradcl_status read_floats(const grc_field *field, const char *text, float *values, int wanted) {
    int count = 0;
    for (const char *item = text; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL, count++) {
        float value;
        if (!grc_parse_float(item, strcspn(item, ","), &value) || (!field->given_offset && value <= 0))
            return GRC_INVALID("%s is '%.80s'; it must be finite numbers%s", field->key, text,
                               field->given_offset ? "" : " above 0");
        for (int i = count; i < wanted; i++)
            values[i] = value + 0.0F; /* -0 becomes 0 */
    }
    if (count != 1 && count != wanted)
        return GRC_INVALID("%s has %d values; it needs 1, or one for each of the %d axes", field->key, count, wanted);
    return GRADCL_OK;
}

static gradcl_status read_field(words *line, grc_spec *spec, const grc_field *field, int rank) {
    void *value = (char *)&spec->desc + field->offset;
    const char *key = field->key, *text = take(line, key);
    if (strncmp(key, "pad_", 4) == 0) {
        const char *both_ends = take(line, "pad");
        if (!text) {
            key = "pad";
            text = both_ends;
        }
    }
    if (!text) {
        if (field->type == GRC_FIELD_FLOAT && !(field->needs & ~spec->op->traits))
            *(float *)value = field->line_default;
        if (field->type == GRC_FIELD_PARAMETER && !(field->needs & ~spec->op->traits))
            *(float *)value = grc_default_parameter(spec->problem.activation.function, field->minimum);
        if (field->type == GRC_FIELD_NUMBER && !(field->needs & ~spec->op->traits))
            ((gradcl_number *)value)->real = field->line_default;
        return GRADCL_OK;
    }
    if (field->given_offset)
        *(uint32_t *)((char *)&spec->desc + field->given_offset) = 1;
    switch (field->type) {
    case GRC_FIELD_CHOICE:
        return read_choice(key, text, field->choices, value);
    case GRC_FIELD_COUNT:
        return read_list(key, text, field->is_signed ? INT64_MIN : field->minimum, value, 1);
    case GRC_FIELD_AXIS_LIST:
        GRC_TRY(read_list(key, text, field->is_signed ? INT64_MIN : field->minimum, value, rank));
        return rank && field->minimum && !*(int64_t *)value ? GRC_INVALID("%s is %.80s; it must not be 0", key, text)
                                                            : GRADCL_OK;
    case GRC_FIELD_NUMBER:
        return grc_parse_number(text, value) ? GRADCL_OK
                                             : GRC_INVALID("%s is '%.80s'; it must be a number, inf or nan", key, text);
    case GRC_FIELD_SPATIAL_LIST:
        return read_list(key, text, field->is_signed ? INT64_MIN : field->minimum, value, rank - 2);
    case GRC_FIELD_OPTIONAL:
        return read_list(key, text, INT64_MIN, value, 1);
    case GRC_FIELD_AXIS_FLOATS:
        return read_floats(field, text, value, rank);
    case GRC_FIELD_AXES:
        return read_axes(key, text, rank, value);
    case GRC_FIELD_TEXT:
        if (strlen(text) >= GRADCL_MAX_FUNCTION_BYTES)
            return GRC_INVALID("%s is longer than %d bytes", key, GRADCL_MAX_FUNCTION_BYTES - 1);
        memcpy(value, text, strlen(text));
        break;
    case GRC_FIELD_ACTIVATION:
        return read_activation(spec, text, value);
    case GRC_FIELD_PARAMETER:
    case GRC_FIELD_FLOAT:
        if (!grc_parse_float(text, strlen(text), value) || (field->zero_is_default && *(float *)value == 0))
            return GRC_INVALID("%s is '%.80s'; it must be a finite number%s", key, text,
                               !field->zero_is_default   ? ""
                               : field->line_default < 0 ? " other than 0"
                                                         : " above 0");
        break;
    }
    return GRADCL_OK;
}

static gradcl_status read_shape(words *line, const char *key, gradcl_tensor *tensor) {
    const char *text = take(line, key);
    int rank = 0;
    if (text && strcmp(text, "scalar") == 0)
        tensor->layout = GRADCL_NO_AXES;
    else if (text)
        GRC_TRY(read_integers(key, text, "x", tensor->sizes, &rank));
    tensor->rank = (uint32_t)rank;
    return GRADCL_OK;
}

static gradcl_status read_shapes(words *line, grc_spec *spec) {
    gradcl_role roles[3 + GRC_OWN_SHAPES] = {GRADCL_X, GRADCL_Y, spec->op->family->second_shape};
    memcpy(roles + 3, spec->op->family->own_shapes, sizeof spec->op->family->own_shapes);
    for (const gradcl_role *role = roles; role < roles + GRC_COUNT(roles); role++)
        for (uint32_t index = 0; grc_spec_tensor(spec, *role) && index <= spec->op->family->last_indices[*role];
             index++)
            GRC_TRY(read_shape(line, grc_tensor_name(*role, index).text, grc_spec_tensor_at(spec, *role, index)));
    return GRADCL_OK;
}

static bool has_role(words *line, const grc_operator *op, gradcl_role role) {
    const char *indices = op->kind == GRC_MAX_POOL_GRAD ? take(line, "indices") : NULL;
    if (role == GRADCL_X && indices && strcmp(indices, "1") == 0)
        return false;
    for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (op->roles[slot] == role)
            return true;
    return false;
}

/* `y.layout` speaks for dy in an operator that has no y of its own. */
static const char *take_attribute(words *line, const grc_operator *op, grc_slot slot, const char *attribute,
                                  grc_word *key) {
    gradcl_role role = op->roles[slot];
    *key = grc_concatenate(grc_tensor_name(role, grc_index_of_slot(op, slot)).text, attribute);
    const char *text = take(line, key->text);
    if (text || has_role(line, op, grc_forward_role(role)))
        return text;
    *key = grc_concatenate(gradcl_role_name(grc_forward_role(role)), attribute);
    return take(line, key->text);
}

static gradcl_status read_storage(words *line, grc_spec *spec, grc_slot slot, uint32_t type, uint32_t layout) {
    const grc_family *family = spec->op->family;
    gradcl_role role = spec->op->roles[slot];
    uint32_t index = grc_index_of_slot(spec->op, slot);
    gradcl_tensor *tensor = grc_spec_tensor_at(spec, role, index);
    tensor->type = grc_roles[role].type                              ? grc_roles[role].type
                   : role == GRADCL_Y && family->infers_output_types ? 0
                                                                     : type;
    layout = grc_roles[role].has_x_layout ? layout : GRADCL_CHANNELS_FIRST;
    grc_word key;
    const char *text = take_attribute(line, spec->op, slot, ".type", &key);
    if (text)
        GRC_TRY(read_type(key.text, text, GRC_ANY_TYPE, &tensor->type));
    const char *own_layout = take_attribute(line, spec->op, slot, ".layout", &key);
    if (own_layout)
        GRC_TRY(read_choice(key.text, own_layout, grc_layout_names, &layout));
    text = take_attribute(line, spec->op, slot, ".strides", &key);
    if (text && own_layout)
        return GRC_INVALID("%s and a layout are both given for %s; give one", key.text,
                           grc_tensor_name(role, index).text);
    if (tensor->layout != GRADCL_NO_AXES)
        tensor->layout = text ? GRADCL_STRIDED : layout;
    if (!text)
        return GRADCL_OK;
    return read_list(
        key.text, text, 0, tensor->strides,
        (int)(family->rank_of
                  ? family->rank_of(spec, family->last_indices[grc_forward_role(role)] ? role : grc_forward_role(role),
                                    index)
                  : grc_spec_tensor(spec, grc_leading_role(spec))->rank));
}

static gradcl_status read_pairs(words *line, grc_spec *spec) {
    const grc_family *family = spec->op->family;
    GRC_TRY(read_shapes(line, spec));
    const gradcl_tensor *x = grc_spec_tensor(spec, grc_leading_role(spec));
    uint32_t rank = x->rank, type = GRADCL_F32, layout = GRADCL_CHANNELS_FIRST;
    if (rank < family->min_rank || !grc_has_shape(x))
        return grc_spec_resolve(spec); /* lists cannot be read yet; this says what is wrong with x */
    const char *text = take(line, "type");
    if (text)
        GRC_TRY(read_type("type", text, family->takes_any_tensor ? GRC_ANY_TYPE : GRC_FLOATS, &type));
    text = take(line, "layout");
    if (text)
        GRC_TRY(read_choice("layout", text, grc_layout_names, &layout));
    for (int i = 0; i < family->field_count; i++)
        GRC_TRY(read_field(line, spec, &family->fields[i], (int)rank));
    for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (spec->op->roles[slot] && has_role(line, spec->op, spec->op->roles[slot]))
            GRC_TRY(read_storage(line, spec, (grc_slot)slot, type, layout));
    for (int i = 0; i < line->count; i++) {
        if (line->pairs[i].used)
            continue;
        char known[512] = "";
        for (int f = 0; f < family->field_count; f++)
            if (!(family->fields[f].needs & ~spec->op->traits))
                snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", family->fields[f].key);
        return GRC_INVALID(
            "unknown key '%.80s'; besides shapes it takes type, layout, NAME.type, NAME.layout, NAME.strides%s",
            line->pairs[i].key, known);
    }
    return grc_spec_resolve(spec);
}

/* A message has no room for the gradients too. */
static gradcl_status refuse_operator(const char *name) {
    char known[GRC_MESSAGE_BYTES] = "";
    for (int i = 0; grc_operator_at(i); i++)
        if (!(grc_operator_at(i)->traits & GRC_GRADIENT))
            snprintf(known + strlen(known), sizeof known - strlen(known), "%s, ", grc_operator_at(i)->name);
    return GRC_INVALID(
        "unknown operator '%.80s'; the operators are %sand gradients such as conv_grad_input and max_pool_grad", name,
        known);
}

gradcl_status grc_spec_from_line(const char *line, grc_spec *spec) {
    words parts;
    GRC_TRY(split(line, &parts));
    *spec = (grc_spec){.op = grc_find_operator(parts.operator_name)};
    if (!spec->op)
        return refuse_operator(parts.operator_name);
    return grc_about(spec->op->name, read_pairs(&parts, spec));
}

gradcl_status gradcl_problem_get_tensor(const char *problem, gradcl_role role, gradcl_tensor *tensor) {
    GRC_REQUIRE(problem);
    GRC_REQUIRE(tensor);
    grc_spec spec;
    GRC_TRY(grc_spec_from_line(problem, &spec));
    int slot = grc_slot_of(&spec.problem, role);
    if (slot < 0)
        return GRC_INVALID("%s has no tensor %s", spec.op->name,
                           gradcl_role_name(role) ? gradcl_role_name(role) : "of that role");
    *tensor = *grc_tensor(&spec.problem, (grc_slot)slot);
    return GRADCL_OK;
}
