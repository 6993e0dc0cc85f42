#include "api/create.h"

GRC_CONSTRUCTOR(gather, gather)
GRC_CONSTRUCTOR(gather_grad, gather)
GRC_CONSTRUCTOR(scatter, gather)
GRC_CONSTRUCTOR(scatter_grad, gather)
