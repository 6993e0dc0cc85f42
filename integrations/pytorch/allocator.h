// The caching allocator. PyTorch does arithmetic on data pointers, so each is a made-up address: a segment's number
// above an offset in its buffer. No such address is valid on the host.
#pragma once

#include "devices.h"

#include <c10/core/Storage.h>

namespace gradcl {

using Address = uintptr_t;

inline Address address_of(const void *pointer) {
    return reinterpret_cast<Address>(pointer);
}

struct Location {
    gradcl_buffer *buffer;
    uint64_t offset;
};

Location locate(Address address);

c10::Allocator *allocator();
c10::DataPtr allocate(c10::DeviceIndex device, size_t bytes);
void resize_storage(const c10::Storage &storage, size_t bytes);

// The most that the allocator may hold, as a share of the device's memory.
void limit_memory(c10::DeviceIndex device, double fraction);

} // namespace gradcl
