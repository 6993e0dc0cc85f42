#include "api/create.h"

GRC_CONSTRUCTOR(lp_pool, lp_pool)
GRC_CONSTRUCTOR(lp_pool_grad, lp_pool)
