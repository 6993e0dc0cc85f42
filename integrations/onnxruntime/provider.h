/* The provider of one session. */
#ifndef GRADCL_PROVIDER_H
#define GRADCL_PROVIDER_H

#include "ort.h"

typedef struct provider {
    OrtEp base;
    const OrtLogger *logger;
    gradcl_context *context;
    gradcl_device_info device;
    gradcl_graph *family; /* every graph's sibling, so that partitions share memory */
    int partition_count;
    int max_traces; /* 0: by each partition's size */
    bool profiles;
} provider;

/* Then the device reads a run's tensors and the model's weights where ONNX Runtime has them. */
static inline bool shares_host_memory(const provider *p) {
    return p->device.kind == GRADCL_DEVICE_CPU && p->device.unified_memory;
}

/* `device` is as in gradcl_context_options. */
OrtStatus *provider_create(const char *device, const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made);
void provider_free(OrtEp *ep);

/* capability.c */
OrtStatus *claim_nodes(const provider *p, const OrtGraph *graph, OrtEpGraphSupportInfo *claims);

/* partition.c */
OrtStatus *partition_create(provider *owner, const OrtGraph *graph, const OrtNode *fused, OrtNodeComputeInfo **made);
void partition_free(OrtNodeComputeInfo *info);

#endif
