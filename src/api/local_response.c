#include "api/create.h"

GRC_CONSTRUCTOR(local_response_norm, local_response)
GRC_CONSTRUCTOR(local_response_norm_grad, local_response)
