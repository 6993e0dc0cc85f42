/* RNN, GRU and LSTM, unrolled. The input's product is one for all steps, and each step adds the state's. */
#include "table.h"

#include <stdio.h>
#include <string.h>

typedef struct cell {
    int64_t size;
    value recurrence, recurrent_bias, peepholes;
    value hidden, memory; /* batch x size */
} cell;

typedef void cell_step(tracer *t, cell *c, value from_input);

static value gate(tracer *t, const cell *c, value gates, int i) {
    return narrow(t, gates, 1, i * c->size, c->size);
}

static value from_state(tracer *t, const cell *c, value state, int first_gate, int count) {
    value y = matmul(t, state, narrow(t, c->recurrence, 1, first_gate * c->size, count * c->size));
    if (!c->recurrent_bias.type)
        return y;
    return MAP(t, "add", y, narrow(t, c->recurrent_bias, 0, first_gate * c->size, count * c->size));
}

static void plain_step(tracer *t, cell *c, value from_input) {
    c->hidden = MAP(t, "tanh(x+x1)", from_input, from_state(t, c, c->hidden, 0, 1));
}

/* The gates are update, reset and candidate. */
static void gru_step(tracer *t, cell *c, value from_input) {
    value both = MAP(t, "sigmoid(x+x1)", narrow(t, from_input, 1, 0, 2 * c->size), from_state(t, c, c->hidden, 0, 2));
    value update = gate(t, c, both, 0), reset = gate(t, c, both, 1);
    value recalled = whole_attribute(t, "linear_before_reset", 0)
                         ? MAP(t, "multiply", reset, from_state(t, c, c->hidden, 2, 1))
                         : from_state(t, c, MAP(t, "multiply", reset, c->hidden), 2, 1);
    c->hidden = MAP(t, "(1-x)*tanh(x1+x2)+x*x3", update, gate(t, c, from_input, 2), recalled, c->hidden);
}

static value peeping_gate(tracer *t, const cell *c, value gates, int i) {
    if (!c->peepholes.type)
        return gate(t, c, gates, i);
    return MAP(t, "x+x1*x2", gate(t, c, gates, i), narrow(t, c->peepholes, 0, i * c->size, c->size), c->memory);
}

/* The gates are input, output, forget and candidate. */
static void lstm_step(tracer *t, cell *c, value from_input) {
    value gates = MAP(t, "add", from_input, from_state(t, c, c->hidden, 0, 4));
    c->memory = MAP(t, "sigmoid(x)*x1+sigmoid(x2)*tanh(x3)", peeping_gate(t, c, gates, 2), c->memory,
                    peeping_gate(t, c, gates, 0), gate(t, c, gates, 3));
    c->hidden = MAP(t, "sigmoid(x)*tanh(x1)", peeping_gate(t, c, gates, 1), c->memory);
}

/* x[i], or nothing if there is no x. */
static value row_of(tracer *t, value x, int64_t i) {
    return x.type ? reshape(t, narrow(t, x, 0, i, 1), sizes_between(x, 1, x.rank)) : x;
}

/* With layout=1, the batch is the first axis of x and the states, and not the second. */
static value batch_swapped(tracer *t, value x) {
    return x.type && whole_attribute(t, "layout", 0) ? swap_axes(t, x, 0, 1) : x;
}

static value first_state(tracer *t, int i, int direction, list sizes) {
    value given = row_of(t, batch_swapped(t, input(t, i)), direction);
    return broadcast(t, given.type ? given : scalar(t, input(t, 0).type, 0), sizes);
}

/* Gives every step's state, as steps x 1 x batch x size. */
static value run_direction(tracer *t, cell_step *step, value x, int direction, bool backward, cell *c) {
    value w = swap_axes(t, row_of(t, input(t, 1), direction), 0, 1), biases = row_of(t, input(t, 3), direction);
    value gates = matmul(t, x, w), *states = take(t, x.sizes[0], sizeof *states);
    *c = (cell){input(t, 2).sizes[2], swap_axes(t, row_of(t, input(t, 2), direction), 0, 1)};
    c->peepholes = row_of(t, input(t, 7), direction);
    c->hidden = first_state(t, 5, direction, LIST(x.sizes[1], c->size));
    c->memory = first_state(t, 6, direction, LIST(x.sizes[1], c->size));
    if (biases.type) {
        gates = MAP(t, "add", gates, narrow(t, biases, 0, 0, w.sizes[1]));
        c->recurrent_bias = narrow(t, biases, 0, w.sizes[1], w.sizes[1]);
    }
    for (int64_t i = 0; states && t->state == TRACING && i < x.sizes[0]; i++) {
        int64_t at = backward ? x.sizes[0] - 1 - i : i;
        step(t, c, row_of(t, gates, at));
        states[at] = reshape(t, c->hidden, LIST(1, 1, x.sizes[1], c->size));
    }
    return join(t, states, (int)x.sizes[0], 0);
}

static void recur(tracer *t, cell_step *step) {
    const char *usual = function_of(t), *given = text_attribute(t, "activations", usual);
    char twice[64];
    snprintf(twice, sizeof twice, "%s,%s", usual, usual);
    refuse_if(t, strcmp(given, usual) != 0 && strcmp(given, twice) != 0, "its activations are not the usual ones");
    refuse_if(t, has_attribute(t, "clip") || whole_attribute(t, "input_forget", 0), "it clips or couples its gates");
    refuse_if(t, has_input(t, 4), "it has sequence_lens");
    const char *ways = choice_attribute(t, "direction", CHOICES("forward", ">", "reverse", "<", "bidirectional", "><"));
    value x = batch_swapped(t, input(t, 0)), all[2], hidden[2], memory[2];
    int count = ways[1] ? 2 : 1;
    require(t, x.rank == 3 && x.sizes[0] <= INT32_MAX, "X must have 3 axes");
    for (int direction = 0; direction < count; direction++) {
        cell c;
        all[direction] = run_direction(t, step, x, direction, ways[direction] == '<', &c);
        hidden[direction] = reshape(t, c.hidden, LIST(1, x.sizes[1], c.size));
        memory[direction] = reshape(t, c.memory, LIST(1, x.sizes[1], c.size));
    }
    value y = join(t, all, count, 1);
    set_output(t, 0, whole_attribute(t, "layout", 0) ? transpose(t, y, LIST(2, 0, 1, 3)) : y);
    set_output(t, 1, batch_swapped(t, join(t, hidden, count, 0)));
    set_output(t, 2, batch_swapped(t, join(t, memory, count, 0)));
}

static void rnn(tracer *t) {
    recur(t, plain_step);
}

static void gru(tracer *t) {
    recur(t, gru_step);
}

static void lstm(tracer *t) {
    recur(t, lstm_step);
}

const translation recurrent_operators[] = {
    {"GRU", gru, FLOATS, "Sigmoid,Tanh"},
    {"LSTM", lstm, FLOATS, "Sigmoid,Tanh,Tanh"},
    {"RNN", rnn, FLOATS, "Tanh"},
    {0},
};
