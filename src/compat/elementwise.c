/* The types that are one element-wise expression, or a few. */
#include "compat/translation.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const void *after_tensors(const grc_dml_translation *t) {
    return (const char *)t->desc + (size_t)(t->input_count + t->output_count) * sizeof(void *);
}

/* NULL if it changes nothing. */
static const gradcl_dml_scale_bias *scale_bias_of(const grc_dml_translation *t) {
    const gradcl_dml_scale_bias *const *member = after_tensors(t);
    const gradcl_dml_scale_bias *given = t->type->traits & GRC_DML_SCALE_BIAS ? *member : NULL;
    return given && (given->Scale != 1 || given->Bias != 0) ? given : NULL;
}

static bool is_real(const grc_dml_view *view) {
    return grc_type_is(view->tensor.type, GRC_REALS);
}

static bool is_whole(float value) {
    return value == truncf(value) && fabsf(value) <= 0x1p62F;
}

/* `function` is as in a grc_dml_type. */
static gradcl_status add_function(grc_dml_translation *t, const char *function, double s0, double s1) {
    const gradcl_dml_scale_bias *scaled = scale_bias_of(t);
    grc_word text = grc_dml_text("a=%s;%s", !scaled ? "x" : is_real(t->in) ? "x*s2+s3" : "f32(x)*s2+s3", function);
    grc_dml_formula formula = {
        text.text, .y = {*t->out}, {s0, s1, scaled ? scaled->Scale : 1, scaled ? scaled->Bias : 0}};
    memcpy(formula.x, t->in, (size_t)t->input_count * sizeof *t->in);
    if (t->type->traits & GRC_DML_ON_BITS) {
        for (int i = 0; i < t->input_count; i++)
            formula.x[i].tensor.type = grc_unsigned_type(t->in[i].tensor.type);
        formula.y->tensor.type = grc_unsigned_type(t->out->tensor.type);
    }
    grc_dml_add_formula(t, &formula);
    return GRADCL_OK;
}

gradcl_status grc_dml_function(grc_dml_translation *t) {
    float parameters[2] = {0};
    memcpy(parameters, after_tensors(t), (size_t)t->type->parameter_count * sizeof *parameters);
    return add_function(t, t->type->function, parameters[0], parameters[1]);
}

gradcl_status grc_dml_copy(grc_dml_translation *t) {
    if (scale_bias_of(t))
        return add_function(t, "a", 0, 0);
    grc_dml_add_copy(t, t->in, t->out);
    return GRADCL_OK;
}

gradcl_status grc_dml_add1(grc_dml_translation *t) {
    const gradcl_dml_element_wise_add1_desc *d = t->desc;
    grc_dml_activation activation;
    GRC_TRY(grc_dml_read_activation(d->FusedActivation, t->out, &activation));
    if (d->FusedActivation && !is_real(t->out))
        return GRC_INVALID("FusedActivation is given, but the tensors are %s", grc_dml_type_name(t->out->tensor.type));
    grc_dml_add_activated(t, &activation, GRC_DML_FORMULA("x+x1", {t->in[0], t->in[1]}, {*t->out}));
    return GRADCL_OK;
}

gradcl_status grc_dml_mean(grc_dml_translation *t) {
    return add_function(t, is_real(t->in) ? "mean(a,x1)" : "(i64(a)+i64(x1))/2", 0, 0);
}

/* A scalar is a double, which cannot hold every integer, so those are written out. */
static grc_word limit_text(const grc_dml_view *x, int which, gradcl_number limit) {
    return is_real(x)                     ? grc_dml_text("s%d", which)
           : x->tensor.type == GRADCL_U64 ? grc_dml_text("%" PRIu64, (uint64_t)limit.whole)
                                          : grc_dml_text("%" PRId64, limit.whole);
}

static gradcl_status read_limits(const grc_dml_translation *t, gradcl_number limits[2]) {
    const gradcl_dml_element_wise_clip_desc *clip = t->desc;
    const gradcl_dml_element_wise_clip1_desc *clip1 = t->desc;
    const gradcl_dml_element_wise_clip_grad_desc *grad = t->desc;
    const gradcl_dml_element_wise_clip_grad1_desc *grad1 = t->desc;
    const gradcl_dml_element_wise_threshold_desc *threshold = t->desc;
    uint32_t type = t->in->tensor.type;
    for (int i = 0; i < 2; i++) {
        if (t->code == GRADCL_DML_ELEMENT_WISE_CLIP1)
            GRC_TRY(grc_dml_read_scalar("MinMaxDataType", clip1->MinMaxDataType, i ? clip1->Max : clip1->Min, t->out,
                                        &limits[i]));
        else if (t->code == GRADCL_DML_ELEMENT_WISE_CLIP_GRAD1)
            GRC_TRY(grc_dml_read_scalar("MinMaxDataType", grad1->MinMaxDataType, i ? grad1->Max : grad1->Min, t->out,
                                        &limits[i]));
        else if (t->code == GRADCL_DML_ELEMENT_WISE_CLIP)
            limits[i] = grc_dml_number_of_float(i ? clip->Max : clip->Min, type);
        else if (t->code == GRADCL_DML_ELEMENT_WISE_CLIP_GRAD)
            limits[i] = grc_dml_number_of_float(i ? grad->Max : grad->Min, type);
        else
            limits[i] = grc_dml_number_of_float(i ? INFINITY : threshold->Min, type);
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_clip(grc_dml_translation *t) {
    gradcl_number limits[2];
    GRC_TRY(read_limits(t, limits));
    grc_word function = grc_dml_text(
        t->input_count == 1 ? "clip(a,%s,%s)" : "where(logical_or(less_equal(a,%s),greater_equal(a,%s)),0,x1)",
        limit_text(t->in, 0, limits[0]).text, limit_text(t->in, 1, limits[1]).text);
    return add_function(t, function.text, limits[0].real, limits[1].real);
}

gradcl_status grc_dml_pow(grc_dml_translation *t) {
    float exponent = ((const gradcl_dml_element_wise_constant_pow_desc *)t->desc)->Exponent;
    bool is_exact = !is_real(t->in) && !scale_bias_of(t) && is_whole(exponent);
    return add_function(t, is_exact ? "pow(i64(a),s0)" : is_real(t->in) ? "pow(a,s0)" : "pow(f32(a),s0)", exponent, 0);
}

gradcl_status grc_dml_round(grc_dml_translation *t) {
    static const char *const modes[] = {"round(a)", "trunc(a)", "round_away(a)"};
    uint32_t mode = ((const gradcl_dml_element_wise_round_desc *)t->desc)->RoundingMode;
    GRC_TRY(grc_dml_check_range("RoundingMode", mode, 0, GRC_COUNT(modes) - 1));
    return add_function(t, modes[mode], 0, 0);
}

gradcl_status grc_dml_is_infinity(grc_dml_translation *t) {
    static const char *const modes[] = {"is_inf(a)", "is_positive_inf(a)", "is_negative_inf(a)"};
    uint32_t mode = ((const gradcl_dml_element_wise_is_infinity_desc *)t->desc)->InfinityMode;
    GRC_TRY(grc_dml_check_range("InfinityMode", mode, 0, GRC_COUNT(modes) - 1));
    return add_function(t, modes[mode], 0, 0);
}

gradcl_status grc_dml_shrink(grc_dml_translation *t) {
    const gradcl_dml_activation_shrink_desc *d = t->desc;
    if (is_real(t->in))
        return grc_dml_function(t);
    if (!is_whole(d->Bias) || !is_whole(floorf(d->Threshold)))
        return add_function(t, "shrink(f32(a),s1,s0)", d->Bias, d->Threshold);
    return add_function(t, "b=i64(a);where(greater(b,s1),b-s0,where(greater(-b,s1),b+s0,0))", d->Bias,
                        floorf(d->Threshold));
}

gradcl_status grc_dml_value_scale(grc_dml_translation *t) {
    const gradcl_dml_value_scale_2d_desc *d = t->desc;
    GRC_TRY(grc_dml_check_range("InputTensor's DimensionCount", t->in->tensor.rank, 2, GRADCL_MAX_RANK));
    GRC_TRY(grc_dml_check_range("ChannelCount", d->ChannelCount, grc_max(t->in->tensor.sizes[1], 1),
                                t->in->tensor.sizes[1]));
    if (!d->Bias)
        return GRC_INVALID("Bias is NULL");
    for (uint32_t channel = 0; channel < d->ChannelCount; channel++)
        grc_dml_add_formula(t,
                            GRC_DML_FORMULA("x*s0+s1", {grc_dml_narrowed(*t->in, 1, channel, 1)},
                                            {grc_dml_narrowed(*t->out, 1, channel, 1)}, {d->Scale, d->Bias[channel]}));
    return GRADCL_OK;
}

/* gradcl's own Adam takes its step from the host, and adds epsilon after correcting the bias. */
gradcl_status grc_dml_adam(grc_dml_translation *t) {
    const gradcl_dml_adam_optimizer_desc *d = t->desc;
    grc_dml_view step = t->in[4];
    GRC_TRY(grc_dml_fit(&step, 1, (int64_t[]){1}));
    grc_dml_view rate = grc_dml_temporary(t, GRADCL_F32, &step.tensor);
    /* Near 1, a power would cancel. */
    grc_dml_add_formula(t, GRC_DML_FORMULA("t=f32(x);s0*sqrt(-expm1(t*s2))/-expm1(t*s1)", {step}, {rate},
                                           {d->LearningRate, log((double)d->Beta1), log((double)d->Beta2)}));
    grc_dml_add_formula(t, GRC_DML_FORMULA("y1=s0*x1+s1*x3;y2=s2*x2+s3*x3*x3;y=x-x4*y1/(sqrt(y2)+s4)",
                                           {t->in[0], t->in[1], t->in[2], t->in[3], rate},
                                           {t->out[0], t->out[1], t->out[2]},
                                           {d->Beta1, 1.0 - d->Beta1, d->Beta2, 1.0 - d->Beta2, d->Epsilon}));
    return GRADCL_OK;
}
