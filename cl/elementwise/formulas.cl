/* What the passes of normalisation, losses and optimisers compute at a point. The includer defines vec, which may be a
 * float or a vector. */

#define TO_VEC(value) CONVERT(float, T_LANES, value)

/* ---- Normalisation: see src/solvers/elementwise/norm_passes.c ---- */

INLINE vec normalized(vec distance_from_mean, vec variance, float epsilon) {
    return distance_from_mean * rsqrt(variance + epsilon);
}

/* `mean` comes in as a centre's distance from the first x, `residue` as the mean distance from that centre, and
 * `variance` as the mean square of it. */
INLINE void settle_statistics(vec first_x, vec *mean, vec *variance, vec *residue) {
    vec centre = first_x + *mean, about_mean = *variance - *residue * *residue;
    *mean = centre + *residue;
    *variance = about_mean < 0.0f ? (vec)0.0f : about_mean;
    *residue += centre - *mean;
}

INLINE vec mix_in(vec running, vec latest, float momentum) {
    return (1.0f - momentum) * running + momentum * latest;
}

INLINE vec norm_gradient(vec dy, vec x, vec mean, vec variance, vec w, vec mean_dy, vec mean_dy_xhat, float epsilon) {
    vec spread = rsqrt(variance + epsilon), xhat = (x - mean) * spread;
    return (dy * w - mean_dy - xhat * mean_dy_xhat) * spread;
}

/* ---- Losses, and their derivatives by x ---- */

INLINE vec squared_error(vec x, vec target) {
    return (x - target) * (x - target);
}

INLINE vec squared_error_slope(vec x, vec target) {
    return 2.0f * (x - target);
}

INLINE vec absolute_error(vec x, vec target) {
    return fabs(x - target);
}

INLINE vec absolute_error_slope(vec x, vec target) {
    vec error = x - target;
    return error > 0.0f ? (vec)1.0f : error < 0.0f ? (vec)-1.0f : error;
}

INLINE vec logistic_loss(vec x, vec target) {
    return (x < 0.0f ? (vec)0.0f : x) - x * target + log1p(float_exp(-fabs(x)));
}

INLINE vec logistic_loss_slope(vec x, vec target) {
    return 1.0f / (1.0f + float_exp(-x)) - target;
}

/* One channel's share of a pixel's loss. `peak` is the pixel's largest x, and `total` the sum of exp(x - peak). */
INLINE vec cross_entropy(vec x, vec label, vec channel, vec peak, vec total) {
    return label == channel ? peak - x + log(total) : (vec)0.0f;
}

INLINE vec cross_entropy_slope(vec x, vec label, vec channel, vec peak, vec total) {
    return float_exp(x - peak) / total - (label == channel ? (vec)1.0f : (vec)0.0f);
}

/* With class weights, label smoothing or soft targets, each class has a share of the pixel's loss. */
INLINE vec class_share(vec target, vec w, float kept, float spread) {
    return w * (kept * target + spread);
}

INLINE vec shared_entropy(vec share, vec x, vec peak, vec log_total) {
    return share == 0.0f ? (vec)0.0f : share * (peak - x + log_total);
}

INLINE vec for_label(vec label, float ignored, float classes, vec value) {
    return label == ignored ? (vec)0.0f : label >= 0.0f && label < classes ? value : (vec)NAN;
}

/* ---- Optimisers: each updates its moments, and gives the change for a learning rate of 1 ---- */

INLINE vec momentum_change(vec gradient, vec *moment, float momentum) {
    return *moment = momentum * *moment + gradient;
}

INLINE vec nesterov_change(vec gradient, vec *moment, float momentum) {
    return gradient + momentum * momentum_change(gradient, moment, momentum);
}

INLINE vec adam_change(vec gradient, vec *first_moment, vec *second_moment, float beta1, float beta2, float epsilon,
                       float first_correction, float second_correction) {
    *first_moment = beta1 * *first_moment + (1.0f - beta1) * gradient;
    *second_moment = beta2 * *second_moment + (1.0f - beta2) * gradient * gradient;
    return 1.0f / first_correction * *first_moment / (sqrt(*second_moment / second_correction) + epsilon);
}
