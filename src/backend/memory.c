/* Device memory. OpenCL refuses empty buffers and copies, so those are smoothed over here. */
#include "backend/backend.h"

#include <inttypes.h>

static gradcl_status create(const grc_link *link, uint64_t bytes, cl_mem_flags flags, void *data, grc_memory *memory) {
    if (bytes > link->device.info.max_buffer_bytes || bytes > SIZE_MAX)
        return GRC_FAIL(GRADCL_ERROR_OUT_OF_MEMORY,
                        "a buffer of %" PRIu64 " bytes is too large; the device allows %" PRIu64, bytes,
                        link->device.info.max_buffer_bytes);
    cl_int code;
    cl_mem handle = clCreateBuffer(link->context, flags, bytes ? (size_t)bytes : 1, data, &code);
    GRC_TRY(grc_cl_check("clCreateBuffer", code));
    *memory = (grc_memory){.handle = handle, .bytes = bytes, .root = handle, .kernel_access = GRADCL_READ_WRITE};
    return GRADCL_OK;
}

gradcl_status grc_memory_create(const grc_link *link, uint64_t bytes, const void *contents, grc_memory *memory) {
    return create(link, bytes, contents ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, (void *)contents,
                  memory);
}

gradcl_status grc_memory_borrow(const grc_link *link, void *data, uint64_t bytes, gradcl_access access,
                                grc_memory *memory) {
    cl_mem_flags flags = access == GRADCL_READ ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    GRC_TRY(create(link, bytes, bytes ? flags | CL_MEM_USE_HOST_PTR : flags, bytes ? data : NULL, memory));
    memory->kernel_access = access;
    return GRADCL_OK;
}

gradcl_status grc_memory_adopt(const grc_link *link, cl_mem handle, grc_memory *memory) {
    cl_context context;
    cl_mem parent;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t bytes, offset;
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL));
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_TYPE, sizeof type, &type, NULL));
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_OFFSET, sizeof offset, &offset, NULL));
    GRC_TRY(GRC_CL(clGetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL));
    if (context != link->context)
        return GRC_INVALID("the cl_mem belongs to another cl_context");
    if (type != CL_MEM_OBJECT_BUFFER)
        return GRC_INVALID("the cl_mem is an image; gradcl needs a buffer");
    GRC_TRY(GRC_CL(clRetainMemObject, handle));
    gradcl_access access = flags & CL_MEM_READ_ONLY    ? GRADCL_READ
                           : flags & CL_MEM_WRITE_ONLY ? GRADCL_WRITE
                                                       : GRADCL_READ_WRITE;
    *memory = (grc_memory){handle, bytes, parent ? parent : handle, offset, access};
    return GRADCL_OK;
}

void grc_memory_release(grc_memory *memory) {
    if (memory->handle)
        clReleaseMemObject(memory->handle);
    *memory = (grc_memory){0};
}

gradcl_status grc_memory_write(cl_command_queue queue, cl_mem to, uint64_t offset, const void *data, size_t bytes) {
    /* A blocking write only promises that `data` can be reused; other streams need it to have landed. */
    if (bytes)
        GRC_TRY(GRC_CL(clEnqueueWriteBuffer, queue, to, CL_TRUE, (size_t)offset, bytes, data, 0, NULL, NULL));
    return grc_queue_finish(queue);
}

gradcl_status grc_memory_read(cl_command_queue queue, cl_mem from, uint64_t offset, void *data, size_t bytes) {
    return bytes ? GRC_CL(clEnqueueReadBuffer, queue, from, CL_TRUE, (size_t)offset, bytes, data, 0, NULL, NULL)
                 : grc_queue_finish(queue);
}

gradcl_status grc_memory_copy(cl_command_queue queue, cl_mem from, uint64_t offset, cl_mem to, size_t bytes) {
    return GRC_CL(clEnqueueCopyBuffer, queue, from, to, (size_t)offset, 0, bytes, 0, NULL, NULL);
}

gradcl_status grc_memory_map(cl_command_queue queue, cl_mem memory, uint64_t offset, size_t bytes, gradcl_access access,
                             void **pointer) {
    cl_map_flags flags = access == GRADCL_READ    ? CL_MAP_READ
                         : access == GRADCL_WRITE ? CL_MAP_WRITE_INVALIDATE_REGION
                                                  : CL_MAP_READ | CL_MAP_WRITE;
    if (!bytes)
        return grc_queue_finish(queue);
    cl_int code;
    *pointer = clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, (size_t)offset, bytes, 0, NULL, NULL, &code);
    return grc_cl_check("clEnqueueMapBuffer", code);
}

gradcl_status grc_memory_unmap(cl_command_queue queue, cl_mem memory, void *pointer) {
    return pointer ? GRC_CL(clEnqueueUnmapMemObject, queue, memory, pointer, 0, NULL, NULL) : GRADCL_OK;
}
