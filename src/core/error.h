/* Failing with a message, logging, and reading the caller's versioned structs. */
#ifndef GRC_CORE_ERROR_H
#define GRC_CORE_ERROR_H

#include <gradcl/context.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define GRC_PRINTF(format_position) __attribute__((format(printf, format_position, (format_position) + 1)))
#else
#define GRC_PRINTF(format_position)
#endif

enum { GRC_MESSAGE_BYTES = 1024 };

/* Sets this thread's message. The arguments may include gradcl_last_error(). */
GRC_PRINTF(1) void grc_set_error(const char *format, ...);

/* Macros, so that compilers and analysers see which status comes back. */
#define GRC_FAIL(status, ...) (grc_set_error(__VA_ARGS__), (status))
#define GRC_INVALID(...) GRC_FAIL(GRADCL_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define GRC_UNSUPPORTED(...) GRC_FAIL(GRADCL_ERROR_UNSUPPORTED, __VA_ARGS__)
#define GRC_NO_MEMORY() GRC_FAIL(GRADCL_ERROR_OUT_OF_MEMORY, "out of host memory")

#define GRC_TRY(call)                                                                                                  \
    do {                                                                                                               \
        gradcl_status tried = (call);                                                                                  \
        if (tried != GRADCL_OK)                                                                                        \
            return tried;                                                                                              \
    } while (0)

#define GRC_REQUIRE(pointer)                                                                                           \
    do {                                                                                                               \
        if (!(pointer))                                                                                                \
            return GRC_INVALID("%s: %s is NULL", __func__, #pointer);                                                  \
    } while (0)

/* For an out-parameter that receives a new object: it is NULL unless the call succeeds. */
#define GRC_REQUIRE_RESULT(pointer)                                                                                    \
    do {                                                                                                               \
        GRC_REQUIRE(pointer);                                                                                          \
        *(pointer) = NULL;                                                                                             \
    } while (0)

/* Puts "subject: " before the message if `status` is a failure. */
static inline gradcl_status grc_about(const char *subject, gradcl_status status) {
    return status == GRADCL_OK ? status : GRC_FAIL(status, "%s: %s", subject, gradcl_last_error());
}

/* Copies a struct that starts with struct_size into this version's, of `size` bytes. `first_size` is its size in the
 * first release; fields that the caller's version lacks become 0. */
gradcl_status grc_read_struct(const char *name, const void *given, size_t first_size, void *copy, size_t size);

/* The other way: fills as much as the caller's struct_size says that it has. */
gradcl_status grc_write_struct(const char *name, const void *known, size_t first_size, size_t size, void *given);

#define GRC_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

typedef struct grc_log {
    gradcl_log_fn callback;
    void *user;
} grc_log;

GRC_PRINTF(3) void grc_log_print(const grc_log *log, gradcl_log_level level, const char *format, ...);

#endif
