/* What the kernels of regions share: cl/sampling/regions.cl is the other half. Their vectors run across channels. */
#ifndef GRC_SOLVERS_SAMPLING_REGIONS_H
#define GRC_SOLVERS_SAMPLING_REGIONS_H

#include "solvers/common/job.h"

typedef struct grc_channel_blocks {
    int width, vectors;
    int64_t count;
} grc_channel_blocks;

/* A work-item takes at most `most` vectors, and fewer where channels are far apart. */
grc_channel_blocks grc_channel_blocks_of(const grc_job *job, const gradcl_tensor *x, int most);
/* With the buffers y, regions and batch_indices. x and y get three spatial axes. */
void grc_describe_regions(grc_launch *launch, const grc_job *job, grc_channel_blocks blocks, const gradcl_tensor *x,
                          grc_held y);
/* With ones, or zeros, for the spatial axes that it lacks. */
void grc_describe_image_axes(grc_launch *launch, const char *name, const int64_t *values, uint32_t rank,
                             int64_t missing);

#endif
