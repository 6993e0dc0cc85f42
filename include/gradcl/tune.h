/* Finding the fastest kernel for a problem on a device. See docs/tuning.md. */
#ifndef GRADCL_TUNE_H
#define GRADCL_TUNE_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Passed before each candidate is compiled. Its strings are as gradcl_op_solver's, and last until the callback returns.
 */
typedef struct gradcl_tune_progress {
    uint32_t struct_size; /* the library's: later versions may add fields */
    uint32_t reserved;
    const char *candidate;
    const char *best; /* NULL until a candidate has worked */
    double elapsed_seconds, budget_seconds;
} gradcl_tune_progress;

typedef enum gradcl_tune_action {
    GRADCL_TUNE_CONTINUE = 0,
    GRADCL_TUNE_SKIP = 1,   /* leave this candidate out */
    GRADCL_TUNE_CANCEL = 2, /* record nothing, and return GRADCL_ERROR_CANCELLED */
    GRADCL_TUNE_ACTION_MAX_ENUM = 0x7fffffff
} gradcl_tune_action;

typedef gradcl_tune_action (*gradcl_tune_fn)(void *user, const gradcl_tune_progress *progress);

typedef struct gradcl_tune_options {
    uint32_t struct_size;
    uint32_t reserved;
    double budget_seconds; /* 0: 10. The candidate in hand is finished, so a slow compiler can overrun it. */
    const char *start;     /* a solver, perhaps with parameters, to search from; NULL: every solver */
    gradcl_tune_fn progress;
    void *progress_user;
} gradcl_tune_options;

#define GRADCL_TUNE_OPTIONS(...) ((gradcl_tune_options){.struct_size = sizeof(gradcl_tune_options), __VA_ARGS__})

typedef struct gradcl_tune_result {
    uint32_t struct_size; /* set by the caller */
    uint32_t saved;       /* 1 if the result reached the cache folder; the context remembers it either way */
    uint32_t candidates, failed_candidates;
    double guess_ms, tuned_ms; /* from runs that alternate */
    char solver[256];          /* the guess, unless another was clearly faster */
} gradcl_tune_result;

/* Operators created afterwards use the result. It blocks, and uses the context's stream and its own buffers; other work
 * on the device spoils the timings. `options` and `result` may be NULL. A candidate that crashes the driver takes the
 * process with it; `gradcl tune` survives that. */
GRADCL_API gradcl_status gradcl_tune(gradcl_context *context, const char *problem, const gradcl_tune_options *options,
                                     gradcl_tune_result *result);

#ifdef __cplusplus
}
#endif

#endif
