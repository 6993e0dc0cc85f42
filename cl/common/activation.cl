/* For scalars and vectors alike; `kind` is a gradcl_activation. The comparisons are false for a NaN, so it passes. */
#define ACTIVATE(kind, alpha, x)                                                                                       \
    ((kind) == 0   ? (x)                                                                                               \
     : (kind) == 1 ? ((x) < 0.0f ? 0.0f : (x))                                                                         \
     : (kind) == 2 ? ((x) < 0.0f ? (alpha) * (x) : (x))                                                                \
     : (kind) == 3 ? 1.0f / (1.0f + exp(-(x)))                                                                         \
     : (kind) == 4 ? tanh(x)                                                                                           \
                   : (x) / (1.0f + exp(-(x))))
