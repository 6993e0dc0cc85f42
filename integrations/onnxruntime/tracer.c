#include "tracer.h"

#include "operators/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

OrtStatus *tracer_open(tracer *t, const model *m, gradcl_context *context, gradcl_graph *sibling) {
    *t = (tracer){.model = m};
    t->values = arena_take(&t->memory, m->slot_count, sizeof(value));
    t->imported = arena_take(&t->memory, m->slot_count, sizeof(gradcl_value));
    t->wanted = arena_take(&t->memory, m->slot_count, sizeof(bool));
    if (!t->values || !t->imported || !t->wanted)
        return out_of_memory();
    for (int s = 0; s < m->slot_count; s++)
        if (m->slots[s].is_constant || s == RANDOM_SLOT) {
            t->values[s] = m->slots[s].declared;
            t->values[s].slot = s == RANDOM_SLOT || m->slots[s].shared_name ? s : 0;
        }
    return checked(gradcl_graph_create(context, &GRADCL_GRAPH_OPTIONS(.sibling = sibling), &t->graph));
}

void tracer_close(tracer *t) {
    gradcl_graph_release(t->graph);
    arena_free(&t->memory);
}

void translate_node(tracer *t, const node *n) {
    t->node = n;
    t->state = TRACING;
    n->translation->translate(t);
    for (int i = 0; i < n->output_count; i++)
        require(t, !n->outputs[i] || t->values[n->outputs[i]].type, "it has no output %d", i);
}

bool require(tracer *t, bool condition, const char *format, ...) {
    if (!condition && t->state == TRACING) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(t->message, sizeof t->message, format, arguments);
        va_end(arguments);
        t->state = FAILED;
    }
    return condition && t->state == TRACING;
}

bool refuse_if(tracer *t, bool condition, const char *reason) {
    if (condition) {
        snprintf(t->message, sizeof t->message, "%s", reason);
        t->state = REFUSED;
    }
    return t->state == TRACING;
}

void *take(tracer *t, int64_t count, size_t size) {
    void *memory = t->state == TRACING ? arena_take(&t->memory, count, size) : NULL;
    return require(t, memory, "out of host memory") ? memory : NULL;
}

/* ---- Inputs and outputs ---- */

static int input_slot(const tracer *t, int i) {
    return i < t->node->input_count ? t->node->inputs[i] : 0;
}

static int output_slot(const tracer *t, int i) {
    return i < t->node->output_count ? t->node->outputs[i] : 0;
}

bool has_input(const tracer *t, int i) {
    return input_slot(t, i);
}

bool has_output(const tracer *t, int i) {
    return output_slot(t, i);
}

value input(const tracer *t, int i) {
    return t->values[input_slot(t, i)];
}

gradcl_type output_type(const tracer *t, int i) {
    return t->model->slots[output_slot(t, i)].declared.type;
}

void set_output(tracer *t, int i, value y) {
    if (!has_output(t, i))
        return;
    y = cast(t, y, output_type(t, i));
    if (t->state == TRACING)
        t->values[output_slot(t, i)] = y;
}

static value on_host(tracer *t, int index) {
    value x = t->values[index];
    if (!x.type || x.host || !count_of(x))
        return x;
    if (t->state == TRACING || t->state == WAITING) {
        t->wanted[index] = true;
        t->state = WAITING;
    }
    return (value){0};
}

value host_input(tracer *t, int i) {
    return on_host(t, input_slot(t, i));
}

list list_input(tracer *t, int i) {
    return list_from(t, host_input(t, i));
}

int64_t whole_input(tracer *t, int i, int64_t otherwise) {
    if (!has_input(t, i))
        return otherwise;
    require(t, count_of(input(t, i)) == 1, "input %d must be one number", i);
    return whole_at(host_input(t, i), 0);
}

int64_t read_back(tracer *t, value (*compute)(tracer *, value), value x) {
    value *kept = &t->values[t->node->scratch];
    if (!kept->type)
        *kept = compute(t, x);
    return whole_at(on_host(t, t->node->scratch), 0);
}

/* ---- Attributes ---- */

static const attribute *find_attribute(const tracer *t, const char *name) {
    for (int i = 0; i < t->node->attribute_count; i++)
        if (!strcmp(t->node->attributes[i].name, name))
            return &t->node->attributes[i];
    return NULL;
}

bool has_attribute(const tracer *t, const char *name) {
    return find_attribute(t, name);
}

value tensor_attribute(const tracer *t, const char *name) {
    const attribute *found = find_attribute(t, name);
    return found ? found->numbers : (value){0};
}

int64_t whole_attribute(const tracer *t, const char *name, int64_t otherwise) {
    return has_attribute(t, name) ? whole_at(tensor_attribute(t, name), 0) : otherwise;
}

double real_attribute(const tracer *t, const char *name, double otherwise) {
    return has_attribute(t, name) ? real_at(tensor_attribute(t, name), 0) : otherwise;
}

const char *text_attribute(const tracer *t, const char *name, const char *otherwise) {
    const attribute *found = find_attribute(t, name);
    return found && found->text ? found->text : otherwise;
}

bool attribute_is(const tracer *t, const char *name, const char *text) {
    return !strcmp(text_attribute(t, name, ""), text);
}

list list_attribute(tracer *t, const char *name, list otherwise) {
    list found = list_from(t, tensor_attribute(t, name));
    return found.count ? found : otherwise;
}

value attribute_or_input(tracer *t, const char *name, int i) {
    return has_input(t, i) ? host_input(t, i) : tensor_attribute(t, name);
}

const char *choice_attribute(tracer *t, const char *name, const char *const *choices) {
    const char *given = text_attribute(t, name, choices[0]);
    for (int i = 0; choices[i]; i += 2)
        if (!strcmp(choices[i], given))
            return choices[i + 1];
    char reason[256];
    snprintf(reason, sizeof reason, "%s is '%s', which gradcl does not have", name, given);
    refuse_if(t, true, reason);
    return choices[1];
}

list list_from(tracer *t, value known) {
    list made = {0};
    if (known.type && require(t, count_of(known) <= COUNT(made.at), "a list is longer than %d", COUNT(made.at)))
        for (; made.count < count_of(known); made.count++)
            made.at[made.count] = whole_at(known, made.count);
    return made;
}

int checked_axis(tracer *t, int64_t axis, int rank) {
    if (!require(t, rank <= GRADCL_MAX_RANK, "a tensor has %d axes; the most is %d", rank, GRADCL_MAX_RANK) ||
        !require(t, axis >= -rank && axis < rank, "axis %" PRId64 " is outside a rank of %d", axis, rank))
        return 0;
    return (int)(axis < 0 ? axis + rank : axis);
}

list checked_axes(tracer *t, list axes, int rank) {
    unsigned seen = 0;
    for (int i = 0; i < axes.count; i++) {
        axes.at[i] = checked_axis(t, axes.at[i], rank);
        require(t, !(seen >> axes.at[i] & 1), "axis %" PRId64 " is given twice", axes.at[i]);
        seen |= 1u << axes.at[i];
    }
    return t->state == TRACING ? axes : (list){0};
}

int axis_attribute(tracer *t, int64_t otherwise, int rank) {
    return checked_axis(t, whole_attribute(t, "axis", otherwise), rank);
}
