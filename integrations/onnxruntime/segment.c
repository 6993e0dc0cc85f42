#include "segment.h"

#include "tracer.h"

#include <stdlib.h>
#include <string.h>

static bool is_ready(const tracer *t, const node *n) {
    for (int i = 0; i < n->input_count; i++)
        if (n->inputs[i] && !t->values[n->inputs[i]].type)
            return false;
    return true;
}

/* Passes over nodes that wait, so that one reading back serves as many as it can. */
static OrtStatus *translate_ready_nodes(tracer *t, bool *translated) {
    for (int i = 0; i < t->model->node_count; i++) {
        const node *n = &t->model->nodes[i];
        if (translated[i] || !is_ready(t, n))
            continue;
        translate_node(t, n);
        if (t->state != TRACING && t->state != WAITING)
            return ort_error(ORT_INVALID_ARGUMENT, "gradcl: %s '%s': %s", n->type, n->name, t->message);
        translated[i] = t->state == TRACING;
    }
    t->state = TRACING;
    return NULL;
}

static void add_entry(tracer *t, entries *to, int index, value x) {
    if (!to->at)
        to->at = take(t, t->model->slot_count, sizeof(entry));
    if (to->at)
        to->at[to->count++] = (entry){index, x};
}

/* Moves entries, and the elements that they know, into the segment's memory. */
static bool keep(segment *s, entries *kept) {
    if (!(kept->at = arena_copy(&s->memory, kept->at, kept->count * sizeof(entry))))
        return false;
    for (int i = 0; i < kept->count; i++) {
        value *x = &kept->at[i].value;
        if (x->host && !(x->host = arena_copy(&s->memory, x->host, bytes_of(*x))))
            return false;
    }
    return true;
}

/* Makes a slot's value an output of the graph. Later segments find it in that slot. */
static void write_slot(tracer *t, segment *s, int index) {
    value x = t->values[index];
    bool needs_copy = !x.id;
    for (int i = 0; i < s->writes.count; i++)
        needs_copy |= s->writes.at[i].value.id == x.id;
    if (needs_copy)
        x = apply(t, ON(x), "copy");
    if (t->state == TRACING && succeeded(t, gradcl_graph_add_output(t->graph, x.id)))
        add_entry(t, &s->writes, index, x);
    x.id = 0;
    x.slot = index;
    t->values[index] = x;
}

static bool *needed_later(tracer *t, const segment *s) {
    bool *needed = take(t, t->model->slot_count, sizeof(bool));
    for (int i = 0; needed && i < t->model->node_count; i++) {
        const node *n = &t->model->nodes[i];
        for (int k = 0; !s->translated[i] && k < n->input_count; k++)
            needed[n->inputs[k]] = true;
        needed[n->scratch] = !s->translated[i];
    }
    return needed;
}

/* `earlier` has the values from before this segment. */
static void finish(tracer *t, const source *from, segment *s, const value *earlier) {
    const bool *needed = needed_later(t, s);
    for (int index = 1; needed && index < t->model->slot_count; index++) {
        const slot *declared = &t->model->slots[index];
        value x = t->values[index];
        bool is_new = x.type && !earlier[index].type, is_result = is_new && from->output_of[index];
        if (x.host || !count_of(x)) {
            if (is_result)
                add_entry(t, &s->writes, index, x);
        } else if (is_result || (is_new && needed[index]) || (t->wanted[index] && declared->is_constant)) {
            write_slot(t, s, index);
        }
        if (t->wanted[index])
            add_entry(t, &s->wanted, index, t->values[index]);
        if (x.type && needed[index] && (!declared->is_constant || x.host != declared->declared.host))
            add_entry(t, &s->live, index, t->values[index]);
    }
    for (int index = 1; index < t->model->slot_count; index++)
        if (t->imported[index] && !t->model->slots[index].is_constant)
            add_entry(t, &s->reads, index, (value){.id = t->imported[index]});
}

static void set_values(tracer *t, entries given) {
    for (int i = 0; i < given.count; i++)
        t->values[given.at[i].slot] = given.at[i].value;
}

static OrtStatus *trace(tracer *t, const source *from, segment *s) {
    const model *m = &from->model;
    TRY(tracer_open(t, m, from->context, from->constants));
    if (s->parent)
        set_values(t, s->parent->live);
    set_values(t, s->facts);
    const value *earlier = arena_copy(&t->memory, t->values, m->slot_count * sizeof(value));
    s->translated = s->parent ? arena_copy(&s->memory, s->parent->translated, m->node_count * sizeof(bool))
                              : arena_take(&s->memory, m->node_count, sizeof(bool));
    if (!earlier || !s->translated)
        return out_of_memory();

    TRY(translate_ready_nodes(t, s->translated));
    finish(t, from, s, earlier);
    for (int i = 0; !s->wanted.count && i < m->node_count; i++)
        require(t, s->translated[i], "nothing computes an input of %s '%s'", m->nodes[i].type, m->nodes[i].name);
    if (t->state != TRACING)
        return ort_error(ORT_EP_FAIL, "gradcl: %s", t->message);
    if (!keep(s, &s->facts) || !keep(s, &s->reads) || !keep(s, &s->writes) || !keep(s, &s->wanted) ||
        !keep(s, &s->live))
        return out_of_memory();
    for (int i = 0; i < s->writes.count && !s->graph; i++)
        if (s->writes.at[i].value.id)
            gradcl_graph_retain(s->graph = t->graph);
    return NULL;
}

OrtStatus *segment_trace(const source *from, segment *parent, entries facts, segment **made) {
    segment *s = calloc(1, sizeof *s);
    if (!s)
        return out_of_memory();
    tracer t;
    *s = (segment){.parent = parent, .facts = facts};
    OrtStatus *status = trace(&t, from, s);
    tracer_close(&t);
    if (status)
        segment_free(s);
    else
        *made = s;
    return status;
}

bool segment_matches(const segment *s, const segment *parent, entries facts) {
    if (s->parent != parent)
        return false;
    for (int i = 0; i < facts.count; i++) {
        value kept = s->facts.at[i].value, given = facts.at[i].value;
        if (!lists_equal(sizes_of(kept), sizes_of(given)) ||
            (given.host && memcmp(kept.host, given.host, bytes_of(given)) != 0))
            return false;
    }
    return true;
}

void segment_free(segment *s) {
    gradcl_graph_release(s->graph);
    arena_free(&s->memory);
    free(s);
}
