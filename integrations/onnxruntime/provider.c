#include "provider.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *ORT_API_CALL get_name(const OrtEp *ep) {
    (void)ep;
    return PROVIDER_NAME;
}

static OrtStatus *ORT_API_CALL get_capability(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    return claim_nodes((provider *)ep, graph, claims);
}

static void ORT_API_CALL release_partitions(OrtEp *ep, OrtNodeComputeInfo **partitions, size_t count) {
    (void)ep;
    for (size_t i = 0; i < count; i++) {
        partition_free(partitions[i]);
        partitions[i] = NULL;
    }
}

static OrtStatus *ORT_API_CALL compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                                       OrtNodeComputeInfo **partitions, OrtNode **context_nodes) {
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        OrtStatus *status = partition_create((provider *)ep, graphs[i], fused[i], &partitions[i]);
        if (status) {
            release_partitions(ep, partitions, i);
            return status;
        }
    }
    return NULL;
}

static void forward_log(void *logger, gradcl_log_level level, const char *message) {
    ort_log(logger, level == GRADCL_LOG_WARNING ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO, "%s", message);
}

/* ONNX Runtime keeps a provider's options among the session's, under this prefix. */
#define OPTION_PREFIX "ep.gradclexecutionprovider."

static OrtStatus *read_option(provider *p, gradcl_context_options *context, const char *key, const char *text) {
    static const char *const arithmetics[] = {
        [GRADCL_ARITHMETIC_ANY] = "any", [GRADCL_ARITHMETIC_DIRECT] = "direct", [GRADCL_ARITHMETIC_TF32] = "tf32"};
    const char *rule;
    bool is_valid = false;
    if (!strcmp(key, "max_traces")) {
        char *end;
        long count = strtol(text, &end, 10);
        rule = "a number from 1 to 100000";
        is_valid = !*end && count >= 1 && count <= 100000;
        p->max_traces = (int)count;
    } else if (!strcmp(key, "profile")) {
        rule = "0 or 1";
        p->profiles = !strcmp(text, "1");
        is_valid = p->profiles || !strcmp(text, "0");
    } else if (!strcmp(key, "arithmetic")) {
        rule = "any, direct or tf32";
        for (int i = 0; i < COUNT(arithmetics) && !is_valid; i++)
            is_valid = !strcmp(text, arithmetics[context->arithmetic = i]);
    } else {
        return ort_error(ORT_INVALID_ARGUMENT, "gradcl: there is no option '%s'", key);
    }
    return is_valid ? NULL : ort_error(ORT_INVALID_ARGUMENT, "gradcl: %s is '%s'; it must be %s", key, text, rule);
}

static OrtStatus *read_options(provider *p, gradcl_context_options *context, const OrtSessionOptions *options) {
    OrtKeyValuePairs *pairs;
    const char *const *keys, *const *texts;
    size_t count, skipped = strlen(OPTION_PREFIX);
    OrtStatus *status = NULL;
    TRY(ort->GetSessionOptionsConfigEntries(options, &pairs));
    ort->GetKeyValuePairs(pairs, &keys, &texts, &count);
    for (size_t i = 0; i < count && !status; i++)
        if (!strncmp(keys[i], OPTION_PREFIX, skipped))
            status = read_option(p, context, keys[i] + skipped, texts[i]);
    ort->ReleaseKeyValuePairs(pairs);
    return status;
}

static OrtStatus *open_device(provider *p, const char *device, const OrtSessionOptions *options) {
    gradcl_context_options context =
        GRADCL_CONTEXT_OPTIONS(.device = device, .log = forward_log, .log_user = (void *)p->logger);
    TRY(read_options(p, &context, options));
    TRY(checked(gradcl_context_create(&context, &p->context)));
    TRY(checked(gradcl_context_get_device_info(p->context, &p->device)));
    return checked(gradcl_graph_create(p->context, NULL, &p->family));
}

OrtStatus *provider_create(const char *device, const OrtSessionOptions *options, const OrtLogger *logger,
                           OrtEp **made) {
    provider *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    *p = (provider){
        .base = {.ort_version_supported = ORT_API_VERSION,
                 .GetName = get_name,
                 .GetCapability = get_capability,
                 .Compile = compile,
                 .ReleaseNodeComputeInfos = release_partitions},
        .logger = logger,
        .device.struct_size = sizeof p->device,
    };
    OrtStatus *status = open_device(p, device, options);
    if (status)
        provider_free(&p->base);
    else
        *made = &p->base;
    return status;
}

void provider_free(OrtEp *ep) {
    provider *p = (provider *)ep;
    if (!p)
        return;
    gradcl_graph_release(p->family);
    gradcl_context_release(p->context);
    free(p);
}
