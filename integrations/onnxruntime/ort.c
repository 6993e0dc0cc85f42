#include "ort.h"

#include <stdarg.h>
#include <stdio.h>

const OrtApi *ort;

OrtStatus *ort_error(OrtErrorCode code, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return ort->CreateStatus(code, message);
}

OrtStatus *out_of_memory(void) {
    return ort->CreateStatus(ORT_FAIL, "gradcl: out of host memory");
}

OrtStatus *checked(gradcl_status status) {
    if (status == GRADCL_OK)
        return NULL;
    return ort_error(ORT_EP_FAIL, "gradcl: %s: %s", gradcl_status_name(status), gradcl_last_error());
}

void ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...) {
    char message[GRADCL_MAX_PROBLEM_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ort->ReleaseStatus(ort->Logger_LogMessage(logger, level, message, ORT_TSTR("gradcl"), 0, PROVIDER_NAME));
}

gradcl_type type_from_onnx(int64_t onnx_type) {
    static const gradcl_type types[] = {
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = GRADCL_F32,  [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = GRADCL_F16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = GRADCL_F64, [ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16] = GRADCL_BF16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = GRADCL_I8,    [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = GRADCL_U8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = GRADCL_I16,  [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16] = GRADCL_U16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = GRADCL_I32,  [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32] = GRADCL_U32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = GRADCL_I64,  [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64] = GRADCL_U64,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = GRADCL_BOOL,
    };
    return onnx_type > 0 && onnx_type < COUNT(types) ? types[onnx_type] : GRADCL_TYPE_DEFAULT;
}
