#include "api/create.h"

GRC_CONSTRUCTOR(roi_align, roi)
GRC_CONSTRUCTOR(roi_pool, roi)
GRC_CONSTRUCTOR(roi_align_grad_input, roi)
GRC_CONSTRUCTOR(roi_align_grad_regions, roi)
GRC_CONSTRUCTOR(roi_pool_grad, roi)
