#include "api/create.h"

GRC_CONSTRUCTOR(sort, sort)
GRC_CONSTRUCTOR(top_k, sort)
