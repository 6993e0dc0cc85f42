/* Fusing element-wise nodes into one function. Constants stay tensors, so that a new value compiles nothing. */
#include "graph/rewriting.h"
#include "reference/functions.h"

#include <math.h>
#include <string.h>

enum { INPUTS = GRADCL_MAX_ELEMENTWISE_TENSORS };

gradcl_value grc_write_as_formula(grc_net *net, const grc_net_node *node) {
    gradcl_value inputs[] = {grc_node_input(node, GRADCL_X), grc_node_input(node, GRADCL_OTHER)};
    uint32_t type = grc_net_tensor(net, grc_result(node))->type;
    grc_spec spec;
    if (grc_node_is(node, "add") || grc_node_is(node, "multiply"))
        return grc_apply_formula(net, node->op->name, type, inputs, 2);
    if (grc_node_is(node, "copy") && !node->facts.is_view)
        return grc_apply_formula(net, "x", type, inputs, 1);
    if (!grc_node_is(node, "activation") || grc_net_spec(net, node, &spec) != GRADCL_OK)
        return 0;
    const gradcl_activation_desc *desc = &spec.desc.activation;
    const grc_function *function = grc_activation_function(desc->activation);
    grc_word text;
    snprintf(text.text, sizeof text.text, "%s(x%s%.40s%s%.40s)", function->name, function->arity > 1 ? "," : "",
             function->arity > 1 ? grc_float_word(desc->alpha).text : "", function->arity > 2 ? "," : "",
             function->arity > 2 ? grc_float_word(desc->beta).text : "");
    return grc_apply_formula(net, text.text, type, inputs, 1);
}

gradcl_value grc_simplify_power(grc_net *net, const grc_net_node *node) {
    const struct grc_call_argument *power = grc_arguments_of(node, "pow");
    uint32_t type = grc_net_tensor(net, grc_result(node))->type;
    if (!power || grc_net_tensor(net, power->value)->type != type || (power[1].number != 2 && power[1].number != 3))
        return 0;
    return grc_apply_formula(net, power[1].number == 2 ? "square" : "x*x*x", type, &power->value, 1);
}

/* ---- Joining functions as text, with their names changed ---- */

typedef struct chain {
    grc_text text;
    gradcl_value inputs[INPUTS];
    uint32_t input_count;
    int statement_count;
    bool is_too_large;
} chain;

/* What the names of one function have become. Later entries hide earlier ones. */
typedef struct scope {
    struct renaming {
        const char *old;
        size_t length;
        char fresh[16];
    } names[INPUTS + 1 + GRC_MAX_STATEMENTS];
    int count;
} scope;

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.";

static void rename_as(scope *names, const char *old, size_t length, const char *fresh) {
    struct renaming *entry = &names->names[names->count++];
    *entry = (struct renaming){old, length};
    snprintf(entry->fresh, sizeof entry->fresh, "%.15s", fresh);
}

static const char *renamed(const scope *names, const char *old, size_t length) {
    length -= length == 2 && (*old == 'x' || *old == 'y') && old[1] == '0';
    for (const struct renaming *entry = names->names + names->count; entry-- > names->names;)
        if (entry->length == length && memcmp(entry->old, old, length) == 0)
            return entry->fresh;
    return NULL;
}

static grc_word start_statement(chain *c) {
    grc_word name;
    snprintf(name.text, sizeof name.text, "t%d", c->statement_count++);
    grc_text_printf(&c->text, "%s=", name.text);
    return name;
}

static grc_word input_name(chain *c, gradcl_value value) {
    uint32_t index = 0;
    while (index < c->input_count && c->inputs[index] != value)
        index++;
    if (index == INPUTS)
        c->is_too_large = true;
    else if (index == c->input_count)
        c->inputs[c->input_count++] = value;
    return grc_tensor_name(GRADCL_X, index);
}

static grc_word append_sum(chain *c, const scope *names, const char *at, const char *end) {
    grc_word name;
    const char *alone = renamed(names, at, (size_t)(end - at));
    if (alone) {
        snprintf(name.text, sizeof name.text, "%s", alone);
        return name;
    }
    name = start_statement(c);
    while (at < end) {
        size_t length = (size_t)grc_max((int64_t)strspn(at, name_characters), 1);
        const char *fresh = at[length] == '(' ? NULL : renamed(names, at, length);
        grc_text_append(&c->text, fresh ? fresh : at, fresh ? strlen(fresh) : length);
        at += length;
    }
    grc_text_append(&c->text, ";", 1);
    return name;
}

/* Returns the name of its result. The input `inner` is called `inner_name`, and the others become the chain's. */
static grc_word append_node(const grc_net *net, chain *c, const grc_net_node *node, gradcl_value inner,
                            const char *inner_name) {
    static const char *const old_inputs[INPUTS] = {"x", "x1", "x2", "x3", "x4", "x5", "x6", "x7"};
    const char *at = grc_key_value(node->keys, "function"), *end = at + strcspn(at, " ");
    scope names = {0};
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++)
        rename_as(&names, old_inputs[port->index], strlen(old_inputs[port->index]),
                  port->value == inner ? inner_name : input_name(c, port->value).text);
    grc_word call;
    if (grc_find_function(at, (size_t)(end - at))) {
        snprintf(call.text, sizeof call.text, "%.*s(%.*s)", (int)(end - at), at, 3 * (int)node->input_count - 2,
                 "x,x1,x2");
        at = call.text;
        end = at + strlen(at);
    }
    for (; at < end; at++) {
        size_t length = strspn(at, name_characters);
        bool is_named = at[length] == '=', is_result = !is_named || grc_is_word("y0", at, length);
        const char *sum = is_named ? at + length + 1 : at, *sum_end = sum + strcspn(sum, "; ");
        grc_word name = append_sum(c, &names, sum, sum_end);
        rename_as(&names, is_result ? "y" : at, is_result ? 1 : length, name.text);
        at = sum_end;
    }
    grc_word result;
    snprintf(result.text, sizeof result.text, "%s", renamed(&names, "y", 1));
    if (!inner_name && node->facts.ends_in_cast) {
        grc_word cast = start_statement(c);
        grc_text_printf(&c->text, "%s(%s);", grc_types[grc_net_tensor(net, grc_result(node))->type].name, result.text);
        return cast;
    }
    return result;
}

static gradcl_value absorb(grc_net *net, const grc_net_node *node, gradcl_value inner) {
    chain c = {0};
    grc_word inner_name = append_node(net, &c, net->values[inner].producer, 0, NULL);
    grc_word result = append_node(net, &c, node, inner, inner_name.text);
    grc_text_printf(&c.text, "y=%s", result.text);
    uint32_t type = grc_net_tensor(net, grc_result(node))->type;
    gradcl_value y =
        c.is_too_large || c.text.failed ? 0 : grc_apply_formula(net, c.text.data, type, c.inputs, c.input_count);
    grc_text_free(&c.text);
    return y;
}

/* Its one input that is not a single constant, or 0. */
static gradcl_value only_variable(const grc_net *net, const grc_net_node *node) {
    gradcl_value found = 0;
    for (const gradcl_port *port = node->ports; port < grc_node_outputs(node); port++) {
        if (!isnan(grc_net_number(net, port->value)))
            continue;
        if (found && found != port->value)
            return 0;
        found = port->value;
    }
    return found;
}

/* A smaller input would be computed again for each element, and a constant one in each run. */
static bool is_worth_absorbing(const grc_net *net, const grc_net_node *node, gradcl_value input) {
    const grc_net_value *inner = &net->values[input], *outer = &net->values[grc_result(node)];
    int own_uses = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        own_uses += node->ports[i].value == input;
    return inner->producer && inner->producer->facts.is_formula && inner->uses == own_uses &&
           inner->is_constant == outer->is_constant && grc_same_shape(&inner->tensor, &outer->tensor);
}

/* Each input is judged before any is absorbed, which adds to the uses of the rest. */
static gradcl_value absorb_inputs(grc_net *net, const grc_net_node *node, bool only_unary) {
    gradcl_value chosen[INPUTS], y = 0;
    int count = 0;
    for (uint32_t i = 0; node->facts.is_formula && i < node->input_count; i++) {
        gradcl_value input = node->ports[i].value;
        bool is_new = true;
        for (int earlier = 0; earlier < count; earlier++)
            is_new &= chosen[earlier] != input;
        if (is_new && is_worth_absorbing(net, node, input) &&
            (!only_unary || only_variable(net, net->values[input].producer)))
            chosen[count++] = input;
    }
    for (int i = 0; i < count; i++) {
        gradcl_value fused = absorb(net, node, chosen[i]);
        y = fused ? fused : y;
        node = fused ? net->values[fused].producer : node;
    }
    return y;
}

gradcl_value grc_fuse_chain(grc_net *net, const grc_net_node *node) {
    return absorb_inputs(net, node, false);
}

/* ---- Recognising an activation by its values, however it is spelled ---- */

/* Anything else could have a jump or a kink between the points that are tried. */
static bool is_smooth(const grc_expression *expression) {
    static const char *const names[] = {"add", "subtract", "multiply", "divide", "negate",   "square",
                                        "erf", "tanh",     "sigmoid",  "exp",    "softplus", "hard_sigmoid"};
    bool needed[GRC_MAX_NODES] = {false};
    needed[expression->results[GRC_DST]] = true;
    grc_mark_needed(expression, needed);
    for (const grc_expression_node *step = expression->nodes; step < expression->nodes + expression->count; step++) {
        bool is_known = step->kind == GRC_TENSOR_NODE || step->kind == GRC_NUMBER_NODE;
        for (int i = 0; step->kind == GRC_CALL_NODE && i < GRC_COUNT(names); i++)
            is_known |= strcmp(grc_functions[step->function].name, names[i]) == 0;
        if (needed[step - expression->nodes] && (!is_known || !grc_is_float(step->type)))
            return false;
    }
    return true;
}

static double evaluate(const grc_net *net, const grc_net_node *node, const grc_problem *problem, double x) {
    double values[GRC_MAX_NODES] = {0};
    for (int n = 0; n < problem->expression.count; n++) {
        const grc_expression_node *step = &problem->expression.nodes[n];
        const grc_function *function = &grc_functions[step->function];
        values[n] = step->kind == GRC_NUMBER_NODE ? step->real : NAN;
        if (step->kind == GRC_CALL_NODE)
            values[n] = grc_reference_real(function, values[step->arguments[0]], values[step->arguments[1]],
                                           values[step->arguments[2]])
                            .value;
        for (const gradcl_port *port = node->ports; step->kind == GRC_TENSOR_NODE && port < grc_node_outputs(node);
             port++)
            if (port->index == problem->operands[step->source].index)
                values[n] = isnan(grc_net_number(net, port->value)) ? x : grc_net_number(net, port->value);
    }
    return values[problem->expression.results[GRC_DST]];
}

static bool computes(const grc_net *net, const grc_net_node *node, const grc_problem *problem,
                     const grc_function *known) {
    /* The spelled constants are rounded to the tensor's type. */
    double tolerance = ldexp(2, -grc_types[grc_tensor(problem, GRC_DST)->type].digits) + 2e-7;
    for (int i = 0; i < 128; i++) {
        int step = i / 2;
        double x = (i % 2 ? -1 : 1) * (step < 40 ? (step + 1) * 0.17 : ldexp(1.3, 3 * (step - 48)));
        double wanted = grc_reference_real(known, x, known->defaults[0], known->defaults[1]).value;
        if (!(fabs(evaluate(net, node, problem, x) - wanted) <= tolerance * fabs(x)))
            return false;
    }
    return true;
}

gradcl_value grc_fuse_unary_chain(grc_net *net, const grc_net_node *node) {
    static const char *const spelled_out[] = {"gelu", "gelu_tanh", "silu", "mish", "hard_swish"};
    gradcl_value y = absorb_inputs(net, node, true);
    node = y ? net->values[y].producer : node;
    gradcl_value x = node->facts.is_formula && !node->facts.call.function ? only_variable(net, node) : 0;
    grc_spec spec;
    if (!x || grc_net_spec(net, node, &spec) != GRADCL_OK || !is_smooth(&spec.problem.expression))
        return y;
    for (int i = 0; i < GRC_COUNT(spelled_out); i++)
        if (computes(net, node, &spec.problem, grc_find_function(spelled_out[i], strlen(spelled_out[i]))))
            return grc_apply_formula(net, spelled_out[i], 0, &x, 1);
    return y;
}
