#include "api/create.h"

GRC_CONSTRUCTOR(random, random)
