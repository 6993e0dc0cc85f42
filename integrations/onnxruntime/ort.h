/* ONNX Runtime's C API, and its errors and log. */
#ifndef GRADCL_ORT_H
#define GRADCL_ORT_H

#include <gradcl/graph.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>

#define PROVIDER_NAME "GradclExecutionProvider"
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#ifdef __GNUC__
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#else
#define PRINTF(format_at)
#endif

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        OrtStatus *tried = (call);                                                                                     \
        if (tried)                                                                                                     \
            return tried;                                                                                              \
    } while (0)

/* Set once, when the library is loaded. */
extern const OrtApi *ort;

OrtStatus *ort_error(OrtErrorCode code, const char *format, ...) PRINTF(2);
OrtStatus *out_of_memory(void);
/* NULL for GRADCL_OK, and otherwise an error with gradcl's message. */
OrtStatus *checked(gradcl_status status);
void ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...) PRINTF(3);

/* 0 if gradcl has no such type. */
gradcl_type type_from_onnx(int64_t onnx_type);

#endif
