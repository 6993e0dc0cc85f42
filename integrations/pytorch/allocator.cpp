#include "allocator.h"

#include "recording.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <map>
#include <set>

namespace gradcl {
namespace {

constexpr int kOffsetBits = 40;
constexpr size_t kMaxSegments = 1 << 16;
constexpr Address kAddressMark = Address{1} << 62;
constexpr size_t kMiB = 1 << 20, kAlignment = 256;
// Small tensors have segments of their own, so that one which lives long keeps no large segment from being released.
constexpr size_t kSmallBlock = kMiB / 4, kSmallSegment = 2 * kMiB, kLeastLargeSegment = 16 * kMiB;

struct Segment {
    gradcl_buffer *buffer;
    c10::DeviceIndex device;
    bool is_small;
};

struct Pool {
    std::map<Address, size_t> used, vacant;
    std::set<std::pair<size_t, Address>> by_size[2]; // the vacant blocks of large segments, and of small ones
    c10::CachingDeviceAllocator::DeviceStats stats;
    double allowed_fraction = 1;
};

std::mutex pools_lock;
std::array<Segment, kMaxSegments> segments;
auto &pools = *new std::array<Pool, kMaxDevices>; // tensors are still freed after destructors have run

Segment &segment_of(Address address) {
    return segments[(address >> kOffsetBits) % kMaxSegments];
}

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

void remove_vacancy(Pool &pool, std::map<Address, size_t>::iterator block) {
    pool.by_size[segment_of(block->first).is_small].erase({block->second, block->first});
    pool.vacant.erase(block);
}

// Segments are far apart, so only blocks of the same one merge.
void add_vacancy(Pool &pool, Address address, size_t bytes) {
    if (auto next = pool.vacant.find(address + bytes); next != pool.vacant.end()) {
        bytes += next->second;
        remove_vacancy(pool, next);
    }
    if (auto before = pool.vacant.lower_bound(address);
        before != pool.vacant.begin() && (--before)->first + before->second == address) {
        address = before->first;
        bytes += before->second;
        remove_vacancy(pool, before);
    }
    pool.vacant[address] = bytes;
    pool.by_size[segment_of(address).is_small].insert({bytes, address});
}

void release_vacant_segments(Pool &pool) {
    for (auto next = pool.vacant.begin(); next != pool.vacant.end();) {
        auto block = next++;
        Segment &segment = segment_of(block->first);
        if (block->second < gradcl_buffer_bytes(segment.buffer))
            continue;
        pool.stats.reserved_bytes[0].decrease(block->second);
        pool.stats.num_device_free++;
        remove_vacancy(pool, block);
        gradcl_buffer_release(std::exchange(segment.buffer, nullptr));
    }
}

size_t room_left(const Pool &pool, const gradcl_device_info &info) {
    auto allowed = static_cast<int64_t>(pool.allowed_fraction * static_cast<double>(info.memory_bytes));
    return std::max<int64_t>(allowed - pool.stats.reserved_bytes[0].current, 0);
}

bool add_segment(c10::DeviceIndex device, size_t bytes, bool is_small) {
    Pool &pool = pools[device];
    auto segment = std::find_if(segments.begin(), segments.end(), [](const Segment &any) { return !any.buffer; });
    if (segment == segments.end() || bytes > room_left(pool, info_of(device)))
        return false;
    gradcl_buffer *buffer = nullptr;
    const char zero = 0;
    gradcl_status status = gradcl_buffer_create(context_of(device), bytes, &buffer);
    if (status == GRADCL_OK) // most drivers find the memory, or fail to, only when a command uses it
        status = gradcl_buffer_fill(buffer, nullptr, 0, &zero, 1, 1);
    if (status != GRADCL_OK) {
        gradcl_buffer_release(buffer);
        check(status == GRADCL_ERROR_OUT_OF_MEMORY ? GRADCL_OK : status);
        return false;
    }
    *segment = {buffer, device, is_small};
    pool.stats.reserved_bytes[0].increase(bytes);
    pool.stats.num_device_alloc++;
    add_vacancy(pool, kAddressMark | static_cast<Address>(segment - segments.begin()) << kOffsetBits, bytes);
    return true;
}

void grow(c10::DeviceIndex device, size_t bytes, bool is_small) {
    Pool &pool = pools[device];
    gradcl_device_info info = info_of(device);
    TORCH_CHECK_WITH(OutOfMemoryError, bytes <= info.max_buffer_bytes, "gradcl:", int{device},
                     " is out of memory: a tensor needs ", bytes, " bytes, and its largest buffer has ",
                     info.max_buffer_bytes);
    size_t reserved = pool.stats.reserved_bytes[0].current;
    size_t ample = is_small ? kSmallSegment : round_up(std::max(reserved / 4, kLeastLargeSegment), kMiB);
    if (add_segment(device, std::clamp<size_t>(ample, bytes, info.max_buffer_bytes), is_small))
        return;
    pool.stats.num_alloc_retries++;
    release_vacant_segments(pool);
    check(gradcl_stream_finish(stream_of(device))); // the driver keeps a buffer until its commands are done
    if (add_segment(device, bytes, is_small))
        return;
    pool.stats.num_ooms++;
    TORCH_CHECK_WITH(OutOfMemoryError, false, "gradcl:", int{device}, " is out of memory: a tensor needs ", bytes,
                     " bytes, tensors hold ", pool.stats.allocated_bytes[0].current, ", and ", room_left(pool, info),
                     " of the device's ", info.memory_bytes, " are left");
}

void give_back(void *pointer) {
    if (!pointer || is_forked()) // another thread may have held the lock at the fork
        return;
    std::lock_guard guard(pools_lock);
    Pool &pool = pools[segment_of(address_of(pointer)).device];
    auto block = pool.used.extract(address_of(pointer));
    pool.stats.allocated_bytes[0].decrease(block.mapped());
    add_vacancy(pool, block.key(), block.mapped());
}

Address take(c10::DeviceIndex device, size_t bytes) {
    context_of(device); // refuses a forked process
    std::lock_guard guard(pools_lock);
    Pool &pool = pools[device];
    bool is_small = bytes <= kSmallBlock;
    auto &blocks = pool.by_size[is_small];
    if (blocks.lower_bound({bytes, 0}) == blocks.end())
        grow(device, bytes, is_small);
    auto [room, address] = *blocks.lower_bound({bytes, 0});
    remove_vacancy(pool, pool.vacant.find(address));
    if (room > bytes)
        add_vacancy(pool, address + bytes, room - bytes);
    pool.used[address] = bytes;
    pool.stats.allocated_bytes[0].increase(bytes);
    return address;
}

void copy_bytes(c10::DeviceIndex device, const void *to, const void *from, size_t bytes) {
    if (!bytes)
        return;
    Recorder::spoil();
    Location target = locate(address_of(to)), source = locate(address_of(from));
    check(gradcl_buffer_copy(target.buffer, stream_of(device), target.offset, source.buffer, source.offset, bytes));
}

struct Allocator final : c10::DeviceAllocator {
    c10::DataPtr allocate(size_t bytes) override {
        return gradcl::allocate(index_of(kDeviceType), bytes);
    }
    c10::DeleterFnPtr raw_deleter() const override {
        return give_back;
    }
    void copy_data(void *to, const void *from, size_t bytes) const override {
        copy_bytes(segment_of(address_of(to)).device, to, from, bytes);
    }
    bool initialized() override {
        return true;
    }
    void emptyCache(c10::MempoolId_t) override {
        if (is_forked())
            return;
        std::lock_guard guard(pools_lock);
        for (Pool &pool : pools)
            release_vacant_segments(pool);
    }
    void recordStream(const c10::DataPtr &, c10::Stream) override {}
    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex device) override {
        std::lock_guard guard(pools_lock);
        return pools[index_of({kDeviceType, device})].stats;
    }
    void resetAccumulatedStats(c10::DeviceIndex device) override {
        std::lock_guard guard(pools_lock);
        auto &stats = pools[index_of({kDeviceType, device})].stats;
        stats.allocated_bytes[0].reset_accumulated();
        stats.reserved_bytes[0].reset_accumulated();
        stats.num_alloc_retries = stats.num_ooms = stats.num_device_alloc = stats.num_device_free = 0;
    }
    void resetPeakStats(c10::DeviceIndex device) override {
        std::lock_guard guard(pools_lock);
        auto &stats = pools[index_of({kDeviceType, device})].stats;
        stats.allocated_bytes[0].reset_peak();
        stats.reserved_bytes[0].reset_peak();
    }
    std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
        gradcl_device_info info = info_of(device);
        std::lock_guard guard(pools_lock);
        return {room_left(pools[device], info), info.memory_bytes};
    }
};

} // namespace

Location locate(Address address) {
    TORCH_CHECK(address & kAddressMark, "a gradcl tensor has no memory; was its storage freed or resized?");
    return {segment_of(address).buffer, address % (Address{1} << kOffsetBits)};
}

c10::Allocator *allocator() {
    static auto *only = new Allocator;
    return only;
}

c10::DataPtr allocate(c10::DeviceIndex device, size_t bytes) {
    Address address = bytes ? take(device, round_up(bytes, kAlignment)) : 0;
    Recorder::note_allocation(address, bytes);
    void *pointer = reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr): it is never followed
    return {pointer, pointer, give_back, {kDeviceType, device}};
}

void resize_storage(const c10::Storage &storage, size_t bytes) {
    TORCH_CHECK(storage.resizable(), "this storage cannot be resized");
    c10::DataPtr data = allocate(storage.device().index(), bytes);
    copy_bytes(storage.device().index(), data.get(), storage.data(), std::min(bytes, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(data));
    storage.set_nbytes(bytes);
}

void limit_memory(c10::DeviceIndex device, double fraction) {
    TORCH_CHECK_VALUE(fraction >= 0 && fraction <= 1, "fraction is ", fraction, "; it must be from 0 to 1");
    std::lock_guard guard(pools_lock);
    pools[device].allowed_fraction = fraction;
}

} // namespace gradcl
