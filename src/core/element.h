/* Reading and writing single elements of host memory, at any alignment. */
#ifndef GRC_CORE_ELEMENT_H
#define GRC_CORE_ELEMENT_H

#include <gradcl/tensor.h>

double grc_load_element(uint32_t type, const void *data, int64_t offset);
/* Rounds to the nearest float, ties to even. An integer type needs a value that it can hold, or -1. */
void grc_store_element(uint32_t type, void *data, int64_t offset, double value);

#endif
