/* Normalisations. DirectML's take their statistics along any axes, so gradcl's own serve only for the usual ones. */
#include "compat/translation.h"

#include <float.h>

/* In gradcl's descriptors, 0 means the default. */
static gradcl_status read_epsilon(float given, float *epsilon) {
    *epsilon = given == 0 ? FLT_MIN : given;
    return given >= 0 && given <= FLT_MAX
               ? GRADCL_OK
               : GRC_INVALID("Epsilon is %s; it must be finite and at least 0", grc_float_word(given).text);
}

gradcl_status grc_dml_batch_norm(grc_dml_translation *t) {
    const gradcl_dml_batch_normalization_desc *d = t->desc;
    const grc_dml_view *in = t->in;
    grc_dml_activation activation;
    GRC_TRY(grc_dml_read_activation(d->FusedActivation, t->out, &activation));
    for (int i = 1; i < t->input_count; i++)
        GRC_TRY(grc_dml_check_broadcast(&in[i], &in->tensor));
    grc_dml_add_activated(t, &activation,
                          GRC_DML_FORMULA("(x-x1)*(x3/sqrt(x2+s2))+x4", {in[0], in[1], in[2], in[3], in[4]}, {*t->out},
                                          {[2] = d->Epsilon}));
    return GRADCL_OK;
}

/* Where `parameters` are the tensors with one value for each statistic, gives the axes that it is taken along. */
static gradcl_status read_batch_axes(const grc_dml_view *x, const grc_dml_view *const *parameters, int count,
                                     uint32_t *axes) {
    GRC_TRY(grc_dml_check_broadcast(parameters[0], &x->tensor));
    for (int i = 1; i < count; i++)
        GRC_TRY(grc_dml_check_sizes(parameters[i], &parameters[0]->tensor));
    *axes = 0;
    for (uint32_t axis = 0; axis < x->tensor.rank; axis++)
        *axes |= (uint32_t)(parameters[0]->tensor.sizes[axis] == 1) << axis;
    return GRADCL_OK;
}

/* Whether gradcl's batch normalisation, whose statistics are float32, does the job. */
static bool is_usual_batch(const gradcl_tensor *x, uint32_t axes) {
    return x->type == GRADCL_F32 && x->rank >= 2 && axes == (1U << x->rank) - 3 && grc_tensor_elements(x) > x->sizes[1];
}

static grc_dml_view channels_of(const grc_dml_view *view) {
    return grc_dml_vector(*view, 1, view->tensor.sizes[1]);
}

static void add_statistic(grc_dml_translation *t, gradcl_reduce_function function, uint32_t axes, const grc_dml_view *x,
                          const grc_dml_view *y) {
    if (axes)
        grc_dml_add_reduction(t, GRADCL_REDUCE_DESC(.function = function, .axes = axes), x, y);
    else /* a reduction would take that for every axis */
        grc_dml_add_formula(t, GRC_DML_FORMULA(function == GRADCL_REDUCE_FUNCTION_VARIANCE ? "x-x" : "x", {*x}, {*y}));
}

gradcl_status grc_dml_batch_norm_training(grc_dml_translation *t) {
    const gradcl_dml_batch_normalization_training_desc *d = t->desc;
    const grc_dml_view *x = t->in, *scale = &t->in[1], *bias = &t->in[2], *added = &t->in[3], *y = t->out;
    gradcl_norm_desc desc = GRADCL_NORM_DESC(.x = x->tensor, .y = y->tensor);
    grc_dml_activation activation;
    uint32_t axes;
    GRC_TRY(read_epsilon(d->Epsilon, &desc.epsilon));
    GRC_TRY(grc_dml_read_activation(d->FusedActivation, y, &activation));
    GRC_TRY(read_batch_axes(x, (const grc_dml_view *[]){scale, bias, &t->out[1], &t->out[2]}, 4, &axes));
    if (is_usual_batch(&x->tensor, axes) && !added->name && activation.function) {
        grc_dml_view w = channels_of(scale), b = channels_of(bias), mean = channels_of(&t->out[1]),
                     variance = channels_of(&t->out[2]);
        desc.w = w.tensor;
        desc.bias = b.tensor;
        desc.mean = mean.tensor;
        desc.variance = variance.tensor;
        GRC_DML_FUSE(desc, activation);
        GRC_DML_STEP(t, gradcl_batch_norm_create, &desc, {GRADCL_X, x}, {GRADCL_W, &w}, {GRADCL_BIAS, &b},
                     {GRADCL_Y, y}, {GRADCL_MEAN, &mean}, {GRADCL_VARIANCE, &variance});
        return GRADCL_OK;
    }
    grc_dml_view mean = grc_dml_staging(t, &t->out[1]), variance = grc_dml_staging(t, &t->out[2]);
    add_statistic(t, GRADCL_REDUCE_FUNCTION_MEAN, axes, x, &mean);
    add_statistic(t, GRADCL_REDUCE_FUNCTION_VARIANCE, axes, x, &variance);
    grc_dml_add_activated(t, &activation,
                          GRC_DML_FORMULA(added->name ? "(x-x1)*(x3/sqrt(x2+s2))+x4+x5" : "(x-x1)*(x3/sqrt(x2+s2))+x4",
                                          {*x, mean, variance, *scale, *bias, *added}, {*y}, {[2] = desc.epsilon}));
    grc_dml_add_copy(t, &mean, &t->out[1]);
    grc_dml_add_copy(t, &variance, &t->out[2]);
    return GRADCL_OK;
}

static void add_usual_batch_grad(grc_dml_translation *t, float epsilon) {
    const grc_dml_view *x = t->in, *dy = &t->in[1], *dx = t->out;
    grc_dml_view mean = channels_of(&t->in[2]), variance = channels_of(&t->in[3]), w = channels_of(&t->in[4]),
                 dw = channels_of(&t->out[1]), dbias = channels_of(&t->out[2]);
    gradcl_norm_desc desc =
        GRADCL_NORM_DESC(.x = x->tensor, .dy = dy->tensor, .dx = dx->tensor, .w = w.tensor, .dw = dw.tensor,
                         .dbias = dbias.tensor, .mean = mean.tensor, .variance = variance.tensor, .epsilon = epsilon,
                         .inference = t->code == GRADCL_DML_BATCH_NORMALIZATION_GRAD);
    for (int i = 0; i < 2; i++)
        GRC_DML_STEP(t, i ? gradcl_batch_norm_grad_weight_create : gradcl_batch_norm_grad_input_create, &desc,
                     {GRADCL_X, x}, {GRADCL_DY, dy}, {GRADCL_DX, dx}, {GRADCL_W, &w}, {GRADCL_DW, &dw},
                     {GRADCL_DBIAS, &dbias}, {GRADCL_MEAN, &mean}, {GRADCL_VARIANCE, &variance});
}

gradcl_status grc_dml_batch_norm_grad(grc_dml_translation *t) {
    const gradcl_dml_batch_normalization_grad_desc *d = t->desc;
    const grc_dml_view *x = t->in, *dy = &t->in[1], *mean = &t->in[2], *variance = &t->in[3], *scale = &t->in[4];
    uint32_t axes;
    float epsilon;
    GRC_TRY(read_epsilon(d->Epsilon, &epsilon));
    GRC_TRY(read_batch_axes(x, (const grc_dml_view *[]){scale, mean, variance, &t->out[1], &t->out[2]}, 5, &axes));
    if (is_usual_batch(&x->tensor, axes)) {
        add_usual_batch_grad(t, epsilon);
        return GRADCL_OK;
    }
    grc_dml_view terms = grc_dml_staging(t, t->out), dscale = grc_dml_staging(t, &t->out[1]),
                 dbias = grc_dml_staging(t, &t->out[2]);
    grc_dml_add_formula(t, GRC_DML_FORMULA("x1*(x-x2)/sqrt(x3+s0)", {*x, *dy, *mean, *variance}, {terms}, {epsilon}));
    add_statistic(t, GRADCL_REDUCE_FUNCTION_SUM, axes, &terms, &dscale);
    add_statistic(t, GRADCL_REDUCE_FUNCTION_SUM, axes, dy, &dbias);
    if (t->code == GRADCL_DML_BATCH_NORMALIZATION_TRAINING_GRAD) {
        double share =
            (double)grc_tensor_elements(&scale->tensor) / (double)grc_max(grc_tensor_elements(&x->tensor), 1);
        grc_dml_add_formula(t, GRC_DML_FORMULA("x1-s1*(x5+(x-x2)/sqrt(x3+s0)*x4)",
                                               {*x, *dy, *mean, *variance, dscale, dbias}, {terms}, {epsilon, share}));
        dy = &terms;
    }
    grc_dml_add_formula(t, GRC_DML_FORMULA("x*(x1/sqrt(x2+s0))", {*dy, *scale, *variance}, {*t->out}, {epsilon}));
    grc_dml_add_copy(t, &dscale, &t->out[1]);
    grc_dml_add_copy(t, &dbias, &t->out[2]);
    return GRADCL_OK;
}

typedef struct moments {
    uint32_t axes;
    bool uses_mean, uses_variance;
    float epsilon;
    const gradcl_dml_operator_desc *fused;
} moments;

static gradcl_status read_moments(const grc_dml_translation *t, moments *m) {
    const gradcl_dml_mean_variance_normalization_desc *d = t->desc;
    const gradcl_dml_mean_variance_normalization1_desc *d1 = t->desc;
    const gradcl_dml_mean_variance_normalization2_desc *d2 = t->desc;
    if (t->code == GRADCL_DML_MEAN_VARIANCE_NORMALIZATION1) {
        *m = (moments){0, true, d1->NormalizeVariance != 0, d1->Epsilon, d1->FusedActivation};
        return grc_dml_read_axes(d1->Axes, d1->AxisCount, t->in, &m->axes);
    }
    if (t->code == GRADCL_DML_MEAN_VARIANCE_NORMALIZATION2) {
        *m = (moments){0, d2->UseMean != 0, d2->UseVariance != 0, d2->Epsilon, d2->FusedActivation};
        return grc_dml_read_axes(d2->Axes, d2->AxisCount, t->in, &m->axes);
    }
    *m = (moments){(1U << t->in->tensor.rank) - (d->CrossChannel ? 2 : 4), true, d->NormalizeVariance != 0, d->Epsilon,
                   d->FusedActivation};
    return grc_dml_check_range("InputTensor's DimensionCount", t->in->tensor.rank, 3, GRADCL_MAX_RANK);
}

/* The sizes from `axis` on, of a parameter that varies along no others. */
static grc_dml_view row_of(const grc_dml_view *parameter, const gradcl_tensor *x, uint32_t axis) {
    grc_dml_view whole = grc_dml_stretched(*parameter, x), row = *parameter;
    for (uint32_t i = 0; parameter->name && i < x->rank; i++) {
        row.tensor.rank = x->rank - axis;
        row.tensor.sizes[i] = i + axis < x->rank ? whole.tensor.sizes[i + axis] : 0;
        row.tensor.strides[i] = i + axis < x->rank ? whole.tensor.strides[i + axis] : 0;
    }
    return row;
}

/* Adds a layer or RMS normalisation with its parameters, if that is what the descriptor says. */
static bool add_layer_norm(grc_dml_translation *t, const moments *m) {
    const grc_dml_view *x = t->in, *scale = &t->in[1], *bias = &t->in[2];
    uint32_t axis = 0;
    while (!(m->axes >> axis & 1))
        axis++;
    if (m->fused || !m->uses_variance || !scale->name || m->uses_mean != (bias->name != NULL) ||
        m->axes != (1U << x->tensor.rank) - (1U << axis) ||
        (grc_dml_varying_axes(scale) | grc_dml_varying_axes(bias)) & ~m->axes)
        return false;
    grc_dml_view w = row_of(scale, &x->tensor, axis), b = row_of(bias, &x->tensor, axis);
    GRC_DML_STEP(t, m->uses_mean ? gradcl_layer_norm_create : gradcl_rms_norm_create,
                 &GRADCL_LAYER_NORM_DESC(.x = x->tensor, .y = t->out->tensor, .w = w.tensor, .bias = b.tensor,
                                         .axis = axis, .has_axis = 1, .epsilon = m->epsilon),
                 {GRADCL_X, x}, {GRADCL_W, &w}, {GRADCL_BIAS, &b}, {GRADCL_Y, t->out});
    return true;
}

gradcl_status grc_dml_mean_variance_norm(grc_dml_translation *t) {
    const grc_dml_view *x = t->in, *scale = &t->in[1], *bias = &t->in[2];
    grc_dml_activation activation;
    moments m;
    GRC_TRY(read_moments(t, &m));
    GRC_TRY(read_epsilon(m.epsilon, &m.epsilon));
    GRC_TRY(grc_dml_read_activation(m.fused, t->out, &activation));
    GRC_TRY(grc_dml_check_broadcast(scale, &x->tensor));
    GRC_TRY(grc_dml_check_broadcast(bias, &x->tensor));
    if (add_layer_norm(t, &m))
        return GRADCL_OK;
    bool normalises = m.uses_mean || m.uses_variance, is_all = normalises && !scale->name && !bias->name && !m.fused;
    grc_dml_view normal = is_all ? *t->out : normalises ? grc_dml_staging(t, t->out) : *x;
    if (normalises)
        GRC_DML_STEP(t, gradcl_mean_variance_norm_create,
                     &GRADCL_NORMALIZE_DESC(.x = x->tensor, .y = normal.tensor, .axes = m.axes, .epsilon = m.epsilon,
                                            .moments = !m.uses_mean      ? GRADCL_MOMENTS_SQUARES
                                                       : m.uses_variance ? GRADCL_MOMENTS_BOTH
                                                                         : GRADCL_MOMENTS_MEAN),
                     {GRADCL_X, x}, {GRADCL_Y, &normal});
    if (!is_all)
        grc_dml_add_activated(t, &activation,
                              scale->name
                                  ? GRC_DML_FORMULA(bias->name ? "x*x1+x2" : "x*x1", {normal, *scale, *bias}, {*t->out})
                                  : GRC_DML_FORMULA(bias->name ? "x+x1" : "x", {normal, *bias}, {*t->out}));
    return GRADCL_OK;
}

#define LOCAL_RESPONSE_OF(d)                                                                                           \
    GRADCL_LOCAL_RESPONSE_DESC(.size = (d)->LocalSize, .alpha = (d)->Alpha, .beta = (d)->Beta, .shift = (d)->Bias,     \
                               .spatial = !(d)->CrossChannel)

gradcl_status grc_dml_local_response(grc_dml_translation *t) {
    const gradcl_dml_local_response_normalization_desc *d = t->desc;
    const gradcl_dml_local_response_normalization_grad_desc *grad = t->desc;
    bool is_gradient = t->code == GRADCL_DML_LOCAL_RESPONSE_NORMALIZATION_GRAD;
    gradcl_local_response_desc desc = is_gradient ? LOCAL_RESPONSE_OF(grad) : LOCAL_RESPONSE_OF(d);
    GRC_TRY(grc_dml_check_range("LocalSize", (uint32_t)desc.size, 1, INT32_MAX));
    desc.shift = desc.beta == 0 ? 1 : desc.shift; /* it has no effect then, and three zeros would mean the defaults */
    /* DirectML divides a window's sum by its side, and gradcl by its area. */
    for (uint32_t axis = 3; axis < t->in->tensor.rank && desc.spatial; axis++)
        desc.alpha *= (float)desc.size;
    desc.x = t->in->tensor;
    if (is_gradient) {
        desc.dy = t->in[1].tensor;
        desc.dx = t->out->tensor;
        GRC_DML_STEP(t, gradcl_local_response_norm_grad_create, &desc, {GRADCL_X, t->in}, {GRADCL_DY, &t->in[1]},
                     {GRADCL_DX, t->out});
    } else {
        desc.y = t->out->tensor;
        GRC_DML_STEP(t, gradcl_local_response_norm_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_lp_norm(grc_dml_translation *t) {
    const gradcl_dml_lp_normalization_desc *d = t->desc;
    gradcl_normalize_desc desc = GRADCL_NORMALIZE_DESC(.x = t->in->tensor, .y = t->out->tensor, .power = (float)d->P);
    GRC_TRY(grc_dml_check_range("Axis", d->Axis, 0, t->in->tensor.rank - 1));
    GRC_TRY(grc_dml_check_range("P", d->P, 1, INT32_MAX));
    GRC_TRY(read_epsilon(d->Epsilon, &desc.epsilon));
    desc.axes = 1U << d->Axis;
    GRC_DML_STEP(t, gradcl_lp_normalize_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}
