/* Compiling kernels, once per link. */
#include "backend/backend.h"

#include "core/embedded.h"

#include <stdlib.h>
#include <string.h>

/* Several drivers' compilers are not thread-safe, even across contexts. */
static grc_lock build_lock = GRC_LOCK_INIT;

gradcl_status grc_launch_source(const grc_launch *launch, const grc_device *device, grc_text *source) {
    for (const grc_embedded_file *file = grc_kernel_files; file->name; file++) {
        if (strcmp(file->name, launch->kernel) == 0) {
            grc_launch_preamble(launch, device, source);
            grc_text_append(source, file->data, strlen((const char *)file->data));
            return grc_text_status(source);
        }
    }
    return GRC_FAIL(GRADCL_ERROR_COMPILE, "the kernel %s is not embedded in this build", launch->kernel);
}

static gradcl_status explain_build_failure(const grc_link *link, cl_program program, const char *name) {
    size_t bytes = 0;
    clGetProgramBuildInfo(program, link->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (!log)
        return GRC_NO_MEMORY();
    clGetProgramBuildInfo(program, link->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    grc_log_print(&link->log, GRADCL_LOG_WARNING, "build log of %s:\n%s", name, log);
    const char *first_error = strstr(log, "error") ? strstr(log, "error") : log;
    grc_set_error("the driver could not compile %s: %.*s", name, (int)strcspn(first_error, "\n"), first_error);
    free(log);
    return GRADCL_ERROR_COMPILE;
}

static gradcl_status build(const grc_link *link, grc_kernel *kernel, const grc_launch *launch) {
    double start = grc_seconds();
    const char *source = grc_text_string(&kernel->source);
    cl_int code;
    kernel->program = clCreateProgramWithSource(link->context, 1, &source, NULL, &code);
    GRC_TRY(grc_cl_check("clCreateProgramWithSource", code));
    code = clBuildProgram(kernel->program, 1, &link->id, link->device.build_options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return explain_build_failure(link, kernel->program, launch->kernel);
    GRC_TRY(grc_cl_check("clBuildProgram", code));
    kernel->handle = clCreateKernel(kernel->program, launch->kernel, &code);
    GRC_TRY(grc_cl_check("clCreateKernel", code));
    GRC_TRY(grc_kernel_prime(link, kernel, launch));
    grc_log_print(&link->log, GRADCL_LOG_INFO, "compiled %s in %d ms", launch->kernel,
                  (int)(1e3 * (grc_seconds() - start)));
    return GRADCL_OK;
}

/* Takes over `source` if it makes a new kernel. */
static gradcl_status find_or_build(grc_link *link, const grc_launch *launch, grc_text *source, grc_kernel **result) {
    for (grc_kernel *kernel = link->kernels; kernel; kernel = kernel->next) {
        if (strcmp(grc_text_string(&kernel->source), grc_text_string(source)) == 0) {
            *result = kernel;
            return grc_kernel_prime(link, kernel, launch); /* PoCL compiles again for a much larger grid */
        }
    }
    grc_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return GRC_NO_MEMORY();
    grc_lock_init(&kernel->lock);
    kernel->source = *source;
    *source = (grc_text){0};
    gradcl_status status = build(link, kernel, launch);
    if (status != GRADCL_OK) {
        grc_kernel_free(kernel);
        return status;
    }
    kernel->next = link->kernels;
    *result = link->kernels = kernel;
    return GRADCL_OK;
}

gradcl_status grc_kernel_get(grc_link *link, const grc_launch *launch, grc_kernel **kernel) {
    grc_text source = {0};
    gradcl_status status = grc_launch_source(launch, &link->device, &source);
    if (status == GRADCL_OK) {
        grc_lock_acquire(&build_lock);
        status = find_or_build(link, launch, &source, kernel);
        grc_lock_release(&build_lock);
    }
    grc_text_free(&source);
    return status;
}

void grc_kernel_free(grc_kernel *kernel) {
    if (kernel->handle)
        clReleaseKernel(kernel->handle);
    if (kernel->program)
        clReleaseProgram(kernel->program);
    grc_lock_destroy(&kernel->lock);
    grc_text_free(&kernel->source);
    free(kernel);
}
