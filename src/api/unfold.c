#include "api/create.h"

GRC_CONSTRUCTOR(unfold, unfold)
GRC_CONSTRUCTOR(fold, unfold)
