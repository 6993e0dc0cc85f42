/* Reading the text of an element-wise function. docs/functions.md has the grammar. Only nodes come out of it, so none
 * of the text reaches a kernel's source. */
#include "ops/builder.h"

#include "core/arith.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum { MAX_DEPTH = 64 };

typedef struct name {
    const char *text;
    int length;
} name;

typedef struct parser {
    grc_builder *b;
    const char *text, *at;
    int depth;
    name names[GRC_MAX_STATEMENTS]; /* that statements have defined, and their nodes */
    int nodes[GRC_MAX_STATEMENTS], name_count;
} parser;

static name name_at(const char *text) {
    return (name){text, (int)strspn(text, NAME_CHARACTERS)};
}

/* Of "x", "x0" to "x7" and the like; else -1. */
static int index_of(name n, char letter) {
    if (n.length < 1 || n.length > 2 || n.text[0] != letter)
        return -1;
    int index = n.length == 1 ? 0 : n.text[1] - '0';
    return index >= 0 && index < GRADCL_MAX_ELEMENTWISE_TENSORS ? index : -1;
}

static const grc_function *function_of(name n) {
    return grc_find_function(n.text, (size_t)n.length);
}

int grc_count_inputs(const char *text) {
    const grc_function *alone = grc_find_function(text, strlen(text));
    int count = alone ? alone->arity - alone->optional : 1;
    for (const char *at = text; *at; at += grc_max(name_at(at).length, 1))
        count = (int)grc_max(count, index_of(name_at(at), 'x') + 1);
    return count;
}

static int expected(const parser *p, const char *what) {
    return GRC_BUILD_INVALID(p->b, "function needs %s at character %d, where it has %s%.20s%s", what,
                             (int)(p->at - p->text) + 1, *p->at ? "'" : "nothing more", p->at, *p->at ? "'" : "");
}

static bool take(parser *p, char c) {
    bool found = *p->at == c && p->b->status == GRADCL_OK;
    p->at += found;
    return found;
}

static int input(const parser *p, int index) {
    return grc_build_tensor(p->b, (grc_slot)grc_slot_of_index(p->b->problem, GRADCL_X, (uint32_t)index));
}

static int number(parser *p, bool is_negative) {
    const char *start = p->at;
    uint64_t whole = 0;
    bool is_whole = true;
    double value;
    for (; *p->at >= '0' && *p->at <= '9'; p->at++) {
        is_whole &= whole <= (UINT64_MAX - (uint64_t)(*p->at - '0')) / 10;
        whole = whole * 10 + (uint64_t)(*p->at - '0');
    }
    const char *whole_end = p->at;
    p->at += strspn(p->at, "." DIGITS);
    if (take(p, 'e') || take(p, 'E')) {
        p->at += *p->at == '-' || *p->at == '+';
        p->at += strspn(p->at, DIGITS);
    }
    if (is_whole && p->at == whole_end)
        return grc_build_whole_number(p->b, whole, is_negative);
    if (!grc_parse_double(start, (size_t)(p->at - start), &value))
        return GRC_BUILD_INVALID(p->b, "function has '%.*s', which is not a finite number",
                                 (int)grc_min(p->at - start, 40), start);
    return grc_build_number(p->b, is_negative ? -value : value);
}

/* "NAME_grad" is by the first argument, and "NAME_grad1" by the second. */
static const grc_function *differentiated(name n, int *by) {
    static const char suffix[] = "_grad";
    char last = n.text[n.length - 1];
    *by = last >= '1' && last < '0' + GRC_MAX_ARITY ? last - '0' : 0;
    n.length -= (int)strlen(suffix) + (*by > 0);
    return n.length > 0 && strncmp(n.text + n.length, suffix, strlen(suffix)) == 0 ? function_of(n) : NULL;
}

static int apply(parser *p, name n, int *arguments, int count) {
    gradcl_type type = grc_find_type(n.text, (size_t)n.length);
    const grc_function *function = function_of(n);
    int by = 0, is_slope = !function;
    if (type)
        return count == 1
                   ? grc_build_cast(p->b, arguments[0], type)
                   : GRC_BUILD_INVALID(p->b, "the cast to %s takes 1 argument, not %d", grc_types[type].name, count);
    if (!function && !(function = differentiated(n, &by)))
        return GRC_BUILD_INVALID(p->b, "unknown function '%.*s'; docs/functions.md lists them",
                                 (int)grc_min(n.length, 80), n.text);
    int most = function->arity + is_slope, fewest = most - function->optional;
    if (count < fewest || count > most)
        return GRC_BUILD_INVALID(p->b, "%.*s takes %s%d argument%s, not %d", n.length, n.text,
                                 fewest == most   ? ""
                                 : count < fewest ? "at least "
                                                  : "at most ",
                                 count < fewest ? fewest : most, (count < fewest ? fewest : most) > 1 ? "s" : "",
                                 count);
    for (; count < most; count++)
        arguments[count] = grc_build_number(p->b, function->defaults[count - is_slope - 1]);
    return is_slope ? grc_build_slope(p->b, function, by, arguments[0], arguments + 1)
                    : grc_build_call(p->b, function, arguments);
}

static int sum(parser *p);

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

static int call(parser *p, name n) {
    int arguments[GRC_MAX_ARITY + 1] = {0}, count = 0;
    do {
        int argument = sum(p);
        arguments[grc_min(count++, GRC_MAX_ARITY)] = argument;
    } while (take(p, ','));
    return take(p, ')') ? apply(p, n, arguments, count) : expected(p, "',' or ')'");
}

static int defined(const parser *p, name n) {
    for (int i = p->name_count - 1; i >= 0; i--)
        if (p->names[i].length == n.length && memcmp(p->names[i].text, n.text, (size_t)n.length) == 0)
            return p->nodes[i];
    if (index_of(n, 'x') >= 0)
        return input(p, index_of(n, 'x'));
    if (index_of(n, 's') >= 0 && n.length == 2)
        return grc_build_scalar(p->b, GRADCL_S0 + (uint32_t)index_of(n, 's'));
    if (grc_is_word("inf", n.text, (size_t)n.length) || grc_is_word("nan", n.text, (size_t)n.length))
        return grc_build_number(p->b, *n.text == 'i' ? INFINITY : NAN);
    return GRC_BUILD_INVALID(
        p->b, "'%.*s' is neither a function, an input (x, x1 to x7), a scalar (s0 to s7), nor defined before",
        (int)grc_min(n.length, 80), n.text);
}

static bool starts_number(const char *text) {
    return *text == '.' || (*text >= '0' && *text <= '9');
}

static int factor_within_depth(parser *p);

static int factor(parser *p) {
    if (p->depth == MAX_DEPTH)
        return GRC_BUILD_INVALID(p->b, "function is nested more than %d deep", MAX_DEPTH);
    p->depth++;
    int value = factor_within_depth(p);
    p->depth--;
    return value;
}

static int factor_within_depth(parser *p) {
    if (take(p, '-'))
        return starts_number(p->at)
                   ? number(p, true)
                   : grc_build_call(p->b, function_of(name_at("negate")), (int[GRC_MAX_ARITY]){factor(p)});
    if (take(p, '(')) {
        int inner = sum(p);
        return take(p, ')') ? inner : expected(p, "')'");
    }
    if (starts_number(p->at))
        return number(p, false);
    name n = name_at(p->at);
    if (!n.length)
        return expected(p, "a value");
    p->at += n.length;
    return take(p, '(') ? call(p, n) : defined(p, n);
}

static int product(parser *p) {
    int value = factor(p);
    while (take(p, '*') || take(p, '/')) {
        const char *function = p->at[-1] == '*' ? "multiply" : "divide";
        value = grc_build_binary(p->b, function, value, factor(p));
    }
    return value;
}

static int sum(parser *p) {
    int value = product(p);
    while (take(p, '+') || take(p, '-')) {
        const char *function = p->at[-1] == '+' ? "add" : "subtract";
        value = grc_build_binary(p->b, function, value, product(p));
    }
    return value;
}

/* NOLINTEND(misc-no-recursion) */

/* A statement with no name defines y. */
static void statement(parser *p, int *outputs) {
    name n = name_at(p->at);
    if (n.length && !starts_number(n.text) && p->at[n.length] == '=')
        p->at += n.length + 1;
    else
        n = name_at("y");
    int value = sum(p), output = index_of(n, 'y');
    if (index_of(n, 'x') >= 0 || (output >= 0 && outputs[output] >= 0)) {
        (void)GRC_BUILD_INVALID(p->b, "function defines %.*s, which %s", n.length, n.text,
                                output < 0 ? "is an input" : "it has defined before");
    } else if (p->name_count == GRC_MAX_STATEMENTS) {
        (void)GRC_BUILD_INVALID(p->b, "function has more than %d statements", GRC_MAX_STATEMENTS);
    } else {
        p->names[p->name_count] = n;
        p->nodes[p->name_count++] = value;
        if (output >= 0)
            outputs[output] = value;
    }
}

int grc_build_text(grc_builder *b, const char *text, int outputs[GRADCL_MAX_ELEMENTWISE_TENSORS]) {
    parser p = {b, text, text};
    int count = 1;
    for (int i = 0; i < GRADCL_MAX_ELEMENTWISE_TENSORS; i++)
        outputs[i] = -1;
    if (grc_find_function(text, strlen(text))) {
        int arguments[GRC_MAX_ARITY + 1] = {0}, inputs = grc_count_inputs(text);
        for (int i = 0; i < inputs; i++)
            arguments[i] = input(&p, i);
        outputs[0] = apply(&p, name_at(text), arguments, inputs);
        return count;
    }
    do
        statement(&p, outputs);
    while (take(&p, ';') && *p.at);
    if (*p.at)
        expected(&p, "an operator or ';'");
    for (int i = 0; i < GRADCL_MAX_ELEMENTWISE_TENSORS; i++)
        count = outputs[i] >= 0 ? i + 1 : count;
    for (int i = 0; i < count; i++)
        if (outputs[i] < 0)
            outputs[i] =
                GRC_BUILD_INVALID(b, "function does not define %s", grc_tensor_name(GRADCL_Y, (uint32_t)i).text);
    return count;
}
