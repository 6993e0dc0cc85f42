// Running one of gradcl's operators on PyTorch's memory.
#pragma once

#include "allocator.h"

#include <c10/util/SmallVector.h>

namespace gradcl {

// Where a scalar comes from, if not from the argument at that position in the call that is being lowered.
constexpr int64_t kConstant = -1, kNextSeed = -2;

struct Launch {
    c10::DeviceIndex device;
    std::shared_ptr<const std::shared_ptr<gradcl_op>> op;
    c10::SmallVector<gradcl_binding, 6> bindings; // with no buffers, and addresses for offsets
    c10::SmallVector<gradcl_scalar, 2> scalars;
    c10::SmallVector<int64_t, 2> sources; // of the scalars
};

decltype(Launch::op) operator_for(c10::DeviceIndex device, const std::string &line);
void enqueue(Launch launch);

// Each waiting command takes the driver's memory, so the host stays at most two stretches ahead of the device.
void keep_pace(c10::DeviceIndex device, int64_t launches);

} // namespace gradcl
