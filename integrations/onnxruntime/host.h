/* Shape arithmetic: small tensors, computed on the host. Whatever is missing here runs on the device instead. */
#ifndef GRADCL_HOST_H
#define GRADCL_HOST_H

#include "tracer.h"

/* Whether y is small, and all that it is made from is known. */
bool fits_on_host(value y, const value *sources, int count);
/* Gives y zeroed elements, and returns them or NULL. */
void *host_elements(tracer *t, value *y);

/* Each takes y with its type and sizes, and returns it with its elements. */
value host_view(tracer *t, value y, value x, int64_t first, list strides);
value host_broadcast(tracer *t, value y, value x);
value host_join(tracer *t, value y, const value *parts, int count, int axis);
value host_gather(tracer *t, value y, value x, value indices, int axis);
list packed_strides(value x);

/* These give a zeroed value where the host does not do it. */
value host_cast(tracer *t, value x, gradcl_type type);
value host_elementwise(tracer *t, const char *function, list sizes, const value *arguments, int count);

#endif
