#include "api/create.h"

GRC_CONSTRUCTOR(nonzero, nonzero)
