#include "api/create.h"

GRC_CONSTRUCTOR(lp_normalize, normalize)
GRC_CONSTRUCTOR(mean_variance_norm, normalize)
GRC_CONSTRUCTOR(lp_normalize_grad, normalize)
GRC_CONSTRUCTOR(mean_variance_norm_grad, normalize)
