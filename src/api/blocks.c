#include "api/create.h"

GRC_CONSTRUCTOR(space_to_depth, blocks)
GRC_CONSTRUCTOR(depth_to_space, blocks)
