#include "table.h"

#include <math.h>

static void unary(tracer *t) {
    set_output(t, 0, MAP(t, function_of(t), input(t, 0)));
}

static void binary(tracer *t) {
    set_output(t, 0, MAP(t, function_of(t), input(t, 0), input(t, 1)));
}

static value all_inputs_folded(tracer *t) {
    value y = input(t, 0);
    for (int i = 1; i < t->node->input_count; i++)
        y = MAP(t, function_of(t), y, input(t, i));
    return y;
}

static void variadic(tracer *t) {
    set_output(t, 0, all_inputs_folded(t));
}

static void mean(tracer *t) {
    value sum = all_inputs_folded(t);
    set_output(t, 0, MAP(t, "divide", sum, scalar(t, sum.type, t->node->input_count)));
}

/* An output is always cast to its declared type. */
static void identity(tracer *t) {
    set_output(t, 0, input(t, 0));
}

static const char *parameter_text(tracer *t, parameter p) {
    return real_text(t, real_attribute(t, p.attribute, p.otherwise));
}

static void activation(tracer *t) {
    const translation *row = t->node->translation;
    const char *alpha = row->alpha.attribute ? parameter_text(t, row->alpha) : NULL;
    const char *beta = row->beta.attribute ? parameter_text(t, row->beta) : NULL;
    set_output(t, 0,
               apply(t, ON(input(t, 0)), "activation activation=%s%s%s%s%s", row->function, alpha ? " alpha=" : "",
                     alpha ? alpha : "", beta ? " beta=" : "", beta ? beta : ""));
}

static void shrink(tracer *t) {
    refuse_if(t, real_attribute(t, "lambd", 0) < 0, "lambd is negative");
    activation(t);
}

static value gelu_of(tracer *t, value x) {
    const char *kind = choice_attribute(t, "approximate", CHOICES("none", "gelu", "tanh", "gelu_tanh"));
    return apply(t, ON(x), "activation activation=%s", kind);
}

static void gelu(tracer *t) {
    set_output(t, 0, gelu_of(t, input(t, 0)));
}

static void geglu(tracer *t) {
    set_output(t, 0, MAP(t, "multiply", gelu_of(t, input(t, 0)), input(t, 1)));
}

static void swiglu(tracer *t) {
    value gate =
        apply(t, ON(input(t, 0)), "activation activation=swish alpha=%s", parameter_text(t, (parameter){"alpha", 1}));
    set_output(t, 0, MAP(t, "multiply", gate, input(t, 1)));
}

static value bound(tracer *t, const char *name, int i) {
    if (has_attribute(t, name))
        return scalar(t, input(t, 0).type, real_attribute(t, name, 0));
    return has_input(t, i) ? reshape(t, input(t, i), (list){0}) : (value){0};
}

static void clip(tracer *t) {
    value y = input(t, 0), low = bound(t, "min", 1), high = bound(t, "max", 2);
    double from = real_at(low, 0), to = real_at(high, 0);
    /* As an activation, a convolution can take it in. */
    if (low.host && high.host && !y.host && (TYPE(y.type) & FLOATS) && isfinite(from) && isfinite(to) && from < to)
        y = apply(t, ON(y), "activation activation=hard_tanh alpha=%s beta=%s", real_text(t, from), real_text(t, to));
    else {
        if (low.type)
            y = MAP(t, "maximum", y, low);
        if (high.type)
            y = MAP(t, "minimum", y, high);
    }
    set_output(t, 0, y);
}

static void power(tracer *t) {
    value base = input(t, 0), exponent = input(t, 1);
    refuse_if(t, !is_real(base.type) && is_real(exponent.type), "gradcl has no exact real powers of integers");
    if (!is_real(exponent.type))
        exponent = cast(t, exponent, TYPE(base.type) & FLOATS ? GRADCL_F32 : base.type);
    set_output(t, 0, MAP(t, "pow", base, exponent));
}

static void modulo(tracer *t) {
    set_output(t, 0, MAP(t, whole_attribute(t, "fmod", 0) ? "fmod" : "remainder", input(t, 0), input(t, 1)));
}

static void shift(tracer *t) {
    const char *function = choice_attribute(t, "direction", CHOICES("LEFT", "shift_left", "RIGHT", "shift_right"));
    set_output(t, 0, MAP(t, function, input(t, 0), input(t, 1)));
}

static void is_infinite(tracer *t) {
    bool above = whole_attribute(t, "detect_positive", 1), below = whole_attribute(t, "detect_negative", 1);
    value x = input(t, 0);
    set_output(t, 0,
               above || below ? MAP(t,
                                    !below   ? "is_positive_inf"
                                    : !above ? "is_negative_inf"
                                             : "is_inf",
                                    x)
                              : broadcast(t, scalar(t, GRADCL_BOOL, 0), sizes_of(x)));
}

static void where(tracer *t) {
    set_output(t, 0, MAP(t, "where", input(t, 0), input(t, 1), input(t, 2)));
}

const translation elementwise_operators[] = {
    {"Abs", unary, NUMBERS, "abs"},
    {"Acos", unary, REALS, "acos"},
    {"Acosh", unary, REALS, "acosh"},
    {"Add", binary, NUMBERS, "add"},
    {"And", binary, ANY_TYPE, "logical_and"},
    {"Asin", unary, REALS, "asin"},
    {"Asinh", unary, REALS, "asinh"},
    {"Atan", unary, REALS, "atan"},
    {"Atanh", unary, REALS, "atanh"},
    {"BitShift", shift, INTEGERS},
    {"BitwiseAnd", binary, INTEGERS, "bit_and"},
    {"BitwiseNot", unary, INTEGERS, "bit_not"},
    {"BitwiseOr", binary, INTEGERS, "bit_or"},
    {"BitwiseXor", binary, INTEGERS, "bit_xor"},
    {"Cast", identity, ANY_TYPE},
    {"CastLike", identity, ANY_TYPE},
    {"Ceil", unary, REALS, "ceil"},
    {"Celu", activation, FLOATS, "celu", {"alpha", 1}},
    {"Clip", clip, NUMBERS},
    {"Cos", unary, REALS, "cos"},
    {"Cosh", unary, REALS, "cosh"},
    {"Div", binary, NUMBERS, "divide"},
    {"Elu", activation, FLOATS, "elu", {"alpha", 1}},
    {"Equal", binary, ANY_TYPE, "equal"},
    {"Erf", unary, REALS, "erf"},
    {"Exp", unary, REALS, "exp"},
    {"Expm1", unary, REALS, "expm1"},
    {"Floor", unary, REALS, "floor"},
    {"GeGLU", geglu, REALS},
    {"Gelu", gelu, REALS},
    {"Greater", binary, NUMBERS, "greater"},
    {"GreaterOrEqual", binary, NUMBERS, "greater_equal"},
    {"HardSigmoid", activation, FLOATS, "hard_sigmoid", {"alpha", 0.2}, {"beta", 0.5}},
    {"HardSwish", activation, FLOATS, "hard_swish"},
    {"Identity", identity, ANY_TYPE},
    {"IsInf", is_infinite, REALS},
    {"IsNaN", unary, REALS, "is_nan"},
    {"LeakyRelu", activation, FLOATS, "leaky_relu", {"alpha", 0.01}},
    {"Less", binary, NUMBERS, "less"},
    {"LessOrEqual", binary, NUMBERS, "less_equal"},
    {"Log", unary, REALS, "log"},
    {"Log1p", unary, REALS, "log1p"},
    {"Max", variadic, NUMBERS, "maximum"},
    {"Mean", mean, REALS, "add"},
    {"Min", variadic, NUMBERS, "minimum"},
    {"Mish", activation, REALS, "mish"},
    {"Mod", modulo, NUMBERS},
    {"Mul", binary, NUMBERS, "multiply"},
    {"Neg", unary, NUMBERS, "negate"},
    {"Not", unary, ANY_TYPE, "logical_not"},
    {"Or", binary, ANY_TYPE, "logical_or"},
    {"PRelu", binary, NUMBERS, "leaky_relu(x,x1)"},
    {"Pow", power, NUMBERS},
    {"Reciprocal", unary, REALS, "reciprocal"},
    {"Relu", activation, NUMBERS, "relu"},
    {"Round", unary, REALS, "round"},
    {"Selu", activation, FLOATS, "selu", {"alpha", 1.6732631921768188}, {"gamma", 1.0507010221481323}},
    {"Shrink", shrink, FLOATS, "shrink", {"lambd", 0.5}, {"bias", 0}},
    {"Sigmoid", activation, REALS, "sigmoid"},
    {"Sign", unary, NUMBERS, "sign"},
    {"Sin", unary, REALS, "sin"},
    {"Sinh", unary, REALS, "sinh"},
    {"Softplus", activation, REALS, "softplus"},
    {"Softsign", activation, REALS, "softsign"},
    {"Sqrt", unary, REALS, "sqrt"},
    {"Sub", binary, NUMBERS, "subtract"},
    {"Sum", variadic, REALS, "add"},
    {"SwiGLU", swiglu, FLOATS},
    {"Swish", activation, FLOATS, "swish", {"alpha", 1}},
    {"Tan", unary, REALS, "tan"},
    {"Tanh", activation, REALS, "tanh"},
    {"ThresholdedRelu", activation, FLOATS, "threshold", {"alpha", 1}},
    {"Where", where, ANY_TYPE},
    {"Xor", binary, ANY_TYPE, "logical_xor"},
    {0},
};
