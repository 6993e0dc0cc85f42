#include "api/create.h"

GRC_CONSTRUCTOR(fill, fill)
GRC_CONSTRUCTOR(range, fill)
GRC_CONSTRUCTOR(eye, fill)
