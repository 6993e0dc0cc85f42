#include "generator.h"

#include <ATen/ops/empty.h>

#include <cstring>

namespace gradcl {
namespace {

// Checkpoints store it, so its layout is frozen.
struct GeneratorState {
    uint64_t version = 1, seed = c10::default_rng_seed_val, count = 0;
};

struct Generator final : c10::GeneratorImpl {
    GeneratorState state;

    explicit Generator(c10::DeviceIndex device)
        : c10::GeneratorImpl({kDeviceType, device}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

    void set_current_seed(uint64_t seed) override {
        state = {.seed = seed};
    }
    uint64_t current_seed() const override {
        return state.seed;
    }
    void set_offset(uint64_t offset) override {
        state.count = offset;
    }
    uint64_t get_offset() const override {
        return state.count;
    }
    uint64_t seed() override {
        set_current_seed(c10::detail::getNonDeterministicRandom());
        return state.seed;
    }
    void set_state(const c10::TensorImpl &bytes) override {
        at::detail::check_rng_state(bytes);
        GeneratorState given{.version = 0};
        if (bytes.numel() == sizeof given)
            std::memcpy(&given, bytes.data(), sizeof given);
        TORCH_CHECK(given.version == state.version, "these ", bytes.numel(),
                    " bytes are not the state of a gradcl generator");
        state = given;
    }
    c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
        at::Tensor bytes = at::empty({sizeof state}, at::kByte);
        std::memcpy(bytes.mutable_data_ptr(), &state, sizeof state);
        return bytes.getIntrusivePtr();
    }
    Generator *clone_impl() const override {
        auto *copy = new Generator(device().index());
        copy->state = state;
        return copy;
    }
};

// SplitMix64's, so that neighbouring seeds and counts share nothing.
uint64_t scramble(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

} // namespace

at::Generator new_generator(c10::DeviceIndex device) {
    return at::make_generator<Generator>(index_of({kDeviceType, device}));
}

const at::Generator &default_generator(c10::DeviceIndex device) {
    static const auto &all = *[] {
        auto *made = new std::vector<at::Generator>;
        for (int i = 0; i < device_count(); i++)
            made->emplace_back(new_generator(static_cast<c10::DeviceIndex>(i))).seed();
        return made;
    }();
    return all[index_of({kDeviceType, device})];
}

int64_t next_seed(const at::Generator &generator) {
    TORCH_CHECK(generator.device().type() == kDeviceType, "expected a generator of the gradcl device, but got one of ",
                generator.device());
    auto *own = generator.get<Generator>();
    std::lock_guard guard(own->mutex_);
    return static_cast<int64_t>(scramble(scramble(own->state.seed) + ++own->state.count * 0x9e3779b97f4a7c15) >> 11);
}

} // namespace gradcl
