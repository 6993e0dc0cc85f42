#include "api/create.h"

GRC_CONSTRUCTOR(join, join)
GRC_CONSTRUCTOR(split, join)
