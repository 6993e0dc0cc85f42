/* gradcl: neural-network operators and their gradients for any OpenCL device.
 *
 * This header brings in everything but the two opt-in ones, <gradcl/opencl.h> and <gradcl/directml.h>. */
#ifndef GRADCL_GRADCL_H
#define GRADCL_GRADCL_H

#include <gradcl/base.h>
#include <gradcl/context.h>
#include <gradcl/conv.h>
#include <gradcl/op.h>
#include <gradcl/pool.h>
#include <gradcl/resample.h>
#include <gradcl/tensor.h>
#include <gradcl/tune.h>

#endif
