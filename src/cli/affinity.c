/* PoCL's workers sleep between launches, and Linux often wakes two on one core, which halves the speed of a short
 * kernel. PoCL pins them if the environment says so. A library cannot safely change the environment; a program can. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */

#include "cli/cli.h"

#ifdef __linux__
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>
#endif

void cli_pin_driver_threads(void) {
#ifdef __linux__
    /* PoCL pins worker i to CPU i, which would escape a narrower mask. */
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN))
        setenv("POCL_AFFINITY", "1", 0);
#endif
}
