// What PyTorch asks of any device: a guard, with streams and events, and hooks.
#include "allocator.h"
#include "faults.h"
#include "generator.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <chrono>
#include <unordered_set>

namespace gradcl {
namespace {

struct Mark {
    Event event;
    c10::DeviceIndex device;
    std::chrono::steady_clock::time_point time;
};

const Mark &mark_of(void *event) {
    return *static_cast<Mark *>(event);
}

// Every stream of a device is the same queue.
struct Guard final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override {
        return kDeviceType;
    }
    c10::DeviceIndex deviceCount() const noexcept override {
        return static_cast<c10::DeviceIndex>(device_count());
    }
    c10::Device getDevice() const override {
        return {kDeviceType, current_index()};
    }
    void setDevice(c10::Device device) const override {
        set_current_index(index_of(device));
    }
    void uncheckedSetDevice(c10::Device device) const noexcept override {
        if (device.index() >= 0 && device.index() < device_count())
            set_current_index(device.index());
    }
    c10::Device exchangeDevice(c10::Device device) const override {
        c10::Device before = getDevice();
        setDevice(device);
        return before;
    }

    c10::Stream getStream(c10::Device device) const override {
        return c10::Stream(c10::Stream::DEFAULT, {kDeviceType, index_of(device)});
    }
    c10::Stream getDefaultStream(c10::Device device) const override {
        return getStream(device);
    }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
        return getStream(device);
    }
    c10::Stream getNewStream(c10::Device device, int) const override {
        return getStream(device);
    }
    c10::Stream exchangeStream(c10::Stream stream) const override {
        return stream;
    }
    bool queryStream(const c10::Stream &stream) const override {
        return is_done(record_event(stream.device_index()));
    }
    void synchronizeStream(const c10::Stream &stream) const override {
        synchronizeDevice(stream.device_index());
    }
    void synchronizeDevice(c10::DeviceIndex device) const override {
        c10::DeviceIndex index = index_of({kDeviceType, device});
        check(gradcl_stream_finish(stream_of(index)));
        raise_faults(index);
    }

    // An event that is for timing waits, and reads the host's clock.
    void record(void **event, const c10::Stream &stream, c10::DeviceIndex, c10::EventFlag flag) const override {
        Event made = record_event(stream.device_index());
        if (flag == c10::EventFlag::BACKEND_DEFAULT)
            check(gradcl_event_wait(made.get()));
        destroyEvent(std::exchange(*event, new Mark{made, stream.device_index(), std::chrono::steady_clock::now()}), 0);
    }
    void destroyEvent(void *event, c10::DeviceIndex) const noexcept override {
        delete static_cast<Mark *>(event);
    }
    void block(void *event, const c10::Stream &stream) const override {
        if (event && mark_of(event).device != stream.device_index())
            synchronizeEvent(event);
    }
    bool queryEvent(void *event) const override {
        return !event || is_done(mark_of(event).event);
    }
    void synchronizeEvent(void *event) const override {
        if (event)
            check(gradcl_event_wait(mark_of(event).event.get()));
    }
    double elapsedTime(void *first, void *last, c10::DeviceIndex) const override {
        return std::chrono::duration<double, std::milli>(mark_of(last).time - mark_of(first).time).count();
    }
};

// Uploads are staged anyway, so plain memory serves. But DistributedDataParallel checks that it is known as pinned.
struct PinnedAllocator final : c10::Allocator {
    std::mutex lock;
    std::unordered_set<const void *> blocks;

    c10::DataPtr allocate(size_t bytes) override {
        void *data = c10::alloc_cpu(bytes);
        std::lock_guard guard(lock);
        blocks.insert(data);
        return {data, data, release, c10::kCPU};
    }
    void copy_data(void *to, const void *from, size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }
    static void release(void *data);
};

auto &pinned = *new PinnedAllocator;

void PinnedAllocator::release(void *data) {
    if (is_forked()) // another thread may have held the lock at the fork
        return;
    std::lock_guard guard(pinned.lock);
    pinned.blocks.erase(data);
    c10::free_cpu(data);
}

struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const override {
        return true;
    }
    bool isAvailable() const override {
        return device_count() > 0;
    }
    bool hasPrimaryContext(c10::DeviceIndex device) const override {
        return has_context(device);
    }
    c10::DeviceIndex deviceCount() const override {
        return Guard().deviceCount();
    }
    c10::DeviceIndex getCurrentDevice() const override {
        return current_index();
    }
    void setCurrentDevice(c10::DeviceIndex device) const override {
        set_current_index(device);
    }
    c10::DeviceIndex exchangeDevice(c10::DeviceIndex device) const override {
        return Guard().exchangeDevice({kDeviceType, device}).index();
    }
    c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex device) const override {
        return exchangeDevice(device);
    }
    const at::Generator &getDefaultGenerator(c10::DeviceIndex device) const override {
        return default_generator(device);
    }
    at::Generator getNewGenerator(c10::DeviceIndex device) const override {
        return new_generator(device);
    }
    c10::Allocator *getPinnedMemoryAllocator() const override {
        return &pinned;
    }
    bool isPinnedPtr(const void *data) const override {
        std::lock_guard guard(pinned.lock);
        return pinned.blocks.contains(data);
    }
    void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override {
        resize_storage(storage, bytes);
    }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)

[[maybe_unused]] const bool has_hooks = [] {
    c10::SetAllocator(kDeviceType, allocator());
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    return true;
}();

} // namespace
} // namespace gradcl
