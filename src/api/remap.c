#include "api/create.h"

GRC_CONSTRUCTOR(slice, remap)
GRC_CONSTRUCTOR(reverse, remap)
GRC_CONSTRUCTOR(tile, remap)
GRC_CONSTRUCTOR(pad_axes, remap)
GRC_CONSTRUCTOR(slice_grad, remap)
GRC_CONSTRUCTOR(tile_grad, remap)
GRC_CONSTRUCTOR(pad_axes_grad, remap)
