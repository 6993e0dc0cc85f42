#ifndef GRC_TUNE_TUNER_H
#define GRC_TUNE_TUNER_H

#include "runtime/objects.h"

/* gradcl_tune, for checked arguments. `result` starts zeroed. */
gradcl_status grc_tune(gradcl_context *context, const grc_spec *spec, const gradcl_tune_options *given,
                       gradcl_tune_result *result);

#endif
