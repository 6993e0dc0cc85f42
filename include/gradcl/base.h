/* Statuses, messages and the conventions that every other header follows.
 *
 * Structs that start with `struct_size` only ever grow at the end. Zero one, set `struct_size` to its sizeof, and fill
 * in what you need; in C, the GRADCL_*_DESC, _OPTIONS and _ARGS macros do that. An older library accepts a larger
 * struct as long as the fields it does not know are zero.
 *
 * Later versions may add values to any enumeration. A _MAX_ENUM is never used; it keeps the type 32 bits wide.
 *
 * Objects are reference-counted and start with one reference. They keep alive what they need, so they may be released
 * in any order, even while work is in flight. Releasing NULL does nothing. Every function may be called from any
 * thread, but a model takes one at a time. The library never aborts, exits or prints. */
#ifndef GRADCL_BASE_H
#define GRADCL_BASE_H

#include <stddef.h>
#include <stdint.h>

#define GRADCL_VERSION_MAJOR 0
#define GRADCL_VERSION_MINOR 1
#define GRADCL_VERSION_PATCH 0

#if defined(_WIN32) && defined(GRADCL_BUILDING)
#define GRADCL_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define GRADCL_API __attribute__((visibility("default")))
#else
#define GRADCL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gradcl_status {
    GRADCL_OK = 0,
    GRADCL_ERROR_INVALID_ARGUMENT = 1, /* the call is wrong on any device */
    GRADCL_ERROR_UNSUPPORTED = 2,      /* the call is valid, but this device, solver or version cannot serve it */
    GRADCL_ERROR_NO_DEVICE = 3,
    GRADCL_ERROR_OUT_OF_MEMORY = 4, /* on the host or the device */
    GRADCL_ERROR_DEVICE_LOST = 5,   /* release the context and all that was made from it */
    GRADCL_ERROR_COMPILE = 6,       /* the driver refused a kernel; its log goes to the log callback */
    GRADCL_ERROR_DRIVER = 7,        /* any other OpenCL failure */
    GRADCL_ERROR_FILE = 8,
    GRADCL_ERROR_CANCELLED = 9,
    GRADCL_STATUS_MAX_ENUM = 0x7fffffff
} gradcl_status;

/* The running library's version, such as "0.1.0". */
GRADCL_API const char *gradcl_version(void);

/* A short phrase for a status, such as "out of memory". */
GRADCL_API const char *gradcl_status_name(gradcl_status status);

/* A sentence about this thread's latest failed call. Read it before the thread's next call into gradcl. */
GRADCL_API const char *gradcl_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
