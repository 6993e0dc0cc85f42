/* From a descriptor's tensors to an operator's ports. The table's row for its type does the rest. */
#include "compat/translation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MEMBERS = 16, MOST_PARTS = 1 << 16 };

/* A descriptor's tensor, or in JOIN and SPLIT an array of them. */
typedef struct source {
    const gradcl_dml_tensor_desc *tensors;
    uint32_t count;
    bool is_array;
} source;

static source source_of(const grc_dml_translation *t, int member) {
    const gradcl_dml_join_desc *join = t->desc;
    const gradcl_dml_split_desc *split = t->desc;
    if (t->code == GRADCL_DML_JOIN)
        return member ? (source){join->OutputTensor, 1} : (source){join->InputTensors, join->InputCount, true};
    if (t->code == GRADCL_DML_SPLIT && member)
        return (source){split->OutputTensors, split->OutputCount, true};
    const gradcl_dml_tensor_desc *const *members = (const void *)((const char *)t->desc + t->type->first_member);
    return (source){members[member], 1};
}

static unsigned types_of(const grc_dml_type *type, const grc_dml_member *member) {
    if (member->traits & GRC_DML_INDEX)
        return 1U << GRADCL_I32 | 1U << GRADCL_U32 | 1U << GRADCL_I64 | 1U << GRADCL_U64;
    if (member->traits & GRC_DML_TRUTH)
        return 1U << GRADCL_U8 | 1U << GRADCL_U32;
    return member->traits & GRC_DML_OWN_TYPE ? ~0U : type->data_types;
}

/* The first tensors that set the type and the sizes for others. */
typedef struct models {
    const grc_port *typed, *full;
} models;

static gradcl_status check_port(const grc_port *port, unsigned traits, models *first) {
    const gradcl_tensor *tensor = &port->operand.tensor;
    if (traits & GRC_DML_OUTPUT && grc_tensor_overlaps_itself(tensor))
        return GRC_INVALID("%s's Strides make its elements overlap; those of an output must not", port->name);
    if (!(traits & (GRC_DML_INDEX | GRC_DML_TRUTH | GRC_DML_OWN_TYPE))) {
        first->typed = first->typed ? first->typed : port;
        if (tensor->type != first->typed->operand.tensor.type)
            return GRC_INVALID("%s and %s must have the same DataType", first->typed->name, port->name);
    }
    if (traits & GRC_DML_FULL) {
        first->full = first->full ? first->full : port;
        if (!grc_same_shape(tensor, &first->full->operand.tensor))
            return GRC_INVALID("%s is %s and %s is %s; they must have the same Sizes", first->full->name,
                               grc_tensor_shape(&first->full->operand.tensor).text, port->name,
                               grc_tensor_shape(tensor).text);
    }
    return GRADCL_OK;
}

static gradcl_status read_ports(const grc_dml_translation *t, const source *sources, grc_port *ports,
                                grc_dml_view *views) {
    models first = {0};
    int count = 0;
    for (const grc_dml_member *member = t->type->members; member->name; member++, sources++) {
        for (uint32_t i = 0; i < sources->count; i++, count++) {
            grc_port *port = &ports[count];
            port->alias = member->alias;
            port->operand = member->traits & GRC_DML_OUTPUT
                                ? (gradcl_operand){GRADCL_OUTPUT, (uint32_t)(count - t->input_count), GRADCL_WRITE}
                                : (gradcl_operand){GRADCL_INPUT, (uint32_t)count, GRADCL_READ};
            snprintf(port->name, sizeof port->name, sources->is_array ? "%sTensors[%u]" : "%sTensor", member->name, i);
            if (!sources->tensors && member->traits & GRC_DML_OPTIONAL)
                continue;
            GRC_TRY(grc_dml_read_tensor(port->name, sources->tensors ? &sources->tensors[i] : NULL,
                                        types_of(t->type, member), &port->operand.tensor));
            GRC_TRY(check_port(port, member->traits, &first));
            views[count] = (grc_dml_view){port->name, port->operand.tensor, {count}};
            views[count].tensor.layout = GRADCL_STRIDED;
        }
    }
    return GRADCL_OK;
}

static gradcl_status add_steps(grc_dml_translation *t, const source *sources, grc_port *ports, grc_dml_view *views) {
    GRC_TRY(read_ports(t, sources, ports, views));
    GRC_TRY(grc_sequence_create(t->context, t->type->name, ports, t->input_count + t->output_count,
                                t->type->traits & GRC_DML_IN_PLACE, &t->op));
    t->in = views;
    t->out = views + t->input_count;
    GRC_TRY(t->type->translate(t));
    return t->status;
}

static gradcl_status translate(grc_dml_translation *t) {
    source sources[MOST_MEMBERS] = {{0}};
    for (int i = 0; t->type->members[i].name; i++) {
        bool is_output = t->type->members[i].traits & GRC_DML_OUTPUT;
        sources[i] = source_of(t, i);
        GRC_TRY(grc_dml_check_range(is_output ? "OutputCount" : "InputCount", sources[i].count, 1, MOST_PARTS));
        *(is_output ? &t->output_count : &t->input_count) += (int)sources[i].count;
    }
    size_t count = (size_t)grc_max(t->input_count + t->output_count, 1);
    grc_port *ports = calloc(count, sizeof *ports);
    grc_dml_view *views = calloc(count, sizeof *views);
    gradcl_status status = ports && views ? add_steps(t, sources, ports, views) : GRC_NO_MEMORY();
    free(ports);
    free(views);
    return status;
}

gradcl_status gradcl_dml_create(gradcl_context *context, const gradcl_dml_operator_desc *desc, gradcl_op **op) {
    GRC_REQUIRE_RESULT(op);
    GRC_REQUIRE(context);
    GRC_REQUIRE(desc);
    grc_dml_translation t = {context, desc->Type, grc_dml_find_type(desc->Type), desc->Desc};
    if (!t.type)
        return GRC_UNSUPPORTED("Type %u is not one of DirectML's operator types", desc->Type);
    if (!t.type->translate)
        return GRC_UNSUPPORTED("%s (Type %u) is not supported, like all of DirectML's quantised and recurrent types",
                               t.type->name, desc->Type);
    GRC_REQUIRE(desc->Desc);
    gradcl_status status = grc_about(t.type->name, translate(&t));
    if (status == GRADCL_OK)
        *op = t.op;
    else
        gradcl_op_release(t.op);
    return status;
}
