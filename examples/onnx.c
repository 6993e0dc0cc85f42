/* Runs an ONNX model with one float32 input on gradcl, through ONNX Runtime, and prints its first results.
 *
 *     cc onnx.c $(pkg-config --cflags --libs gradcl libonnxruntime) -o onnx
 *     ./onnx libgradcl_onnxruntime.so model.onnx 1 3 224 224 */
#include <gradcl/context.h>
#include <onnxruntime_c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(OrtStatus *status) {
    if (status)
        fail(ort->GetErrorMessage(status));
}

/* The provider lists its devices best first. */
static const OrtEpDevice *best_device(const OrtEnv *env) {
    const OrtEpDevice *const *devices;
    size_t count;
    check(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++)
        if (!strcmp(ort->EpDevice_EpName(devices[i]), "GradclExecutionProvider"))
            return devices[i];
    fail("there is no OpenCL device");
    return NULL;
}

static float *elements_of(OrtValue *tensor, size_t *count) {
    void *data;
    check(ort->GetTensorMutableData(tensor, &data));
    check(ort->GetTensorSizeInBytes(tensor, count));
    *count /= sizeof(float);
    return data;
}

static void run_on_ones(OrtSession *session, const int64_t *sizes, size_t rank) {
    OrtAllocator *allocator;
    OrtValue *x, *y = NULL;
    char *x_name, *y_name;
    size_t count;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &x_name));
    check(ort->SessionGetOutputName(session, 0, allocator, &y_name));
    check(ort->CreateTensorAsOrtValue(allocator, sizes, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &x));
    float *elements = elements_of(x, &count);
    for (size_t i = 0; i < count; i++)
        elements[i] = 1;

    check(
        ort->Run(session, NULL, (const char *[]){x_name}, (const OrtValue *[]){x}, 1, (const char *[]){y_name}, 1, &y));

    elements = elements_of(y, &count);
    for (size_t i = 0; i < count && i < 8; i++)
        printf("%g\n", elements[i]);
    ort->ReleaseValue(x);
    ort->ReleaseValue(y);
    allocator->Free(allocator, x_name);
    allocator->Free(allocator, y_name);
}

int main(int argc, char **argv) {
    gradcl_prepare_drivers(); /* optional, and all that this program links gradcl for */
    int64_t sizes[8];
    if (argc < 3 || argc > 3 + 8)
        fail("usage: onnx PROVIDER_LIBRARY MODEL SIZE...");
    for (int i = 3; i < argc; i++)
        sizes[i - 3] = strtoll(argv[i], NULL, 10);
    if (!(ort = OrtGetApiBase()->GetApi(ORT_API_VERSION)))
        fail("ONNX Runtime is older than its headers");

    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
    check(ort->RegisterExecutionProviderLibrary(env, "GradclExecutionProvider", argv[1]));
    const OrtEpDevice *device = best_device(env);
    check(ort->CreateSessionOptions(&options));
    check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &device, 1, NULL, NULL, 0));
    check(ort->CreateSession(env, argv[2], options, &session));

    run_on_ones(session, sizes, argc - 3);

    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(env);
    return 0;
}
