// The OpenCL devices, as PyTorch numbers them, and how gradcl's failures reach it.
#pragma once

#include <gradcl/gradcl.h>

#include <c10/core/Device.h>

#include <memory>

namespace gradcl {

constexpr auto kDeviceType = c10::DeviceType::PrivateUse1;
constexpr int kMaxDevices = 64;

// Throws the exception that PyTorch has for the status, with gradcl's message.
void check(gradcl_status status);

void set_up_devices(gradcl_log_fn log, int count, int preferred);
int device_count();
bool is_forked();

// The thread's device, if `device` has no index.
c10::DeviceIndex index_of(c10::Device device);
c10::DeviceIndex current_index();
void set_current_index(c10::DeviceIndex index);

// Each device has one context, made on first use, and all work goes to its one stream. So memory that is freed can be
// handed out again at once.
bool has_context(c10::DeviceIndex index);
gradcl_context *context_of(c10::DeviceIndex index);
gradcl_stream *stream_of(c10::DeviceIndex index);
gradcl_device_info info_of(c10::DeviceIndex index);

using Event = std::shared_ptr<gradcl_event>;
Event own(gradcl_event *event);
Event record_event(c10::DeviceIndex index);
bool is_done(const Event &event);

} // namespace gradcl
