/* gradcl: neural-network operators and their gradients for any OpenCL device.
 *
 * This header brings in everything but the two opt-in ones, <gradcl/opencl.h> and <gradcl/directml.h>. */
#ifndef GRADCL_GRADCL_H
#define GRADCL_GRADCL_H

#include <gradcl/activation.h>
#include <gradcl/arithmetic.h>
#include <gradcl/attention.h>
#include <gradcl/base.h>
#include <gradcl/context.h>
#include <gradcl/conv.h>
#include <gradcl/dropout.h>
#include <gradcl/elementwise.h>
#include <gradcl/embedding.h>
#include <gradcl/graph.h>
#include <gradcl/indexing.h>
#include <gradcl/loss.h>
#include <gradcl/matmul.h>
#include <gradcl/model.h>
#include <gradcl/movement.h>
#include <gradcl/norm.h>
#include <gradcl/op.h>
#include <gradcl/optimizer.h>
#include <gradcl/pool.h>
#include <gradcl/random.h>
#include <gradcl/rearrange.h>
#include <gradcl/resample.h>
#include <gradcl/rows.h>
#include <gradcl/sampling.h>
#include <gradcl/tensor.h>
#include <gradcl/tune.h>

#endif
