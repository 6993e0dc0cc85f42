/* The library's two entry points, and the factory that lists devices and makes a provider for each session. */
#include "provider.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#define MAX_DEVICES 8 /* as many as ONNX Runtime takes */

typedef struct factory {
    OrtEpFactory base;
    OrtHardwareDevice *hardware[MAX_DEVICES];
} factory;

static const char *ORT_API_CALL get_name(const OrtEpFactory *f) {
    (void)f;
    return PROVIDER_NAME;
}

static const char *ORT_API_CALL get_vendor(const OrtEpFactory *f) {
    (void)f;
    return "gradcl";
}

static uint32_t ORT_API_CALL get_vendor_id(const OrtEpFactory *f) {
    (void)f;
    return 0;
}

static const char *ORT_API_CALL get_version(const OrtEpFactory *f) {
    (void)f;
    return gradcl_version();
}

/* ONNX Runtime's own list of hardware says nothing of OpenCL, so each device gets an entry of its own. */
static OrtStatus *describe_device(factory *f, uint32_t index, const gradcl_device_info *info, OrtEpDevice **device) {
    OrtHardwareDeviceType type = info->kind == GRADCL_DEVICE_CPU   ? OrtHardwareDeviceType_CPU
                                 : info->kind == GRADCL_DEVICE_GPU ? OrtHardwareDeviceType_GPU
                                                                   : OrtHardwareDeviceType_NPU;
    if (!f->hardware[index])
        TRY(ort->GetEpApi()->CreateHardwareDevice(type, 0, index, info->vendor, NULL, &f->hardware[index]));
    char number[16];
    OrtKeyValuePairs *metadata;
    snprintf(number, sizeof number, "%u", (unsigned)index);
    ort->CreateKeyValuePairs(&metadata);
    ort->AddKeyValuePair(metadata, "index", number);
    ort->AddKeyValuePair(metadata, "name", info->name);
    ort->AddKeyValuePair(metadata, "platform", info->platform);
    OrtStatus *status = ort->GetEpApi()->CreateEpDevice(&f->base, f->hardware[index], metadata, NULL, device);
    ort->ReleaseKeyValuePairs(metadata);
    return status;
}

static OrtStatus *ORT_API_CALL get_devices(OrtEpFactory *f, const OrtHardwareDevice *const *hardware,
                                           size_t hardware_count, OrtEpDevice **devices, size_t capacity,
                                           size_t *count) {
    (void)hardware, (void)hardware_count;
    uint32_t found;
    *count = 0;
    TRY(checked(gradcl_device_count(&found)));
    for (uint32_t index = 0; index < found && index < MAX_DEVICES && *count < capacity; index++) {
        gradcl_device_info info = {.struct_size = sizeof info};
        TRY(checked(gradcl_device_get_info(index, &info)));
        if (*info.unsupported)
            continue;
        TRY(describe_device((factory *)f, index, &info, &devices[*count]));
        ++*count;
    }
    return NULL;
}

static OrtStatus *ORT_API_CALL create_provider(OrtEpFactory *f, const OrtHardwareDevice *const *hardware,
                                               const OrtKeyValuePairs *const *metadata, size_t count,
                                               const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **ep) {
    (void)f, (void)hardware;
    /* A session runs on one device: the first of those that it was given. */
    return provider_create(count ? ort->GetKeyValue(metadata[0], "index") : NULL, options, logger, ep);
}

static void ORT_API_CALL release_provider(OrtEpFactory *f, OrtEp *ep) {
    (void)f;
    provider_free(ep);
}

/* With no allocator, transfers or streams, a partition's inputs and outputs are host tensors. */
static OrtStatus *ORT_API_CALL create_allocator(OrtEpFactory *f, const OrtMemoryInfo *memory,
                                                const OrtKeyValuePairs *options, OrtAllocator **allocator) {
    (void)f, (void)memory, (void)options;
    *allocator = NULL;
    return NULL;
}

static void ORT_API_CALL release_allocator(OrtEpFactory *f, OrtAllocator *allocator) {
    (void)f, (void)allocator;
}

static OrtStatus *ORT_API_CALL create_transfer(OrtEpFactory *f, OrtDataTransferImpl **transfer) {
    (void)f;
    *transfer = NULL;
    return NULL;
}

static bool ORT_API_CALL is_stream_aware(const OrtEpFactory *f) {
    (void)f;
    return false;
}

EXPORT OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                                    OrtEpFactory **factories, size_t capacity, size_t *count);
EXPORT OrtStatus *ReleaseEpFactory(OrtEpFactory *released);

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **factories, size_t capacity, size_t *count) {
    (void)name, (void)logger;
    if (!(ort = base->GetApi(ORT_API_VERSION)))
        return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                             "gradcl: this ONNX Runtime is older than the provider's headers");
    if (!capacity)
        return ort_error(ORT_INVALID_ARGUMENT, "gradcl: there is no room for a factory");
    factory *f = calloc(1, sizeof *f);
    if (!f)
        return out_of_memory();
    f->base = (OrtEpFactory){
        .ort_version_supported = ORT_API_VERSION,
        .GetName = get_name,
        .GetVendor = get_vendor,
        .GetVendorId = get_vendor_id,
        .GetVersion = get_version,
        .GetSupportedDevices = get_devices,
        .CreateEp = create_provider,
        .ReleaseEp = release_provider,
        .CreateAllocator = create_allocator,
        .ReleaseAllocator = release_allocator,
        .CreateDataTransfer = create_transfer,
        .IsStreamAware = is_stream_aware,
    };
    factories[0] = &f->base;
    *count = 1;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *released) {
    factory *f = (factory *)released;
    for (int i = 0; f && i < MAX_DEVICES; i++)
        if (f->hardware[i])
            ort->GetEpApi()->ReleaseHardwareDevice(f->hardware[i]);
    free(f);
    return NULL;
}
