#include "devices.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string>

namespace gradcl {
namespace {

gradcl_log_fn log_function;
int usable_devices, preferred_device;
bool has_forked;
thread_local c10::DeviceIndex chosen_device = -1;

std::mutex opening_lock;
std::array<std::atomic<gradcl_context *>, kMaxDevices> contexts; // never released: tensors outlive any destructor

c10::DeviceIndex checked(c10::DeviceIndex index) {
    TORCH_CHECK(index >= 0 && index < usable_devices, "there is no device gradcl:", int{index}, "; gradcl finds ",
                usable_devices, " that it can use");
    return index;
}

} // namespace

void check(gradcl_status status) {
    if (status == GRADCL_OK)
        return;
    std::string message = std::string("gradcl: ") + gradcl_last_error();
    TORCH_CHECK_NOT_IMPLEMENTED(status != GRADCL_ERROR_UNSUPPORTED, message);
    TORCH_CHECK_WITH(OutOfMemoryError, status != GRADCL_ERROR_OUT_OF_MEMORY, message);
    TORCH_CHECK(false, message);
}

void set_up_devices(gradcl_log_fn log, int count, int preferred) {
    log_function = log;
    usable_devices = std::min(count, kMaxDevices);
    preferred_device = preferred;
    pthread_atfork(nullptr, nullptr, [] { has_forked = true; });
}

int device_count() {
    return usable_devices;
}

bool is_forked() {
    return has_forked;
}

c10::DeviceIndex index_of(c10::Device device) {
    TORCH_CHECK(device.type() == kDeviceType, "expected a gradcl device, but got ", device);
    return checked(device.has_index() ? device.index() : current_index());
}

c10::DeviceIndex current_index() {
    return chosen_device < 0 ? static_cast<c10::DeviceIndex>(preferred_device) : chosen_device;
}

void set_current_index(c10::DeviceIndex index) {
    chosen_device = checked(index);
}

bool has_context(c10::DeviceIndex index) {
    return contexts[checked(index)] != nullptr;
}

gradcl_context *context_of(c10::DeviceIndex index) {
    TORCH_CHECK(!has_forked, "gradcl cannot be used in a process forked after gradcl.torch.register(); keep a "
                             "DataLoader's tensors on the CPU, or use multiprocessing's 'spawn'");
    if (has_context(index))
        return contexts[index];
    std::lock_guard guard(opening_lock);
    if (!contexts[index]) {
        std::string name = std::to_string(index);
        gradcl_context_options options{.struct_size = sizeof options, .device = name.c_str(), .log = log_function};
        gradcl_context *made = nullptr;
        check(gradcl_context_create(&options, &made));
        contexts[index] = made;
    }
    return contexts[index];
}

gradcl_stream *stream_of(c10::DeviceIndex index) {
    return gradcl_context_stream(context_of(index));
}

gradcl_device_info info_of(c10::DeviceIndex index) {
    gradcl_device_info info{.struct_size = sizeof info};
    check(gradcl_context_get_device_info(context_of(index), &info));
    return info;
}

Event own(gradcl_event *event) {
    return {event, [](gradcl_event *last) { gradcl_event_release(has_forked ? nullptr : last); }};
}

Event record_event(c10::DeviceIndex index) {
    gradcl_event *event = nullptr;
    check(gradcl_stream_record(stream_of(index), &event));
    return own(event);
}

bool is_done(const Event &event) {
    int done = 0;
    check(gradcl_event_query(event.get(), &done));
    return done;
}

} // namespace gradcl
