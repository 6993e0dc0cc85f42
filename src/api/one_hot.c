#include "api/create.h"

GRC_CONSTRUCTOR(one_hot, one_hot)
