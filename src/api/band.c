#include "api/create.h"

GRC_CONSTRUCTOR(band, band)
GRC_CONSTRUCTOR(diagonal, band)
GRC_CONSTRUCTOR(diagonal_grad, band)
