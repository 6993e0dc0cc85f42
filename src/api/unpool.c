#include "api/create.h"

GRC_CONSTRUCTOR(max_unpool, unpool)
GRC_CONSTRUCTOR(max_unpool_grad, unpool)
