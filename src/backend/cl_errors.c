#include "backend/backend.h"

#include "core/arith.h"

#define KNOWN(code, status)                                                                                            \
    { #code, code, GRADCL_ERROR_##status }

gradcl_status grc_cl_failure(const char *call, cl_int code) {
    static const struct {
        const char *name;
        cl_int code;
        gradcl_status status;
    } known[] = {
        KNOWN(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
        KNOWN(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
        KNOWN(CL_OUT_OF_RESOURCES, OUT_OF_MEMORY),
        KNOWN(CL_DEVICE_NOT_AVAILABLE, DEVICE_LOST),
        KNOWN(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE_LOST),
        KNOWN(CL_BUILD_PROGRAM_FAILURE, COMPILE),
        KNOWN(CL_COMPILER_NOT_AVAILABLE, COMPILE),
        KNOWN(CL_INVALID_BINARY, COMPILE),
        KNOWN(CL_INVALID_BUFFER_SIZE, DRIVER),
        KNOWN(CL_INVALID_COMMAND_QUEUE, DRIVER),
        KNOWN(CL_INVALID_CONTEXT, DRIVER),
        KNOWN(CL_INVALID_EVENT, DRIVER),
        KNOWN(CL_INVALID_MEM_OBJECT, DRIVER),
        KNOWN(CL_INVALID_OPERATION, DRIVER),
        KNOWN(CL_INVALID_VALUE, DRIVER),
        KNOWN(CL_INVALID_WORK_GROUP_SIZE, DRIVER),
        KNOWN(CL_MAP_FAILURE, DRIVER),
    };
    for (int i = 0; i < GRC_COUNT(known); i++)
        if (known[i].code == code)
            return GRC_FAIL(known[i].status, "%s failed with %s", call, known[i].name);
    return GRC_FAIL(GRADCL_ERROR_DRIVER, "%s failed with OpenCL error %d", call, code);
}
