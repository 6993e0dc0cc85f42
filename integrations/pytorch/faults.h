// Errors that only the device can see, such as an index out of range. Lowered operators write a fault's code into one
// word on the device, and the next call that waits raises it.
#pragma once

#include "allocator.h"

#include <ATen/core/Tensor.h>

namespace gradcl {

at::Tensor fault_word(c10::DeviceIndex device);
int64_t fault_code(const std::string &message, bool is_about_index);

bool is_fault_word(c10::DeviceIndex device, Address address);
void note_use(c10::DeviceIndex device, Address address);
void raise_faults(c10::DeviceIndex device);

} // namespace gradcl
