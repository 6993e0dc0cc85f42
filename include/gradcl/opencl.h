/* Working with the caller's own OpenCL objects. Wrapping retains the object; the getters lend theirs. */
#ifndef GRADCL_OPENCL_H
#define GRADCL_OPENCL_H

#include <gradcl/context.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A context on an in-order queue's cl_context and device; the queue becomes its stream. `options` may be NULL, and its
 * `device` must be. */
GRADCL_API gradcl_status gradcl_context_wrap(cl_command_queue queue, const gradcl_context_options *options,
                                             gradcl_context **context);

/* Each object must belong to the context's cl_context; a queue must be in-order and on its device. */
GRADCL_API gradcl_status gradcl_stream_wrap(gradcl_context *context, cl_command_queue queue, gradcl_stream **stream);
GRADCL_API gradcl_status gradcl_buffer_wrap(gradcl_context *context, cl_mem memory, gradcl_buffer **buffer);
GRADCL_API gradcl_status gradcl_event_wrap(gradcl_context *context, cl_event handle, gradcl_event **event);

GRADCL_API cl_context gradcl_context_cl(const gradcl_context *context);
GRADCL_API cl_device_id gradcl_context_cl_device(const gradcl_context *context);
GRADCL_API cl_command_queue gradcl_stream_cl(const gradcl_stream *stream);
GRADCL_API cl_mem gradcl_buffer_cl(const gradcl_buffer *buffer);
GRADCL_API cl_event gradcl_event_cl(const gradcl_event *event);

#ifdef __cplusplus
}
#endif

#endif
