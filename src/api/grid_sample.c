#include "api/create.h"

GRC_CONSTRUCTOR(grid_sample, grid_sample)
GRC_CONSTRUCTOR(grid_sample_grad_input, grid_sample)
GRC_CONSTRUCTOR(grid_sample_grad_grid, grid_sample)
