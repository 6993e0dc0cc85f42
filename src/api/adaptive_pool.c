#include "api/create.h"

GRC_CONSTRUCTOR(adaptive_avg_pool, adaptive_pool)
GRC_CONSTRUCTOR(adaptive_max_pool, adaptive_pool)
GRC_CONSTRUCTOR(adaptive_avg_pool_grad, adaptive_pool)
GRC_CONSTRUCTOR(adaptive_max_pool_grad, adaptive_pool)
